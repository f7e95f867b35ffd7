"""The axes of the page's plots. Places are percentages, so a plot fits any screen while its text keeps its size."""

import math
from collections.abc import Iterable
from typing import NamedTuple

_TICKS = 4


class Axis(NamedTuple):
    """Round values that span the data."""

    ticks: list[float]

    def share(self, value: float) -> float:
        """How far along a value is, in percent."""
        low, high = self.ticks[0], self.ticks[-1]
        return round(100 * (min(max(value, low), high) - low) / (high - low), 2)

    def depth(self, value: float) -> float:
        """How far down a value is on an upright axis, in percent."""
        return round(100 - self.share(value), 2)

    def label(self, tick: float) -> str:
        return f"{tick:,.10g}"


def axis_over(*groups: Iterable[float], finest: float = 0) -> Axis:
    """An axis that holds every value, with ticks at least `finest` apart."""
    finite = [value for group in groups for value in group if math.isfinite(value)] or [0]
    low, high = min(finite), max(finite)
    rough = max((high - low) / _TICKS, finest) or 1
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * multiple for multiple in (1, 2, 5, 10) if power * multiple >= rough)
    first, last = math.floor(round(low / step, 6)), math.ceil(round(high / step, 6))
    return Axis([step * index for index in range(first, max(last, first + 1) + 1)])
