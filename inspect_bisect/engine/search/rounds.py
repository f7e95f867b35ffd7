"""Running trials: the budget, the order within a round, and retries."""

from collections.abc import Sequence

import numpy as np

from ...errors import BisectError
from ...trials import Evaluate, OutOfBudget, Trial
from .batches import Batch
from .tally import Floats, Tally


class Budget:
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


def run_round(batches: Sequence[Batch], tally: Tally, budget: Budget, rng: np.random.Generator) -> None:
    """Run what is due in `batches` as one round, with the slots in random order and so the prompts within each."""
    parts = []
    for batch in batches:
        prompts, columns, cases = batch.due()
        parts.append((batch.rows[prompts], cases, rng.random(columns.max(initial=0) + 1)[columns]))
    rows, cases, places = map(np.concatenate, zip(*parts, strict=True))
    order = np.lexsort((rng.random(len(places)), places))
    trials = zip(rows[order].tolist(), cases[order].tolist(), strict=True)
    answers = budget.run([(tally.prompts[row], case) for row, case in trials])
    asked = order[: len(answers)]
    tally.add(rows[asked], cases[asked], answers)

    scores = np.full(len(order), np.nan)
    scores[asked] = answers
    ends = np.cumsum([len(part[0]) for part in parts])
    for batch, share in zip(batches, np.split(scores, ends[:-1]), strict=True):
        batch.record(share, tally)
