"""From a draw to a number."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ..scale import Scale
from .draw import Draw, ScorerResult

DrawsByCase = Sequence[Sequence[Draw]]


@dataclass(frozen=True)
class Measure:
    """From a draw to a number in 0..1, higher being better. A draw with no value gives NaN, unless it ended early.

    Attributes:
        scale: The range and the direction of the value, and the amount if it is one.
        scorer: The scorer whose value is read. For an amount, the one whose reasons are shown.
        name: What a result calls it.
        reader: Takes some other value from a draw.
    """

    scale: Scale
    scorer: str = ""
    name: str = ""
    reader: Callable[[Draw], Any] | None = None

    def __call__(self, draw: Draw) -> float:
        score = self.scale.score(self.value(draw))
        return 0.0 if math.isnan(score) and draw.ended_early and not self.scale.amount else score

    def value(self, draw: Draw) -> Any:
        """In its own units."""
        if self.reader:
            return self.reader(draw)
        return draw.amount(self.scale.amount) if self.scale.amount else self.result(draw).value

    def result(self, draw: Draw) -> ScorerResult:
        return draw.scores.get(self.scorer) or ScorerResult(reason=draw.ending)

    def scored(self, draws: Sequence[Draw]) -> list[tuple[float, Draw]]:
        """The draws that have a score, each with it."""
        return [(score, draw) for draw in draws if not math.isnan(score := self(draw))]

    def scores(self, draws: Sequence[Draw]) -> list[float]:
        return [score for score, _ in self.scored(draws)]


ANY_OUTCOME = Measure(Scale(), reader=lambda draw: 0)
"""For a look at a draw that is not to be run again, whatever its score."""


def amounts_by_case(draws: DrawsByCase, name: str) -> list[list[float]]:
    """Each case's known amounts. A failed call is run again, so errors are counted on as many draws in every case."""
    rows = [[amount for draw in row if (amount := draw.amount(name)) is not None] for row in draws]
    depth = min((len(row) for row in rows if row), default=0) if name == "errors" else None
    return [row[:depth] for row in rows]
