"""Holds a candidate to the gate's limits on tokens and other amounts."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ...draws.draw import Draw
from ...engine.race import GOOD, Shortfall
from ...settings import Limits
from ..compare.growth import Growth, measure_growth

# The draws of each case at each look. As in the gate, the looks share the error rate.
_LOOKS = (1, 2, 4, 8)


class GrowthLimits:
    """The race's `AmountLimits`. `draws_of` gives a prompt's draws by case, in lists that grow.

    Attributes:
        missed: For each candidate that is out, the amount that it failed on.
    """

    def __init__(self, limits: Limits, draws_of: Callable[[int], Sequence[Sequence[Draw]]]) -> None:
        self._limits, self._draws_of = limits, draws_of
        self.missed: dict[int, str] = {}

    def screen(self, candidate: int) -> Shortfall | None:
        growth = measure_growth(self._draws_of(GOOD), self._draws_of(candidate), self._limits, len(_LOOKS))
        return self._exceeded(candidate, growth)

    def verify(self, candidate: int, alpha: float, cover: Callable[[int], None]) -> Shortfall | None:
        sides = [[(row, len(row)) for row in self._draws_of(prompt)] for prompt in (GOOD, candidate)]
        for times in _LOOKS:
            cover(times)
            good, fixed = ([row[start:] for row, start in side] for side in sides)
            growth = measure_growth(good, fixed, replace(self._limits, alpha=alpha), len(_LOOKS))
            limits = self._limits.growth_limits.items()
            in_doubt = [name for name, most in limits if not (grown := growth[name]) or grown.high > most]
            if (shortfall := self._exceeded(candidate, growth)) or not in_doubt:
                return shortfall
        self.missed[candidate] = in_doubt[0]
        return Shortfall("growth", 0, (), unproven=True)

    def _exceeded(self, candidate: int, growth: Growth) -> Shortfall | None:
        for name, most in self._limits.growth_limits.items():
            if (grown := growth[name]) and grown.low > most:
                self.missed[candidate] = name
                return Shortfall("growth", 0, ())
        return None
