"""The paired comparisons of one search: placing bets, and reading them in the suite's units."""

import math
from collections import defaultdict
from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ..trials import Interval
from .betting import Bet, Contrast, Forecast, best_stake
from .draws import Batch, Floats, Prompt, Tally

Pair = tuple[Prompt, Prompt]
"""A comparison: the first prompt minus the second."""


class Order(NamedTuple):
    """Pairs to run for a comparison: the mean number for each case, and the difference that the bet should detect."""

    rates: Floats
    gap: float


class Comparisons:
    """A contrast for each pair of prompts."""

    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self._contrasts: dict[Pair, Contrast] = defaultdict(lambda: Contrast(tally))

    def __getitem__(self, pair: Pair) -> Contrast:
        return self._contrasts[pair]

    def place(
        self, orders: dict[Pair, Order], forecast: Callable[[Prompt, Prompt], Forecast], rng: np.random.Generator
    ) -> Batch:
        """Bet on a new batch that fills `orders`. Comparisons that share a prompt share its draws."""
        rates: dict[Prompt, Floats] = {}
        for pair, order in orders.items():
            for prompt in pair:
                rates[prompt] = np.maximum(rates.get(prompt, 0), order.rates)
        prompts = list(rates)
        batch = Batch(self._tally.rows(prompts), np.array(list(rates.values())), rng, retry=True)
        for pair, order in orders.items():
            shared = np.minimum(rates[pair[0]], rates[pair[1]])
            if shared.all():
                guess = forecast(*pair)
                sides = [prompts.index(prompt) for prompt in pair]
                self[pair].bets.append(Bet(batch, sides, guess, shared, best_stake(guess, order.gap, shared)))
        return batch

    def withdraw(self, batch: Batch) -> None:
        """Take back the bets on a batch that the budget cut short."""
        for contrast in self._contrasts.values():
            contrast.bets = [bet for bet in contrast.bets if bet.batch is not batch]

    def size(self) -> float:
        """Cases in the suite, less the share that never gets a score."""
        scored = self._tally.count.any(axis=0)
        lost = ~scored & self._tally.hopeless(np.arange(len(self._tally.prompts))).any(axis=0)
        return float(self._tally.n_cases * scored.sum() / (scored | lost).sum()) if scored.any() else 1.0

    def interval(self, estimate: float, low: float, high: float) -> Interval:
        """A difference in sums as one in means."""
        values = np.array([estimate, min(low, estimate), max(high, estimate)]) / self.size()
        return Interval(*np.clip(values, -1, 1).tolist())

    def normal(self, estimate: float, error: float, alpha: float) -> Interval:
        margin = NormalDist().inv_cdf(1 - alpha / 2) * error
        return self.interval(estimate, estimate - margin, estimate + margin)

    def remaining(self, good: Prompt, repaired: Prompt, bad: Prompt) -> tuple[float, float]:
        """Good minus repaired, and its standard error: directly, or by way of the bad prompt if that is surer."""
        direct = self[good, repaired].estimate()
        (drop, drop_error), (gain, gain_error) = self[good, bad].estimate(), self[repaired, bad].estimate()
        return min(direct, (drop - gain, math.hypot(drop_error, gain_error)), key=lambda result: result[1])
