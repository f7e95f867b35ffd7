"""A command's use of a run folder, from its plan to its stored result."""

import shlex
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, TypeVar

from ...amounts import SCORE
from ...change.change import Change, read_change
from ...draws.draw import Draw
from ...draws.evaluator import Evaluator
from ...draws.journal import Journal
from ...draws.migration import migrate_journal
from ...draws.queue import Budget
from ...draws.runner import Case
from ...english import count, listing, sentences
from ...errors import BisectError
from ...experiment.cases import choose_cases
from ...experiment.clearance import bars, unreached
from ...experiment.earlier import earlier_scores, recall, remember
from ...experiment.evaluation import Scorers
from ...experiment.experiment import Experiment
from ...experiment.identity import identity_of, require_same_files, variant_of_format_1
from ...experiment.observations import observations
from ...experiment.plan import plan
from ...findings import Finding, Kind
from ...report.saving import save_result
from ...report.wording.findings import add_findings, worded
from ...report.wording.phrases import spending
from ...results import Command, Cost, Difference, MovedMeasure, Result, SuitePart
from ...results.moves import moved_measures, share_capped
from ...runners.choice import read_dotenv
from ...runners.inspect.logged import logged_settings
from ...runners.inspect.transcripts import Transcripts
from ...scale import Scale
from ...settings import Progress, Settings
from ...store.events import emit
from ...store.folder import JOURNAL, Identity, claim
from ...store.redaction import Redactor
from ...trials import Trial
from .prices import price_of

_Result = TypeVar("_Result", bound=Result)
_SECONDS_BETWEEN_EVENTS = 0.5
_PRICE_FACTOR = 2.5  # Most commands end within this factor of their likely price.

SEARCHES = ("run", "blame", "fix")
"""The commands that may share a folder."""


