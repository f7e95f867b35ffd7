"""Tells a change to a grader's prompt from a change to the prompt under test, and keeps the two apart."""

from collections.abc import Sequence

from ..amounts import SCORE
from ..change.change import Change
from ..change.hunks import split_change
from ..change.sources.logs import read_log
from ..draws.runner import Case
from ..errors import BisectError
from ..findings import Finding
from ..runners.choice import EvalChoice
from ..runners.inspect.in_process import SwapRunner
from ..runners.inspect.regrading import RubricRunner, logged_outputs
from ..settings import Settings
from .experiment import Route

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


def regrading_route(change: Change, choice: EvalChoice, settings: Settings, cases: Sequence[Case]) -> Route:
    """For a change that is all in the grader's prompt."""
    if settings.measure != SCORE:
        raise BisectError("Only the grader's prompt changed, which can move nothing but the score. Drop --measure.")
    logs = change.versions.logs
    log = read_log(choice.outputs) if choice.outputs else logs.bad if logs else None
    outputs = logged_outputs(log, cases) if log else {}
    finding = Finding.of("regraded", log=log and log.path, stored=len(outputs), answered=len(cases) - len(outputs))
    return Route(change, RubricRunner(choice, change, outputs), cases, findings=[finding], regrades=True)


def without_files(change: Change, files: set[str]) -> Change:
    """The part of a change that the swap is to look for. Its hunks have other numbers, which the swap does not use."""
    good, bad = (
        {n: text for n, text in side.items() if n not in files} for side in (change.text.good, change.text.bad)
    )
    return Change(change.names, change.versions, split_change(good, bad), list(change.settings.values()))
