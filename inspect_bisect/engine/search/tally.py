"""The search's table of scores, with what it needs to know of hunks and of failed calls."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from ...trials import GOOD, Prompt, Scores
from .. import tuning
from ..arrays import Floats, Mask
from ..table import Table


class Tally(Table):
    """The good and the bad prompt come first. It starts with the earlier scores, which count for little.

    Attributes:
        has_older: Whether older prompts' scores stand in for some that the good prompt lacks.
    """

    def __init__(self, n_hunks: int, n_cases: int, earlier: Scores) -> None:
        self.n_hunks, self.bad = n_hunks, frozenset(range(1, n_hunks + 1))
        stored = Table(n_cases, earlier)
        subsets = dict.fromkeys([GOOD, self.bad, *(prompt for prompt in stored.prompts if prompt <= self.bad)])
        super().__init__(n_cases, prompts=list(subsets))
        self._earlier = stored.of(stored.sums, self.prompts)
        older = stored.of(stored.sums, [prompt for prompt in stored.prompts if prompt not in subsets]).sum(axis=1)
        older *= self._earlier[0, 0] == 0
        self._earlier[:, 0] += older
        self._earlier *= tuning.LOGGED_DRAWS / np.maximum(self._earlier[0], tuning.LOGGED_DRAWS)
        self.sums[:], self.has_older = self._earlier, bool(older.any())

    def forget_earlier(self) -> None:
        self.sums[:, : self._earlier.shape[1]] -= self._earlier
        self._earlier, self.has_older = 0 * self._earlier, False

    @property
    def screened(self) -> Mask:
        """The cases with a score under both prompts. A gate often skips the good one where the bad one passes."""
        good, bad = self.count[:2] > 0
        return np.asarray(bad & (good | (self.means([self.bad])[0] >= tuning.NEARLY_PERFECT)))

    def unscorable(self, prompts: Sequence[Prompt]) -> Mask:
        """The cells that have failed for good and never had a score, and all cells of a prompt that only fails."""
        lost, unscored = self.of(self.lost, prompts) > 0, self.of(self.count, prompts) == 0
        return np.asarray(lost & unscored | (unscored.all(axis=1) & (lost.sum(axis=1) > 1))[:, None])

    @property
    def included(self) -> Mask:
        """The cases that make up the suite: those that the good and the bad prompt can both score."""
        return np.asarray(~self.unscorable([GOOD, self.bad]).any(axis=0))

    def failure_gap(self, first: Prompt, second: Prompt, alpha: float) -> float:
        """How much more often attempts fail under one prompt than the other, or 0 if chance could explain it.

        A proof can take too few draws to show that, so the prompts that differ in the same hunks are consulted too.
        """
        differing = first ^ second
        alike = [[each for each in self.prompts if each & differing == side & differing] for side in (first, second)]
        (gap, own), (_, pooled) = self._compare_failures([[first], [second]]), self._compare_failures(alike)
        return gap if max(own, pooled) > -ndtri(alpha * tuning.UNEVEN_FAILURES) else 0.0

    def _compare_failures(self, sides: list[list[Prompt]]) -> tuple[float, float]:
        """The difference in the rate of failures, and its z-score, case by case (Mantel and Haenszel)."""
        failed, scored = (
            np.array([self.of(t, side).sum(axis=0) for side in sides]) for t in (self.failures, self.count)
        )
        both = (failed + scored > 0).all(axis=0)
        failed, tried = failed[:, both], (failed + scored)[:, both]
        pooled, weights = failed.sum(axis=0) / tried.sum(axis=0), tried.prod(axis=0) / tried.sum(axis=0)
        excess = abs((failed[0] - pooled * tried[0]).sum())
        variance = weights @ (pooled * (1 - pooled) * tried.sum(axis=0) / (tried.sum(axis=0) - 1))
        return (float(excess / weights.sum()), float(excess / np.sqrt(variance))) if variance else (0.0, 0.0)

    def applied(self, prompts: Sequence[Prompt]) -> Floats:
        """By prompt and hunk, 1 if it is applied."""
        table = np.zeros((len(prompts), self.n_hunks))
        for row, prompt in enumerate(prompts):
            table[row, [hunk - 1 for hunk in prompt]] = 1
        return table
