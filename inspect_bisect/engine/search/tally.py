"""Every score of a search, summed by prompt and case."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

Prompt = frozenset[int]
"""The hunks applied."""

Pair = tuple[Prompt, Prompt]
"""A comparison: the first prompt minus the second."""

GOOD: Prompt = frozenset()
HOPELESS = 8  # failures, with no success, after which a trial is not asked for again


class Tally:
    """Tables with a row for each prompt and a column for each case.

    Attributes:
        applied: Which hunks (columns, from 0) each prompt applies.
        count: The draws that got a score.
        total: The sum of their scores.
        failures: The draws that got none.
        squares: The sum of each case's squared scores, over all prompts.
    """

    def __init__(self, n_hunks: int, n_cases: int) -> None:
        self.n_hunks, self.n_cases = n_hunks, n_cases
        self.prompts: list[Prompt] = []
        self.applied: Flags = np.zeros((0, n_hunks), dtype=bool)
        self.count: Floats = np.zeros((0, n_cases))
        self.total: Floats = np.zeros((0, n_cases))
        self.failures = np.zeros((0, n_cases), dtype=np.int32)
        self.squares: Floats = np.zeros(n_cases)

    def rows(self, prompts: Iterable[Prompt]) -> Ints:
        """The row of each prompt, added if it is new."""
        prompts = list(prompts)
        if new := [prompt for prompt in dict.fromkeys(prompts) if prompt not in self.prompts]:
            self.prompts += new
            self.applied = np.vstack([self.applied, self.flags(new)])
            blank = np.zeros((len(new), self.n_cases), dtype=np.int32)
            self.count, self.total = np.vstack([self.count, blank]), np.vstack([self.total, blank])
            self.failures = np.vstack([self.failures, blank])
        row = {prompt: i for i, prompt in enumerate(self.prompts)}
        return np.array([row[prompt] for prompt in prompts], dtype=np.int64)

    def flags(self, prompts: Iterable[Prompt]) -> Flags:
        """Which hunks (columns) each prompt applies."""
        flags = [[hunk in prompt for hunk in range(1, self.n_hunks + 1)] for prompt in prompts]
        return np.array(flags, dtype=bool).reshape(-1, self.n_hunks)

    def add(self, rows: Ints, cases: Ints, scores: Floats) -> None:
        failed = np.isnan(scores)
        np.add.at(self.failures, (rows[failed], cases[failed]), 1)
        rows, cases, scores = rows[~failed], cases[~failed], scores[~failed]
        np.add.at(self.count, (rows, cases), 1)
        np.add.at(self.total, (rows, cases), scores)
        np.add.at(self.squares, cases, scores**2)

    def scored(self, prompt: Prompt) -> Flags:
        """The cases that have a score under a prompt."""
        scored: Flags = self.count[self._matching(prompt)].sum(axis=0) > 0
        return scored

    def tried(self, prompt: Prompt) -> Flags:
        """The cases that have been run under a prompt, with or without a score."""
        tried: Flags = self.scored(prompt) | (self.failures[self._matching(prompt)].sum(axis=0) > 0)
        return tried

    def draws(self, prompt: Prompt) -> float:
        return float(self.count[self._matching(prompt)].sum())

    def hopeless(self, rows: Ints) -> Flags:
        """The trials that only ever fail: under that prompt, or under every prompt tried."""
        never = ~self.count.any(axis=0) & (self.failures.sum(axis=0) >= 2 * HOPELESS)
        hopeless: Flags = never | (self.count[rows] == 0) & (self.failures[rows] >= HOPELESS)
        return hopeless

    def suite_size(self) -> float:
        """The cases in the suite, less the share that has so far only failed. Those are no part of a mean."""
        scored = self.count.any(axis=0)
        tried = scored | self.failures.any(axis=0)
        return float(self.n_cases * scored.sum() / tried.sum()) if scored.any() else float(self.n_cases)

    def _matching(self, prompt: Prompt) -> list[int]:
        """The prompt's row, if it has one."""
        return [row for row, known in enumerate(self.prompts) if known == prompt]
