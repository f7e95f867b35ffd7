"""Proves that a text which no first request holds, such as an agent's reminder, does reach the model."""

from collections.abc import Sequence
from contextlib import suppress

from ..change.sources.recovered import LATER
from ..change.variant import Variant
from ..draws.evaluator import Evaluator
from ..errors import BisectError
from ..runners.inspect.harness import MISSES_ALLOWED
from ..runners.inspect.in_process import SwapRunner
from ..trials import OutOfBudget
from .clearance import unsent_pieces
from .delivery import refusal
from .experiment import Experiment

_CASES_TO_TRY = 5


def require_arrival(experiment: Experiment, evaluator: Evaluator) -> None:
    """Run whole samples until every piece has been sent. The command is handed these draws again, so none is wasted.

    Raises:
        BisectError: If some of the change is never sent.
    """
    look, cases, draws = evaluator.fork(), range(len(experiment.cases)), evaluator.journal.draws
    change, runner, logs = experiment.change, experiment.runner, experiment.change.versions.logs
    few = MISSES_ALLOWED if experiment.sent_later else _CASES_TO_TRY

    def run(variant: Variant, some: Sequence[int]) -> None:
        # An agent's samples are dear, so they are run in rounds that double.
        start = 0
        while start < len(some) and set(look.unsent_pieces()) - experiment.in_branches:
            look.draws([(variant, case) for case in some[start : 2 * start + 1]])
            start = 2 * start + 1

    with suppress(OutOfBudget):
        run(experiment.bad, cases[:few])
        if logs or any(draw.requests > 1 or draw.tool_calls for draw in draws):
            run(experiment.bad, cases[few:])
            # The edits that were sent may be what keeps an agent from getting as far as the others.
            run(experiment.good, cases if any(draw.pieces for draw in draws) or not experiment.sent_later else ())
    if look.stopped:
        return
    if experiment.sent_later and not (logs or change.settings or any(draw.pieces for draw in draws)):
        assert isinstance(runner, SwapRunner)
        raise BisectError(runner.complaint())
    unsent = set(unsent_pieces(experiment, look)) - experiment.in_branches
    # Two logs can show a piece in later turns that are merely rare, and the others can be tested meanwhile.
    is_rare = logs and all(piece.startswith(LATER) for piece in unsent) and len(unsent) < len(runner.pieces)
    if unsent and not is_rare:
        raise refusal(change, unsent, "No request held either version of {}")
