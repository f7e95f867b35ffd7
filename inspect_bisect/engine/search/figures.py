"""The scores and differences that a verdict shows, as means over the suite.

The estimates come from all the scores, and add up: good = repaired + remaining = bad + drop, and repaired = bad +
recovered. The interval of `recovered` comes from the bets, and is valid however the search stopped. The others are
normal approximations around what the samples of the whole suite measured, stretched to hold the estimate.
"""

import math
from statistics import NormalDist

import numpy as np

from ...trials import Interval
from .inquiry import Inquiry
from .levels import Estimate
from .tally import GOOD, Prompt


class Figures:
    """The fields of a `Verdict` that bear these names."""

    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry, self._belief, self._size = inquiry, inquiry.belief, inquiry.tally.suite_size()
        self._z = NormalDist().inv_cdf(1 - inquiry.settings.alpha / 2)
        self.recovered = self._recovered() if inquiry.convicted else None
        self.recovered_new_cases = self.recovered and self._on_new_cases(self.recovered)
        self.drop = self._drop()
        self.remaining = self._remaining(self.drop, self.recovered) if self.drop and self.recovered else None
        self.levels = self._levels()

    def _recovered(self) -> Interval:
        pair = self._inquiry.repaired, self._inquiry.bad
        low, high = sorted(self._inquiry.claims.contrasts[pair].interval(self._inquiry.settings.alpha))
        estimate = min(max(self._belief.likely(pair).value, low), high)
        return _holding(estimate / self._size, low / self._size, high / self._size)

    def _on_new_cases(self, gain: Interval) -> Interval:
        """Adds the error of having drawn these cases and not others."""
        forecast = self._belief.forecast((self._inquiry.repaired, self._inquiry.bad))
        seen = self._inquiry.tally.count.any(axis=0)
        extra = self._z * float(forecast.mean[seen].std()) / math.sqrt(self._size)
        below, above = math.hypot(gain.estimate - gain.low, extra), math.hypot(gain.high - gain.estimate, extra)
        return _holding(gain.estimate, gain.estimate - below, gain.estimate + above)

    def _drop(self) -> Interval | None:
        inquiry, ends = self._inquiry, (GOOD, self._inquiry.bad)
        if inquiry.repaired == GOOD:
            return self.recovered
        if self._belief.measured(ends).error == math.inf:
            return None
        remaining = self._belief.likely((GOOD, inquiry.repaired)).value / self._size
        drop = self._normal(remaining + (self.recovered.estimate if self.recovered else 0), self._belief.measured(ends))
        # What a claim has confirmed narrows the interval.
        most = inquiry.settings.min_drop if inquiry.dismissed else 1
        least = 0 if inquiry.spread else -1
        return Interval(*(min(max(value, least), most) for value in drop))

    def _remaining(self, drop: Interval, recovered: Interval) -> Interval:
        if self._inquiry.repaired == GOOD:
            return Interval(0.0, 0.0, 0.0)
        return self._normal(drop.estimate - recovered.estimate, self._belief.measured((GOOD, self._inquiry.repaired)))

    def _levels(self) -> dict[str, Interval]:
        """Every measured level says where the bad prompt's lies, given the differences. Those are pooled."""
        inquiry = self._inquiry
        if self._belief.level(inquiry.bad).error == math.inf:
            return {}
        above_bad = {"bad": (inquiry.bad, 0.0)}
        if self.drop:
            above_bad["good"] = GOOD, self.drop.estimate
        if self.recovered:
            above_bad["repaired"] = inquiry.repaired, self.recovered.estimate
        prompts, offsets = zip(*above_bad.values(), strict=True)
        values, errors = np.array([self._belief.level(prompt) for prompt in prompts]).T
        bad = float(np.average(values / self._size - offsets, weights=errors**-2))
        bad = min(max(bad, -min(offsets)), 1 - max(offsets))
        return {name: self._level(prompt, bad + offset) for name, (prompt, offset) in above_bad.items()}

    def _level(self, prompt: Prompt, estimate: float) -> Interval:
        # The cases that never ran differ from the others by at most the variance of a coin with their mean.
        unseen = max(estimate * (1 - estimate), 0) * self._size * (1 / self._belief.seen_share - 1)
        value, error = self._belief.level(prompt)
        level = self._normal(estimate, Estimate(value, math.sqrt(error**2 + unseen)))
        return Interval(*(max(bound, 0.0) for bound in level))

    def _normal(self, estimate: float, measured: Estimate) -> Interval:
        margin = self._z * measured.error
        return _holding(estimate, (measured.value - margin) / self._size, (measured.value + margin) / self._size)


def _holding(estimate: float, low: float, high: float) -> Interval:
    """The interval, stretched to hold its estimate and cut to what is possible."""
    return Interval(*np.clip([estimate, min(low, estimate), max(high, estimate)], -1, 1).tolist())
