"""The result of comparing two prompts, and the rules that turn evidence into a verdict."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from ...errors import BisectError
from ...trials import Interval
from ..arrays import Floats, Mask
from ..cases import CaseChange
from ..checks import check_alpha, check_cases, check_share

GateStatus = Literal["passed", "failed", "inconclusive"]

GateReason = Literal[
    "mean_dropped",
    "regression_rate",
    "must_hold",
    "missing_cases",
    "unresolved_cases",
    "drop_not_ruled_out",
    "gain_not_confirmed",
    "out_of_budget",
]
"""The first three fail a comparison. The others leave it inconclusive."""


@dataclass(frozen=True)
class Comparison:
    """Whether the bad prompt may replace the good one, and the figures behind that. Cases count from 0.

    Attributes:
        status: The verdict.
        reasons: Why it failed or is inconclusive. Empty on a pass.
        delta: The weighted mean score, bad minus good, over the cases that are neither missing nor accepted.
            (0, -1, 1) if there are none.
        good: The good prompt's score on those cases. None if it was not measured, as in most quick gates.
        bad: The bad prompt's.
        good_means: Each case's mean over its fresh draws under the good prompt, retests included. NaN if it has none,
            which is usual for a case that the bad prompt passes.
        bad_means: The same under the bad prompt, which is run on every case.
        wins: The cases that rose by `min_change` or more, the largest change first.
        losses: The cases that fell by as much, or too nearly so to tell. No accepted case is among them.
        missing: The cases that a prompt did not score, or whose calls kept failing. Each counts against a pass as
            if it had fallen from 1 to 0.
        unresolved: The cases neither confirmed lost nor shown to hold. On a failure, from a quick gate and from
            `compare_once`, only those that look lost.
        allowed_losses: The most losses that `max_regression_rate` permits on a suite of this size.
        calls_to_settle: If inconclusive, roughly how many more calls would decide. None if more calls would not.
        could_have_missed: After a quick gate's pass, the drop in the mean that its draws do rule out.
    """

    status: GateStatus
    reasons: tuple[GateReason, ...]
    delta: Interval
    good: Interval | None
    bad: Interval | None
    good_means: tuple[float, ...]
    bad_means: tuple[float, ...]
    wins: tuple[CaseChange, ...]
    losses: tuple[CaseChange, ...]
    missing: tuple[int, ...]
    unresolved: tuple[int, ...]
    allowed_losses: int
    calls_to_settle: int | None
    could_have_missed: float | None = None

    @property
    def n_cases(self) -> int:
        """The size of the suite, missing cases included."""
        return len(self.good_means)

    @property
    def ties(self) -> int:
        """How many cases were scored and neither won nor lost."""
        return self.n_cases - len(self.wins) - len(self.losses) - len(self.missing)

    @property
    def win_rate(self) -> float:
        """Wins over all cases."""
        return len(self.wins) / self.n_cases

    @property
    def regression_rate(self) -> float:
        """Losses over all cases."""
        return len(self.losses) / self.n_cases


@dataclass(frozen=True)
class GateRules:
    """What a change must meet. Cases count from 0.

    Attributes:
        n_cases: The size of the suite.
        alpha: Bounds the chance of passing a change that breaks a rule. It also bounds the chance of failing one whose
            mean holds, and that breaks no rule even if a fall by over half of `min_change` counts as a loss.
        min_drop: The drop in the mean that must be ruled out for a pass. Any confirmed drop fails.
        min_change: The least change of a win or a loss.
        max_regression_rate: The share of cases that may be lost, rounded down to whole cases.
        must_hold: The cases of which none may be lost.
        require_improvement: Pass only on a confirmed gain. The gate stops, inconclusive, once it sees that any gain is
            well below `min_drop`.
        weights: What each case counts for in the mean, on any scale. The rules on lost cases count plain cases.
        accepted: The cases whose loss a person accepts. They are run once, and count towards no rule and no mean.
        quick: Pass unless a failure is confirmed, after about one run of the bad prompt. Such a pass proves nothing.
        margin: Test the mean alone, against this drop: fail only if it falls by more, and pass only if it is shown not
            to. The gate stops, inconclusive, once the drop looks too near to the margin to tell.
        checks: The gates that the change must all pass, such as one for each scorer. They share the chance of a false
            failure. A false pass takes all of them, so for that each has the whole of `alpha`.
        pass_only: Spend nothing on wins, on the figures or on proving that the mean dropped. For a caller that has
            other candidates to try.
    """

    n_cases: int
    alpha: float = 0.05
    min_drop: float = 0.02
    min_change: float = 0.5
    max_regression_rate: float = 0.01
    must_hold: Collection[int] = ()
    require_improvement: bool = False
    weights: Sequence[float] | None = None
    accepted: Collection[int] = ()
    quick: bool = False
    margin: float | None = None
    checks: int = 1
    pass_only: bool = False

    def __post_init__(self) -> None:
        check_cases(self.n_cases)
        check_alpha(self.alpha)
        check_share("min_drop", self.min_drop)
        check_share("min_change", self.min_change)
        for name, share in (("max_regression_rate", self.max_regression_rate), ("margin", self.margin or 0)):
            if not 0 <= share <= 1:
                raise BisectError(f"{name} is {share:g}. Give a share from 0 to 1.")
        for name, cases in (("must_hold", self.must_hold), ("accepted", self.accepted)):
            if not all(0 <= case < self.n_cases for case in cases):
                raise BisectError(f"{name} names a case outside the suite. Give indices from 0 to {self.n_cases - 1}.")
        if (self.protected & ~self.judged).any():
            raise BisectError("A case that must hold cannot be accepted. Take it out of one of the two lists.")
        weights = np.ones(self.n_cases) if self.weights is None else np.array(self.weights, dtype=float)
        if weights.shape != (self.n_cases,) or not (np.isfinite(weights) & (weights >= 0)).all():
            raise BisectError(f"weights does not fit. Give a number of 0 or more for each of the {self.n_cases} cases.")
        if not weights[self.judged].any():
            raise BisectError("Every case is accepted or has no weight. Leave some for the gate to test.")
        if self.require_improvement and (self.quick or self.margin is not None):
            raise BisectError("require_improvement needs the whole gate. Leave out quick and margin.")
        if self.checks < 1:
            raise BisectError(f"checks is {self.checks}. Give 1 or more.")

    @property
    def allowed_losses(self) -> int:
        return math.floor(round(self.max_regression_rate * self.n_cases, 9))

    @cached_property
    def protected(self) -> Mask:
        """Which cases must hold."""
        return np.isin(np.arange(self.n_cases), list(self.must_hold))

    @cached_property
    def judged(self) -> Mask:
        """Which cases are not accepted."""
        return ~np.isin(np.arange(self.n_cases), list(self.accepted))

    @cached_property
    def can_be_lost(self) -> Mask:
        """Which cases the rules on losses apply to."""
        return self.judged & (self.margin is None)

    @cached_property
    def mean_weights(self) -> Floats:
        """What each case counts for in the mean. They average 1 over the cases that count."""
        weights = self.judged * (1.0 if self.weights is None else np.array(self.weights, dtype=float))
        return np.asarray(weights / weights[weights > 0].mean())

    @property
    def pass_above(self) -> float:
        """What the mean difference must be shown to exceed."""
        return -self.margin if self.margin is not None else 0.0 if self.require_improvement else -self.min_drop

    @property
    def fail_below(self) -> float:
        """What it fails for being shown to lie under."""
        return -(self.margin or 0.0)

    @property
    def resolution(self) -> float:
        """No calls are spent on a verdict that rests on less than half of this difference."""
        return self.margin / 2 if self.margin else self.min_drop

    def passing_delta(self, missing: Mask) -> float:
        """What the scored cases' difference must exceed for the suite to pass even if each missing case fell by 1."""
        lost, scored = self.mean_weights[missing].sum(), self.mean_weights[~missing].sum()
        return float((self.pass_above * (lost + scored) + lost) / scored) if scored else 1.0

    def breaches(self, lost: Mask) -> list[GateReason]:
        """The rules that losing these cases breaks."""
        lost = lost & self.can_be_lost
        broken: dict[GateReason, bool] = {
            "regression_rate": bool(lost.sum() > self.allowed_losses),
            "must_hold": bool((lost & self.protected).any()),
        }
        return [reason for reason, applies in broken.items() if applies]

    def failures(self, mean_dropped: bool, lost: Mask) -> list[GateReason]:
        """The reasons to fail, given what is confirmed."""
        return ["mean_dropped", *self.breaches(lost)] if mean_dropped else self.breaches(lost)

    def doubts(self, mean_holds: bool, cases_hold: bool, missing_matter: bool) -> list[GateReason]:
        """The reasons not to pass. The first two arguments are about the cases that have a score."""
        doubts: dict[GateReason, bool] = {
            "missing_cases": missing_matter,
            "unresolved_cases": not cases_hold,
            "gain_not_confirmed" if self.require_improvement else "drop_not_ruled_out": not mean_holds,
        }
        return [reason for reason, applies in doubts.items() if applies]


def compare_identical(rules: GateRules) -> Comparison:
    """What the gate would conclude of two equal prompts. That takes no draw."""
    status, reasons = verdict([], ["gain_not_confirmed"] if rules.require_improvement else [])
    zero, unknown = Interval(0.0, 0.0, 0.0), (math.nan,) * rules.n_cases
    return Comparison(status, reasons, zero, None, None, unknown, unknown, (), (), (), (), rules.allowed_losses, None)


def verdict(failures: list[GateReason], doubts: list[GateReason]) -> tuple[GateStatus, tuple[GateReason, ...]]:
    """A failure outranks a doubt, and only a comparison with neither passes."""
    if failures:
        return "failed", tuple(failures)
    return "inconclusive" if doubts else "passed", tuple(doubts)
