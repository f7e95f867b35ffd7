"""The result of comparing two prompts, and the rules that turn evidence into a verdict."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy.special import betaincinv

from ...errors import BisectError
from ...trials import Interval
from ..arrays import Floats, Mask
from .cases import CaseChange, pairs_to_hold
from .tables import check_alpha, check_change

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

# The part of the error rate that is kept for a change that loses some cases, within the allowance.
_EXCUSED_SHARE = 0.2


@dataclass(frozen=True)
class Comparison:
    """Whether the bad prompt may replace the good one, and the figures behind that. Cases count from 0.

    Attributes:
        status: The verdict.
        reasons: Why it failed or is inconclusive. Empty on a pass.
        delta: The mean score, bad minus good, over the cases that are not missing. (0, -1, 1) if all are.
        good: The good prompt's score on those cases, or None if there are none.
        bad: The bad prompt's.
        good_means: Each case's mean over all its draws under the good prompt, retests included; NaN if it has none.
        bad_means: The same under the bad prompt.
        wins: The cases that rose by `min_change` or more, the largest change first.
        losses: The cases that fell by as much.
        missing: The cases that a prompt did not score, or whose calls kept failing. Each counts against a pass as
            if it had fallen from 1 to 0.
        unresolved: The cases neither confirmed lost nor shown to hold. On a failure, and from `compare_once`, only
            those that look lost.
        allowed_losses: The most losses that `max_regression_rate` permits on a suite of this size.
        calls_to_settle: If inconclusive, roughly how many more calls would decide. None if more calls would not.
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
    """What a change must meet. `gate` describes each setting."""

    n_cases: int
    alpha: float
    min_drop: float
    min_change: float
    max_regression_rate: float
    must_hold: Collection[int]
    require_improvement: bool

    def __post_init__(self) -> None:
        check_alpha(self.alpha)
        check_change("min_drop", self.min_drop)
        check_change("min_change", self.min_change)
        if not 0 <= self.max_regression_rate <= 1:
            raise BisectError(f"max_regression_rate is {self.max_regression_rate:g}. Give a share from 0 to 1.")
        if not all(0 <= case < self.n_cases for case in self.must_hold):
            raise BisectError(f"must_hold names a case outside the suite. Give indices from 0 to {self.n_cases - 1}.")

    @property
    def allowed_losses(self) -> int:
        return math.floor(round(self.max_regression_rate * self.n_cases, 9))

    @cached_property
    def protected(self) -> Mask:
        """Which cases must hold."""
        return np.isin(np.arange(self.n_cases), list(self.must_hold))

    def evidence_to_hold(self, excused: int) -> Floats:
        """The evidence of holding that each case must have for a pass, but for `excused` ones that count as lost.

        A breach has `allowed_losses + 1` lost cases, and a pass needs `hidden` of them to reach the bar by luck. Each
        does with probability exp(-bar) at most, whatever the others do. Any number of excused cases may end in a pass,
        so the numbers share `alpha`. A lost case that must hold is a breach by itself.
        """
        allowed = self.allowed_losses
        excused = min(excused, allowed)
        hidden = allowed + 1 - excused
        share = 1 - _EXCUSED_SHARE * (allowed > 0)
        if excused:  # The fewer that may hide, the more calls a small share costs.
            share = _EXCUSED_SHARE / hidden / float(np.sum(1 / np.arange(1, allowed + 1)))
        bar = -math.log(betaincinv(hidden, excused + 1, share * self.alpha))
        return np.where(self.protected, max(bar, -math.log(self.alpha)), bar)

    def breaches(self, lost: Mask) -> list[GateReason]:
        """The rules that losing these cases breaks."""
        broken: dict[GateReason, bool] = {
            "regression_rate": bool(lost.sum() > self.allowed_losses),
            "must_hold": bool((lost & self.protected).any()),
        }
        return [reason for reason, applies in broken.items() if applies]

    def failures(self, delta: Interval, lost: Mask) -> list[GateReason]:
        """The reasons to fail, given the confirmed losses."""
        return ["mean_dropped", *self.breaches(lost)] if delta.high < 0 else self.breaches(lost)

    def passing_delta(self, n_missing: int) -> float:
        """What the scored cases' difference must exceed for the suite to pass even if each missing case fell by 1."""
        needed = 0.0 if self.require_improvement else -self.min_drop
        return (needed * self.n_cases + n_missing) / max(self.n_cases - n_missing, 1)

    def doubts(self, delta: Interval, lost: Mask, missing: Mask, cases_hold: bool) -> list[GateReason]:
        """The reasons not to pass. `cases_hold` says whether the scored cases are known to meet the rules."""
        mean_holds = delta.low > self.passing_delta(0)
        hidden_drop = mean_holds and delta.low <= self.passing_delta(int(missing.sum()))
        doubts: dict[GateReason, bool] = {
            "missing_cases": bool(hidden_drop or missing.all() or self.breaches(lost | missing)),
            "unresolved_cases": not cases_hold,
            "gain_not_confirmed" if self.require_improvement else "drop_not_ruled_out": not mean_holds,
        }
        return [reason for reason, applies in doubts.items() if applies]

    def shortfall(self, delta: Interval, n_missing: int) -> float:
        """How many times narrower `delta` must get to pass or fail, if its estimate stays put."""
        to_pass = max(delta.estimate - self.passing_delta(n_missing), 0) / max(delta.estimate - delta.low, 1e-9)
        to_fail = max(-delta.estimate, 0) / max(delta.high - delta.estimate, 1e-9)
        to_stop = self.finest_width / max(delta.high - delta.low, 1e-9)
        return 1 / max(to_pass, to_fail, to_stop)

    @property
    def finest_width(self) -> float:
        """An interval this narrow is not worth narrowing, whatever it leaves undecided."""
        return self.min_drop / 2

    def calls_to_settle(self, delta: Interval, pairs: int, n_missing: int) -> int:
        """Roughly the further calls that the mean needs, after `pairs` pairs of draws gave `delta`."""
        if not pairs:
            return 2 * max(self.n_cases, math.ceil(math.log(2 / self.alpha) / self.min_drop))
        shortfall = self.shortfall(delta, n_missing)
        # A margin falls as 1 / calls while unseen flips make it up, and as 1 / sqrt(calls) once noise does.
        noiseless_width = 2.6 * math.log(2 / self.alpha) / pairs  # as `mean_difference` gives it
        noise_share = max(0.0, 1 - noiseless_width / max(delta.high - delta.low, 1e-9))
        return max(0, math.ceil(2 * pairs * (shortfall * (1 + noise_share * max(shortfall - 1, 0)) - 1)))


