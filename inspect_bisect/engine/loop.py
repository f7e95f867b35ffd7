"""The one ask/tell loop. A question is a generator of rounds, and this hands out their trials and takes the scores."""

import math
from collections import Counter, OrderedDict, deque
from collections.abc import Callable, Generator, Sequence
from itertools import islice, takewhile
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from ..errors import BisectError
from ..trials import ATTEMPTS, Evaluate, OutOfBudget, Question, Trial
from . import tuning
from .arrays import Mask
from .betting import Batch
from .checks import check_scores
from .table import Table

_Answer = TypeVar("_Answer")


class Round(NamedTuple):
    """Some trials, and what takes each one's index, score and failed attempts. With none, it waits for one score."""

    trials: Sequence[Trial]
    record: Callable[[int, Any, int], None]


WAIT = Round((), lambda *_: None)
Rounds = Generator[Round, None, _Answer]
"""It goes on when the round that it yielded has ended."""


class Loop:
    """The `done`, `ask` and `tell` of a `Question`.

    Args:
        rounds: The question's rounds.
        seed: Sets every random choice.
        impatient: Go on without the last tenth of a round, and without a trial that unusually many later ones have
            overtaken. Until a draw ends it counts at its worst, so this cannot favour quick answers.

    Attributes:
        asked: The trials so far.
        told: Those that have ended.
    """

    def __init__(self, rounds: Rounds[None], seed: int = 0, impatient: bool = False) -> None:
        self.done, self.asked, self.told = False, 0, 0
        self._script, self._impatient, self._rng = rounds, impatient, np.random.default_rng(seed % 2**64)
        self._pending = OrderedDict[int, tuple[Round, int]]()
        self._overtaken = Counter[int]()  # For a pending trial, how many later ones have ended.
        self._usual_overtaking = deque([0], maxlen=tuning.RECENT_TRIALS)
        self._latest, self._awaited = range(0), 0

    def ask(self) -> Sequence[Trial]:
        if self.done or not self._is_ready():
            return ()
        round_ = next(self._script, None)
        if round_ is None or round_ is WAIT:
            self.done, self._awaited = round_ is None, self.told + 1
            return ()
        self._latest = range(self.asked, self.asked + len(round_.trials))
        self._pending |= {number: (round_, index) for index, number in enumerate(self._latest)}
        self.asked += len(round_.trials)
        return round_.trials

    def tell(self, number: int, score: float | Sequence[float], failures: int = 0) -> None:
        round_, index = self._pending.pop(number)
        round_.record(index, score, failures)
        self.told += 1
        if self._impatient:
            self._usual_overtaking.append(self._overtaken.pop(number, 0))
            self._overtaken.update(takewhile(number.__gt__, self._pending))

    def _is_ready(self) -> bool:
        if not self._impatient or self.told < self._awaited:
            return not self._pending
        spare = max(int(tuning.STRAGGLERS * len(self._latest)), len(self._latest) > tuning.FEW_TRIALS)
        usual = sorted(self._usual_overtaking)[int((1 - tuning.STRAGGLERS) * len(self._usual_overtaking))]
        late = 2 * usual + tuning.FEW_TRIALS
        # A trial has been overtaken at least as often as any later one, so the last few decide.
        last = list(islice(reversed(self._pending), spare, spare + 1))
        return not last or last[0] not in self._latest or self._overtaken[last[0]] > late


def draw(batch: Batch, table: Table, chosen: Mask | None = None) -> Rounds[None]:
    """Run a batch, or the `chosen` draws of it, and keep the scores in it and in the table."""
    places = np.arange(len(batch.places)) if chosen is None else np.flatnonzero(chosen[tuple(batch.places.T)])
    every = batch.trials
    trials = [every[place] for place in places]

    def record(index: int, score: float, failures: int) -> None:
        if score < 0 or score > 1:
            check_scores(np.array([score]))
        batch.record(places[index], score)
        table.add(trials[index], score, failures)

    if trials:
        yield Round(trials, record)


def draw_fully(batch: Batch, table: Table, chosen: Mask | None = None) -> Rounds[None]:
    """The same, and ask again for a lost trial as long as most trials of its cell get a score."""
    chosen = batch.wanted if chosen is None else chosen & batch.wanted
    while chosen.any():
        yield from draw(batch, table, chosen)
        chosen = chosen & np.isnan(batch.scores) & ~table.given_up(batch.design.prompts)[:, batch.cases]


def drive(question: Question[object], evaluate: Evaluate, max_calls: int | None = None) -> tuple[int, int]:
    """Answer a question with a plain function, until it or the budget ends. Returns the calls and the rounds.

    A failed trial is tried again, beside the next round if the question goes on without it.
    """
    if max_calls is not None and max_calls < 0:
        raise BisectError(f"max_calls is {max_calls}. Give a number of calls that is not negative.")
    waiting: dict[int, Trial] = {}
    failures, asked, calls, rounds = Counter[int](), 0, 0, 0
    while True:
        trials = question.ask()
        waiting |= enumerate(trials, asked)
        asked += len(trials)
        affordable = list(waiting.values())[: None if max_calls is None else max_calls - calls]
        if question.done or not affordable:
            return calls, rounds
        try:
            scores = np.array(evaluate(affordable), dtype=float)
        except OutOfBudget:
            return calls, rounds
        if scores.shape != (len(affordable),) or ((scores < 0) | (scores > 1)).any():
            raise BisectError("evaluate must return one score in 0..1, or NaN, for each trial. Rescale the scores.")
        calls, rounds = calls + len(scores), rounds + 1
        for number, score in zip(list(waiting), scores.tolist(), strict=False):
            failures[number] += math.isnan(score)
            if not math.isnan(score) or failures[number] == ATTEMPTS:
                question.tell(number, score, failures.pop(number))
                del waiting[number]


class Script(Loop, Generic[_Answer]):
    """Some rounds as a `Question`. Its verdict is what they return, or None if they were cut short."""

    def __init__(self, rounds: Rounds[_Answer]) -> None:
        super().__init__(self._keep(rounds))
        self._answer: _Answer | None = None

    def _keep(self, rounds: Rounds[_Answer]) -> Rounds[None]:
        self._answer = yield from rounds

    def verdict(self) -> _Answer | None:
        return self._answer


class Followed(Generic[_Answer]):
    """A question, and another that starts as soon as it is done. The first is still told of its slow trials.

    Args:
        first: The question whose verdict this gives.
        cases: For each of its cases, the number that the second question has for it.
        follow: Gives the second question, if any, for the first one's verdict.
    """

    def __init__(
        self, first: Question[_Answer], cases: Sequence[int], follow: Callable[[_Answer], Question[object] | None]
    ) -> None:
        self._first, self._cases, self._follow = first, cases, follow
        self._second: Question[object] | None = None
        self._asked = self._told = 0  # Of the first question.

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
