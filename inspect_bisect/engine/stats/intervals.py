"""Intervals for draws whose number was fixed beforehand. They are approximate; benchmarks/ measures their coverage."""

import math
from statistics import NormalDist

import numpy as np
from scipy.special import stdtrit

from ...trials import Interval
from ..arrays import Floats
from .tables import PerCase, check_alpha, check_scores, counts, means, table, variances


def level(scores: PerCase, *, alpha: float = 0.05) -> Interval | None:
    """One prompt's expected score on this suite, each case weighing the same. None if no case has a score.

    With one epoch, noise cannot be told from differences between cases, so all of it counts as noise.
    """
    check_alpha(alpha)
    values = check_scores(table(scores))
    values = values[counts(values) > 0]
    return score_level(float(means(values).mean()), values, alpha) if len(values) else None


def gain(before: PerCase, after: PerCase, *, alpha: float = 0.05) -> Interval:
    """How much higher the expected score is `after`, over the cases that have both. (0, -1, 1) if none has."""
    check_alpha(alpha)
    return score_difference(check_scores(table(before)), check_scores(table(after)), alpha)


def score_level(estimate: float, values: Floats, alpha: float) -> Interval:
    """`estimate` with the margin that the noise in `values` gives it. No row may be empty."""
    noise, _ = _noise(means(values), [values])
    return score_interval(estimate, noise, _draws(values), alpha, floor=0.0)


def score_difference(before: Floats, after: Floats, alpha: float) -> Interval:
    """`after` minus `before` on this suite, over the cases that have both."""
    before, after = _paired(before, after)
    if not len(before):
        return Interval(0.0, -1.0, 1.0)
    differences = means(after) - means(before)
    noise, _ = _noise(differences, [before, after])
    return score_interval(float(differences.mean()), noise, min(_draws(before), _draws(after)), alpha, floor=-1.0)


def amount_difference(before: Floats, after: Floats, alpha: float) -> Interval:
    """Like `score_difference`, for values with no bound, such as token counts."""
    before, after = _paired(before, after)
    if not len(before):
        return Interval(0.0, -math.inf, math.inf)
    differences = means(after) - means(before)
    noise, freedom = _noise(differences, [before, after])
    estimate = float(differences.mean())
    margin = float(stdtrit(max(freedom, 1), 1 - alpha / 2)) * math.sqrt(noise) if freedom else math.inf
    return Interval(estimate, estimate - margin, estimate + margin)


def token_growth(good: PerCase, bad: PerCase, *, alpha: float = 0.05) -> Interval | None:
    """How much more the bad prompt uses than the good, as a share: 0.25 is 25% more.

    Fail a limit only if `low` is above it, so that noise does not. The bounds are infinite after a single pair.

    Args:
        good: For each case, the token counts of its calls under the good prompt.
        bad: The same under the bad prompt. Each case that has both weighs the same, however often it was retested.
        alpha: The chance that the interval misses.

    Returns:
        None if the good prompt used no tokens on the cases that have both.
    """
    check_alpha(alpha)
    before, after = _paired(table(good), table(bad))
    if not means(before).sum():
        return None
    ratio = float(means(after).sum() / means(before).sum())
    margin = amount_difference(ratio * before, after, alpha).high / float(means(before).mean())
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


def _paired(before: Floats, after: Floats) -> tuple[Floats, Floats]:
    both = (counts(before) > 0) & (counts(after) > 0)
    return before[both], after[both]


def _draws(values: Floats) -> float:
    """The number of equally weighted draws that the mean of the row means is worth."""
    return float(len(values) ** 2 / np.sum(1 / counts(values)))


def _noise(estimates: Floats, sides: list[Floats]) -> tuple[float, float]:
    """The variance of the mean of per-case `estimates` made from `sides`, and its degrees of freedom.

    A case with repeats on every side shows its own noise. Any other counts its whole distance from the mean.
    """
    n_cases = len(estimates)
    repeats = np.array([counts(side) for side in sides])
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
