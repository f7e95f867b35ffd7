"""Trials that belong together: their slots, their retries and their follow-ups.

A bet stakes much on each draw of a case that has always scored the same, since it runs such cases seldom. Some of them
are flaky after all, and their surprises would be most of the bet's noise. So a slot of such a case in which the
prompts *split*, that is, score far apart, is run a few more times, and its scores are replaced by their mean over all
of these slots that split. Each of those is a draw from the same distribution as the first, given that it split. The
replacement therefore keeps every expectation, stays in 0..1, and has less variance.
"""

import numpy as np

from .tally import Flags, Floats, Ints, Tally

COPIES = np.array([1, 1, 3, 4])  # of a trial at each attempt, so that few rounds reach `HOPELESS`
SPLIT = 0.5  # scores split if they are more than this apart


class Batch:
    """A slot is one case, run back to back under each prompt that wants it.

    `rates[p, c]` is how often prompt `p` should run case `c`, on average. One uniform number per case rounds all of
    its rates up or down, so two prompts share as many slots as the lower of their rates gives.

    Attributes:
        rows: The tally's row for each prompt.
        cases: The case of each slot, follow-ups aside.
        wanted: Which of those slots (columns) each prompt runs.
        scores: The same table's scores, NaN where there is none yet.
        provisional: The slots whose scores may still change.
    """

    def __init__(self, rows: Ints, rates: Floats, rng: np.random.Generator, retry: bool) -> None:
        counts = (rates + rng.random(rates.shape[1])).astype(np.int64)
        slots = counts.max(axis=0)
        self.rows = rows
        self.cases: Ints = np.repeat(np.arange(len(slots)), slots)
        repeat = np.arange(len(self.cases)) - (slots.cumsum() - slots)[self.cases]
        self.wanted: Flags = repeat < counts[:, self.cases]
        self.scores: Floats = np.full(self.wanted.shape, np.nan)
        self.provisional = np.ones(len(self.cases), dtype=bool)
        self.retry = retry

        # These tables have a column for each slot and then for each follow-up.
        self._origin = np.arange(len(self.cases))
        self._draws = self.scores.copy()
        self._due = self.wanted.copy()
        self._attempts = np.zeros(self.wanted.shape, dtype=np.int64)
        self._followed = np.zeros(len(rows), dtype=bool)
        self._follow_ups = np.zeros(len(self.cases), dtype=np.int64)

    @property
    def open(self) -> bool:
        """Whether some trial is still to be asked for."""
        return bool(self.provisional.any())

    def follow(self, prompts: Flags, follow_ups: Ints) -> None:
        """Before the batch runs, set each case's follow-ups for a slot in which these prompts split."""
        self._followed, self._follow_ups = prompts, follow_ups[self.cases]

    def due(self) -> tuple[Ints, Ints, Ints]:
        """The prompt, column and case of each trial to ask for now."""
        prompts, columns = np.repeat(np.nonzero(self._due), COPIES[self._attempts[self._due]], axis=1)
        return prompts, columns, self.cases[self._origin[columns]]

    def record(self, scores: Floats, tally: Tally) -> None:
        """Take the answers to what was due. Which copy of a retry is kept does not depend on its score."""
        prompts, columns, _ = self.due()
        scored = ~np.isnan(scores)
        self._draws[prompts[scored], columns[scored]] = scores[scored]
        self._attempts += self._due
        self._due &= np.isnan(self._draws) & (self._attempts < (len(COPIES) if self.retry else 1))
        if self._due.any():
            self._due &= ~tally.hopeless(self.rows)[:, self.cases[self._origin]]
        self._add_follow_ups()
        self._average_splits()
        self.provisional = np.bincount(self._origin, self._due.any(axis=0), len(self.cases)) > 0

    def _splits(self) -> Flags:
        """The columns in which every followed prompt has answered, and they split."""
        asked = self.wanted[:, self._origin] & self._followed[:, None]
        # A missing score makes both ends NaN, and so the comparison false.
        splits: Flags = self._draws.max(0, where=asked, initial=0) - self._draws.min(0, where=asked, initial=1) > SPLIT
        return splits

    def _add_follow_ups(self) -> None:
        split = np.flatnonzero(self._splits()[: len(self.cases)])
        origin = np.repeat(split, self._follow_ups[split])
        self._follow_ups[split] = 0
        due = self.wanted[:, origin] & self._followed[:, None]
        self._origin = np.append(self._origin, origin)
        self._due = np.hstack([self._due, due])
        self._draws = np.hstack([self._draws, np.full(due.shape, np.nan)])
        self._attempts = np.hstack([self._attempts, np.zeros(due.shape, dtype=np.int64)])

    def _average_splits(self) -> None:
        splits, n_slots = self._splits(), len(self.cases)
        count = np.bincount(self._origin[splits], minlength=n_slots)
        self.scores = self._draws[:, :n_slots].copy()
        for prompt in np.flatnonzero(self._followed):
            total = np.bincount(self._origin[splits], self._draws[prompt, splits], n_slots)
            np.divide(total, count, out=self.scores[prompt], where=count > 0)
