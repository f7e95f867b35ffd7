"""Proves that a text which no first request holds, such as an agent's reminder, does reach the model."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from ..change.change import Change
from ..change.sources.recovered import LATER
from ..change.variant import Variant
from ..errors import BisectError
from ..evals.dry_run import DryRun
from ..evals.evaluator import Evaluator
from ..evals.harness import MISSES_ALLOWED
from ..evals.in_process import SwapRunner
from ..evals.records import Case
from ..trials import OutOfBudget

_CASES_TO_TRY = 5


def as_sent_later(change: Change, runner: SwapRunner, cases: Sequence[Case], dry: DryRun | None) -> Change:
    """The change, marked as sent later if a dry run meets no part of it. `dry` is the one made so far, if any."""
    if change.versions.logs or not runner.pieces:
        return change
    dry = dry or runner.dry_run(cases[:MISSES_ALLOWED])
    if not dry.reached or dry.doubtful or dry.holds_constant or dry.unseen != set(runner.pieces):
        return change
    runner.expect_later(dry.texts)
    return Change(change.names, replace(change.versions, sent_later=True), change.text, [*change.settings.values()])


def look_in_whole_samples(evaluator: Evaluator, change: Change) -> Evaluator:
    """Run samples until every piece has been sent, and return the fork that ran them.

    Raises:
        BisectError: If the task sends no part of the prompt at all.
    """
    probe, cases, versions = evaluator.fork(), range(len(evaluator.cases)), change.versions
    few = MISSES_ALLOWED if versions.sent_later else _CASES_TO_TRY

    def run(variant: Variant, some: Sequence[int]) -> None:
        # An agent's samples are dear, so they are run in rounds that double.
        start = 0
        while start < len(some) and probe.unsent_pieces():
            probe.draws([(variant, case) for case in some[start : 2 * start + 1]])
            start = 2 * start + 1

    with suppress(OutOfBudget):
        run(change.bad, cases[:few])
        if versions.logs or any(draw.requests > 1 or draw.tool_calls for draw in evaluator.journal.draws):
            run(change.bad, cases[few:])
            # The edits that were sent may be what keeps an agent from getting as far as the others.
            run(change.good, cases if any(draw.pieces for draw in evaluator.journal.draws) else ())
    runner, is_unsent = evaluator.runner, not any(draw.pieces for draw in evaluator.journal.draws)
    if versions.sent_later and not versions.logs and is_unsent and not (probe.out_of_budget or change.settings):
        assert isinstance(runner, SwapRunner)
        raise BisectError(runner.complaint())
    return probe


def is_merely_rare(unsent: Collection[str], evaluator: Evaluator, change: Change) -> bool:
    """Whether two logs show the unsent pieces in later turns, and there are others to test meanwhile."""
    are_later = bool(change.versions.logs) and all(piece.startswith(LATER) for piece in unsent)
    return are_later and len(unsent) < len(evaluator.runner.pieces)
