"""Cases as a result shows them."""

import math
from collections.abc import Sequence
from statistics import fmean

from ..evals.records import Case, Draw
from ..results import CaseRow, Side
from ..scale import Scale


def case_row(case: Case, before: Sequence[Draw], after: Sequence[Draw], scale: Scale) -> CaseRow:
    """A case under two variants, each shown by the draw that is nearest to its mean."""
    (first, old), (second, new) = typical(before, scale), typical(after, scale)
    flipped = [name for name, held in old.items() if held and new.get(name) is False]
    about = case.model_dump(include={"id", "input", "target", "slices"})
    return CaseRow(**about, before=first, after=second, flipped_assertions=flipped)


def typical(draws: Sequence[Draw], scale: Scale) -> tuple[Side, dict[str, bool]]:
    """The draws' mean with the draw that is nearest to it, and that draw's assertions."""
    drawn = scored(draws, scale)
    if not drawn:
        return Side(score=None, output="", reason=""), {}
    mean = fmean(score for score, _ in drawn)
    _, draw = min(drawn, key=lambda pair: abs(pair[0] - mean))
    return Side(score=scale.value(mean), output=draw.output, reason=draw.reason), draw.assertions


def scored(draws: Sequence[Draw], scale: Scale) -> list[tuple[float, Draw]]:
    """The draws that have a score, each with it."""
    return [(score, draw) for draw in draws if not math.isnan(score := scale.score(draw.value))]
