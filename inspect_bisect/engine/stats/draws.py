"""Buys draws from an `Evaluate` and keeps them."""

from collections.abc import Sequence

import numpy as np

from ...errors import BisectError
from ...trials import Evaluate, Trial
from ..arrays import Floats, Ints, Mask
from .tables import check_scores


def scores_of(evaluate: Evaluate, trials: Sequence[Trial]) -> Floats:
    """Run one round. A NaN is a trial that was given up, or that the budget cut off."""
    return check_scores(np.array(evaluate(trials), dtype=float))


def check_budget(evaluate: Evaluate, scores: Floats) -> None:
    """Raise `OutOfBudget` if that is why scores are missing. An empty round asks this at no cost."""
    if np.isnan(scores).any():
        evaluate([])


class Draws:
    """The scores drawn so far, as `scores[variant, case, k]` for the k-th call that succeeded.

    The k-th draw of a case has the same distribution whenever and for whatever reason it is bought. So a test that
    reads a row or the columns from the left stays valid however the purchases were steered, and one draw can serve
    both a retest of its case and a later pass over the suite.
    """

    def __init__(self, evaluate: Evaluate, variants: Sequence[frozenset[int]], n_cases: int, seed: int) -> None:
        if n_cases < 1:
            raise BisectError("The suite has no cases. Check the task's dataset and any limit or filter on it.")
        self.scores = np.full((len(variants), n_cases, 1), np.nan)
        self.counts = np.zeros((len(variants), n_cases), dtype=np.int64)
        self._lost = np.zeros_like(self.counts)
        self._evaluate = evaluate
        self._variants = variants
        self._rng = np.random.default_rng(seed)

    @property
    def given_up(self) -> Mask:
        """By variant and case, whether most trials were lost. The `Evaluate` has already tried each of them again."""
        return self._lost > self.counts

    def fill(self, wanted: Ints) -> bool:
        """Draw until each variant and case has `wanted` scores or is given up. Says whether any call was made.

        Raises:
            OutOfBudget: The rounds before it are kept.
        """
        called = False
        while (short := np.maximum(wanted - self.counts, 0) * ~self.given_up).any():
            self._round(short)
            called = True
        return called

    def _round(self, asked: Ints) -> None:
        cells = np.repeat(np.argwhere(asked), asked[asked > 0], axis=0)
        turn = np.concatenate([np.arange(n) for n in asked[asked > 0]])
        # A case's variants run side by side in random order, so drift in the provider falls on all alike.
        case_rank = self._rng.permutation(asked.shape[1])[cells[:, 1]]
        order = cells[np.lexsort((self._rng.random(len(cells)), case_rank, turn))]
        scores = scores_of(self._evaluate, [(self._variants[variant], case) for variant, case in order.tolist()])

        room = max(0, (self.counts + asked).max() - self.scores.shape[2])
        self.scores = np.pad(self.scores, ((0, 0), (0, 0), (0, room)), constant_values=np.nan)
        lost = np.isnan(scores)
        for (variant, case), score in zip(order[~lost].tolist(), scores[~lost], strict=True):
            self.scores[variant, case, self.counts[variant, case]] = score
            self.counts[variant, case] += 1
        check_budget(self._evaluate, scores)
        np.add.at(self._lost, tuple(order[lost].T), 1)
