"""The measures that a command did not aim at. Every draw holds them all, so a clear move costs nothing to see."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from statistics import fmean

from ..amounts import AMOUNTS, SCORE
from ..draws.draw import Draw
from ..draws.measure import DrawsByCase, Measure, amounts_by_case
from ..engine import stats
from ..errors import BisectError
from ..trials import Interval
from . import MovedMeasure

_CHANCE = 0.001  # Nobody asked about these, so it takes more to bring one up.
_CLEAR_SHARE = 0.1


def moved_measures(good: DrawsByCase, bad: DrawsByCase, score: Measure, aimed: str) -> list[MovedMeasure]:
    """The other measures that differ between the two prompts by far more than noise, the worsened ones first."""
    moves = {move.measure: move for move in (*_score_move(good, bad, score), *_amount_moves(good, bad))}
    if moves.keys() & {"input_tokens", "output_tokens"}:
        moves.pop("total_tokens", None)
    return sorted((move for name, move in moves.items() if name != aimed), key=lambda move: not move.worse)


def growth_of(name: str, good: DrawsByCase, bad: DrawsByCase, alpha: float) -> Interval | None:
    """How much more of an amount the bad prompt uses, as a share. Nothing is capped, so the interval is approximate."""
    return stats.growth(amounts_by_case(good, name), amounts_by_case(bad, name), AMOUNTS[name].least, alpha=alpha)


def share_capped(draws: Sequence[Draw], name: str, cap: float) -> float:
    return fmean([amount > cap for amount in amounts_by_case([draws], name)[0]] or [0])


def _amount_moves(good: DrawsByCase, bad: DrawsByCase) -> Iterator[MovedMeasure]:
    for name, amount in AMOUNTS.items():
        growth = growth_of(name, good, bad, _CHANCE)
        if growth and (growth.low > 0 or growth.high < 0) and abs(growth.estimate) >= _CLEAR_SHARE:
            before, after = _paired_means(amounts_by_case(good, name), amounts_by_case(bad, name))
            if abs(after - before) > amount.slight:
                yield MovedMeasure(measure=name, good=before, bad=after, worse=after > before)


def _score_move(good: DrawsByCase, bad: DrawsByCase, score: Measure) -> Iterator[MovedMeasure]:
    with suppress(BisectError):  # Someone who asks about tokens need not have said how to read the score.
        sides = [list(map(score.scores, side)) for side in (good, bad)]
        gain = stats.gain(*sides, alpha=_CHANCE)
        if gain.low > 0 or gain.high < 0:
            before, after = map(score.scale.value, _paired_means(*sides))
            yield MovedMeasure(measure=SCORE, good=before, bad=after, worse=gain.high < 0)


def _paired_means(good: Sequence[Sequence[float]], bad: Sequence[Sequence[float]]) -> tuple[float, float]:
    pairs = [(fmean(old), fmean(new)) for old, new in zip(good, bad, strict=True) if old and new]
    return fmean(old for old, _ in pairs), fmean(new for _, new in pairs)
