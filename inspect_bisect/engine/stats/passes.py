"""The gate's runs over the suite, and a confidence sequence for the mean difference that they show.

Every case carries the same total stake, so the e-value involves the cases only through their mean. Cases that differ
from each other add no width, because each is guessed from its own earlier draws: only noise does. A noisy case spreads
its stake over more draws, which averages its noise away.
"""

from dataclasses import dataclass

import numpy as np

from ...trials import Interval
from ..arrays import Floats, Ints, Mask
from ..betting import STAKES, lower_bound, paired_log_e_values
from .tables import counts, means, variances


@dataclass(frozen=True)
class Pass:
    """A pass over the suite that takes each case's pairs of draws from `start` up to `stop`.

    Attributes:
        start: For each case, the first column.
        stop: For each case, the column after the last.
        weight: How many plain passes, of one pair a case, it is worth.
    """

    start: Ints
    stop: Ints
    weight: float

    @staticmethod
    def first(n_cases: int) -> "Pass":
        return Pass(np.zeros(n_cases, dtype=np.int64), np.ones(n_cases, dtype=np.int64), 1.0)

    def following(self, scores: Floats, scored: Mask, weight: float, resolution: float) -> "Pass":
        """The next pass, worth about `weight`, with each case's draws in proportion to its noise (Neyman allocation).

        It reads no draw beyond this pass, as those are the ones that it will bet on.

        Args:
            scores: The good and the bad prompt's tables.
            scored: The cases to include.
            weight: The plain passes that it should be worth.
            resolution: The difference to be resolved. A case that never varied may still flip about this often.
        """
        good, bad = self.so_far(scores)[:, scored]
        pairs = counts(good)
        squares = np.nan_to_num(variances(good) + variances(bad)) * (pairs - 1) + means(bad - good) ** 2
        variance = (squares + np.mean(squares / pairs)) / (pairs + 1) + resolution / 2
        deviation = np.sqrt(variance)
        draws = np.zeros_like(self.stop)
        draws[scored] = np.maximum(1, np.round(weight * deviation * deviation.sum() / variance.sum()))
        return Pass(self.stop, self.stop + draws, float(variance.sum() / np.sum(variance / draws[scored])))

    def so_far(self, scores: Floats) -> Floats:
        """`scores` without the retests that lie beyond this pass."""
        return np.where(np.arange(scores.shape[-1]) < self.stop[:, None], scores, np.nan)

    def spread(self, scored: Mask, width: int) -> Floats:
        """For each scored case and column, the share of that case's part in this pass."""
        start, stop, column = self.start[scored, None], self.stop[scored, None], np.arange(width)
        return np.asarray(((start <= column) & (column < stop)) / (stop - start))


def weighted_mean(values: Floats, scored: Mask, passes: list[Pass]) -> float:
    """The mean of the scored cases in a table. Unlike the mean of all draws, it owes nothing to which were retested."""
    values = np.nan_to_num(values[scored])
    totals = [np.sum(values * each.spread(scored, values.shape[1])) for each in passes]
    return float(np.average(totals, weights=[each.weight for each in passes])) / len(values)


def mean_difference(differences: Floats, scored: Mask, passes: list[Pass], alpha: float) -> Interval:
    """Bound the mean expectation of the scored cases in a table of `differences` in -1..1."""
    if not scored.any():
        return Interval(0.0, -1.0, 1.0)
    differences = np.nan_to_num(differences[:, : passes[-1].stop.max()])
    estimate = weighted_mean(differences, scored, passes)
    low = _lower_bound(differences, scored, passes, alpha / 2)
    high = -_lower_bound(-differences, scored, passes, alpha / 2)
    return Interval(estimate, min(low, estimate), max(high, estimate))


def _lower_bound(differences: Floats, scored: Mask, passes: list[Pass], alpha: float) -> float:
    values = differences[scored]
    predicted = _predictions(values)
    log_e_values, staked = np.zeros((2, len(STAKES)))
    for each in passes:
        shares = each.spread(scored, values.shape[1])
        drawn, stakes = shares > 0, np.minimum(STAKES * each.weight, STAKES[0] / shares.max())
        log_e_values += paired_log_e_values(values[drawn], predicted[drawn], 1 / shares[drawn], stakes)
        staked += stakes * len(values)
    return lower_bound(log_e_values, staked, alpha)


def _predictions(values: Floats) -> Floats:
    """Each draw as predicted by its case's earlier ones: their mean, shrunk towards 0 as far as they disagree."""
    earlier = np.arange(values.shape[1])
    total = np.cumsum(values, axis=1) - values
    squares = np.cumsum(values**2, axis=1) - values**2
    agreement = np.minimum(total**2 / np.maximum(earlier * squares, 1e-12), 1)
    return np.asarray(agreement * total / (earlier + 2))
