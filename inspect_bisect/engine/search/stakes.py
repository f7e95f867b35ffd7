"""How many pairs to run on each case, and how much to stake on them. A poor choice costs calls, not validity.

In the terms of `betting`, let the truth lie `gap` from the value under test, and let a pair on case c have variance
v[c]. The costliest surprises with that variance are +1 and -1, each with probability v[c] / 2, so a round earns about

    L gap + sum(r v log(1 - w^2)) / 2  =  L (gap + sum(v log(1 - w^2) / 2 w))

of log wealth, counted in nats. For small w that is L gap - L^2 sum(v / r) / 2. It is largest at L = gap / sum(v / r),
and for a given number of pairs when r is in proportion to sqrt(v / cost) (Neyman allocation).
"""

from typing import NamedTuple

import numpy as np

from .tally import Floats

MAX_LOSS = 0.97  # the most of the wealth that one pair can lose; it keeps every case's rate above 0
# The formulas for small w are starting points. These multiples of them are tried against the full expression.
CAUTIONS = np.array([0.5, 0.7, 1.0, 1.3])
STAKES = np.array([0.6, 0.75, 0.9, 1.0])


class Forecast(NamedTuple):
    """For each case, the expected difference of a pair, its variance, and its cost in pairs with the follow-ups."""

    mean: Floats
    variance: Floats
    cost: Floats

    @property
    def max_weights(self) -> Floats:
        weights: Floats = MAX_LOSS / (1 + np.abs(self.mean))
        return weights

    def rates_per_nat(self, gap: float) -> Floats:
        """The rates that earn one nat in the fewest pairs."""
        deviation = np.sqrt(self.variance)
        root = np.sqrt(self.cost)
        neyman = CAUTIONS[:, None] * deviation / root * (deviation @ root) / gap
        weights = 1 / np.hypot(1 / self.max_weights, neyman)
        growth = self._growth(gap, weights)
        best = np.argmax(growth / (1 / weights @ self.cost))
        rates: Floats = 1 / weights[best] / growth[best]
        return rates

    def best_stake(self, gap: float, rates: Floats) -> float:
        """The stake at which the wealth grows fastest, given the rates."""
        stakes = STAKES * min((self.max_weights * rates).min(), gap / (self.variance / rates).sum())
        return float(stakes[np.argmax(stakes * self._growth(gap, stakes[:, None] / rates))])

    def _growth(self, gap: float, weights: Floats) -> Floats:
        """The nats earned for each unit of stake, for each row of weights."""
        growth: Floats = gap + (np.log1p(-(weights**2)) / (2 * weights)) @ self.variance
        return growth
