"""What the search and the statistics know of an eval: trials go in, scores come out."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

Trial = tuple[frozenset[int], int]
"""The hunks applied, counted from 1, and a case, counted from 0."""

Evaluate = Callable[[Sequence[Trial]], Sequence[float]]
"""Runs one round. Gives a fresh score in 0..1 for each trial, higher is better, or NaN where the call failed."""


class OutOfBudget(Exception):
    """Raised by an `Evaluate` that cannot pay for a round. The caller concludes from what it has."""


class Interval(NamedTuple):
    """An estimate with its confidence interval."""

    estimate: float
    low: float
    high: float
