"""Amounts with no upper bound, such as token counts.

No number of draws can bound the mean of such an amount, since a rare huge draw may always be still to come. So a claim
with a guarantee is about the mean of min(amount, cap), for a cap that was fixed before the evidence was drawn.
"""

import math
from collections.abc import Sequence

import numpy as np

from ...trials import Interval
from .. import tuning
from ..table import PerCase, means, summed
from .intervals import amount_difference, token_growth


def first_look(n_cases: int) -> list[int]:
    """The cases on which to run each prompt, to choose a cap. A small suite repeats, and a large one is sampled."""
    size = min(n_cases, tuning.FIRST_LOOK[1])
    return [index * n_cases // size for index in range(size)] * math.ceil(tuning.FIRST_LOOK[0] / size)


def choose_cap(sides: Sequence[Sequence[float]], baseline: float) -> float:
    """A cap that takes little off any prompt's total. A higher one would make every proof cost more.

    It is half as much again as the level above which a tenth of a prompt's total lies, and leaves room for the
    baseline to double.
    """
    cap = max(2 * baseline, *(tuning.CAP_HEADROOM * _tail_start(side) for side in sides if len(side)))
    step = 10.0 ** (math.floor(math.log10(cap)) - 1)
    return float(f"{math.ceil(round(cap / step, 6)) * step:.2g}")


def growth(good: PerCase, bad: PerCase, least: float, *, alpha: float) -> Interval | None:
    """`token_growth`, as a share of `least` if the good prompt's mean is below that. None if no case has both."""
    before, after = summed(good, are_scores=False), summed(bad, are_scores=False)
    both = (before[0] > 0) & (after[0] > 0)
    if not both.any():
        return None
    if means(before)[both].mean() >= least:
        return token_growth(good, bad, alpha=alpha)
    return Interval(*(part / least for part in amount_difference(before, after, alpha)))


def rise_above(cap: float, good: PerCase, bad: PerCase) -> float:
    """How much more the cap takes off the bad prompt's mean than off the good one's, in these draws."""
    before, after = (summed([np.maximum(row, cap).tolist() for row in side], are_scores=False) for side in (good, bad))
    return amount_difference(before, after, alpha=0.05).estimate


def _tail_start(amounts: Sequence[float]) -> float:
    levels = np.sort([0, *amounts])[::-1]
    above = np.cumsum(levels) - levels * np.arange(1, len(levels) + 1)
    return float(np.interp(tuning.CAP_TAIL * levels.sum(), above, levels))
