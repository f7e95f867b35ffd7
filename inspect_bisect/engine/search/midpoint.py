"""Textbook bisection, to compare with. It has no error rate, and finds at most one hunk."""

import math
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from ...trials import GOOD, Interval, Prompt
from ..arrays import Floats
from ..betting import Batch, plain_design
from ..checks import check_alpha, check_cases, check_epochs, check_hunks, check_share
from ..loop import Loop, Rounds, draw
from ..table import Table, means, summed, variances
from .groups import HunkGroup
from .verdict import Verdict


class MidpointSearch(Loop):
    """A `Question` that checks both ends, then applies the first half of the hunks and keeps the half with the drop.

    A prefix counts as bad when, case by case, it falls below the good prompt by more than half of the drop. The last
    round runs the bad prompt with and without the hunk found, for `recovered`. The verdict is `inconclusive` when the
    ends cannot be told apart, and `no_regression` when the bad prompt is the better one.

    Args:
        n_hunks: Hunks in the change, counted from 1.
        n_cases: Cases in the suite, counted from 0.
        epochs: Runs of each case under each prompt.
        alpha: One minus the level of the intervals, which are normal approximations.
        min_drop: The smallest drop worth finding. It sizes `calls_to_settle`.
    """

    def __init__(
        self, n_hunks: int, n_cases: int, epochs: int = 1, alpha: float = 0.05, min_drop: float = 0.02
    ) -> None:
        check_hunks(n_hunks)
        check_cases(n_cases)
        check_epochs(epochs)
        check_alpha(alpha)
        check_share("min_drop", min_drop)
        super().__init__(self._rounds())
        self._table, self._epochs, self._min_drop = Table(n_cases), epochs, min_drop
        self._z = NormalDist().inv_cdf(1 - alpha / 2)
        self._verdict = Verdict("inconclusive", suspects=tuple(range(1, n_hunks + 1)))

    def verdict(self) -> Verdict:
        verdict = self._verdict
        left = verdict.calls_to_settle if self.done else self._calls_left(with_ends=not verdict.drop)
        return replace(verdict, calls_to_settle=left, calls=self.told)

    def _rounds(self) -> Rounds[None]:
        everything = frozenset(self._verdict.suspects)
        good, bad = yield from self._run(GOOD, everything)
        drop, level = self._mean(good - bad), self._mean(bad)
        if drop is None or level is None:
            return
        self._verdict = replace(self._verdict, drop=drop, levels={"good": _shifted(level, drop.estimate), "bad": level})
        if drop.high < 0:
            self._verdict = replace(self._verdict, status="no_regression", suspects=())
        elif drop.low <= 0:
            # The interval narrows with the root of the epochs.
            factor = math.ceil(2 * max(((drop.high - drop.estimate) / max(drop.estimate, self._min_drop)) ** 2, 1))
            self._verdict = replace(self._verdict, calls_to_settle=factor * self._calls_left(with_ends=True))
        if drop.low <= 0:
            return
        while len(suspects := self._verdict.suspects) > 1:
            middle = len(suspects) // 2
            (scores,) = yield from self._run(frozenset(range(1, suspects[middle])))
            if (fall := self._mean(good - scores)) is None:
                return
            half = suspects[:middle] if fall.estimate > drop.estimate / 2 else suspects[middle:]
            self._verdict = replace(self._verdict, suspects=half)
        repaired, bad = yield from self._run(everything - set(suspects), everything)
        if recovered := self._mean(repaired - bad):
            self._verdict = replace(
                self._verdict,
                status="found",
                culprits=suspects,
                revert=suspects,
                suspects=(),
                causes=(HunkGroup("alone", suspects),),
                recovered=recovered,
                recovered_new_cases=self._mean(repaired - bad, new_cases=True),
                remaining=self._mean(good - repaired),
                levels=self._verdict.levels | {"repaired": _shifted(level, recovered.estimate)},
                harm=dict.fromkeys(suspects, recovered.estimate),
            )

    def _run(self, *prompts: Prompt) -> Rounds[Floats]:
        """Scores by prompt, case and epoch."""
        batch = Batch(plain_design(prompts, np.full((len(prompts), self._table.n_cases), self._epochs)), self._rng)
        yield from draw(batch, self._table)
        self._verdict = replace(self._verdict, rounds=self._verdict.rounds + 1)
        return batch.scores.reshape(len(prompts), -1, self._epochs)

    def _calls_left(self, with_ends: bool) -> int:
        runs = 2 * with_ends + math.ceil(math.log2(len(self._verdict.suspects))) + 2
        return runs * self._epochs * self._table.n_cases

    def _mean(self, values: Floats, new_cases: bool = False) -> Interval | None:
        """Over the cases that have a value, from values by case and epoch."""
        sums = summed(values, are_scores=False)
        sums = sums[:, sums[0] > 0]
        if not (size := sums.shape[1]):
            return None
        # Repeats show the noise on this suite. Without them, the spread between cases has to stand in for it.
        enough = (sums[0] > 1).mean() > 0.5
        variance = float(np.nanmean(variances(sums)) * (1 / sums[0]).mean()) if enough else 0.0
        if new_cases or not enough:
            variance = max(variance, float(means(sums).var(ddof=1)) if size > 1 else 1.0)
        mean, margin = float(means(sums).mean()), self._z * math.sqrt(variance / size)
        return Interval(mean, max(mean - margin, -1.0), min(mean + margin, 1.0))


def _shifted(level: Interval, by: float) -> Interval:
    return Interval(*(min(max(value + by, 0.0), 1.0) for value in level))
