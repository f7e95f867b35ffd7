"""Predicts the draws of a test, so that calls go where scores vary. A poor prediction only costs calls."""

import math

import numpy as np

from ..arrays import Floats, Mask
from ..stakes import Forecast
from .scoreboard import GOOD
from .survey import Requirement

# How far a case's expected score is taken to differ between prompts where no difference has shown.
_PROMPT_VARIANCE = 0.01
# A case that has always given the same score may still surprise, and a bold bet would then lose nearly everything.
# So its variance is taken to be at least this share of the suite's, and of the margin, where caution costs little.
_LEAST_SHARE, _LEAST_VARIANCE = 0.1, 0.001
# The expected scores that a case may have, closest together near 0 and 1.
_LEVELS = np.sin(np.linspace(0, np.pi / 2, 42)[1:-1]) ** 2
_FITTING_STEPS = 100


class Predictor:
    """The next scores of a candidate and of a requirement's reference, on the requirement's cases.

    Args:
        moments: For each prompt, the count, the sum and the sum of squares of its scores, by case and scorer.
        moved: By case and scorer, where the prompts are known to differ. Elsewhere they inform each other.
        noisy: Whether repeats have ever disagreed.
    """

    def __init__(
        self, moments: dict[int, Floats], moved: Mask, noisy: bool, candidate: int, requirement: Requirement
    ) -> None:
        cases, scorer = requirement.cases, requirement.scorer
        self.prompts = candidate, requirement.reference
        self._margin, self._moved, self._noisy = requirement.margin, moved[cases, scorer], noisy
        # Where the prompts differ, a fix should be like the one that it is held to, unless that is the good prompt.
        self._matches_reference = requirement.reference != GOOD
        self._moments = {prompt: table[:, cases, scorer] for prompt, table in moments.items()}
        alike = np.sum(list(moments.values()), axis=0)[:, ~moved[:, scorer], scorer]
        self._suite_noise = _noise(*alike)

    def learn(self, prompt: int, index: int, score: float) -> None:
        if not math.isnan(score):
            self._moments[prompt][:, index] += 1, score, score**2

    def forecast(self) -> Forecast:
        own_count, own_sum, _ = own = self._own()
        alike = own.sum(axis=1, keepdims=True) if self._matches_reference else own
        count, total, squares = np.where(self._moved, alike, np.sum(list(self._moments.values()), axis=0)[:, None])
        noise = max(self._suite_noise, _noise(count, total, squares), _PROMPT_VARIANCE) if self._noisy else 0.0
        pooled = np.where(count > 0, total / np.maximum(count, 1), 0.5)
        spread = (squares - total * pooled) / np.maximum(count, 1)
        if self._noisy:
            pooled, spread = np.array(
                [_by_like_cases(*row) for row in zip(count, total, squares, strict=True)]
            ).swapaxes(0, 1)
        # The noisier the model, the less a prompt's own few draws say, and the more it borrows from the others.
        borrowed = np.minimum(count - own_count, noise / _PROMPT_VARIANCE) + (own_count == 0)
        means = (own_sum + borrowed * pooled) / (own_count + borrowed)
        least = max(_LEAST_SHARE * max(noise, self._margin / 2), _LEAST_VARIANCE)
        variances = np.broadcast_to(np.clip(spread, least, 0.25), means.shape)
        every = np.ones(means.shape, dtype=bool)
        return Forecast(
            prompts=tuple(frozenset({prompt}) for prompt in self.prompts),
            means=np.clip(means, variances, 1 - variances),
            variances=variances,
            paired=~every[0],
            included=every[0],
            drawable=every,
        )

    def gap(self, forecast: Forecast, min_drop: float) -> float:
        """How far the requirement is expected to hold, summed over its cases. Hope keeps it positive."""
        counts, sums, _ = self._own()
        ahead = np.subtract(*(sums / np.maximum(counts, 1))) * counts.all(axis=0)
        variances = (forecast.variances / np.maximum(counts, 1)).sum(axis=0)
        scale = max(self._margin, min_drop) * len(ahead)
        gap = self._margin * len(ahead)
        # What the draws show is believed on the cases that are known to move, and mostly put down to noise elsewhere.
        for part, spread in ((self._moved, abs(ahead[self._moved].sum())), (~self._moved, 0.0)):
            prior = (scale / 6) ** 2 + spread**2
            gap += ahead[part].sum() * prior / (prior + variances[part].sum())
        return float(max(gap, scale / 2))

    def _own(self) -> Floats:
        return np.array([self._moments[prompt] for prompt in self.prompts]).swapaxes(0, 1)


def _by_like_cases(count: Floats, total: Floats, squares: Floats) -> tuple[Floats, Floats]:
    """The mean and the variance of each case's next score, by empirical Bayes.

    Five passes in a row mean little by themselves. The other cases show how often such a case goes on to fail.
    """
    repeated = count > 1
    # Graded scores vary less than passes and fails with the same mean, so each counts as several of those.
    as_binary = _noise(count[repeated], total[repeated], total[repeated])
    dispersion = max(_noise(count, total, squares) / as_binary, _LEAST_VARIANCE) if as_binary else 1.0
    log_fit = (np.outer(total, np.log(_LEVELS)) + np.outer(count - total, np.log1p(-_LEVELS))) / dispersion
    fit = np.exp(log_fit - log_fit.max(axis=1, keepdims=True))
    shares = np.full(len(_LEVELS), 1 / len(_LEVELS))
    for _ in range(_FITTING_STEPS):
        shares = (shares * (fit.T @ (1 / (fit @ shares))) + 1 / len(_LEVELS)) / (len(count) + 1)
    mean, square = ((fit * shares) @ _LEVELS**k / (fit @ shares) for k in (1, 2))
    return mean, dispersion * (mean - square) + square - mean**2


def _noise(count: Floats, total: Floats, squares: Floats) -> float:
    """The variance of a draw, with every case weighing the same however often it was retested."""
    count, total, squares = (each[count > 1] for each in (count, total, squares))
    return float(np.sum((squares - total**2 / count) / (count - 1)) / max(len(count), 1))
