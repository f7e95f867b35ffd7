"""The one evaluator. It owns the budget, the journal, retries, and the rules for which draws count."""

import copy
import math
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from ..change.hunks import format_subset
from ..change.variant import Variant
from ..errors import BisectError
from ..settings import Progress
from ..trials import ATTEMPTS, OutOfBudget, Question
from .draw import CaseId, Draw, Key
from .journal import Bookmark, Journal
from .measure import Measure
from .queue import Budget, DrawQueue, PendingDraw
from .runner import Case, Runner
from .waiting import reporting_silence

VariantOf = Callable[[frozenset[int]], Variant]
"""Says what the subsets in a question's trials stand for. Usually it is `Experiment.variant`."""

_Conclusion = TypeVar("_Conclusion")


class Evaluator:
    """Answers trials from the journal where it can, and from a runner where it must.

    The n-th request for a variant on a case always gets the n-th draw of it. So a command that is run again asks
    for the same draws in the same order, and no draw is handed out twice.

    A trial that gets no score is run again. Once its variant has had `ATTEMPTS` such draws in a row on its case,
    the trial is given up, and later ones there get one attempt each until one has a score.

    Attributes:
        measure: The measure of a draw, unless a question is given another.
        history: The draws handed out so far, by variant and case, failed tries included.
        stopped: Whether the budget or a replayed reply has cut off a trial. If so, nothing more is run.
    """

    def __init__(
        self,
        runner: Runner,
        cases: Sequence[Case],
        journal: Journal,
        measure: Measure,
        budget: Budget,
        progress: Progress,
    ) -> None:
        self.runner, self.cases, self.journal, self.measure, self.budget = runner, cases, journal, measure, budget
        self.history: defaultdict[tuple[Variant, int], list[Draw]] = defaultdict(list)
        self.stopped = False
        self._progress = progress
        self._variants: dict[str, Variant] = {}
        first_repeat = journal.recalled.first_repeat if journal.recalled else 0
        self._repeats = defaultdict[tuple[str, CaseId], int](lambda: first_repeat)
        self._misses: Counter[tuple[Variant, int]] = Counter()
        self._bookmarks: list[str] = []
        self._rounds = 0
        self._told_of_failures = False

    @property
    def out_of_budget(self) -> bool:
        return self.stopped and not self.journal.replayed

    def fork(self, measure: Measure | None = None, budget: Budget | None = None) -> "Evaluator":
        """An evaluator on the same journal that hands the same draws out again, for a separate question about them."""
        measure, budget = measure or self.measure, budget or self.budget
        forked = Evaluator(self.runner, self.cases, self.journal, measure, budget, self._progress)
        for bookmark in self._bookmarks:
            forked.set_aside(bookmark)
        return forked

    def measured_by(self, measure: Measure) -> "Evaluator":
        """This evaluator as it stands, reading its draws in another way. It takes this one's place."""
        other = copy.copy(self)
        other.measure = measure
        return other

    def drive(
        self,
        question: Question[_Conclusion],
        variant: VariantOf,
        cases: Sequence[int] | None = None,
        measure: Measure | None = None,
        read: Callable[[Draw], Any] | None = None,
    ) -> _Conclusion:
        """Run a question's trials until it is done or the budget ends, and return its verdict.

        Args:
            question: It is asked for more trials after every score, while the others are still running.
            variant: The variant for each of its subsets.
            cases: The suite's case for each of its cases, if it is about only some.
            measure: A draw with no value on it is run again.
            read: What the question is told of a draw, if that is more than the measure's value.

        Raises:
            BisectError: If the eval cannot go on.
        """
        measure = measure or self.measure

        def ask() -> list[tuple[Variant, int]]:
            return [(variant(hunks), case if cases is None else cases[case]) for hunks, case in question.ask()]

        def tell(number: int, draw: Draw | None, failures: int) -> None:
            question.tell(number, (read or measure)(draw) if draw else math.nan, failures)

        if not self.stopped:
            _Exchange(self, ask, tell, lambda: question.done, measure).run()
        return question.verdict()

    def draws(self, trials: Sequence[tuple[Variant, int]], measure: Measure | None = None) -> list[Draw | None]:
        """Run one round. A trial that the budget cut off gets None, and so does a variant that cannot be sent.

        Raises:
            OutOfBudget: If nothing of the round can be paid for.
            BisectError: If the eval cannot go on.
        """
        told: dict[int, Draw | None] = {}
        rounds = iter([trials])

        def tell(number: int, draw: Draw | None, failures: int) -> None:
            told[number] = draw

        if not self.stopped:
            _Exchange(self, lambda: next(rounds, ()), tell, lambda: False, measure or self.measure).run()
        if self.stopped and not any(told.values()):
            raise OutOfBudget
        return [told.get(number) for number in range(len(trials))]

    def set_aside(self, bookmark: str) -> list[Draw]:
        """Return the folder's draws so far, to steer by. They are not handed out after this, so evidence is fresh.

        The place is journaled under `bookmark`, so that a resumed command sets the same draws aside.
        """
        if bookmark not in self.journal.bookmarks:
            self.journal.append(Bookmark(bookmark=bookmark))
        self._bookmarks.append(bookmark)
        earlier = self.journal.draws[: self.journal.bookmarks[bookmark]]
        for variant, case, repeat in (draw.key for draw in earlier):
            self._repeats[variant, case] = max(self._repeats[variant, case], repeat + 1)
        return [draw for draw in earlier if not draw.failed or self.measure.scale.amount == "errors"]

    def draws_of(self, variant: Variant) -> list[list[Draw]]:
        """Each case's draws of a variant. The lists grow as more are handed out."""
        return [self.history[variant, case] for case in range(len(self.cases))]

    def stored_draws_of(self, variant: Variant) -> list[list[Draw]]:
        """Each case's final draws of a variant in the whole folder, whichever command asked for them."""
        by_case: defaultdict[CaseId, list[Draw]] = defaultdict(list)
        for key in sorted((key for key in self.journal.settled if key.variant == variant.key), key=lambda k: k.repeat):
            by_case[key.case] += [self.journal.latest[key]] * (key.repeat >= 0)
        return [by_case[case.sample_id] for case in self.cases]

    def unsent_pieces(self) -> list[str]:
        """The changed pieces of the prompt that no request has held."""
        sent = {piece for draw in self.journal.draws for piece in draw.pieces}
        return [piece for piece in self.runner.pieces if piece not in sent]


