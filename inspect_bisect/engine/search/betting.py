"""Anytime-valid tests of the difference between two prompts, on fresh pairs of draws.

Let d[c] be the true difference on case c, and T = sum(d) the suite's. Before a round, fix a guess g[c], a rate r[c] > 0
and a stake L. Case c then gets N pairs, r[c] rounded up or down at random, and a pair that shows the difference D
multiplies the wealth by

    1 + w[c] (D - g[c]),    where w[c] = L / r[c] is small enough to keep this positive.

Its mean is 1 + x with x = w[c] (d[c] - g[c]). As 1 + x <= exp(x), the mean over N too is at most exp(r[c] x), and over
all cases at most exp(L (T - sum(g))). So with the winnings S = L sum(g) + the logs of the factors, exp(S - L T) has
mean at most 1, whatever the guesses and rates were. Its product over rounds is a supermartingale, and by Ville's
inequality

    T > (sum(S) - log(1 / alpha)) / sum(L)    after every round at once, with probability 1 - alpha.

Betting the other way bounds T from above. Good guesses and rates make the bounds tight; bad ones cost only calls.

A bet counts only once its retries and follow-ups are in, and those of all earlier bets. They may run beside later
bets, which does no harm: what a bet asks for never depends on a later one's scores. A score that is missing even then
counts at its worst, which can only lower the wealth.
"""

import math
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal

import numpy as np

from .batches import Batch
from .tally import Floats, Tally

Direction = Literal[1, -1]
ABOVE: Direction = 1
BELOW: Direction = -1

# The lower end of an interval gets as much of alpha as a claim can, so a confirmed gain stays clear of 0.
LOW_SHARE = 0.92


@dataclass
class Bet:
    """A wager on two prompts (`sides`) of a batch, fixed before the batch is run."""

    batch: Batch
    sides: list[int]
    guess: Floats
    rates: Floats
    stake: float
    _settled: dict[Direction, float] = field(default_factory=dict)

    def winnings(self, direction: Direction, tally: Tally) -> float:
        """S. While the batch is open, its provisional slots count as guessed."""
        if direction in self._settled:
            return self._settled[direction]
        slots = self.batch.wanted[self.sides].all(axis=0) & ~self.batch.provisional
        cases = self.batch.cases[slots]
        higher, lower = self.batch.scores[self.sides[::direction]][:, slots]
        shown = np.nan_to_num(higher, nan=0) - np.nan_to_num(lower, nan=1)
        if np.isnan(higher - lower).any():
            # A case that neither prompt can score adds no difference.
            shown[tally.hopeless(self.batch.rows[self.sides])[:, cases].all(axis=0)] = 0
        factors = np.log1p(self.stake / self.rates[cases] * (shown - direction * self.guess[cases]))
        winnings = float(factors.sum() + self.stake * direction * self.guess.sum())
        if not self.batch.open:
            self._settled[direction] = winnings
        return winnings


@dataclass
class Contrast:
    """All bets on one prompt minus another."""

    tally: Tally
    bets: list[Bet] = field(default_factory=list)

    def log_wealth(self, null: float, direction: Direction, since: int = 0, hopeful: bool = False) -> Floats:
        """The evidence after each bet, from `since` on, that the difference lies beyond `null`.

        It ends before the first bet that is still open, unless `hopeful`. That is for planning, never for deciding.
        """
        bets = takewhile(lambda bet: hopeful or not bet.batch.open, self.bets[since:])
        return np.cumsum([bet.winnings(direction, self.tally) - direction * bet.stake * null for bet in bets])

    def interval(self, alpha: float, hopeful: bool = False) -> tuple[float, float]:
        """Bounds that hold the difference after every bet at once, with probability at least `1 - alpha`."""
        return self._bound(ABOVE, LOW_SHARE * alpha, hopeful), self._bound(BELOW, (1 - LOW_SHARE) * alpha, hopeful)

    def _bound(self, direction: Direction, alpha: float, hopeful: bool) -> float:
        wealth = self.log_wealth(0, direction, hopeful=hopeful)
        staked = np.cumsum([bet.stake for bet in self.bets[: len(wealth)]])
        return direction * float(np.max((wealth + math.log(alpha)) / staked, initial=-self.tally.n_cases))
