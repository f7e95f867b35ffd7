"""An interval for the suite's mean difference that holds after every pass at once (a confidence sequence).

For a draw x of a case with expectation m, a stake s and any centre c chosen beforehand,

    (1 + s (x - c)) exp(-s (m - c))

has expectation at most 1. If every case carries the same total stake, the product over a pass involves the cases'
expectations only through their mean, so every mean under which the product is too large can be ruled out. Cases that
differ from each other add no width, because each is centred on its own earlier draws: only noise does. A noisy case
spreads its stake over more draws, which averages its noise away.
"""

from dataclasses import dataclass

import numpy as np

from ...trials import Interval
from .tables import Floats, Ints, Mask, counts, means, variances

# The best stake depends on the noise and the suite's size, so the wealth is spread over several.
_MAX_STAKE = 0.95
_STAKES = _MAX_STAKE / 2.0 ** np.arange(9)
_STARTS = np.array([0.36, 0.2, 0.2, 0.12, 0.05, 0.03, 0.02, 0.01, 0.01])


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
    log_wealth = np.log(_STARTS)  # if the mean were 0; it falls by `staked` for each unit of the mean
    staked = np.zeros(len(_STAKES))
    for each in passes:
        shares = each.spread(scored, values.shape[1])
        drawn = shares > 0
        per_case = np.minimum(_STAKES * each.weight, _MAX_STAKE / shares.max())
        stake = per_case[:, None] * shares[drawn]
        centre = np.minimum(predicted[drawn], _MAX_STAKE / stake - 1)  # so that a draw of -1 cannot take everything
        log_wealth += np.sum(np.log1p(stake * (values[drawn] - centre)) + stake * centre, axis=1)
        staked += per_case * len(values)

    ruled_out, possible = -1.0, 1.0
    for _ in range(32):
        mean = (ruled_out + possible) / 2
        if np.logaddexp.reduce(log_wealth - staked * mean) >= -np.log(alpha):
            ruled_out = mean
        else:
            possible = mean
    return ruled_out


def _predictions(values: Floats) -> Floats:
    """Each draw as predicted by its case's earlier ones: their mean, shrunk towards 0 as far as they disagree."""
    earlier = np.arange(values.shape[1])
    total = np.cumsum(values, axis=1) - values
    squares = np.cumsum(values**2, axis=1) - values**2
    agreement = np.minimum(total**2 / np.maximum(earlier * squares, 1e-12), 1)
    return np.asarray(agreement * total / (earlier + 2))