@dataclass(frozen=True)
class ActiveRun:
    """An experiment with its folder and an evaluator.

    Attributes:
        noted: What the command has found, beside what the plan and the draws show.
    """

    experiment: Experiment
    folder: Path
    evaluator: Evaluator
    progress: Progress
    transcripts: Transcripts
    earlier_calls: int
    noted: list[Finding] = field(default_factory=list)

    @property
    def change(self) -> Change:
        return self.experiment.change

    @property
    def cases(self) -> Sequence[Case]:
        return self.experiment.cases

    @property
    def settings(self) -> Settings:
        return self.experiment.settings

    @property
    def scale(self) -> Scale:
        return self.evaluator.measure.scale

    @property
    def bars(self) -> list[Finding]:
        """What stands against an all-clear so far."""
        return bars(self.experiment, self.evaluator, self.noted)

    def note(self, kind: Kind, /, **facts: Any) -> None:
        self.noted.append(Finding.of(kind, **facts))

    def on(self, evaluator: Evaluator) -> "ActiveRun":
        """This run with another evaluator on the same journal."""
        return replace(self, evaluator=evaluator)

    def announce(self, estimate: str) -> None:
        """Say what is about to be spent, and on what."""
        experiment, say = self.experiment, self.progress.say
        for finding in (*experiment.findings, *self.noted):
            if finding.level != "detail":
                self.progress.warn(worded(finding))
        suite, task = experiment.suite, self.settings.task or experiment.choice.task
        way = " Each variant runs from a scratch tree." * experiment.in_scratch_trees
        how = f" on {suite.model}, scored by {listing(suite.scorers)}" * bool(suite.model)
        say(f"{count(len(self.cases), 'case')} of {task}{how}.{way}")
        estimate, calls = estimate.replace("model call", experiment.unit), experiment.unit.removeprefix("model ") + "s"
        say(f"{estimate} The budget is {self.evaluator.budget.calls:,} {calls}. The run's folder is {self.folder}.")
        if self.earlier_calls:
            say(f"The folder holds {self.earlier_calls:,} {calls} already. They are not paid for again.")

    def expect(self, calls: int) -> str:
        """Tell the folder's watchers what the whole command is likely to cost, and return that in words."""
        journal = self.evaluator.journal
        paid = [draw.dollars for draw in journal.draws if draw.dollars is not None]
        price = price_of(calls, fmean(paid) if paid else journal.recalled.dollars if journal.recalled else None)
        ends = {"low": 1 / _PRICE_FACTOR, "high": _PRICE_FACTOR}
        dollars = price.dollars and {end: price.dollars * factor for end, factor in ends.items()}
        ranged = {end: min(round(price.calls * factor), self.evaluator.budget.calls) for end, factor in ends.items()}
        emit("estimate", calls=price.calls, **ranged, dollars=dollars)
        return spending(price.calls, self.experiment.unit, price.dollars)

    def recalled_scores(self) -> list[tuple[Trial, float]]:
        """The scores from outside the folder. They may steer a question, and are never evidence."""
        return earlier_scores(self.experiment, self.evaluator.journal.recalled, self.evaluator.measure)

    def scores_of(self, draws: Sequence[Draw]) -> list[tuple[Trial, float]]:
        """The scores of those draws that are of a subset of the change and one of the cases."""
        examples = {draw.key.variant: draw for draw in draws if draw.hunks is not None}
        subsets = {key: self.experiment.subset_of(draw) for key, draw in examples.items()}
        cases = {case.sample_id: index for index, case in enumerate(self.cases)}
        return [
            ((subset, cases[draw.key.case]), score)
            for score, draw in self.evaluator.measure.scored(draws)
            if (subset := subsets.get(draw.key.variant)) is not None and draw.key.case in cases
        ]

    def part_of_suite(self, cases: int) -> SuitePart | None:
        if self.settings.command and self.settings.cases:  # It was never asked for its other cases.
            return SuitePart(cases=cases)
        return SuitePart.unless_whole(cases, len(self.experiment.suite.cases))

    def moved_measures(self) -> list[MovedMeasure]:
        experiment = self.experiment
        if experiment.regrades or not experiment.tested:
            return []
        good, bad = map(self.evaluator.stored_draws_of, (experiment.good, experiment.bad))
        # From two logs, the good prompt may have run only on cases that were picked for being unusual.
        if self.change.versions.logs and 2 * sum(map(bool, good)) < len(good):
            return []
        return moved_measures(good, bad, experiment.score, self.settings.measure)

    def finish(self, kind: type[_Result], other_calls: Sequence[Draw] = (), /, **fields: Any) -> _Result:
        """Complete a result with what every command reports, and store it. `other_calls` are billed too."""
        experiment, evaluator, journal = self.experiment, self.evaluator, self.evaluator.journal
        logs, amount = self.change.versions.logs, self.scale.amount
        findings = [*self.bars, *experiment.findings, *self.noted, *observations(experiment, evaluator)]
        if (headline := experiment.suite.headline) and not amount and "weighted" not in {f.kind for f in self.noted}:
            findings.append(Finding.of("unweighted", name=headline.name))
        if evaluator.out_of_budget:
            findings.append(Finding.of("out_of_budget"))
            fields["commands"] = [*fields.get("commands", []), self._resume_command(fields.get("calls_to_settle"))]
        if amount and self.scale.question in journal.bookmarks:
            fields["capped"] = share_capped(journal.draws, amount, self.scale.high)
        fields.setdefault("part_of_suite", self.part_of_suite(len(self.cases)))
        result = kind(
            measure=self.settings.measure,
            moved=self.moved_measures(),
            good=self.change.names[0],
            bad=self.change.names[1],
            task=str(self.settings.task or experiment.choice.task),
            model=experiment.suite.model,
            scorer=fields.pop("scorer", experiment.suite.scorer),
            scale=self.scale,
            n_cases=len(self.cases),
            calls=journal.calls + sum(draw.is_call for draw in experiment.rehearsals),
            unit=experiment.unit,
            cost=_cost([*journal.draws, *other_calls]),
            differences=[Difference(**difference._asdict()) for difference in logs.differences] if logs else [],
            narrowed_to=list(self.settings.paths) if self.change.versions.outside else [],
            **fields,
        )
        add_findings(result, findings)
        journal.redact.within(result)
        save_result(result, self.folder)
        return result

    def _resume_command(self, calls_to_settle: int | None) -> Command:
        """Allow as many calls again, or more if the forecast says so. A forecast is rough, so it is doubled."""
        journal, budget = self.evaluator.journal, self.evaluator.budget
        calls = journal.spent + max(journal.spent, 2 * (calls_to_settle or 0), 2 * len(self.cases))
        words = ["inspect-bisect", "resume", str(self.folder), "--max-calls", str(max(calls, budget.calls))]
        if budget.tokens is not None:
            tokens = journal.tokens * calls // max(journal.calls, 1)
            words += ["--token-budget", str(max(tokens, 2 * budget.tokens))]
        if budget.dollars is not None:
            dollars = journal.dollars * calls / max(journal.spent, 1)
            words += ["--max-cost", f"{max(dollars, 2 * budget.dollars):.3g}"]
        return Command(label="Resume", words=words)


