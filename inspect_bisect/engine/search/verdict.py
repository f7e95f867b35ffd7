"""What a search concludes."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ...trials import Interval

Status = Literal["found", "no_regression", "inconclusive"]


class Cause(NamedTuple):
    """One way in which the change does harm.

    Attributes:
        kind: `alone` is one hunk. `together` hunks harm only when all are applied, so reverting one mends it.
            Of `either` hunks any one is enough to harm, so all must be reverted.
        hunks: Its hunks, in ascending order.
    """

    kind: Literal["alone", "together", "either"]
    hunks: tuple[int, ...]


class Step(NamedTuple):
    """The calls made by the end of a round, and the hunks still under suspicion then, most suspect first."""

    calls: int
    suspects: tuple[int, ...]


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
        spread: A drop is confirmed, but no single hunk explains it. `suspects` then ranks the hunks.
        harm: Each hunk's estimated harm. This is what steered the search; it is not a claim.
        calls_to_settle: When inconclusive, about how many more calls would settle it. None if more would not help.
        trace: How the suspects narrowed, round by round.
        calls: Trials run, failed ones included.
        rounds: Calls of `evaluate`.
    """

    status: Status
    culprits: tuple[int, ...] = ()
    revert: tuple[int, ...] = ()
    suspects: tuple[int, ...] = ()
    causes: tuple[Cause, ...] = ()
    recovered: Interval | None = None
    recovered_new_cases: Interval | None = None
    drop: Interval | None = None
    remaining: Interval | None = None
    levels: dict[str, Interval] = field(default_factory=dict)
    spread: bool = False
    harm: dict[int, float] = field(default_factory=dict)
    calls_to_settle: int | None = None
    trace: tuple[Step, ...] = ()
    calls: int = 0
    rounds: int = 0
