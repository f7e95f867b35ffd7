"""What the engine knows of an eval: trials go in, scores come out."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Protocol, TypeVar

Prompt = frozenset[int]
"""The hunks applied, counted from 1."""

GOOD: Prompt = frozenset()

Trial = tuple[Prompt, int]
"""A prompt and a case, counted from 0."""

Scores = Iterable[tuple[Trial, float]]
"""Trials that have been run, each with its score."""

ATTEMPTS = 4
"""How often a trial is tried before it counts as having no score."""

Evaluate = Callable[[Sequence[Trial]], Sequence[float]]
"""Runs one round. Gives a fresh score in 0..1 for each trial, higher is better, or NaN where the call failed."""


def older_prompt(number: int) -> Prompt:
    """A name for a version of the prompt that is no subset of the change, to give its scores by. It counts from 0."""
    return frozenset({-number})


class OutOfBudget(Exception):
    """Raised by an `Evaluate` that cannot pay for a round. The caller concludes from what it has."""


class Interval(NamedTuple):
    """An estimate with its confidence interval."""

    estimate: float
    low: float
    high: float


Answer = TypeVar("Answer", covariant=True)


class Question(Protocol[Answer]):
    """Chooses trials and says what their scores show. It holds no loop, so its caller can stop it or show it.

    The caller calls `ask` at the start and after every `tell`, and may tell scores in any order. The same seed and the
    same scores, told in the same order, give the same trials.
    """

    @property
    def done(self) -> bool:
        """Whether it wants no more scores, not even those of trials that are still running."""

    def ask(self) -> Sequence[Trial]:
        """The next round, or nothing while it waits for scores. It need not wait for the slowest few."""

    def tell(self, number: int, score: float, failures: int = 0) -> None:
        """Take a trial's score, or NaN if every attempt failed, and the number of attempts that got no score.

        Trials are numbered from 0 in the order they were asked for.
        """

    def verdict(self) -> Answer:
        """What the scores so far show. It may be asked at any time, and changes nothing."""
