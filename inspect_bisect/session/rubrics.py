"""Tells a change to a grader's prompt from a change to the prompt under test, and keeps the two apart."""

from collections.abc import Sequence
from dataclasses import replace

from ..amounts import SCORE
from ..change.change import Change
from ..change.hunks import split_change
from ..change.sources.logs import read_log
from ..errors import BisectError
from ..evals.in_process import SwapRunner
from ..evals.records import Case, EvalChoice
from ..evals.regrading import RubricRunner, logged_outputs
from ..report.wording.phrases import count, listing, named
from ..settings import Settings

_GRADINGS_TO_TRY, _REQUESTS_TO_TRY = 3, 20


def rubric_files(runner: SwapRunner, change: Change, choice: EvalChoice, cases: Sequence[Case]) -> set[str]:
    """The changed files that only a grader is sent. Dry runs show it, if there is a reason to think of one."""
    files = {*change.text.good, *change.text.bad}
    texts = [*change.text.good.values(), *change.text.bad.values()]
    if not runner.pieces or not (choice.outputs or change.versions.is_rubric or runner.scorers_hold(texts)):
        return set()
    if runner.has_sandbox:  # A stored output does not hold what the sample left there.
        return set()
    grading = RubricRunner(choice, change, {}).dry_run(cases[:_GRADINGS_TO_TRY])
    graded = set(runner.pieces) - grading.unseen
    only_graded = graded and graded & runner.dry_run(cases[:_REQUESTS_TO_TRY]).unseen
    return {piece.file for piece in runner.changed if piece.name in only_graded} & files


def regrader(
    change: Change, choice: EvalChoice, settings: Settings, cases: Sequence[Case]
) -> tuple[RubricRunner, list[str]]:
    """The runner for a change that is all in the grader's prompt, and the note that says what it does."""
    if settings.measure != SCORE:
        raise BisectError("Only the grader's prompt changed, which can move nothing but the score. Drop --measure.")
    logs = change.versions.logs
    log = read_log(choice.outputs) if choice.outputs else logs.bad if logs else None
    outputs = logged_outputs(log, cases) if log else {}
    sources = [f"The outputs of {count(len(outputs), 'case')} come from {log.path}."] if log else []
    if missing := len(cases) - len(outputs):
        sources.append(f"The model under test answers {count(missing, 'case')} once each.")
    note = (
        "The change is in the grader's prompt. Every version grades the same outputs, so the result is about the "
        "grading, and says nothing about the model's answers. Each grading counts towards --max-calls."
    )
    return RubricRunner(choice, change, outputs), [" ".join([note, *sources])]


def without_rubric(change: Change, rubric: set[str], settings: Settings, is_gate: bool) -> Change:
    """The rest of a change that touches a grader's prompt too. Only the gate goes on with that."""
    names = listing(sorted(rubric))
    if not is_gate:
        hunks = named("hunk", [hunk.id for hunk in change.text.hunks if hunk.file in rubric])
        raise BisectError(
            f"The grader's prompt ({names}, {hunks}) changed along with what the model under test gets. One search "
            "over both would mix worse answers with stricter grading. Give the two versions of one of them at a time."
        )
    good, bad = (
        {n: text for n, text in side.items() if n not in rubric} for side in (change.text.good, change.text.bad)
    )
    note = (
        f"The grader's prompt ({names}) changed too. Both sides were graded by the version that the task uses now, so "
        "that change was not tested. To test it, give the two versions of that file alone."
    )
    versions = replace(change.versions, good=good, bad=bad, notes=(*change.versions.notes, note))
    text = split_change(good, bad, split_moves=settings.split_moves)
    return Change(change.names, versions, text, list(change.settings.values()))
