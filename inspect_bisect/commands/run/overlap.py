"""Keeps the connections busy while a slow call runs: within a step that works in rounds, and between two steps."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import median_high
from typing import Generic, TypeVar

from ...trials import Evaluate, OutOfBudget, Search, Trial

_Answer = TypeVar("_Answer")
_FEW_PENDING = 3


class _NeedsMore(Exception):
    """Stops a step at its first round with trials that have not been asked for."""


class Lookahead(Generic[_Answer]):
    """A step that works in rounds, as a `Search` that does not wait for the last few calls of a round.

    The step is run again from its start whenever there is news. A pending score is guessed, only to learn what the next
    round will probably ask for. The n-th score of a trial is always that of its n-th call, however late it comes, and
    the answer rests on no guess. So it is the answer that waiting would give, and a wrong guess can only waste calls.

    Args:
        step: It must depend on nothing but the scores that it is given.
        seen: Earlier scores, to guess by.
    """

    def __init__(self, step: Callable[[Evaluate], _Answer], seen: Iterable[tuple[Trial, float]]) -> None:
        self.done = False
        self._step = step
        self._known: defaultdict[Trial, list[float]] = defaultdict(list)
        for trial, score in seen:
            self._known[trial].append(score)
        self._calls: defaultdict[Trial, list[int]] = defaultdict(list)
        self._asked: list[Trial] = []
        self._scores: dict[int, float] = {}
        self._awaited: set[int] = set()  # Of the last round.

    def ask(self) -> Sequence[Trial]:
        if self.done or len(self._awaited) > _FEW_PENDING:
            return ()
        used, new, guessed = Counter[Trial](), list[Trial](), list[Trial]()

        def score(trial: Trial) -> float:
            if (number := self._next_call(trial, used)) in self._scores:
                return self._scores[number]
            (new if number < 0 else guessed).append(trial)
            return median_high(self._known[trial] or [1.0])

        def evaluate(trials: Sequence[Trial]) -> list[float]:
            scores = list(map(score, trials))
            if new:
                raise _NeedsMore
            return scores

        try:
            self._step(evaluate)
            self.done = not guessed
        except _NeedsMore:
            self._awaited = set(range(len(self._asked), len(self._asked) + len(new)))
            for trial in new:
                self._calls[trial].append(len(self._asked))
                self._asked.append(trial)
        return new

    def tell(self, number: int, score: float, failures: int = 0) -> None:
        self._scores[number] = score
        self._awaited.discard(number)
        self._known[self._asked[number]] += [] if math.isnan(score) else [score]

    def verdict(self) -> _Answer:
        """If scores are still missing, the step is told that the budget has ended."""
        used, is_cut = Counter[Trial](), False

        def evaluate(trials: Sequence[Trial]) -> list[float]:
            nonlocal is_cut
            if is_cut:
                raise OutOfBudget
            numbers = [self._next_call(trial, used) for trial in trials]
            is_cut = not self._scores.keys() >= set(numbers)
            return [self._scores.get(number, math.nan) for number in numbers]

        return self._step(evaluate)

    def _next_call(self, trial: Trial, used: Counter[Trial]) -> int:
        """The number of the trial's first call that is not in `used` yet, or -1 if none has been asked for."""
        used[trial] += 1
        return self._calls[trial][used[trial] - 1] if used[trial] <= len(self._calls[trial]) else -1


class Followed(Generic[_Answer]):
    """A search, and another that starts as soon as it is done. The first is still told of its slow calls.

    Args:
        first: The search whose verdict this gives.
        cases: For each of its cases, the number that the second search has for it.
        follow: Gives the second search, if any, for the first one's verdict.
    """

    def __init__(
        self, first: Search[_Answer], cases: Sequence[int], follow: Callable[[_Answer], Search[object] | None]
    ) -> None:
        self._first, self._cases, self._follow = first, cases, follow
        self._second: Search[object] | None = None
        self._asked = self._told = 0  # Of the first search.

    @property
    def done(self) -> bool:
        return self._second.done and self._told == self._asked if self._second else self._first.done

    def ask(self) -> Sequence[Trial]:
        if not self._first.done:
            trials = [(hunks, self._cases[case]) for hunks, case in self._first.ask()]
            self._asked += len(trials)
            if not self._first.done:
                return trials
            self._second = self._follow(self._first.verdict())
        return self._second.ask() if self._second else ()

    def tell(self, number: int, score: float, failures: int = 0) -> None:
        if self._second and number >= self._asked:
            self._second.tell(number - self._asked, score, failures)
        else:
            self._told += 1
            self._first.tell(number, score, failures)

    def verdict(self) -> _Answer:
        return self._first.verdict()
