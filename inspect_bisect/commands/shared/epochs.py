"""Running one prompt over the suite several times, as `noise` and `record` do."""

import math
from contextlib import suppress

from ...draws.draw import Draw
from ...errors import BisectError
from ...trials import OutOfBudget
from .active_run import ActiveRun

_WANTED_DRAWS = 200


def draw_epochs(active: ActiveRun, epochs: int) -> list[list[tuple[float, Draw]]]:
    """Each case's `epochs` draws with their scores. It has fewer if the budget ends or its calls keep failing."""
    evaluator, variant, n_cases = active.evaluator, active.experiment.bad, len(active.cases)
    active.announce(f"{epochs} epoch{'s take' if epochs > 1 else ' takes'} {epochs * n_cases:,} model calls.")
    with suppress(OutOfBudget):
        evaluator.draws([(variant, case) for _ in range(epochs) for case in range(n_cases)])
    return [evaluator.measure.scored(draws) for draws in evaluator.draws_of(variant)]


def choose_epochs(given: int | None, n_cases: int, most: int) -> int:
    """A small suite gets more epochs by default, as one run of it would show next to nothing."""
    if given is not None and given < 1:
        raise BisectError(f"--epochs is {given}. Give 1 or more.")
    return given or max(1, min(most, math.ceil(_WANTED_DRAWS / n_cases)))