def calls_to_pass(n_cases: int, **options: Any) -> int:
    """Roughly what `gate` spends, with all these options, to pass a change that moves nothing on a noiseless suite."""
    rules = GateRules(n_cases, **options)
    evidence = rules.evidence_to_hold(excused=0)
    passes = math.ceil(1.35 * math.log(2 / rules.alpha) / rules.min_drop / n_cases)  # as `mean_difference` needs
    return 2 * int(np.maximum(pairs_to_hold(evidence, rules.min_change), passes).sum())


def compare_identical(n_cases: int, **options: Any) -> Comparison:
    """What `gate`, with all these options, would conclude of two equal prompts. That takes no draw."""
    rules = GateRules(n_cases, **options)
    status, reasons = verdict([], ["gain_not_confirmed"] if rules.require_improvement else [])
    unknown = (math.nan,) * n_cases
    return Comparison(
        status=status,
        reasons=reasons,
        delta=Interval(0.0, 0.0, 0.0),
        good=None,
        bad=None,
        good_means=unknown,
        bad_means=unknown,
        wins=(),
        losses=(),
        missing=(),
        unresolved=(),
        allowed_losses=rules.allowed_losses,
        calls_to_settle=None,
    )


def verdict(failures: list[GateReason], doubts: list[GateReason]) -> tuple[GateStatus, tuple[GateReason, ...]]:
    """A failure outranks a doubt, and only a comparison with neither passes."""
    if failures:
        return "failed", tuple(failures)
    return "inconclusive" if doubts else "passed", tuple(doubts)
