"""Every score that a search for a fix has seen, by prompt, case and scorer."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from ...trials import Evaluate, Trial
from ..arrays import Floats, Ints

GOOD, BAD, REVERT = range(3)
"""The prompts that are always there. Candidates are numbered on from these."""

Call = tuple[int, int]
"""A prompt and a case."""

Observe = Callable[[Sequence[Call]], Sequence[Sequence[float]]]
"""Runs one round. For each call, every scorer's fresh score in 0..1 or NaN, with the regressed scorer first."""

_FAIR_REPEATS = 30


class Scoreboard:
    """Buys scores and keeps their sums. The sums steer, and prove nothing: what was drawn depends on them.

    Args:
        observe: Runs one round. It may raise `OutOfBudget`.
        shape: The number of cases and of scorers.
        seen: Scores that are already paid for.
        seed: Sets every random choice of the search.
    """

    def __init__(
        self, observe: Observe, shape: tuple[int, int], seen: Sequence[tuple[Call, Sequence[float]]] = (), seed: int = 0
    ) -> None:
        self.n_cases, self.n_scorers = shape
        self.rng = np.random.default_rng(seed)
        self.calls: defaultdict[int, Ints] = defaultdict(lambda: np.zeros(self.n_cases, dtype=np.int64))
        """By prompt and case, with those that failed."""
        self.counts: defaultdict[int, Floats] = defaultdict(lambda: np.zeros(shape))
        self.sums: defaultdict[int, Floats] = defaultdict(lambda: np.zeros(shape))
        self.squares: defaultdict[int, Floats] = defaultdict(lambda: np.zeros(shape))
        self.firsts: defaultdict[int, Floats] = defaultdict(lambda: np.full(shape, np.nan))
        """Each case's first score. Their mean is a fair one, where retests pull a case's mean towards the usual."""
        self._observe = observe
        self._record([call for call, _ in seen], np.array([scores for _, scores in seen], dtype=float))

    def draw(self, calls: Sequence[Call]) -> Floats:
        """Fresh scores, by call and scorer."""
        scores = np.full((len(calls), self.n_scorers), np.nan)
        if calls:
            # The prompts run interleaved, so that drift in the provider falls on all alike.
            order = self.rng.permutation(len(calls))
            scores[order] = self._observe([calls[index] for index in order])
            self._record(calls, scores)
        return scores

    def cover(self, prompts: Sequence[int], cases: Iterable[int], times: int = 1) -> None:
        """See that each prompt has been tried on each case so many times."""
        self.draw([(p, int(case)) for case in cases for p in prompts for _ in range(times - self.calls[p][case])])

    def means(self, prompt: int) -> Floats:
        """By case and scorer, NaN where there is no score."""
        counts = self.counts[prompt]
        return self.sums[prompt] / np.where(counts > 0, counts, np.nan)

    def repeats_agree(self, scorer: int, *candidate: int) -> bool:
        """Whether a fair number of repeats were made, and each gave the score that it gave before.

        That goes by the three prompts that are always there and the given candidate. A rival's noise is its own.
        """
        counts, sums, squares = (
            np.array([table[prompt][:, scorer] for prompt in (GOOD, BAD, REVERT, *candidate)])
            for table in (self.counts, self.sums, self.squares)
        )
        enough = np.maximum(counts - 1, 0).sum() >= min(self.n_cases, _FAIR_REPEATS)
        return bool(enough and np.allclose(counts * squares, sums**2))

    def view(self, scorer: int, cases: Ints) -> Evaluate:
        """For the statistics that know one scorer and subsets of hunks. The subset `{p}` stands for prompt `p`."""

        def evaluate(trials: Sequence[Trial]) -> list[float]:
            calls = [(prompt, int(cases[index])) for (prompt,), index in trials]
            return [float(score) for score in self.draw(calls)[:, scorer]]

        return evaluate

    def _record(self, calls: Sequence[Call], scores: Floats) -> None:
        prompts, cases = np.array(calls, dtype=np.int64).reshape(-1, 2).T
        for prompt in np.unique(prompts).tolist():
            own, values = cases[prompts == prompt], scores[prompts == prompt]
            known = np.nan_to_num(values)
            np.add.at(self.calls[prompt], own, 1)
            np.add.at(self.counts[prompt], own, ~np.isnan(values))
            np.add.at(self.sums[prompt], own, known)
            np.add.at(self.squares[prompt], own, known**2)
            distinct, first = np.unique(own, return_index=True)
            earlier = self.firsts[prompt][distinct]
            self.firsts[prompt][distinct] = np.where(np.isnan(earlier), values[first], earlier)
