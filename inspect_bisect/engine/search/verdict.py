"""What a search concludes."""

from dataclasses import dataclass, field
from typing import Literal

from ...trials import Interval
from .groups import HunkGroup


@dataclass(frozen=True)
class Verdict:
    """The outcome of a search. Scores and differences are means over the suite, in 0..1 units.

    Attributes:
        status: `found`, `no_regression` or `inconclusive`.
        culprits: The confirmed hunks.
        revert: The fewest culprits to take out.
        suspects: Unconfirmed hunks, most suspect first.
        causes: How the culprits do their harm.
        recovered: The suite's gain from the revert.
        recovered_new_cases: The same gain, with the wider interval for new cases like these.
        drop: Good minus bad.
        remaining: Good minus repaired.
        levels: The suite's mean under `good`, `bad` and, when found, `repaired`.
        spread: Some drop is confirmed to remain, and the reverts were tried, but none mends a useful part of it.
        harm: Each hunk's estimated harm. This is what steered the search; it is not a claim.
        calls_to_settle: If the search was cut short, about how many more calls it needs. None if more would not help.
        calls: Trials run, failed ones included.
        rounds: The rounds that were asked for.
        finished: Whether the search came to its own end.
        likely: The hunks that it was about to prove when it was cut short.
        likely_safe: Whether it was about to prove that there is no regression.
        failing: Hunks that seem to do harm, but whose calls fail often enough to explain that.
        uneven_failures: Whether calls failed so unevenly between two prompts that their scores cannot be compared.
        unscored: The cases that were left out, because the good or the bad prompt never got a score on them.
        repeats_agree: Whether every repeat gave the same score. The error rate does not rest on that.
        alpha_left: The part of the error rate that a later stage of the same command may spend.
    """

    status: Literal["found", "no_regression", "inconclusive"]
    culprits: tuple[int, ...] = ()
    revert: tuple[int, ...] = ()
    suspects: tuple[int, ...] = ()
    causes: tuple[HunkGroup, ...] = ()
    recovered: Interval | None = None
    recovered_new_cases: Interval | None = None
    drop: Interval | None = None
    remaining: Interval | None = None
    levels: dict[str, Interval] = field(default_factory=dict)
    spread: bool = False
    harm: dict[int, float] = field(default_factory=dict)
    calls_to_settle: int | None = None
    calls: int = 0
    rounds: int = 0
    finished: bool = True
    likely: tuple[int, ...] = ()
    likely_safe: bool = False
    failing: tuple[int, ...] = ()
    uneven_failures: bool = False
    unscored: tuple[int, ...] = ()
    repeats_agree: bool = False
    alpha_left: float = 0.0
