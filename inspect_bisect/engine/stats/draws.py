"""Buys draws from an `Evaluate` and keeps them."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from ...errors import BisectError
from ...trials import Evaluate, OutOfBudget
from .tables import Ints, Mask, check_scores

# A variant that fails a case this many times running is not asked for it again.
MAX_FAILURES = 7
# One round is never enough for that, since a round that the budget cuts short ends in NaNs too.
_FAILURES_A_ROUND = 3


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
        self.calls = 0
        self._failures = np.zeros_like(self.counts)
        self._evaluate = evaluate
        self._variants = variants
        self._rng = np.random.default_rng(seed)

    @property
    def given_up(self) -> Mask:
        """By variant and case, whether calls keep failing."""
        return self._failures >= MAX_FAILURES

    def fill(self, wanted: Ints) -> bool:
        """Draw until each variant and case has `wanted` scores or is given up. Says whether any call was made.

        Raises:
            OutOfBudget: The rounds before it are kept.
        """
        rounds = 0
        while (short := np.maximum(wanted - self.counts, 0) * ~self.given_up).any():
            # Few calls fail twice, so spares for those cost less than another wait.
            self._round(short if rounds < 2 else 2 * short + (short > 0))
            rounds += 1
        return rounds > 0

    def _round(self, asked: Ints) -> None:
        cells = np.repeat(np.argwhere(asked), asked[asked > 0], axis=0)
        turn = np.concatenate([np.arange(n) for n in asked[asked > 0]])
        # A case's variants run side by side in random order, so drift in the provider falls on all alike.
        case_rank = self._rng.permutation(asked.shape[1])[cells[:, 1]]
        order = cells[np.lexsort((self._rng.random(len(cells)), case_rank, turn))].tolist()
        scores = check_scores(np.array(self._evaluate([(self._variants[v], case) for v, case in order]), dtype=float))
        self.calls += len(order)

        room = max(0, (self.counts + asked).max() - self.scores.shape[2])
        self.scores = np.pad(self.scores, ((0, 0), (0, 0), (0, room)), constant_values=np.nan)
        most_failures = self._failures + _FAILURES_A_ROUND
        for (variant, case), score, failed in zip(order, scores, np.isnan(scores), strict=True):
            if failed:
                self._failures[variant, case] += 1
            else:
                self.scores[variant, case, self.counts[variant, case]] = score
                self.counts[variant, case] += 1
                self._failures[variant, case] = 0
        self._failures = np.minimum(self._failures, most_failures)


def repeat(evaluate: Evaluate, hunks: frozenset[int], n_cases: int, epochs: int) -> None:
    """Ask for `epochs` scores of one prompt on each case, and again where calls fail, while the budget lasts."""
    with suppress(OutOfBudget):
        Draws(evaluate, [hunks], n_cases, seed=0).fill(np.full(n_cases, epochs))
