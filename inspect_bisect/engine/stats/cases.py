"""Which single cases moved. Evidence is a log e-value from `engine.betting`, so it may be read after every draw."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..betting import case_drop_path, case_holding_path
from .tables import counts

# Keeps a change of exactly `min_change`, such as 0.7 - 0.2, on the right side of the line.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class CaseChange:
    """A case whose score moved.

    Attributes:
        case: Its index, from 0.
        before: Its mean score under the earlier prompt.
        after: Its mean score under the later prompt.
        confirmed: Whether the change is beyond noise. False only for a flip between two logged runs.
    """

    case: int
    before: float
    after: float
    confirmed: bool = True


def evidence_of_drop(before: Floats, after: Floats) -> Floats:
    """For each case, the evidence that its expected score is lower `after`."""
    evidence = np.zeros(len(before))
    for rows, high, low in _by_depth(before, after):
        evidence[rows] = case_drop_path(high, low)[:, -1]
    return evidence


def evidence_of_holding(before: Floats, after: Floats, min_change: float) -> Floats:
    """For each case, the most evidence there has been that its expected score fell by less than `min_change`."""
    evidence = np.zeros(len(before))
    for rows, earlier, later in _by_depth(before, after):
        evidence[rows] = case_holding_path(later - earlier, min_change).max(axis=1)
    return evidence


def pairs_to_hold(evidence: Floats, min_change: float) -> Ints:
    """The pairs of draws that a case needs for this much evidence of holding, if its two scores always agree."""
    steady = case_holding_path(np.zeros((1, max_retests(min_change) - 1)), min_change)[0]
    return np.searchsorted(steady, evidence) + 1


def _by_depth(before: Floats, after: Floats) -> Iterator[tuple[Mask, Floats, Floats]]:
    """The cases in groups with the same number of pairs, so that a few long rows do not slow the rest."""
    pairs = np.minimum(counts(before), counts(after))
    for depth in np.unique(pairs[pairs > 0]):
        rows = pairs == depth
        yield rows, before[rows, :depth], after[rows, :depth]


def fell(drop: Floats, min_change: float) -> Mask:
    """Which measured drops reach `min_change`."""
    return drop >= min_change - _ROUNDING


def may_have_fallen(drop: Floats, draws: Ints, min_change: float) -> Mask:
    """Which measured drops are near enough to `min_change` to retest. The benefit of the doubt shrinks with `draws`."""
    return fell(drop / np.maximum(0.6, 1 - 0.7 / np.sqrt(np.maximum(draws, 1))), min_change)


def each_confirmed(evidence: Floats, candidates: Mask, alpha: float) -> Mask:
    """The candidates to list so that, with probability 1 - alpha, none is listed falsely (Bonferroni)."""
    return candidates & (evidence >= math.log(len(evidence) / alpha))


def nearly_all_confirmed(evidence: Floats, candidates: Mask, alpha: float) -> Mask:
    """The candidates to list so that the expected share listed falsely is at most alpha (e-BH).

    The more cases moved, the less each must show, which keeps a large change cheap to list.
    """
    ranked = np.sort(evidence[candidates])[::-1]
    bars = np.log(len(evidence) / (alpha * np.arange(1, len(ranked) + 1)))
    return candidates & (evidence >= float(bars[ranked >= bars].min(initial=np.inf)))


def max_retests(min_change: float) -> int:
    """The pairs of draws after which a case is left open: its change is too near `min_change` to call."""
    return max(32, math.ceil(24 / min_change**2))


def next_retest(pairs: Ints, min_change: float) -> Ints:
    """How many pairs of draws a case that is still open should have after the next round."""
    return np.asarray(np.minimum(pairs + 3 + pairs // 2, max_retests(min_change)))


def changes(listed: Mask, confirmed: Mask, before: Floats, after: Floats) -> tuple[CaseChange, ...]:
    """The `listed` cases with their means, the largest change first."""
    found = [CaseChange(int(c), float(before[c]), float(after[c]), bool(confirmed[c])) for c in np.flatnonzero(listed)]
    return tuple(sorted(found, key=lambda change: -abs(change.after - change.before)))
