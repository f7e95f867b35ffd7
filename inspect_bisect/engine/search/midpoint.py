"""Textbook bisection, to compare with. It has no error rate, and finds at most one hunk."""

import math
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from ...errors import BisectError
from ...trials import GOOD, Evaluate, Interval, Prompt
from ..arrays import Floats
from .culprits import check_search
from .driver import CallBudget
from .groups import HunkGroup
from .verdict import Checkpoint, Verdict


def bisect_midpoint(
    evaluate: Evaluate,
    n_hunks: int,
    n_cases: int,
    epochs: int = 1,
    alpha: float = 0.05,
    min_drop: float = 0.02,
    max_calls: int | None = None,
) -> Verdict:
    """Check both ends, then apply the first half of the hunks and keep the half that holds the drop.

    A prefix counts as bad when, case by case, it falls below the good prompt by more than half of the drop. The last
    round runs the bad prompt with and without the hunk found, for `recovered`.

    Args:
        evaluate: Runs one round of trials.
        n_hunks: Hunks in the change, counted from 1.
        n_cases: Cases in the suite, counted from 0.
        epochs: Runs of each case under each prompt.
        alpha: One minus the level of the intervals, which are normal approximations.
        min_drop: The smallest drop worth finding. It sizes `calls_to_settle`.
        max_calls: The budget, never exceeded.

    Returns:
        `inconclusive` when the ends cannot be told apart, and `no_regression` when the bad prompt is the better one.
    """
    check_search(n_hunks, n_cases, alpha, min_drop)
    bisection = _Bisection(n_hunks, n_cases, alpha, min_drop, CallBudget(evaluate, max_calls), epochs)
    verdict = bisection.search()
    return replace(verdict, trace=tuple(bisection.trace), calls=bisection.budget.calls, rounds=bisection.budget.rounds)


class _Bisection:
    def __init__(
        self, n_hunks: int, n_cases: int, alpha: float, min_drop: float, budget: CallBudget, epochs: int
    ) -> None:
        if epochs < 1:
            raise BisectError(f"epochs is {epochs}. Give at least 1.")
        self.n_cases, self.min_drop, self.budget, self.epochs = n_cases, min_drop, budget, epochs
        self.bad = frozenset(range(1, n_hunks + 1))
        self.z = NormalDist().inv_cdf(1 - alpha / 2)
        self.suspects = tuple(sorted(self.bad))
        self.trace: list[Checkpoint] = []

    def search(self) -> Verdict:
        good, bad = self._run(GOOD, self.bad)
        self._note_step()
        drop, level = _difference(good, bad, self.z), _difference(bad, np.zeros_like(bad), self.z)
        if drop is None or level is None:
            needed = self._calls_left(with_ends=True) if self.budget.spent else None
            return Verdict("inconclusive", suspects=self.suspects, calls_to_settle=needed)

        ends = Verdict("no_regression", drop=drop, levels={"good": _shifted(level, drop.estimate), "bad": level})
        if drop.high < 0:
            return ends
        if drop.low <= 0:
            # The interval narrows with the root of the epochs.
            factor = ((drop.high - drop.estimate) / max(drop.estimate, self.min_drop)) ** 2
            return self._inconclusive(ends, math.ceil(max(2 * factor, 2)) * self._calls_left(with_ends=True))
        self._halve(good, drop.estimate)
        if len(self.suspects) == 1 and (found := self._revert(ends, good)):
            return found
        return self._inconclusive(ends, self._calls_left() if self.budget.spent else None)

    def _halve(self, good: Floats, drop: float) -> None:
        """Narrow the suspects to one, unless a round comes back without scores."""
        while len(self.suspects) > 1:
            middle = len(self.suspects) // 2
            (scores,) = self._run(frozenset(range(1, self.suspects[middle])))
            if (fall := _difference(good, scores, self.z)) is None:
                return
            self.suspects = self.suspects[:middle] if fall.estimate > drop / 2 else self.suspects[middle:]
            self._note_step()

    def _revert(self, ends: Verdict, good: Floats) -> Verdict | None:
        """Measure the revert of the last suspect."""
        repaired, bad = self._run(self.bad - set(self.suspects), self.bad)
        self._note_step()
        if (recovered := _difference(repaired, bad, self.z)) is None:
            return None
        return replace(
            ends,
            status="found",
            culprits=self.suspects,
            revert=self.suspects,
            causes=(HunkGroup("alone", self.suspects),),
            recovered=recovered,
            recovered_new_cases=_difference(repaired, bad, self.z, new_cases=True),
            remaining=_difference(good, repaired, self.z),
            levels=ends.levels | {"repaired": _shifted(ends.levels["bad"], recovered.estimate)},
            harm=dict.fromkeys(self.suspects, recovered.estimate),
        )

    def _inconclusive(self, ends: Verdict, calls_to_settle: int | None) -> Verdict:
        return replace(ends, status="inconclusive", suspects=self.suspects, calls_to_settle=calls_to_settle)

    def _run(self, *prompts: Prompt) -> Floats:
        """Scores by prompt, epoch and case. All are NaN if the budget cut the round."""
        cases = list(range(self.n_cases)) * self.epochs
        scores = self.budget.run([(prompt, case) for case in cases for prompt in prompts])
        if self.budget.spent:
            scores = np.full(len(cases) * len(prompts), np.nan)
        return scores.reshape(self.epochs, -1, len(prompts)).transpose(2, 0, 1)

    def _note_step(self) -> None:
        self.trace.append(Checkpoint(self.budget.calls, self.suspects))

    def _calls_left(self, with_ends: bool = False) -> int:
        runs = 2 * with_ends + math.ceil(math.log2(len(self.suspects))) + 2
        return runs * self.epochs * self.n_cases


def _shifted(level: Interval, by: float) -> Interval:
    return Interval(*(min(max(value + by, 0.0), 1.0) for value in level))


def _difference(first: Floats, second: Floats, z: float, new_cases: bool = False) -> Interval | None:
    """The mean difference over the cases with a scored pair, from scores by epoch and case."""
    pairs = first - second
    pairs = pairs[:, ~np.isnan(pairs).all(axis=0)]
    if not pairs.size:
        return None
    count, means = (~np.isnan(pairs)).sum(axis=0), np.nanmean(pairs, axis=0)
    # Repeats show the noise on this suite. Without them, the spread between cases has to stand in for it.
    repeated = count > 1
    enough = repeated.mean() > 0.5
    variance = float(np.nanvar(pairs[:, repeated], axis=0, ddof=1).mean() * (1 / count).mean()) if enough else 0.0
    if new_cases or not enough:
        variance = max(variance, float(means.var(ddof=1)) if len(means) > 1 else 1.0)
    mean, margin = float(means.mean()), z * math.sqrt(variance / len(means))
    return Interval(mean, max(mean - margin, -1.0), min(mean + margin, 1.0))
