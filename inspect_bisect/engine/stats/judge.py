"""A judge's error rates, and the score without them, from trusted labels for some of its verdicts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from ...errors import BisectError
from ...trials import Interval
from ..arrays import Mask
from ..checks import check_alpha


@dataclass(frozen=True)
class JudgeErrors:
    """How a judge differs from trusted labels.

    Attributes:
        false_pass: The share of truly failing outputs that it passes. None if no label is a fail.
        false_fail: The share of truly passing outputs that it fails. None if no label is a pass.
        judged_score: The share of all outputs that it passes.
        corrected_score: The share of outputs like these that the labels' source would pass.
        labelled: How many outputs have a label.
    """

    false_pass: Interval | None
    false_fail: Interval | None
    judged_score: float
    corrected_score: Interval
    labelled: int


def judge_errors(verdicts: Sequence[bool], labels: Sequence[bool | None], *, alpha: float = 0.05) -> JudgeErrors:
    """Measure a pass/fail judge against trusted labels.

    The error rates assume that the labelled outputs were picked at random. The corrected score holds also if they were
    picked by the judge's verdict, such as 20 of its passes and 20 of its fails.

    Args:
        verdicts: Whether the judge passed each output.
        labels: Whether each of the same outputs truly passes, or None where it has no label.
        alpha: The chance that each interval misses.
    """
    check_alpha(alpha)
    if len(verdicts) != len(labels):
        raise BisectError(f"Got {len(verdicts)} verdicts and {len(labels)} labels. Give None for an absent label.")
    passed = np.array(verdicts, dtype=bool)
    labelled = np.array([label is not None for label in labels], dtype=bool)
    true = np.array([bool(label) for label in labels], dtype=bool)
    if not labelled.any():
        raise BisectError("No output has a trusted label. Label some outputs of this run.")

    judged = _share(passed, alpha)
    assert judged is not None
    # With no label for one kind of verdict, take the judge at its word but allow it to be wholly wrong.
    if_passed = _share(true[labelled & passed], alpha) or Interval(1.0, 0.0, 1.0)
    if_failed = _share(true[labelled & ~passed], alpha) or Interval(0.0, 0.0, 1.0)
    estimate = judged.estimate * if_passed.estimate + (1 - judged.estimate) * if_failed.estimate

    # Each share moves the estimate by its slope; their margins add in squares, each side apart.
    slopes = np.array([if_passed.estimate - if_failed.estimate, judged.estimate, 1 - judged.estimate])
    shares = np.array([judged, if_passed, if_failed])
    moves = slopes[:, None] * (shares[:, 1:] - shares[:, :1])
    low, high = estimate - math.hypot(*moves.min(axis=1)), estimate + math.hypot(*moves.max(axis=1))
    return JudgeErrors(
        false_pass=_share(passed[labelled & ~true], alpha),
        false_fail=_share(~passed[labelled & true], alpha),
        judged_score=judged.estimate,
        corrected_score=Interval(estimate, max(0.0, low), min(1.0, high)),
        labelled=int(labelled.sum()),
    )


def _share(hits: Mask, alpha: float) -> Interval | None:
    """The share of `hits` with its exact (Clopper-Pearson) interval, or None if there are no trials."""
    n, k = len(hits), int(hits.sum())
    return Interval(k / n, _lowest_rate(k, n, alpha / 2), 1 - _lowest_rate(n - k, n, alpha / 2)) if n else None


def _lowest_rate(k: int, n: int, alpha: float) -> float:
    """The rate at which `k` or more hits in `n` have probability `alpha`."""
    return float(betaincinv(k, n - k + 1, alpha)) if k else 0.0
