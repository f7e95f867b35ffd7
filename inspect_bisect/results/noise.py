"""The result of `noise`."""

from typing import Literal

from pydantic import BaseModel

from .common import Estimate, Result, Side


class Variance(BaseModel):
    """The variance of one score, by source, in the scorer's units squared. The parts add up to the whole."""

    prediction: float
    """From answering the same case again. It includes the judge's when `judge` is None."""
    data: float
    """From cases differing in difficulty."""
    judge: float | None
    """From grading the same output again. None without regrades."""


class FlakyRow(BaseModel):
    """A case whose score differed between epochs."""

    id: str | int
    input: str
    mean: float
    scores: list[float]
    best: Side
    worst: Side


class VisibleDrop(BaseModel):
    """The smallest drop that a comparison with so many epochs of each prompt confirms 80% of the time."""

    epochs: int
    calls: int
    """For both prompts."""
    this_suite: float | None
    """The drop that can be shown on these very cases. None if no drop can."""
    new_cases: float | None
    """The drop that can be shown to hold for new cases like these."""


class JudgeCheck(BaseModel):
    """The scorer against trusted labels. All figures are shares of outputs, from 0 to 1, whatever the scale."""

    labelled: int
    """How many outputs have a label."""
    false_pass: Estimate | None
    """Of the outputs that truly fail, those that it passes. None if no label is a fail."""
    false_fail: Estimate | None
    """Of the outputs that truly pass, those that it fails. None if no label is a pass."""
    judged_score: float
    """The outputs that it passes."""
    corrected_score: Estimate
    """The outputs that the labels' source would pass."""


class NoiseResult(Result):
    """How noisy a suite is, and what drop it can show. `good` and `bad` both name the one prompt."""

    command: Literal["noise"] = "noise"
    epochs: int
    gradings: int
    """How many times each output was scored."""
    finished: bool = True
    """False if the budget ended before the epochs did."""
    score: Estimate
    score_on_new_cases: Estimate
    variance: Variance
    flaky_cases: list[FlakyRow] = []
    """The noisiest first."""
    missing_cases: list[str | int] = []
    visible_drops: list[VisibleDrop]
    """The cheapest first."""
    min_drop: float
    """In the scorer's units. The drop that was asked about."""
    calls_to_see: int | None
    """The calls at which a drop of `min_drop` shows on this suite. None if 1,000 epochs are too few."""
    cases_to_see: int | None = None
    """The cases at which that drop shows on new cases too, with this run's epochs."""
    more: Literal["epochs", "cases"]
    """What to add next to see smaller drops on new cases."""
    judge: JudgeCheck | None = None
    outputs: str | None = None
    """A file of this run's outputs, to be given trusted labels."""

    @property
    def exit_code(self) -> int:
        return 0 if self.finished else 3
