"""Which setting hunks from two logs or two configs can be tested."""

from collections.abc import Sequence
from dataclasses import replace

from ..change.change import MODEL, Change, SettingHunk
from ..errors import BisectError
from .in_process import SwapRunner
from .records import Case, EvalChoice

_CASES_TO_TRY = 20


def open_configured(change: Change, choice: EvalChoice) -> tuple[list[SettingHunk], list[str]]:
    """The config's hunks whose bad value is the one in force, and a note on each of the others."""
    in_force = {f"generate.{name}": value for name, value in choice.model.generate.items()}
    in_force |= {f"task_args.{name}": value for name, value in choice.task_args.items()}
    hunks, notes = [], []
    for hunk in change.settings.values():
        if hunk.name == MODEL and hunk.after.name == choice.model.name:
            hunks.append(SettingHunk(MODEL, choice.model.model_copy(update={"name": hunk.before.name}), choice.model))
        elif hunk.name != MODEL and hunk.after == in_force.get(hunk.name):
            hunks.append(hunk)
        else:
            notes.append(
                f"The config's {hunk.name.rpartition('.')[2]} differs between the two revisions, but this command runs "
                "with another value than the bad one's. So that change is not tested."
            )
    return hunks, notes


def without_unusable_arguments(change: Change, choice: EvalChoice) -> Change:
    """Leave out each logged task argument whose old value gives another suite, or a prompt that cannot be swapped."""
    arguments = [number for number, hunk in change.settings.items() if hunk.name.startswith("task_args.")]
    if not (arguments and change.versions.logs):
        return change
    suite, hunks, notes = SwapRunner(choice, change).suite, dict(change.settings), []
    for number in arguments:
        about = f"The task argument {hunks[number].name.partition('.')[2]}"
        try:
            other = SwapRunner(choice.under(change.variant(change.all - {number})), change)
            _require_alike(other, suite.cases, change)
        except BisectError as error:
            del hunks[number]
            notes.append(f"{about} differs too, but is not tested. {error}")
        else:
            if other.suite.scorer_digest != suite.scorer_digest:
                notes.append(f"{about} changes the scorer. It can move the score though the answers are the same.")
    versions = replace(change.versions, notes=(*change.versions.notes, *notes))
    return Change(change.names, versions, change.text, list(hunks.values()))


def _require_alike(runner: SwapRunner, cases: Sequence[Case], change: Change) -> None:
    has_text_hunks, sent_later = bool(change.text.hunks), change.versions.sent_later
    # Where the prompt is built into the input, the text hunks account for a difference in it.
    old, new = (
        {case.id: case.target if has_text_hunks else case.content for case in each}
        for each in (runner.suite.cases, cases)
    )
    if old != new:
        raise BisectError("With its old value, the task has other cases.")
    if (
        runner.pieces
        and not sent_later
        and len(runner.dry_run(cases[:_CASES_TO_TRY]).unseen) == len(set(runner.pieces))
    ):
        raise BisectError("With its old value, the task sends neither version of the prompt.")
