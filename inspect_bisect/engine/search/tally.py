"""The scores so far, summed by prompt and case."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.special import ndtri

from ...trials import GOOD, Prompt, Trial
from ..arrays import Floats, Mask
from .tuning import LOGGED_DRAWS


class Tally:
    """Tables with a row for each of `prompts` and a column for each case. The good and the bad prompt come first.

    Attributes:
        count: The draws that have a score.
        total: The sum of their scores.
        squares: The sum of their squares.
        failures: The attempts that got no score.
        lost: The trials of which every attempt failed.
    """

    def __init__(self, n_hunks: int, n_cases: int) -> None:
        self.n_hunks, self.n_cases = n_hunks, n_cases
        self.bad: Prompt = frozenset(range(1, n_hunks + 1))
        self.prompts: list[Prompt] = [GOOD, self.bad]
        self._rows = {GOOD: 0, self.bad: 1}
        self._tables = np.zeros((5, 2, n_cases))
        self._logged = np.zeros((3, 2, n_cases))
        self._new: list[tuple[float, ...]] = []

    @property
    def count(self) -> Floats:
        return self._table(0)

    @property
    def total(self) -> Floats:
        return self._table(1)

    @property
    def squares(self) -> Floats:
        return self._table(2)

    @property
    def failures(self) -> Floats:
        return self._table(3)

    @property
    def lost(self) -> Floats:
        return self._table(4)

    def add(self, trial: Trial, score: float, failures: int = 0) -> None:
        prompt, case = trial
        if prompt not in self._rows:
            self._rows[prompt] = len(self.prompts)
            self.prompts.append(prompt)
            if len(self.prompts) > self._tables.shape[1]:
                self._tables = np.concatenate([self._tables, np.zeros_like(self._tables)], axis=1)
        outcome = (0, 0, 0, failures, 1) if math.isnan(score) else (1, score, score**2, failures, 0)
        self._new.append((self._rows[prompt], case, *outcome))

    def add_logged(self, earlier: Iterable[tuple[Trial, float]]) -> None:
        """Take scores from the user's logs, before any fresh one."""
        for trial, score in earlier:
            if not np.isnan(score):
                self.add(trial, score)
        self._tables[:, : len(self.prompts)] *= LOGGED_DRAWS / np.maximum(self.count, LOGGED_DRAWS)
        self._logged = self._tables[:3].copy()

    def forget_logged(self) -> None:
        self._tables[:3, : self._logged.shape[1]] -= self._logged
        self._logged = np.zeros_like(self._logged)

    def of(self, table: Floats, prompts: Sequence[Prompt]) -> Floats:
        """The rows of one of the tables for these prompts, with zeros for one that never ran."""
        rows = np.array([self._rows.get(prompt, -1) for prompt in prompts], dtype=np.int64)
        return np.asarray(table[rows] * (rows >= 0)[:, None])

    def unscorable(self, prompts: Sequence[Prompt]) -> Mask:
        """The cells that have failed for good and never had a score, and all cells of a prompt that only fails."""
        lost, unscored = self.of(self.lost, prompts) > 0, self.of(self.count, prompts) == 0
        return np.asarray(lost & unscored | (unscored.all(axis=1) & (lost.sum(axis=1) > 1))[:, None])

    @property
    def included(self) -> Mask:
        """The cases that make up the suite: those that the good and the bad prompt can both score."""
        return np.asarray(~self.unscorable([GOOD, self.bad]).any(axis=0))

    @property
    def repeats_agree(self) -> bool:
        """Whether some cell has been repeated, and no repeat has ever given another score."""
        return bool((self.count > 1).any() and np.allclose(self.squares * self.count, self.total**2))

    def failure_gap(self, first: Prompt, second: Prompt, alpha: float) -> float:
        """How much more often attempts fail under one prompt than the other, or 0 if chance could explain it.

        A proof can take too few draws to show that, so the prompts that differ in the same hunks are consulted too.
        """
        differing = first ^ second
        alike = [[each for each in self.prompts if each & differing == side & differing] for side in (first, second)]
        (gap, own), (_, pooled) = self._compare_failures([[first], [second]]), self._compare_failures(alike)
        return gap if max(own, pooled) > -ndtri(alpha / 8) else 0.0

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

    def _table(self, index: int) -> Floats:
        if self._new:
            # Adding scores in bulk is many times quicker.
            new, self._new = np.array(self._new).T, []
            for table, values in zip(self._tables, new[2:], strict=True):
                np.add.at(table, (new[0].astype(np.int64), new[1].astype(np.int64)), values)
        return np.asarray(self._tables[index, : len(self.prompts)])
