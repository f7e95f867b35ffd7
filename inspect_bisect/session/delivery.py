"""Chooses how variants reach the model, and refuses a change of which some hunk would not reach it."""

from collections.abc import Collection
from contextlib import ExitStack, closing
from typing import NamedTuple

from ..change.change import Change
from ..errors import BisectError
from ..evals.checkout import CheckoutRunner, checked_swap, revision_notes
from ..evals.choice import choose_cases, needs_checkout
from ..evals.evaluator import Evaluator, Runner
from ..evals.in_process import SwapRunner
from ..evals.records import Case, EvalChoice
from ..evals.swap import reverted_pieces
from ..report.wording.phrases import listing, named
from ..settings import Settings
from .later_turns import as_sent_later, is_merely_rare, look_in_whole_samples
from .rubrics import regrader, rubric_files, without_rubric
from .usage import Usage

_SWAPPED = "The edits are swapped into the task's requests in this process, which is the quickest way."


class Delivery(NamedTuple):
    """A runner with its cases.

    Attributes:
        change: What is tested, which for the gate leaves out a grader's prompt that changed with the other one.
        unproven: Whether it takes real calls to show that every hunk reaches the model.
        sent: The texts of the requests in a dry run.
        way: For two revisions, tells the user how the variants are run and what that costs in time.
    """

    change: Change
    runner: Runner
    cases: list[Case]
    notes: list[str]
    unproven: bool = False
    sent: Collection[str] = ()
    way: str = ""


def choose_delivery(change: Change, choice: EvalChoice, settings: Settings, command: str, stack: ExitStack) -> Delivery:
    """Swap the prompt in this process, unless that could differ from running the files. `stack` ends any others."""
    versions, is_gate = change.versions, command == "compare"
    if needs_checkout(versions, choice, settings):
        if choice.outputs:
            raise BisectError("--outputs needs a grader's prompt that is one text file. Give its two versions alone.")
        why = "--checkout was given" if settings.checkout else ""
        # The check holds for subsets of the hunks, and `fix` runs texts of its own.
        return _from_revisions(change, choice, settings, stack, why or ("`fix` tries new texts" * (command == "fix")))
    runner = SwapRunner(choice, change)
    cases = choose_cases(runner.suite.cases, settings, versions.logs, runner.suite.shuffled)
    if rubric := rubric_files(runner, change, choice, cases):
        if change.settings or any(hunk.file not in rubric for hunk in change.text.hunks):
            return choose_delivery(without_rubric(change, rubric, settings, is_gate), choice, settings, command, stack)
        grader, notes = regrader(change, choice, settings, cases)
        return Delivery(change, grader, cases, notes)
    if choice.outputs or versions.is_rubric:
        raise BisectError(
            "Stored outputs are graded again only for a prompt that is sent to a grader alone, in a task with no "
            "sandbox. Check that the scorer uses one of the two versions, or give two git revisions and --checkout."
        )
    dry = runner.dry_run(cases) if runner.pieces and (versions.history or runner.can_miss_a_piece) else None
    if dry and versions.history and dry.reached and (dry.unseen or dry.doubtful):
        delivery = _from_revisions(change, choice, settings, stack, "it cannot deliver every edit")
        delivery.runner.pieces = sorted({*change.good.files, *change.bad.files})
        note = "Not every edit can be swapped into the task's requests, so each variant runs in a scratch tree."
        return delivery._replace(notes=[note, *delivery.notes], unproven=True)
    if dry and dry.stuck:
        raise _refusal(change, dry.stuck, "The task uses {} in a form that cannot be replaced in its requests")
    change = as_sent_later(change, runner, cases, dry)
    # The notes name the other files that changed. Only then can the dataset or the scorer have.
    notes = revision_notes(choice, versions.history, None) if versions.history and versions.notes else []
    unproven = change.versions.sent_later or bool(dry and dry.unseen)
    way = _SWAPPED if versions.history else ""
    return Delivery(change, runner, cases, notes, unproven, dry.texts if dry else (), way)


def require_later_requests(evaluator: Evaluator, change: Change, usage: Usage) -> list[str]:
    """Look for the missing pieces in whole samples, and return a note on each file that is left out as unused.

    The command is handed these draws again, so none is wasted.
    """
    probe = look_in_whole_samples(evaluator, change)
    unsent, unused = set(probe.unsent_pieces()), usage.unused(probe)
    if len(unused) == len(probe.runner.pieces) and not change.settings:
        unused = {}  # Nothing would be left to test.
    if probe.out_of_budget or is_merely_rare(unsent, probe, change):
        return []
    if unsent - unused.keys():
        raise _refusal(change, unsent - unused.keys(), "No request held either version of {}")
    files = {file: [hunk.id for hunk in change.text.hunks if hunk.file == file] for file in sorted(unused.values())}
    return [f"The task does not use {file}, so it is left out ({named('hunk', ids)})." for file, ids in files.items()]


def _from_revisions(change: Change, choice: EvalChoice, settings: Settings, stack: ExitStack, why: str) -> Delivery:
    """Use scratch trees if there is a reason why, or if the check of the swap finds one."""
    history = change.versions.history
    assert history
    scratch = stack.enter_context(closing(CheckoutRunner(choice, change, history)))
    swap = why or checked_swap(scratch, change, settings)
    cases = choose_cases(scratch.suite.cases, settings, None, scratch.suite.shuffled)
    notes = revision_notes(choice, history, scratch)
    if not isinstance(swap, str):
        scratch.close()
        return Delivery(change, swap, cases, notes, way=f"{_SWAPPED} A check showed that the files do the same.")
    way = (
        f"The swap is not used, because {swap}. Each set of edits runs from a scratch tree in a process of its own, "
        f"up to {scratch.most_processes} at a time. Each takes about {scratch.seconds_to_start:.1f} s to load the task."
    )
    return Delivery(change, scratch, cases, notes, way=way)


def _refusal(change: Change, pieces: Collection[str], cause: str) -> BisectError:
    good, bad = change.text.good, change.text.bad

    def is_affected(file: str, number: int) -> bool:
        without = change.text.render(change.text.all - {number})
        edited = reverted_pieces(file, good.get(file, ""), bad.get(file, ""), without.get(file, ""))
        return file in pieces or not edited.isdisjoint(pieces)

    hunks = [number for number, hunk in enumerate(change.text.hunks, 1) if is_affected(hunk.file, number)]
    hunks += [number for number, hunk in change.settings.items() if hunk.name in pieces]
    advice = (
        "Check that the task reads that file."
        if change.versions.history
        else "Check that the task sends one of the two versions. If it does, commit both and give two git revisions, "
        "which can run the files as they are. Or leave that edit out of the change."
    )
    what = named("hunk", hunks) if hunks else "the change"
    return BisectError(f"{cause.format(listing(sorted(pieces), 5))}, so {what} cannot be tested. {advice}")