def _cost(draws: Sequence[Draw]) -> Cost:
    totals = {name: sum(getattr(draw, name) or 0 for draw in draws) for name in Cost.model_fields}
    bills = [draw.dollars for draw in draws if draw.total_tokens or draw.other_tokens or draw.dollars]
    return Cost.model_validate(totals | {"dollars": totals["dollars"] if bills and None not in bills else None})


def read_sides(good: str, bad: str, settings: Settings) -> Change:
    return read_change(str(good), str(bad), settings.paths, settings.split_moves, prompts=settings.prompts)


@contextmanager
def start(
    commands: Sequence[str],
    change: Change,
    settings: Settings,
    scorers: Scorers = "one",
    *,
    needs_hunks: bool = False,
    focus: Settings | None = None,
    **planning: Any,
) -> Iterator[ActiveRun]:
    """Plan the experiment and hold its folder. Whatever stops the command is told with how to resume.

    Args:
        commands: Those that may share the folder.
        change: What is compared.
        settings: How to run the eval.
        scorers: Which of its scorers are wanted.
        needs_hunks: Whether to refuse two sides in which there is nothing to test.
        focus: Chooses some of the cases, on which the folder may have been begun.
        **planning: Further arguments of `plan`.
    """
    read_dotenv(as_inspect=not settings.command)
    models = [hunk.before.model_dump() for hunk in change.settings.values() if hunk.name == "model"]
    redact, journal = Redactor(vars(settings), models, *logged_settings(change.versions.logs)), None

    @contextmanager
    def open_early(identity: Identity) -> Iterator[tuple[Journal, Progress]]:
        nonlocal journal
        with claim(settings.dir, {"command": list(commands)} | identity) as folder:
            journal = Journal(folder / JOURNAL, redact)
            yield journal, _Relay(settings.progress, redact)

    try:
        with ExitStack() as stack:
            experiment = stack.enter_context(plan(change, settings, open_early, scorers, **planning))
            _require_something_to_test(experiment, needs_hunks)
            cases = choose_cases(list(experiment.cases), focus) if focus else ()
            variant_of = partial(variant_of_format_1, experiment)
            migrate = partial(migrate_journal, scorer=experiment.suite.scorer, variant_of=variant_of)
            named = journal.path.parent if journal else settings.dir
            folder = stack.enter_context(claim(named, identity_of(experiment, commands, cases), migrate))
            redact = Redactor(
                experiment.choice.model_dump(), vars(settings), models, *logged_settings(change.versions.logs)
            )
            planned = len(journal.draws) - journal.found if journal else 0
            active = _in_folder(experiment, folder, redact, planned)
            journal = active.evaluator.journal
            stack.callback(lambda start: remember(experiment, journal.draws[start:]), len(journal.draws) - planned)
            if experiment.sent_later and not active.earlier_calls:
                active.progress.say("No first request holds the changed text, so whole samples are run to look for it.")
            if experiment.unproven:
                from ...experiment.later_turns import require_arrival

                require_arrival(experiment, active.evaluator)
            yield active
    except (BisectError, OSError) as error:
        raise BisectError(redact(f"{error}\n{_how_to_resume(journal)}".strip())) from error
    except KeyboardInterrupt:
        raise KeyboardInterrupt(_how_to_resume(journal)) from None