class _Exchange:
    """One caller's trials and their draws. Trials are numbered from 0 in the order they are asked for."""

    def __init__(
        self,
        evaluator: Evaluator,
        ask: Callable[[], Sequence[tuple[Variant, int]]],
        tell: Callable[[int, Draw | None, int], None],
        done: Callable[[], bool],
        measure: Measure,
    ) -> None:
        self._evaluator, self._ask, self._tell, self._done, self._measure = evaluator, ask, tell, done, measure
        self._queue = DrawQueue(evaluator.journal, evaluator.budget, evaluator._variants, self._receive)
        self._open: dict[Key, tuple[int, int, int]] = {}  # Each running trial's number, case and failures.
        self._asked = self._round_size = 0
        self._live = False  # Replaying the journal shows no progress.

    def run(self) -> None:
        evaluator, journal, queue = self._evaluator, self._evaluator.journal, self._queue
        self._ask_for_more()
        queue.deliver()
        self._live = True
        while queue.pending:
            if journal.replayed or not evaluator.budget.allows(journal, running=0):
                evaluator.stopped = True
                break
            self._show_progress()
            logs, start = _next_folder(journal.path.with_name("logs")), len(journal.draws)
            try:
                with queue.interruption, reporting_silence(lambda: len(journal.draws), self._tell_of_silence):
                    evaluator.runner.run(queue, logs)
            except OutOfBudget:
                evaluator.stopped = True
                break
            if len(journal.draws) == start:
                raise BisectError(f"The eval ended without running a sample. Its log is in {logs}.")

    def _ask_for_more(self) -> None:
        unsendable: deque[int] = deque()
        while not self._done():
            if trials := self._ask():
                self._evaluator._rounds += 1
                for number, (variant, case) in enumerate(trials, self._asked):
                    if variant.problem:
                        unsendable.append(number)
                    else:
                        self._request(number, variant, case)
                self._asked += len(trials)
                self._round_size = len(self._open)
            if not unsendable:
                return
            self._tell(unsendable.popleft(), None, 0)
        self._queue.closed = True

    def _request(self, number: int, variant: Variant, case: int, failures: int = 0) -> None:
        evaluator, case_id = self._evaluator, self._evaluator.cases[case].sample_id
        key = Key(variant.key, case_id, evaluator._repeats[variant.key, case_id])
        evaluator._repeats[variant.key, case_id] += 1
        evaluator._variants[variant.key] = variant
        self._open[key] = number, case, failures
        self._queue.add(PendingDraw(key, variant))

    def _receive(self, pending: PendingDraw) -> None:
        evaluator, (number, case, failures) = self._evaluator, self._open.pop(pending.key)
        draw, trial = evaluator.journal.latest[pending.key], (pending.variant, case)
        evaluator.history[trial].append(draw)
        if draw.error and self._live and not evaluator._told_of_failures:
            self._tell_of_failures()
        evaluator._misses[trial] = evaluator._misses[trial] + 1 if math.isnan(self._measure(draw)) else 0
        failures += evaluator._misses[trial] > 0
        if 0 < evaluator._misses[trial] < ATTEMPTS:
            self._request(number, pending.variant, case, failures)
            return
        self._show_progress()
        self._tell(number, draw, failures)
        self._ask_for_more()

    def _tell_of_silence(self, seconds: float) -> None:
        evaluator, error = self._evaluator, self._queue.last_error
        awaited = evaluator.runner.suite.model or "the command"
        evaluator._progress.say(
            f"Still waiting for {awaited}: no call has ended for {seconds:.0f} seconds. "
            + (f"The last error was: {error}" if error else "There has been no error.")
        )

    def _tell_of_failures(self) -> None:
        hunks, errors = self._queue.failing_hunks()
        if hunks and len(errors) >= ATTEMPTS:
            self._evaluator._told_of_failures = True
            self._evaluator._progress.say(
                f"So far every call with {'hunks' if len(hunks) > 1 else 'hunk'} {format_subset(frozenset(hunks))} "
                f"applied has failed, while other calls are answered. The last error was: {errors[-1].error}"
            )

    def _show_progress(self) -> None:
        if self._live:
            evaluator, size = self._evaluator, self._round_size
            evaluator._progress.update(evaluator._rounds, size - len(self._open), size, evaluator.journal.spent)


def _next_folder(logs: Path) -> Path:
    last = max((int(folder.name) for folder in logs.glob("[0-9]" * 4)), default=0)
    return logs / f"{last + 1:04}"
