"""From a scorer's values to the 0..1 scores that the statistics use, and back."""

import math
from typing import Any

from pydantic import BaseModel, Field

from .errors import BisectError
from .trials import Interval

_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}


class Scale(BaseModel, frozen=True):
    """Which number a score holds, its range, and which way is up.

    Attributes:
        amount: The name of what is measured in place of a score, such as `output_tokens`. `high` is then its cap.
        baseline: For an amount, the good prompt's mean, of which `--min-drop` is a share.
    """

    low: float = 0.0
    high: float = 1.0
    lower_is_better: bool = False
    key: str | None = None
    # Stored digests cover a score's scale, so these are left out of it.
    amount: str | None = Field(default=None, exclude_if=lambda value: value is None)
    baseline: float | None = Field(default=None, exclude_if=lambda value: value is None)

    @classmethod
    def of_amount(cls, amount: str, cap: float, baseline: float) -> "Scale":
        return cls(high=cap, lower_is_better=True, amount=amount, baseline=baseline)

    @property
    def question(self) -> str:
        """Names where a folder's evidence for an amount starts. Draws that chose a cap are no evidence under it."""
        return f"{self.amount} from {self.baseline} up to {self.high}"

    def share_of_range(self, min_drop: float) -> float:
        """The user's `--min-drop` as a difference of 0..1 scores."""
        return min_drop if self.baseline is None else min_drop * self.baseline / self.high

    def score(self, value: Any) -> float:
        """A scorer's value in 0..1, higher being better. No value is NaN.

        Raises:
            BisectError: If the value means nothing on this scale. Inspect's own conversion would call it zero.
        """
        number = self._number(self._entry(value))
        if math.isnan(number):
            return number
        if self.amount:
            number = min(number, self.high)
        if not self.low <= number <= self.high:
            raise BisectError(
                f"The scorer gave {number:g}, outside the range {self.low:g} to {self.high:g}. "
                "State its range, as in --score-range 1,5."
            )
        share = (number - self.low) / (self.high - self.low)
        return 1 - share if self.lower_is_better else share

    def value(self, score: float) -> float:
        """A 0..1 score in the scorer's own units."""
        return self.low + (1 - score if self.lower_is_better else score) * (self.high - self.low)

    def level(self, interval: Interval) -> Interval:
        """A mean score in the scorer's own units."""
        return Interval(self.value(interval.estimate), *sorted((self.value(interval.low), self.value(interval.high))))

    def gain(self, interval: Interval) -> Interval:
        """A difference of scores in the scorer's own units. Positive is better, whichever way the scorer counts."""
        return Interval(*(part * (self.high - self.low) for part in interval))

    def _entry(self, value: Any) -> Any:
        if not isinstance(value, dict):
            if self.key is not None and value is not None and not (isinstance(value, float) and math.isnan(value)):
                raise BisectError(f"The scorer gave {value!r}, which has no key {self.key!r}. Leave out --key.")
            return value
        if self.key is None and len(value) == 1:
            return next(iter(value.values()))
        if self.key not in value:
            problem = f"have no key {self.key!r}" if self.key else "hold several values"
            raise BisectError(f"The scores {problem}. Choose one with --key: {', '.join(value)}.")
        return value[self.key]

    def _number(self, value: Any) -> float:
        if value is None:
            return math.nan
        grade = _GRADES.get(value, _WORDS.get(value.lower())) if isinstance(value, str) else None
        if grade is not None:
            return self.low + grade * (self.high - self.low)
        try:
            return float(value)
        except (TypeError, ValueError):
            raise BisectError(
                f"The scorer gave {value!r}, which is not a score. The known values are C, P, I, N, yes, no, true, "
                "false, numbers, and dictionaries of these. Choose another scorer with --scorer."
            ) from None
