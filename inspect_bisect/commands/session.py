"""What every command that spends calls starts from: a task, its cases, a folder and the evaluator."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from ..change.hunks import Change, Subset, format_subset
from ..change.sources import Versions
from ..errors import BisectError
from ..evals.checkout import CheckoutRunner, revision_notes
from ..evals.evaluator import Evaluator, Runner, Variant
from ..evals.in_process import SwapRunner
from ..evals.journal import Journal
from ..evals.private import init_dotenv
from ..evals.records import Case, Draw, EvalChoice, ModelChoice
from ..evals.suite import digest
from ..report import store
from ..report.wording.phrases import count
from ..results import CaseRow, Command, Cost, Difference, Result
from ..settings import Settings
from ..store.folder import claim
from ..store.redaction import KEY_NAME, Redactor, without_secrets
from .choosing import choose_cases, choose_scale, needs_checkout
from .findings import blind_spots, findings
from .rows import case_row
from .variant import replay_words

ResultType = TypeVar("ResultType", bound=Result)

# These change how a call is delivered, not what the model answers, so a resumed run may change them.
_DELIVERY = {"max_connections", "adaptive_connections", "max_retries", "timeout", "attempt_timeout", "batch", "cache"}


@dataclass
class Session:
    """One command's use of a run folder."""

    good: str
    bad: str
    versions: Versions
    change: Change
    choice: EvalChoice
    settings: Settings
    folder: Path
    evaluator: Evaluator
    notes: list[str]

    @property
    def cases(self) -> Sequence[Case]:
        return self.evaluator.cases

    @property
    def blind_spots(self) -> list[str]:
        """Ways in which the change could do harm that the scores cannot show. With any, nothing may be called safe."""
        return [*self.versions.untested, *blind_spots(self.evaluator)]

    def announce(self, estimate: str) -> None:
        """Say what is about to be spent, and on what."""
        evaluator, say = self.evaluator, self.settings.progress.say
        suite = evaluator.runner.suite
        for note in self.notes:
            say(note)
        task = self.settings.task or self.choice.task
        say(f"{count(len(self.cases), 'case')} of {task} on {suite.model}, scored by {suite.scorer}.")
        say(f"{estimate} The budget is {evaluator.max_calls:,} calls. The run's folder is {self.folder}.")
        if evaluator.journal.calls:
            say(f"Resuming: {evaluator.journal.calls:,} calls are already paid for.")

    def case_row(self, case: int, before: Variant, after: Variant) -> CaseRow:
        history = self.evaluator.history
        return case_row(self.cases[case], history[before, case], history[after, case], self.evaluator.scale)

    def replay_command(self, label: str, subset: Subset) -> Command:
        words = replay_words(self.good, self.bad, format_subset(subset), self.choice, self.settings)
        return Command(label=label, words=words)

    def finish(self, kind: type[ResultType], **fields: Any) -> ResultType:
        """Complete a result with what every command reports, and store it in the folder."""
        evaluator = self.evaluator
        notes = [*self.notes, *fields.pop("notes", []), *self.blind_spots, *findings(evaluator)]
        notes += filter(None, [evaluator.runner.suite.note])
        if evaluator.out_of_budget:
            notes.append(f"The budget ran out. To go on, raise it and add --dir {shlex.quote(str(self.folder))}.")
        differences = self.versions.logs.differences if self.versions.logs else ()
        result = kind(
            dir=str(self.folder),
            good=self.good,
            bad=self.bad,
            task=str(self.settings.task or self.choice.task),
            model=evaluator.runner.suite.model,
            scorer=evaluator.runner.suite.scorer,
            scale=evaluator.scale,
            n_cases=len(self.cases),
            calls=evaluator.journal.calls,
            cost=_cost(evaluator.journal.draws),
            differences=[Difference(**difference._asdict()) for difference in differences],
            notes=notes,
            **fields,
        )
        store(result, self.folder)
        return result


@contextmanager
def open_session(
    command: str, good: str, bad: str, versions: Versions, change: Change, choice: EvalChoice, settings: Settings
) -> Iterator[Session]:
    """Load the task and hold the folder. Whatever stops the command is told with how to resume."""
    init_dotenv()
    redact = Redactor(choice.model_dump())
    session = None
    try:
        runner, notes = _choose_runner(versions, change, choice, settings)
        cases = choose_cases(runner.suite, versions, settings)
        scale = choose_scale(choice, settings)
        identity = {
            "command": command,
            "prompt": digest([change.good, change.bad, [(h.line, h.before, h.after) for h in change.hunks]]),
            "dataset": digest([(case.id, case.content, case.details) for case in cases]),
            "task": digest([runner.suite.solver_digest, choice.limits, choice.gradings]),
            "scorer": digest([runner.suite.scorer_digest, without_secrets(choice.roles, KEY_NAME)]),
            "model": digest([runner.suite.model, model_identity(choice.model), model_identity(choice.old_model)]),
        }
        with claim(settings.dir, identity) as folder:
            journal = Journal(folder / "journal.jsonl", redact)
            max_calls = 10_000 + 10 * len(cases) if settings.max_calls is None else settings.max_calls
            evaluator = Evaluator(
                runner, change, cases, journal, scale, max_calls, settings.token_budget, settings.progress
            )
            notes = [*versions.notes, *change.warnings, *notes]
            session = Session(str(good), str(bad), versions, change, choice, settings, folder, evaluator, notes)
            yield session
    except (BisectError, OSError) as error:
        raise BisectError(redact(f"{error}\n{_how_to_resume(session)}".strip())) from error
    except KeyboardInterrupt:
        raise KeyboardInterrupt(_how_to_resume(session)) from None


def _choose_runner(
    versions: Versions, change: Change, choice: EvalChoice, settings: Settings
) -> tuple[Runner, list[str]]:
    history = versions.history
    if needs_checkout(versions, choice, settings):
        assert history
        checkout = CheckoutRunner(choice, change, history)
        return checkout, revision_notes(choice, history, checkout.suite)
    swap = SwapRunner(choice, change, versions.unchanged)
    # The notes name the other files that changed. Only then can the dataset or the scorer have.
    return swap, revision_notes(choice, history, None) if history and versions.notes else []


def model_identity(model: ModelChoice | None) -> Any:
    if model is None:
        return None
    generate = {name: value for name, value in model.generate.items() if name not in _DELIVERY}
    return without_secrets(
        {"name": model.name, "url": model.base_url, "args": model.args, "generate": generate}, KEY_NAME
    )


def _how_to_resume(session: Session | None) -> str:
    if session is None or not session.evaluator.journal.has_scores:
        return ""
    folder = shlex.quote(str(session.folder))
    return f"{session.evaluator.journal.calls:,} calls are saved. To resume, run the same command with --dir {folder}."


def _cost(draws: Sequence[Draw]) -> Cost:
    return Cost(**{name: sum(getattr(draw, name) for draw in draws) for name in Cost.model_fields})