def _in_folder(experiment: Experiment, folder: Path, redact: Redactor, planned: int) -> ActiveRun:
    """`planned` is the number of draws that the plan has just added to the folder."""
    settings, journal = experiment.settings, Journal(folder / JOURNAL, redact)
    require_same_files(experiment.runner.root, journal)
    earlier = journal.draws[: len(journal.draws) - planned]
    if not (earlier or journal.recalled):
        # The plan's own draws have the first keys.
        journal.append(recall(experiment).model_copy(update={"first_repeat": 0} if planned else {}))
    measure = experiment.score
    if settings.measure != SCORE:  # The command replaces this scale, once it has draws to go by.
        measure = replace(measure, scale=Scale.of_amount(settings.measure, cap=1, baseline=1), name=settings.measure)
    calls = settings.budget(len(experiment.cases))
    budget = Budget(
        calls - sum(draw.is_call for draw in experiment.rehearsals), settings.token_budget, settings.max_cost
    )
    progress = _Relay(settings.progress, redact)
    evaluator = Evaluator(experiment.runner, experiment.cases, journal, measure, budget, progress)
    earlier_calls = sum(draw.is_call for draw in earlier)
    return ActiveRun(experiment, folder, evaluator, progress, Transcripts(folder / "logs"), earlier_calls)


def _require_something_to_test(experiment: Experiment, needs_hunks: bool) -> None:
    """Refuse before any call where no variant can differ from another, unless that is shown to be the whole truth."""
    change, versions = experiment.change, experiment.change.versions
    is_read = any(draw.pieces for draw in experiment.rehearsals)
    lost = [] if is_read or change.settings else list(unreached(experiment, ()))
    if lost and not (experiment.tested and all(draw.invalid for draw in experiment.rehearsals)):
        raise BisectError(sentences(*map(worded, lost)))
    if experiment.tested or (change.names[0] == change.names[1] and not needs_hunks):
        return
    against = [finding for finding in experiment.findings if finding.bars]
    was_singled_out = not versions.is_whole_revisions or experiment.settings.paths
    if needs_hunks or against or (was_singled_out and (change.all or versions.findings or versions.logs)):
        differences = [difference.what for difference in versions.logs.differences] if versions.logs else []
        names = " and ".join(change.names)
        raise BisectError(
            sentences(
                f"Nothing that differs between {names} can be tested."
                if change.all or against
                else f"The prompts of {names} are identical. Give two versions that differ.",
                f"What does differ: {', '.join(differences)}." if differences else "",
                *map(worded, experiment.findings),
            )
        )


class _Relay(Progress):
    """Passes progress on to the user's listener and to the folder's events."""

    def __init__(self, listener: Progress, redact: Redactor) -> None:
        self._listener, self._redact = listener, redact
        self._next_event = 0.0

    def say(self, text: str) -> None:
        self._listener.say(self._noted(text))

    def detail(self, text: str) -> None:
        self._listener.detail(self._noted(text))

    def warn(self, text: str) -> None:
        self._listener.warn(self._noted(text))

    def _noted(self, text: str) -> str:
        emit("note", text=(text := self._redact(text)))
        return text

    def update(self, round: int, done: int, total: int, calls: int) -> None:
        if done == total or time.monotonic() >= self._next_event:
            self._next_event = time.monotonic() + _SECONDS_BETWEEN_EVENTS
            emit("progress", round=round, done=done, total=total, calls=calls)
        self._listener.update(round, done, total, calls)


def _how_to_resume(journal: Journal | None) -> str:
    if journal is None or not journal.has_scores:
        return ""
    folder = shlex.quote(str(journal.path.parent))
    return f"{journal.calls:,} calls are saved. To resume, run the same command with --dir {folder}."
