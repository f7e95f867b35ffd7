"""Numbers and lists in words."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...amounts import AMOUNTS
from ...english import count, named
from ...scale import Scale
from ...trials import Interval
from ..blocks import Figure, IntervalPlot, Point, Tone


def roughly(number: int) -> str:
    """A forecast, to two figures."""
    return f"{round(number, 2 - len(str(number))):,}"


def more_calls(calls: int | None, noun: str) -> str:
    return f"About {roughly(calls)} more {noun}s may settle it." if calls else ""


def unscored(ids: Sequence[object]) -> str:
    return f"{named('Case', ids)} got no score." if ids else ""


def tone_of(gain: Interval) -> Tone:
    return "bad" if gain.high < 0 else "good" if gain.low > 0 else "plain"


@dataclass(frozen=True)
class Units:
    """Writes scores as percent and points on a 0..1 scale, and otherwise in the scorer's units.

    A result's differences are positive when better. Here they get the sign of the raw score's move, so that they
    agree with the levels beside them when lower is better.
    """

    scale: Scale
    alpha: float

    @property
    def percent(self) -> bool:
        return (self.scale.low, self.scale.high) == (0, 1) and not self.scale.amount

    @property
    def noun(self) -> str:
        """What is measured, such as `score` or `output tokens`."""
        return AMOUNTS[self.scale.amount].noun if self.scale.amount else "score"

    @property
    def unit(self) -> str:
        """What follows a difference, with its space."""
        return f" {AMOUNTS[self.scale.amount].unit}" if self.scale.amount else " points" * self.percent

    @property
    def symbol(self) -> str:
        return self.unit if self.scale.amount else "%" * self.percent

    @property
    def confidence(self) -> str:
        return f"{100 * (1 - self.alpha):.10g}%"

    @property
    def drop(self) -> str:
        """The noun for a move of the score for the worse."""
        return "rise" if self.scale.lower_is_better else "drop"

    @property
    def verb(self) -> str:
        return "take" if self.scale.amount else "score"

    @property
    def better(self) -> str:
        return f"{'lower' if self.scale.lower_is_better else 'higher'} is better"

    @property
    def label(self) -> str:
        """Such as `Score (higher is better)`."""
        return f"{self.noun.capitalize()} ({self.better})"

    @property
    def bars(self) -> str:
        return f"Each bar is the range that noise allows, with {self.confidence} confidence."

    def level(self, value: float) -> str:
        return f"{self._digits(value)}{self.symbol}"

    def case_level(self, value: float | None) -> str:
        """A level that rests on a few draws, and so gets a digit less."""
        return "no score" if value is None else f"{self._digits(value, coarse=True)}{self.symbol}"

    def size(self, difference: float) -> str:
        """Such as `2.2 points`."""
        return f"{self._digits(abs(difference))}{self.unit}"

    def signed(self, gain: float) -> str:
        zero = self._digits(0)
        return zero if self._digits(abs(gain)) == zero else self._digits(self._move(gain), "+")

    def amount(self, gain: float) -> str:
        """Such as `+2.2 points`."""
        return f"{self.signed(gain)}{self.unit}"

    def bounds(self, gain: Interval) -> str:
        """Such as `+0.1 to +4.3`."""
        return " to ".join(self.signed(end) for end in sorted(gain[1:], key=self._move))

    def change(self, gain: Interval) -> str:
        """Such as `+2.2 points (95% confidence: +0.1 to +4.3)`."""
        return f"{self.amount(gain.estimate)} ({self.confidence} confidence: {self.bounds(gain)})"

    def score(self, level: Interval) -> Figure:
        return Figure(self.label, self.level(level.estimate), f"Allowing for noise, it is {self.span(level)}.")

    def span(self, level: Interval) -> str:
        """Such as `78.1% to 82.9%`."""
        return f"{self.level(level.low)} to {self.level(level.high)}"

    def level_point(self, label: str, level: Interval, tone: Tone = "plain") -> Point:
        plotted = Interval(*(self._factor * value for value in level))
        return Point(label, plotted, f"{self.level(level.estimate)} ({self.span(level)})", tone)

    def gain_plot(self, gains: Mapping[str, Interval | None]) -> IntervalPlot:
        points = []
        for label, gain in gains.items():
            if gain:
                estimate, *ends = (self._factor * self._move(value) for value in gain)
                text = f"{self.signed(gain.estimate)} ({self.bounds(gain)})"
                points.append(Point(label, Interval(estimate, *sorted(ends)), text, tone_of(gain)))
        return IntervalPlot(
            f"Effect on the {self.noun}{', in points' * self.percent}; {self.better}. {self.bars}", points
        )

    @property
    def _factor(self) -> int:
        return 100 if self.percent else 1

    def _move(self, gain: float) -> float:
        return -gain if self.scale.lower_is_better else gain

    def _digits(self, value: float, sign: str = "", coarse: bool = False) -> str:
        """To about a thousandth of the score's range."""
        decimals = max(0, round(3 - math.log10(self._factor * (self.scale.high - self.scale.low)) - 0.3) - coarse)
        return f"{self._factor * value:{sign},.{decimals}f}"


def version_noun(commit: str) -> str:
    """What to call a result's `commit`, which is a sha or, in a registry, a number such as `v3`."""
    return "version" if commit.startswith("v") else "commit"


def spending(calls: int, unit: str, dollars: float | None) -> str:
    """Such as `2,610 model calls ($1.90)`."""
    return count(calls, unit) + ("" if not dollars else f" (${dollars:,.2f})" if dollars >= 0.005 else " (under $0.01)")
