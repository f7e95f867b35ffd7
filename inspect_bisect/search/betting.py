"""Anytime-valid tests of the difference between two prompts, on fresh pairs of draws. All decisions are made here.

Let d[c] be the true difference on case c, and T = sum(d) the suite's: differences here are sums over cases, not means.
Before a round, fix a guess g[c], a rate r[c] > 0 and a stake L. Case c then gets N pairs, r[c] rounded up or down at
random, and a pair that shows the difference D multiplies the wealth by

    1 + w[c] (D - g[c]),    where w[c] = L / r[c] is small enough to keep this positive.

Its mean is 1 + x with x = w[c] (d[c] - g[c]). As 1 + x <= exp(x), the mean over N too is at most exp(r[c] x), and over
all cases at most exp(L (T - sum(g))). So with S = L sum(g) + the logs of the factors, exp(S - L T) has mean at most 1,
whatever the guesses and rates were. Its product over rounds is a supermartingale, and by Ville's inequality

    T > (sum(S) - log(1 / alpha)) / sum(L)    after every round at once, with probability 1 - alpha.

Betting the other way bounds T from above. Good guesses and rates make the bounds tight; bad ones cost only calls.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .draws import Batch, Flags, Floats, Ints, Tally

MAX_LOSS = 0.9  # the most of the wealth that one pair can lose


class Forecast(NamedTuple):
    """For each case, the expected difference of a pair and its variance."""

    mean: Floats
    variance: Floats


def _growth(forecast: Forecast, gap: float, weights: Floats) -> Floats:
    """Expected log wealth per unit of stake, if the truth is `gap` from what is tested. One row of weights each.

    A surprise of +1 or -1 has probability about variance / 2 each, and together they cost log(1 - w^2).
    """
    growth: Floats = gap + (np.log1p(-(weights**2)) / (2 * weights)) @ forecast.variance
    return growth


def plan(forecast: Forecast, gap: float) -> Floats:
    """The rates that earn one unit of log wealth in the fewest pairs.

    Noisy cases get pairs in proportion to their deviation (Neyman allocation); `MAX_LOSS` sets a floor for the rest.
    """
    deviation = np.sqrt(forecast.variance)
    caution = deviation.sum() / gap * np.array([[0.5], [0.7], [1.0], [1.3]])
    weights = 1 / np.hypot((1 + np.abs(forecast.mean)) / MAX_LOSS, caution * deviation)
    growth = _growth(forecast, gap, weights)
    best = np.argmax(growth / (1 / weights).sum(axis=1))
    rates: Floats = 1 / weights[best] / growth[best]
    return rates


def best_stake(forecast: Forecast, gap: float, rates: Floats) -> float:
    """The stake at which the wealth grows fastest, given the rates."""
    safe = (MAX_LOSS * rates / (1 + np.abs(forecast.mean))).min()
    stakes = min(safe, gap / (forecast.variance / rates).sum()) * np.array([0.6, 0.75, 0.9, 1.0])
    return float(stakes[np.argmax(stakes * _growth(forecast, gap, stakes[:, None] / rates))])


class Outcome(NamedTuple):
    """One round's terms. `above` and `below` are S for the two directions, with a missing score at its worst."""

    stake: float
    estimate: float
    variance: float
    above: float
    below: float


