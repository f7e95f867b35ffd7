"""What every command that spends calls starts from: a task, its cases, a folder and the evaluator."""

import math
import shlex
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from ..amounts import SCORE
from ..change.change import Change
from ..errors import BisectError
from ..evals import private
from ..evals.choice import require_assertions
from ..evals.draws import Measure
from ..evals.evaluator import Evaluator
from ..evals.identity import identity_of
from ..evals.jobs import Budget
from ..evals.journal import Journal
from ..evals.logged import logged_settings
from ..evals.records import Case, EvalChoice
from ..evals.regrading import RubricRunner
from ..evals.scores import choose_scale, require_known_names
from ..evals.setting_hunks import without_unusable_arguments
from ..report.wording.phrases import count, listing
from ..results import Command, CompareResult, Cost, Difference, MovedMeasure, Result
from ..scale import Scale
from ..settings import Progress, Settings
from ..store.events import emit
from ..store.folder import claim
from ..store.redaction import Redactor
from ..trials import Trial
from .caveats import blind_spots, side_findings
from .command_lines import suggest
from .delivery import choose_delivery, require_later_requests
from .moves import moved_measures, share_capped
from .saving import save_result
from .transcripts import Transcripts
from .usage import Usage
from .weighting import headline_note

_Result = TypeVar("_Result", bound=Result)
_SECONDS_BETWEEN_EVENTS = 0.5


@dataclass
class Session:
    """One command's use of a run folder.

    Attributes:
        notes: They go into the result.
        score: The main scorer as a measure, whether or not the command aims at it.
        way: How two revisions are run, to be said with the plan.
        weighted: Whether the command has aimed at the task's weighted metric.
        doubts: The blind spots that the command has found itself.
        usage: Set if some changed file has been left out as unused.
    """

    change: Change
    choice: EvalChoice
    settings: Settings
    folder: Path
    evaluator: Evaluator
    progress: Progress
    notes: list[str]
    score: Measure
    earlier_calls: int = 0
    way: str = ""
    weighted: bool = False
    doubts: list[str] = field(default_factory=list)
    usage: Usage | None = None

    @property
    def cases(self) -> Sequence[Case]:
        return self.evaluator.cases

    @property
    def scale(self) -> Scale:
        return self.evaluator.measure.scale

    @cached_property
    def transcripts(self) -> Transcripts:
        return Transcripts(self.folder / "logs")

    @property
    def regrades(self) -> bool:
        """Whether the change is in a grader's prompt, so that stored outputs are graded again."""
        return isinstance(self.evaluator.runner, RubricRunner)

    @property
    def blind_spots(self) -> list[str]:
        """Ways in which the change could do harm that the scores cannot show. With any, nothing may be called safe."""
        left_out = self.usage.unused(self.evaluator) if self.usage else ()
        return [*blind_spots(self.evaluator, self.change, left_out), *self.doubts]

    def announce(self, estimate: str) -> None:
        """Say what is about to be spent, and on what."""
        evaluator, say = self.evaluator, self.progress.say
        suite, task = evaluator.runner.suite, self.settings.task or self.choice.task
        for note in filter(None, [*self.notes, self.way]):
            say(note)
        say(f"{count(len(self.cases), 'case')} of {task} on {suite.model}, scored by {listing(suite.scorers)}.")
        say(f"{estimate} The budget is {evaluator.budget.calls:,} calls. The run's folder is {self.folder}.")
        if self.earlier_calls:
            say(f"The folder holds {self.earlier_calls:,} calls already. They are not paid for again.")

    def earlier_scores(self, bookmark: str) -> list[tuple[Trial, float]]:
        """The folder's scores so far on subsets of the change, to steer by. See `Evaluator.set_aside`."""
        draws = self.evaluator.set_aside(bookmark)
        subsets = {key: self.change.subset_of(key) for key in {draw.key.variant for draw in draws}}
        cases = {case.sample_id: index for index, case in enumerate(self.cases)}
        return [
            ((subset, cases[draw.key.case]), score)
            for draw in draws
            if (subset := subsets[draw.key.variant]) is not None
            and not math.isnan(score := self.evaluator.measure(draw))
        ]

    def finish(self, kind: type[_Result], **fields: Any) -> _Result:
        """Complete a result with what every command reports, and store it in the folder."""
        evaluator, logs = self.evaluator, self.change.versions.logs
        suite, journal = evaluator.runner.suite, evaluator.journal
        notes = [*self.notes, *self.blind_spots, *side_findings(evaluator, self.change), *filter(None, [suite.note])]
        if self.regrades:  # `inspect eval` cannot swap a grader's prompt.
            fields["commands"] = [command for command in fields.get("commands", []) if command.label != "Replay"]
        if suite.headline and not self.scale.amount:
            notes.append(headline_note(suite.headline, self.weighted))
        if evaluator.out_of_budget:
            notes.append("The budget ran out before the command had finished.")
            fields["commands"] = [*fields.get("commands", []), self._resume_command(fields.get("calls_to_settle"))]
        if (moved := self._moved()) and fields.get("status") in ("no_regression", "passed"):
            fields["commands"] = [*fields.get("commands", []), *self._next_question(moved, kind is CompareResult)]
        amount = self.scale.amount
        if amount and self.scale.question in journal.bookmarks:
            fields["capped"] = share_capped(journal.draws, amount, self.scale.high)
        result = kind(
            measure=self.settings.measure,
            moved=moved,
            good=self.change.names[0],
            bad=self.change.names[1],
            task=str(self.settings.task or self.choice.task),
            model=suite.model,
            scorer=fields.pop("scorer", suite.scorer),
            scale=self.scale,
            n_cases=len(self.cases),
            calls=journal.calls,
            cost=Cost(**{name: sum(getattr(draw, name) for draw in journal.draws) for name in Cost.model_fields}),
            differences=[Difference(**difference._asdict()) for difference in logs.differences] if logs else [],
            notes=notes,
            **fields,
        )
        journal.redact.within(result)
        save_result(result, self.folder)
        return result

    def _moved(self) -> list[MovedMeasure]:
        if self.regrades or not self.change.all:
            return []
        good, bad = (self.evaluator.stored_draws_of(variant) for variant in (self.change.good, self.change.bad))
        # From two logs, the good prompt may have run only on cases that were picked for being unusual.
        if self.change.versions.logs and 2 * sum(map(bool, good)) < len(good):
            return []
        return moved_measures(good, bad, self.score, self.settings.measure)

    def _next_question(self, moved: Sequence[MovedMeasure], in_new_folder: bool) -> list[Command]:
        """A `run` aimed at another measure that got worse. That a longer prompt takes more input is no riddle."""
        change = self.change
        move = next((each for each in moved if each.worse and each.measure != "input_tokens"), None)
        if not move or (change.model_hunk and not change.versions.logs):  # `suggest` knows no --good-model.
            return []
        words = [] if move.measure == SCORE else ["--min-drop", "0.1"]
        words += [] if in_new_folder else ["--dir", str(self.folder)]
        aimed = replace(self.settings, measure=move.measure, cap=None)
        return [suggest("Other measure", "run", change.names, aimed, *words)]

    def _resume_command(self, calls_to_settle: int | None) -> Command:
        """Allow as many calls again, or more if the forecast says so. A forecast is rough, so it is doubled."""
        journal, budget = self.evaluator.journal, self.evaluator.budget
        calls = journal.spent + max(journal.spent, 2 * (calls_to_settle or 0), 2 * len(self.cases))
        words = ["inspect-bisect", "resume", str(self.folder), "--max-calls", str(max(calls, budget.calls))]
        if budget.tokens is not None:
            tokens = journal.tokens * calls // max(journal.calls, 1)
            words += ["--token-budget", str(max(tokens, 2 * budget.tokens))]
        return Command(label="Resume", words=words)


