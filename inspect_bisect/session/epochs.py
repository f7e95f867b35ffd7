"""Running one prompt over the suite several times, as `noise` and `record` do."""

import math
from contextlib import suppress

from ..errors import BisectError
from ..evals.draws import Draw
from ..trials import OutOfBudget
from .rows import scored
from .session import Session

_WANTED_DRAWS = 200


def draw_epochs(session: Session, epochs: int) -> list[list[tuple[float, Draw]]]:
    """Each case's `epochs` draws with their scores. It has fewer if the budget ends or its calls keep failing."""
    evaluator, variant, n_cases = session.evaluator, session.change.bad, len(session.cases)
    session.announce(f"{epochs} epoch{'s take' if epochs > 1 else ' takes'} {epochs * n_cases:,} model calls.")
    with suppress(OutOfBudget):
        evaluator.draws([(variant, case) for _ in range(epochs) for case in range(n_cases)])
    return [scored(draws, evaluator.measure) for draws in evaluator.draws_of(variant)]


def choose_epochs(given: int | None, n_cases: int, most: int) -> int:
    """A small suite gets more epochs by default, as one run of it would show next to nothing."""
    if given is not None and given < 1:
        raise BisectError(f"--epochs is {given}. Give 1 or more.")
    return given or max(1, min(most, math.ceil(_WANTED_DRAWS / n_cases)))