@dataclass
class Bet:
    """A wager on two prompts of a batch, fixed before the batch is run."""

    batch: Batch
    sides: list[int]
    forecast: Forecast
    rates: Floats
    stake: float
    _final: Outcome | None = None

    def outcome(self, tally: Tally) -> Outcome:
        if self._final:
            return self._final
        cases, first, second = self._pairs()
        complete = not np.isnan(first - second).any()
        if not complete:
            # A case that neither prompt can score is not part of the suite, and adds no difference.
            unscorable: Flags = tally.hopeless(self.batch.rows[self.sides]).all(axis=0)[cases]
            first[unscorable] = second[unscorable] = 0
        guess, rates, total = self.forecast.mean[cases], self.rates[cases], self.forecast.mean.sum()
        surprise = np.nan_to_num(first - second - guess) / rates
        least = np.nan_to_num(first, nan=0) - np.nan_to_num(second, nan=1)
        most = np.nan_to_num(first, nan=1) - np.nan_to_num(second, nan=0)
        outcome = Outcome(
            self.stake,
            estimate=total + surprise.sum(),
            variance=((self.forecast.variance / self.rates).sum() + surprise @ surprise) / 2,
            above=np.log1p(self.stake * (least - guess) / rates).sum() + self.stake * total,
            below=np.log1p(self.stake * (guess - most) / rates).sum() - self.stake * total,
        )
        if complete:
            self._final = outcome
        return outcome

    def _pairs(self) -> tuple[Ints, Floats, Floats]:
        shared = self.batch.wanted[self.sides].all(axis=0)
        first, second = self.batch.scores[self.sides][:, shared]
        return self.batch.cases[shared], first, second


@dataclass
class Contrast:
    """All bets on one prompt minus another."""

    tally: Tally
    bets: list[Bet] = field(default_factory=list)

    def _outcomes(self, since: int = 0) -> Floats:
        return np.array([bet.outcome(self.tally) for bet in self.bets[since:]]).reshape(-1, len(Outcome._fields)).T

    def estimate(self) -> tuple[float, float]:
        """The difference and its standard error, which is infinite before any bet."""
        if not self.bets:
            return 0.0, math.inf
        stake, estimate, variance, _, _ = self._outcomes()
        weight = stake / stake.sum()
        return float(weight @ estimate), math.sqrt(weight**2 @ variance)

    def bounds(self, below: float, above: float, since: int = 0) -> tuple[float, float]:
        """Bounds that the difference falls below, or above, with at most these probabilities."""
        stake, _, _, up, down = self._outcomes(since).cumsum(axis=1)
        low = np.max((up + math.log(below)) / stake, initial=-self.tally.n_cases)
        high = np.min(-(down + math.log(above)) / stake, initial=self.tally.n_cases)
        return float(low), float(high)

    def log_wealth(self, null: float, direction: int, since: int) -> Floats:
        """The evidence after each round that the difference is above `null` (direction 1) or below it (-1)."""
        stake, _, _, up, down = self._outcomes(since)
        wealth: Floats = np.cumsum((up if direction > 0 else down) - direction * stake * null)
        return wealth


@dataclass
class Claim:
    """That a difference lies beyond `null`. Only bets placed after it was opened count."""

    contrast: Contrast
    null: float
    direction: int
    alpha: float
    since: int

    @property
    def confirmed(self) -> bool:
        return bool((self._wealth() >= -math.log(self.alpha)).any())

    @property
    def shortfall(self) -> float:
        """The log wealth still to earn."""
        return -math.log(self.alpha) - float(self._wealth()[-1:].sum())

    def _wealth(self) -> Floats:
        return self.contrast.log_wealth(self.null, self.direction, self.since)


class Claims:
    """Splits alpha over the claims of one search.

    A claim takes its share when it is opened and gives it back when it is confirmed. Until the first false claim is
    confirmed, no false claim has given anything back, so the shares of all false claims add up to at most alpha. Each
    is confirmed with probability at most its share, so the chance that any is confirmed is at most alpha.
    """

    def __init__(self, alpha: float) -> None:
        self._alpha = alpha
        self._opened: list[Claim] = []

    def free(self) -> float:
        return self._alpha - sum(claim.alpha for claim in self._opened if not claim.confirmed)

    def open(self, contrast: Contrast, alpha: float, null: float = 0.0, direction: int = 1) -> Claim:
        """Open a claim with `alpha`, which must be less than `free()`."""
        self._opened.append(Claim(contrast, null, direction, alpha, since=len(contrast.bets)))
        return self._opened[-1]