@contextmanager
def open_session(command: str, change: Change, choice: EvalChoice, settings: Settings) -> Iterator[Session]:
    """Load the task and hold the folder. Whatever stops the command is told with how to resume."""
    private.init_dotenv()
    choice = choice.model_copy(update={"compares_models": change.model_hunk is not None})
    redact = Redactor(
        choice.model_dump(), choice.under(change.good).model_dump(), *logged_settings(change.versions.logs)
    )
    session, usage, stack = None, Usage(change), ExitStack()
    try:
        if change.settings:
            change = without_unusable_arguments(change, choice)
            change.require_hunks()
        change, runner, cases, notes, unproven, sent, way = choose_delivery(change, choice, settings, command, stack)
        require_known_names(settings, [*runner.suite.scorers, *runner.suite.unused_scorers])
        measure = score = Measure(choose_scale(choice.task, settings, runner.suite.scorer))
        if settings.measure == SCORE:
            require_assertions(runner.suite.scoring, cases)
        else:  # The command replaces this scale, once it has draws to go by.
            measure = Measure.of_amount(Scale.of_amount(settings.measure, cap=1, baseline=1))
        calls = 10_000 + 10 * len(cases) if settings.max_calls is None else settings.max_calls
        with claim(settings.dir, identity_of(command, change, choice, runner.suite, cases)) as folder:
            journal, progress = Journal(folder / "journal.jsonl", redact), _Relay(settings.progress, redact)
            evaluator = Evaluator(runner, cases, journal, measure, Budget(calls, settings.token_budget), progress)
            notes = [*change.notes, *notes]
            session = Session(change, choice, settings, folder, evaluator, progress, notes, score, journal.calls, way)
            if change.versions.sent_later and not journal.calls:
                progress.say("No first request holds the changed text, so whole samples are run to look for it.")
            if unproven:
                usage.read(sent)
                if left_out := require_later_requests(evaluator, change, usage):
                    session.usage, session.notes = usage, notes + left_out
            yield session
    except (BisectError, OSError) as error:
        raise BisectError(redact(f"{error}\n{_how_to_resume(session)}".strip())) from error
    except KeyboardInterrupt:
        raise KeyboardInterrupt(_how_to_resume(session)) from None
    finally:
        stack.close()


class _Relay(Progress):
    """Passes progress on to the user's listener and to the folder's events."""

    def __init__(self, listener: Progress, redact: Redactor) -> None:
        self._listener, self._redact = listener, redact
        self._next_event = 0.0

    def say(self, text: str) -> None:
        text = self._redact(text)
        emit("note", text=text)
        self._listener.say(text)

    def update(self, round: int, done: int, total: int, calls: int) -> None:
        if done == total or time.monotonic() >= self._next_event:
            self._next_event = time.monotonic() + _SECONDS_BETWEEN_EVENTS
            emit("progress", round=round, done=done, total=total, calls=calls)
        self._listener.update(round, done, total, calls)


def _how_to_resume(session: Session | None) -> str:
    if session is None or not session.evaluator.journal.has_scores:
        return ""
    folder = shlex.quote(str(session.folder))
    return f"{session.evaluator.journal.calls:,} calls are saved. To resume, run the same command with --dir {folder}."
