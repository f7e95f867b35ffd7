"""Intervals for draws whose number was fixed beforehand. They are approximate; benchmarks/ measures their coverage."""

import math
from statistics import NormalDist

import numpy as np
from scipy.special import stdtrit

from ...trials import Interval
from ..arrays import Floats
from ..checks import check_alpha
from ..table import PerCase, means, summed, variances

_POWERS = np.arange(3)[:, None]  # How the count, the total and the squares follow a change of scale.


def level(scores: PerCase, *, alpha: float = 0.05) -> Interval | None:
    """One prompt's expected score on this suite, each case weighing the same. None if no case has a score.

    With one epoch, noise cannot be told from differences between cases, so all of it counts as noise.
    """
    check_alpha(alpha)
    return score_level(summed(scores), alpha)


def gain(before: PerCase, after: PerCase, *, alpha: float = 0.05) -> Interval:
    """How much higher the expected score is `after`, over the cases that have both. (0, -1, 1) if none has."""
    check_alpha(alpha)
    return score_difference(summed(before), summed(after), alpha)


def score_level(sums: Floats, alpha: float, weights: Floats | float = 1.0) -> Interval | None:
    """`level`, from a table's sums. `weights` says what each case counts for."""
    (sums,), weights = _weighted([sums], weights)
    if not len(weights):
        return None
    noise, _ = _noise(means(sums), [sums])
    return score_interval(float(means(sums).mean()), noise, _draws(sums, weights), alpha, floor=0.0)


def score_difference(before: Floats, after: Floats, alpha: float, weights: Floats | float = 1.0) -> Interval:
    """`gain`, from a table's sums."""
    (before, after), weights = _weighted([before, after], weights)
    if not len(weights):
        return Interval(0.0, -1.0, 1.0)
    differences, draws = means(after) - means(before), min(_draws(before, weights), _draws(after, weights))
    return score_interval(float(differences.mean()), _noise(differences, [before, after])[0], draws, alpha, floor=-1.0)


def amount_difference(before: Floats, after: Floats, alpha: float) -> Interval:
    """Like `score_difference`, for values with no bound, such as token counts."""
    (before, after), weights = _weighted([before, after])
    if not len(weights):
        return Interval(0.0, -math.inf, math.inf)
    differences = means(after) - means(before)
    noise, freedom = _noise(differences, [before, after])
    estimate = float(differences.mean())
    margin = float(stdtrit(max(freedom, 1), 1 - alpha / 2)) * math.sqrt(noise) if freedom else math.inf
    return Interval(estimate, estimate - margin, estimate + margin)


def token_growth(good: PerCase, bad: PerCase, *, alpha: float = 0.05) -> Interval | None:
    """How much more the bad prompt uses than the good, as a share: 0.25 is 25% more.

    The bounds are infinite after a single pair.

    Args:
        good: For each case, the token counts of its calls under the good prompt.
        bad: The same under the bad prompt. Each case that has both weighs the same, however often it was retested.
        alpha: The chance that the interval misses.

    Returns:
        None if the good prompt used no tokens on the cases that have both.
    """
    check_alpha(alpha)
    (before, after), _ = _weighted([summed(good, are_scores=False), summed(bad, are_scores=False)])
    if not means(before).sum():
        return None
    ratio = float(means(after).sum() / means(before).sum())
    margin = amount_difference(ratio**_POWERS * before, after, alpha).high / float(means(before).mean())
    return Interval(ratio - 1, ratio - 1 - margin, ratio - 1 + margin)


def score_interval(estimate: float, variance: float, draws: float, alpha: float, floor: float) -> Interval:
    """`estimate` with its `score_margin`, kept within `floor`..1."""
    margin = score_margin(variance, draws, alpha)
    return Interval(estimate, max(floor, estimate - margin), min(1.0, estimate + margin))


def score_margin(variance: float, draws: float, alpha: float) -> float:
    """The half-width for a mean of scores, given the variance of that mean.

    As in Wilson's interval, a truth further from the estimate would itself bring more variance. With no variance
    seen the margin is log(2 / alpha) / draws, the rate of flips that could have gone unseen, rather than 0.
    """
    unseen = math.log(2 / alpha) / (2 * draws)
    return unseen + math.sqrt(unseen**2 + NormalDist().inv_cdf(alpha / 2) ** 2 * variance)


def _weighted(sides: list[Floats], weights: Floats | float = 1.0) -> tuple[list[Floats], Floats]:
    """The cases that count and that every side has: their sums, scaled by their weights, and those, which average 1."""
    weights = weights * np.all([side[0] > 0 for side in sides], axis=0)
    kept = weights > 0
    weights = weights[kept] * kept.sum() / (weights.sum() or 1)
    return [side[:, kept] * weights**_POWERS for side in sides], weights


def _draws(sums: Floats, weights: Floats) -> float:
    """The number of equally weighted draws that the weighted mean of the cases' means is worth."""
    return float(len(weights) ** 2 / np.sum(weights**2 / sums[0]))


def _noise(estimates: Floats, sides: list[Floats]) -> tuple[float, float]:
    """The variance of the mean of per-case `estimates` made from `sides`, and its degrees of freedom.

    A case with repeats on every side shows its own noise. Any other counts its whole distance from the mean.
    """
    n_cases = len(estimates)
    repeats = np.array([side[0] for side in sides])
    repeated = repeats.min(axis=0) > 1
    if n_cases == 1 and not repeated[0]:
        return 0.0, 0.0
    within = (np.array([variances(side) for side in sides]) / repeats)[:, repeated]
    between = (estimates - estimates.mean())[~repeated] ** 2 * n_cases / max(n_cases - 1, 1)
    total = float(within.sum() + between.sum())
    # Satterthwaite's count, which is low when a few cases hold most of the variance.
    spread = float(np.sum(within**2 / (repeats[:, repeated] - 1)) + np.sum(between**2))
    most = math.inf if repeated.any() else n_cases - 1
    return total / n_cases**2, min(total**2 / spread if spread else 1.0, most)
