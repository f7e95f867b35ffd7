"""Scores, summed by prompt and case."""

import math
from collections.abc import Sequence

import numpy as np

from ..trials import Prompt, Scores, Trial
from . import tuning
from .arrays import Floats, Mask
from .checks import check_scores

PerCase = Sequence[Sequence[float]] | Floats
"""For each case, its values over epochs. Rows may differ in length; NaN is a failed call."""


def summed(rows: PerCase, are_scores: bool = True) -> Floats:
    """The count, the total and the sum of squares of each row, as in the first three arrays of a `Table`."""
    cases, values = np.repeat(np.arange(len(rows)), [len(row) for row in rows]), np.concatenate([[], *rows])
    if are_scores:
        check_scores(values)
    known = ~np.isnan(values)
    return np.array([np.bincount(cases[known], values[known] ** power, len(rows)) for power in range(3)])


def means(sums: Floats) -> Floats:
    """NaN where there is no value."""
    return np.asarray(sums[1] / np.where(sums[0] > 0, sums[0], np.nan))


def variances(sums: Floats) -> Floats:
    """Unbiased, and NaN where there are under two values."""
    return np.asarray(np.maximum(sums[2] - sums[1] * means(sums), 0) / np.where(sums[0] > 1, sums[0] - 1, np.nan))


class Table:
    """Arrays with a row for each of `prompts` and a column for each case.

    Sums steer and describe, but prove nothing, since what was drawn depends on them.

    Args:
        n_cases: The size of the suite.
        scores: To start with. They may come from anywhere, so one that does not fit the suite is passed over.
        prompts: The first rows.
    """

    def __init__(self, n_cases: int, scores: Scores = (), prompts: Sequence[Prompt] = ()) -> None:
        self.n_cases = n_cases
        self._rows = {prompt: row for row, prompt in enumerate(prompts)}
        self._sums = np.zeros((5, 0, n_cases))
        self._new: list[tuple[float, ...]] = []
        for (prompt, case), score in scores:
            if 0 <= case < n_cases and 0 <= score <= 1:
                self.add((frozenset(prompt), case), score)

    @property
    def prompts(self) -> list[Prompt]:
        return list(self._rows)

    @property
    def sums(self) -> Floats:
        """All five arrays, in the order of the properties below."""
        if len(self._rows) > self._sums.shape[1]:
            self._sums = np.pad(self._sums, ((0, 0), (0, len(self._rows) - self._sums.shape[1]), (0, 0)))
        if self._new:
            # Adding scores in bulk is many times quicker.
            new, self._new = np.array(self._new).T, []
            for sums, values in zip(self._sums, new[2:], strict=True):
                np.add.at(sums, (new[0].astype(np.int64), new[1].astype(np.int64)), values)
        return self._sums

    @property
    def count(self) -> Floats:
        """The draws that have a score."""
        return np.asarray(self.sums[0])

    @property
    def total(self) -> Floats:
        return np.asarray(self.sums[1])

    @property
    def squares(self) -> Floats:
        return np.asarray(self.sums[2])

    @property
    def is_flaky(self) -> bool:
        """Whether the repeats of any cell disagree."""
        return bool((variances(self.sums[:3]) > tuning.FLAKY_VARIANCE).any())

    @property
    def failures(self) -> Floats:
        """The attempts that got no score."""
        return np.asarray(self.sums[3])

    @property
    def lost(self) -> Floats:
        """The trials of which every attempt failed."""
        return np.asarray(self.sums[4])

    def add(self, trial: Trial, score: float, failures: int = 0) -> None:
        prompt, case = trial
        outcome = (0, 0, 0, failures, 1) if math.isnan(score) else (1, score, score**2, failures, 0)
        self._new.append((self._rows.setdefault(prompt, len(self._rows)), case, *outcome))

    def of(self, sums: Floats, prompts: Sequence[Prompt]) -> Floats:
        """The rows of some of the arrays for these prompts, with zeros for one that never ran."""
        rows = np.array([self._rows.get(prompt, -1) for prompt in prompts], dtype=np.int64)
        chosen = np.zeros((*sums.shape[:-2], len(rows), self.n_cases))
        chosen[..., rows >= 0, :] = sums[..., rows[rows >= 0], :]
        return chosen

    def means(self, prompts: Sequence[Prompt]) -> Floats:
        """NaN where there is no score."""
        return means(self.of(self.sums[:3], prompts))

    def given_up(self, prompts: Sequence[Prompt]) -> Mask:
        """The cells in which most trials were lost."""
        return np.asarray(self.of(self.lost, prompts) > self.of(self.count, prompts))

    @property
    def repeats_agree(self) -> bool:
        """Whether some cell has been repeated, and no repeat has ever given another score."""
        count, total, squares = self.sums[:3, self.count > 1]
        return bool(len(count) and np.allclose(squares * count, total**2))
