"""What is compared, on what and how. `plan` builds it once, and nothing changes it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from ..change.change import Change
from ..change.hunks import HunkId
from ..change.variant import Variant
from ..draws.draw import Draw
from ..draws.measure import Measure
from ..draws.runner import Case, Runner, Suite
from ..errors import BisectError
from ..findings import Finding
from ..runners.choice import EvalChoice
from ..settings import Settings
from .measures import Aim

Standing = Literal["tested", "held", "unreachable", "untested"]
"""What is done about a hunk.

- `tested`: variants are run with it and without it.
- `held`: it changes only the cases or the scoring, which are the bad side's in every variant.
- `unreachable`: the eval does not read its file. No search looks at it, but the good side still runs without it.
- `untested`: it is in every variant, since none can be run without it. That bars an all-clear.
"""


@dataclass(frozen=True)
class Route:
    """How variants reach the model.

    Attributes:
        change: The change as it is run. A file that the eval turned out to read may have been split into hunks.
        standings: That of each hunk which is not tested.
        findings: What the user should know of it. One that bars stands for a difference that is not tested.
        rehearsals: The draws that were made to plan it, each ended before its first request.
        unread: The changed files of two revisions that no rehearsal read, and that could matter to a service.
        unproven: Whether it takes real calls to show that each of the runner's pieces arrives.
        in_branches: The pieces in a template's branches. One that no case takes is no reason to refuse.
        sent_later: Whether no first request holds a changed text, so that a sample may end without being sent any.
        regrades: Whether the change is in a grader's prompt, so that stored outputs are graded again.
        in_scratch_trees: Whether each variant's files are written out.
    """

    change: Change
    runner: Runner
    cases: Sequence[Case]
    standings: Mapping[int, Standing] = field(default_factory=dict)
    findings: Sequence[Finding] = ()
    rehearsals: Sequence[Draw] = ()
    unread: frozenset[str] = frozenset()
    unproven: bool = False
    in_branches: frozenset[str] = frozenset()
    sent_later: bool = False
    regrades: bool = False
    in_scratch_trees: bool = False


@dataclass(frozen=True, kw_only=True)
class Experiment(Route):
    """A route, with the eval that takes it and the scores that are aimed at.

    Attributes:
        aims: The main score first. With a `--measure`, they are looked at but not aimed at.
        every_score: Whether the command goes by all the scorers that run.
    """

    settings: Settings
    choice: EvalChoice
    aims: Sequence[Aim]
    every_score: bool = False
    _variants: dict[frozenset[HunkId], Variant] = field(default_factory=dict, init=False, repr=False)

    @property
    def suite(self) -> Suite:
        return self.runner.suite

    @property
    def score(self) -> Measure:
        """The main score, whether or not the command aims at it."""
        return self.aims[0].measure

    @property
    def unit(self) -> str:
        """What results call one run of one case. A command's may be any number of model calls."""
        return "episode" if self.choice.is_command else "model call"

    @cached_property
    def tested(self) -> frozenset[int]:
        return self.change.all.difference(self.standings)

    @property
    def good(self) -> Variant:
        return self.variant(())

    @property
    def bad(self) -> Variant:
        return self.variant(self.tested)

    def with_standing(self, *standings: Standing) -> frozenset[int]:
        return frozenset(number for number, standing in self.standings.items() if standing in standings)

    def variant(self, hunks: Iterable[HunkId]) -> Variant:
        """The good side with these of the tested hunks, or parts of them."""
        subset = frozenset(hunks)
        if subset not in self._variants:
            # Should the eval read a file unseen, the good side has its own version of it all the same.
            others = self.standings.keys() if subset or not self.tested else self.with_standing("held", "untested")
            self._variants[subset] = replace(self.change.variant(subset | others), hunks=subset)
        return self._variants[subset]

    def subset_of(self, draw: Draw) -> frozenset[int] | None:
        """The whole hunks that a draw's variant stands for here. None if it is no such subset of this change."""
        try:
            numbers = frozenset(map(int, self.change.parse_subset(draw.hunks or "")))
        except (BisectError, ValueError):
            return None
        return numbers if numbers <= self.tested and self.variant(numbers).key == draw.key.variant else None
