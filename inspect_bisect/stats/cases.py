"""Evidence about single cases, from betting tests that may be looked at after every draw.

Evidence is the log of a gambler's wealth in a game that is fair at best if the claim is false. By Ville's
inequality it then ever reaches log(1 / alpha) with probability at most alpha.
"""

import math
from dataclasses import dataclass

import numpy as np

from inspect_bisect.stats.tables import Floats, Ints, Mask

# Each gambler stakes this share of the most that is safe, and starts with this share of the wealth.
# The boldest settles a case with no noise quickly; the others survive a flaky one.
_GAMBLERS = ((1.0, 0.6), (0.7, 0.15), (0.45, 0.15), (0.2, 0.1))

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
    """For each case, the evidence that its expected score is lower `after`.

    A pair of draws pays (1 + s (before - c)) (1 - s (after - c)). With no drop its expectation is at most
    (1 + x) (1 - x) <= 1 for some x, whatever the centre c. So c may follow the case's earlier draws.
    """
    middle = np.nan_to_num((before + after) / 2)
    centre = (np.cumsum(middle, axis=1) - middle + 0.25) / (np.arange(middle.shape[1]) + 0.5)
    safe = 1 / np.maximum(centre, 1 - centre)
    wealth = np.zeros(len(before))
    for share, start in _GAMBLERS:
        payoff = (1 + share * safe * (before - centre)) * (1 - share * safe * (after - centre))
        wealth = wealth + start * _wealth(payoff)[:, -1]
    return np.log(wealth)


def evidence_of_holding(before: Floats, after: Floats, min_change: float) -> Floats:
    """For each case, the most evidence there has been that its expected score fell by less than `min_change`."""
    gain = (after - before + min_change) / max(1 - min_change, 0.01)
    wealth = sum(start * _wealth(1 + share * gain) for share, start in _GAMBLERS)
    return np.asarray(np.log(np.max(wealth, axis=1)))


def _wealth(payoff: Floats) -> Floats:
    """The running product along each row, with no bet where a draw is absent. Clipping avoids overflow."""
    log_wealth = np.cumsum(np.log(np.maximum(np.nan_to_num(payoff, nan=1.0), 1e-300)), axis=1)
    return np.asarray(np.exp(np.clip(log_wealth, -300, 300)))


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
    return max(32, math.ceil(16 / min_change**2))


def next_retest(pairs: Ints, min_change: float) -> Ints:
    """How many pairs of draws a case that is still open should have after the next round."""
    return np.asarray(np.minimum(pairs + 2 + pairs // 2, max_retests(min_change)))


def changes(listed: Mask, confirmed: Mask, before: Floats, after: Floats) -> tuple[CaseChange, ...]:
    """The `listed` cases with their means, the largest change first."""
    found = [CaseChange(int(c), float(before[c]), float(after[c]), bool(confirmed[c])) for c in np.flatnonzero(listed)]
    return tuple(sorted(found, key=lambda change: -abs(change.after - change.before)))
