"""Runs a search on a plain function that scores one round at a time."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ...errors import BisectError
from ...trials import ATTEMPTS, Evaluate, OutOfBudget, Search, Trial
from ..arrays import Floats


class CallBudget:
    """Counts calls and rounds, and cuts the round that would overspend."""

    def __init__(self, evaluate: Evaluate, max_calls: int | None) -> None:
        if max_calls is not None and max_calls < 0:
            raise BisectError(f"max_calls is {max_calls}. Give a number of calls that is not negative.")
        self._evaluate, self._max_calls = evaluate, max_calls
        self.calls = self.rounds = 0
        self.spent = False

    def run(self, trials: Sequence[Trial]) -> Floats:
        """Score as many of `trials` as can be paid for, from the start."""
        affordable = trials if self._max_calls is None else trials[: self._max_calls - self.calls]
        self.spent = len(affordable) < len(trials)
        if not affordable:
            return np.empty(0)
        try:
            scores = np.array(self._evaluate(affordable), dtype=float)
        except OutOfBudget:
            self.spent = True
            return np.empty(0)
        if scores.shape != (len(affordable),) or ((scores < 0) | (scores > 1)).any():
            raise BisectError("evaluate must return one score in 0..1, or NaN, for each trial. Rescale the scores.")
        self.calls += len(scores)
        self.rounds += 1
        return scores


def drive(search: Search[object], budget: CallBudget) -> None:
    """Run rounds until the search or the budget ends. A failed trial is tried again beside the next round."""
    waiting: dict[int, Trial] = {}
    failures, asked = Counter[int](), 0
    while not budget.spent:
        trials = search.ask()
        if search.done:
            return
        waiting |= enumerate(trials, asked)
        asked += len(trials)
        for number, score in zip(list(waiting), budget.run(list(waiting.values())).tolist(), strict=False):
            failures[number] += math.isnan(score)
            if not math.isnan(score) or failures[number] == ATTEMPTS:
                search.tell(number, score, failures.pop(number))
                del waiting[number]
