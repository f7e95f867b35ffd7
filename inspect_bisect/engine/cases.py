"""Single cases that moved: how they are listed, and how often they are retested."""

import math
from dataclasses import dataclass

import numpy as np

from . import tuning
from .arrays import Floats, Ints, Mask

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


def changes(listed: Mask, confirmed: Mask, before: Floats, after: Floats) -> tuple[CaseChange, ...]:
    """The `listed` cases with their means, the largest change first."""
    found = [CaseChange(int(c), float(before[c]), float(after[c]), bool(confirmed[c])) for c in np.flatnonzero(listed)]
    return tuple(sorted(found, key=lambda change: -abs(change.after - change.before)))


def fell(drop: Floats, min_change: Floats | float) -> Mask:
    """Which measured drops reach `min_change`."""
    return drop >= min_change - _ROUNDING


def may_have_fallen(drop: Floats, draws: Floats, min_change: float) -> Mask:
    """Which measured drops are near enough to `min_change` to retest. The benefit of the doubt shrinks with `draws`."""
    doubt, least = tuning.RETEST_DOUBT
    return fell(drop, min_change * np.maximum(least, 1 - doubt / np.sqrt(np.maximum(draws, 1))))


def max_retests(min_change: float) -> int:
    """The pairs of draws after which a case is left open: its change is too near `min_change` to call."""
    return math.ceil(tuning.MOST_RETESTS / min_change**2)


def pairs_to_confirm(nats: Floats, excess: Floats, pairs: Ints) -> Floats:
    """The next pairs of draws for a case that lacks so much evidence, and seems to move by `excess` beyond a margin.

    Its `pairs` so far limit them, since the change may turn out to be noise.
    """
    needed = np.ceil(nats / (tuning.DROP_GROWTH * np.maximum(np.nan_to_num(excess), 0.01) ** 2))
    return np.asarray(np.clip(needed, 1 + pairs // tuning.FEW_TRIALS, tuning.FEW_TRIALS + 2 * pairs))
