"""Where a suite's noise comes from, and what drop it lets one see."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np

from ...errors import BisectError
from ...trials import Interval
from ..arrays import Floats, indices
from ..checks import check_alpha
from ..table import PerCase, means, summed, variances
from .intervals import score_interval, score_level, score_margin

POWER = 0.8
"""A drop is visible if a comparison confirms it this often."""

_EPOCHS = (1, 2, 4, 8, 16, 32)
_TRIED_EPOCHS = range(1, 1001)
_TRIED_CASES = range(2, 1_000_001)


@dataclass(frozen=True)
class FlakyCase:
    """A case whose score differed between epochs, with the mean and variance of its scores."""

    case: int
    mean: float
    variance: float


@dataclass(frozen=True)
class DetectableDrop:
    """The smallest drop in the mean that a comparison with a fixed number of epochs confirms 80% of the time.

    Attributes:
        epochs: The epochs of each prompt.
        calls: The model calls for both prompts.
        this_suite: The drop that can be shown on these very cases. 1.0 means that none can.
        new_cases: The drop that can be shown to hold for new cases like these, if it breaks whole cases.
    """

    epochs: int
    calls: int
    this_suite: float
    new_cases: float


@dataclass(frozen=True)
class Noise:
    """The variance of one score, split by source. The parts add up to the whole.

    Attributes:
        score: The expected score on this suite.
        score_on_new_cases: The expected score on new cases like these.
        prediction_variance: From answering the same case again. Includes the judge's unless there were regrades.
        data_variance: From cases differing in difficulty.
        judge_variance: From grading the same output again. None without regrades.
        flaky: The cases whose scores differed, the noisiest first.
        missing: The cases with no score.
        visible_drops: The smallest visible drop at several costs.
        calls_to_see: The calls at which `min_drop` is visible on this suite. None if 1,000 epochs are too few.
        cases_to_see: The cases at which `min_drop` is visible on new cases too, with the epochs that were run.
        more: What to add next to see smaller drops on new cases: "epochs" while doubling them does at least half as
            much as doubling the cases, which takes writing new ones.
    """

    score: Interval
    score_on_new_cases: Interval
    prediction_variance: float
    data_variance: float
    judge_variance: float | None
    flaky: tuple[FlakyCase, ...]
    missing: tuple[int, ...]
    visible_drops: tuple[DetectableDrop, ...]
    calls_to_see: int | None
    cases_to_see: int | None
    more: Literal["epochs", "cases"]


def noise(
    scores: PerCase,
    regrades: Sequence[PerCase] | Floats | None = None,
    *,
    alpha: float = 0.05,
    epochs: Sequence[int] = _EPOCHS,
    min_drop: float = 0.02,
) -> Noise:
    """Split the variance of one prompt's scores.

    Args:
        scores: Shape (cases, epochs), NaN for a failed call. Some case needs two scores.
        regrades: Shape (cases, outputs, gradings): repeated grades of fixed outputs. It may cover a random part of
            the cases and epochs.
        alpha: The error rate of the intervals, and of the comparison that is to see a drop.
        epochs: The costs at which to give the smallest visible drop.
        min_drop: The drop to give the cost of seeing.
    """
    check_alpha(alpha)
    values = summed(scores)
    within = _mean_variance(values, "No case has two scores. Run at least 2 epochs to measure noise.")
    judge = None
    if regrades is not None:
        grades = summed([gradings for case in regrades for gradings in case])
        judge = min(within, _mean_variance(grades, "No output has two grades. Grade each at least twice."))

    scored = values[0] > 0
    n_cases, repeats, case_means = int(scored.sum()), values[0][scored], means(values)
    spread = float(case_means[scored].var(ddof=1)) if n_cases > 1 else 0.0
    score = score_level(values, alpha)
    assert score is not None

    def on_new_cases(n_cases: int, epochs: float) -> float:
        return _smallest_drop(2 * within / epochs, n_cases, alpha)

    run = float(repeats.mean())
    now = on_new_cases(n_cases, run)
    epochs_help = now - on_new_cases(n_cases, 2 * run) > (now - on_new_cases(2 * n_cases, run)) / 2
    enough = bisect_left(_TRIED_EPOCHS, True, key=lambda n: _smallest_drop(2 * within, n * n_cases, alpha) <= min_drop)
    large = bisect_left(_TRIED_CASES, True, key=lambda n: on_new_cases(n, run) <= min_drop)
    case_variances = variances(values)
    flaky = sorted(indices(case_variances > 1e-12), key=lambda case: -case_variances[case])
    return Noise(
        score=score,
        score_on_new_cases=score_interval(score.estimate, spread / n_cases, n_cases, alpha, floor=0.0),
        prediction_variance=within - (judge or 0.0),
        data_variance=max(0.0, spread - within * float(np.mean(1 / repeats))),
        judge_variance=judge,
        flaky=tuple(FlakyCase(case, float(case_means[case]), float(case_variances[case])) for case in flaky),
        missing=indices(~scored),
        visible_drops=tuple(
            DetectableDrop(n, 2 * n * n_cases, _smallest_drop(2 * within, n * n_cases, alpha), on_new_cases(n_cases, n))
            for n in epochs
        ),
        calls_to_see=2 * _TRIED_EPOCHS[enough] * n_cases if enough < len(_TRIED_EPOCHS) else None,
        cases_to_see=_TRIED_CASES[large] if large < len(_TRIED_CASES) else None,
        more="epochs" if epochs_help else "cases",
    )


def _mean_variance(values: Floats, if_no_repeats: str) -> float:
    repeated = values[0] > 1
    if not repeated.any():
        raise BisectError(if_no_repeats)
    return float(variances(values)[repeated].mean())


def _smallest_drop(variance: float, pairs: int, alpha: float) -> float:
    """The drop that clears `score_margin` with probability `POWER`, given the variance of one paired difference."""
    drop = 0.0
    for _ in range(50):
        noise_of_mean = (variance + drop * (1 - drop)) / pairs  # the flips that make up a drop are noise too
        needed = score_margin(noise_of_mean, pairs, alpha) + NormalDist().inv_cdf(POWER) * math.sqrt(noise_of_mean)
        drop = min(1.0, (drop + needed) / 2)
    return drop
