"""Chooses how variants reach the model: by a swap in this process, or from scratch trees."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace

from ..change.change import Change
from ..change.quotes import is_for_people
from ..draws.runner import Case
from ..english import listing, named
from ..errors import BisectError
from ..findings import Finding
from ..runners.choice import PROMPTFOO_TASK, EvalChoice
from ..runners.inspect.harness import MISSES_ALLOWED
from ..runners.inspect.in_process import SwapRunner
from ..runners.inspect.loading import loads_weights
from ..runners.inspect.swap import pieces_of, reverted_pieces
from ..settings import Settings
from .cases import choose_cases
from .experiment import Route, Standing
from .reach import scratch_route
from .rubrics import regrading_route, rubric_files, without_files

_CASES_TO_TRY = 20


def choose_route(change: Change, choice: EvalChoice, settings: Settings, stack: ExitStack) -> Route:
    """`stack` ends any processes that the route needs."""
    if not needs_scratch_trees(change, choice, settings):
        return _swap_route(change, choice, settings, stack)
    if choice.outputs:
        raise BisectError("--outputs needs a grader's prompt that is one text file. Give its two versions alone.")
    route = scratch_route(change, choice, settings, stack)
    changes_scoring = any(finding.kind == "scoring_held" for finding in route.findings)
    if changes_scoring and _is_one_text_on_disk(change, choice) and not settings.checkout:
        with suppress(BisectError):  # The working tree may not load, and the scratch trees hold the scoring.
            runner = SwapRunner(choice, change)
            if rubric_files(runner, change, choice, route.cases) and not change.settings:
                return regrading_route(change, choice, settings, route.cases)
    return route


def needs_scratch_trees(change: Change, choice: EvalChoice, settings: Settings) -> bool:
    """Two revisions each run from their own files. The swap will do for one text that the user has singled out."""
    versions = change.versions
    if settings.checkout and (versions.logs or versions.results or any(versions.registered)):
        raise BisectError("--checkout writes the versions over your project's files. Give files or git revisions.")
    if settings.checkout or not versions.history:
        return settings.checkout
    # A model that each process would load again takes far too long there.
    may_swap = not versions.is_whole_revisions or settings.paths or choice.outputs or loads_weights(choice.model.name)
    return not (may_swap and _is_one_text_on_disk(change, choice))


def _is_one_text_on_disk(change: Change, choice: EvalChoice) -> bool:
    versions = change.versions
    name, *others = change.file_names or [""]
    path, good, bad = versions.root / name, versions.good.get(name, ""), versions.bad.get(name, "")
    if others or name.endswith(".py") or not (good and bad and path.is_file()):
        return False
    if choice.task == PROMPTFOO_TASK and path.samefile(choice.task_args["config"]):
        edited = [piece for piece in pieces_of(name, good, bad) if piece.good != piece.bad]
        if not all(piece.path[:1] == ("prompts",) and isinstance(piece.bad, str) for piece in edited):
            return False
    return path.read_bytes() in (good.encode(), bad.encode())


def _swap_route(change: Change, choice: EvalChoice, settings: Settings, stack: ExitStack) -> Route:
    versions, runner = change.versions, SwapRunner(choice, change)
    cases = choose_cases(runner.suite.cases, settings, versions.logs, runner.suite.shuffled)
    standings, findings = _unusable_arguments(change, choice, runner)
    if rubric := rubric_files(runner, change, choice, cases):
        if change.all == change.hunks_only_in(rubric):
            return regrading_route(change, choice, settings, cases)
        standings |= dict.fromkeys(change.hunks_only_in(rubric), "held")
        findings.append(Finding.of("scoring_skipped", files=sorted(rubric)))
        runner = SwapRunner(choice, without_files(change, rubric))
    elif choice.outputs or versions.is_rubric:
        raise BisectError(
            "Stored outputs are graded again only for a prompt that is sent to a grader alone, in a task with no "
            "sandbox. Check that the scorer uses one of the two versions, or give two git revisions and --checkout."
        )
    findings += _varying_text(change, runner, cases)
    route = Route(
        change, runner, cases, standings, findings, unproven=versions.sent_later, sent_later=versions.sent_later
    )
    route = replace(route, in_branches=runner.in_branches)
    is_thorough = bool(versions.history) or runner.can_miss_a_piece
    if not runner.pieces or (versions.logs and not is_thorough):
        return route
    dry = runner.dry_run(cases if is_thorough else cases[:MISSES_ALLOWED])
    unseen = dry.unseen - runner.in_branches
    missed = {piece.file for piece in runner.changed if piece.name in unseen and not is_for_people(piece.file)}
    read = {} if versions.logs or versions.results or any(versions.registered) else runner.prompt_files
    could_deliver = versions.history or (read and (dry.doubtful or missed & {*read.values()}))
    if (missed or dry.doubtful) and could_deliver and (dry.reached or dry.ran_in_full):
        return scratch_route(change, choice, settings, stack, list(read))
    if dry.stuck and is_thorough:
        raise refusal(change, dry.stuck, "The task uses {} in a form that cannot be replaced in its requests")
    is_later = dry.reached and not (dry.doubtful or dry.holds_constant) and dry.unseen == set(runner.pieces)
    if is_later and not versions.logs:
        runner.expect_later(dry.texts)
        return replace(route, unproven=True, sent_later=True)
    return replace(route, unproven=route.unproven or (is_thorough and bool(unseen)))


def _varying_text(change: Change, runner: SwapRunner, cases: Sequence[Case]) -> Iterator[Finding]:
    """A value that the task still sends as one of two logs did may have been edited after all, somewhere unseen."""
    values = change.versions.recovered.varying
    sent = "\n".join(runner.dry_run(cases[:1]).texts) if not all(value.is_the_clock for value in values) else ""
    for good, bad, is_the_clock in values:
        varies = is_the_clock or (sent and good not in sent and bad not in sent)
        yield Finding.of("varying_text" if varies else "maybe_edited", good=good, bad=bad)


def _unusable_arguments(
    change: Change, choice: EvalChoice, runner: SwapRunner
) -> tuple[dict[int, Standing], list[Finding]]:
    """The logged task arguments whose old value gives other cases, or a prompt that cannot be swapped."""
    standings: dict[int, Standing] = {}
    findings = []
    for number, hunk in change.settings.items() if change.versions.logs else ():
        section, _, name = hunk.name.partition(".")
        if section != "task_args":
            continue
        try:
            other = SwapRunner(choice.under(change.variant(change.all - {number})), change)
            _require_alike(other, runner.suite.cases, change)
        except BisectError as error:
            standings[number] = "untested"
            findings.append(Finding.of("unusable_argument", name=name, why=str(error)))
        else:
            findings += [Finding.of("scoring_held")] * (other.suite.scorer_digest != runner.suite.scorer_digest)
    return standings, findings


def _require_alike(runner: SwapRunner, cases: Sequence[Case], change: Change) -> None:
    # Where the prompt is built into the input, the text hunks account for a difference in it.
    old, new = (
        {case.id: case.target if change.text.hunks else case.content for case in each}
        for each in (runner.suite.cases, cases)
    )
    if old != new:
        raise BisectError("With its old value, the task has other cases.")
    is_sent_first = runner.pieces and not change.versions.sent_later
    if is_sent_first and runner.dry_run(cases[:_CASES_TO_TRY]).unseen == set(runner.pieces):
        raise BisectError("With its old value, the task sends neither version of the prompt.")


def refusal(change: Change, pieces: Collection[str], cause: str) -> BisectError:
    """The error for pieces that do not reach the model. `cause` has a place for their names."""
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
