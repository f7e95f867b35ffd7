"""What every report says of the measure that it aimed at, and of the others."""

from ...amounts import AMOUNTS
from ...english import sentences
from ...results import MovedMeasure, Result
from .phrases import Units


def direction_and_cap(result: Result) -> list[str]:
    if not result.scale.amount:
        return ["Lower scores are better."] * result.scale.lower_is_better
    units = Units(result.scale, result.alpha)
    what = f"The measure is the {units.noun} of one call, so less is better."
    if result.capped is None:
        return [what]
    cap = units.size(result.scale.high)
    share = f"{result.capped:.1%} of the calls were" if result.capped else "No call was"
    return [f"{what} The figures and the verdict count a call as at most {cap}. {share} above that cap."]


def other_measures(result: Result) -> str:
    """Such as `Output tokens went up by 98%, from 10.2 to 20.2 a call.`"""
    lead = "The same calls show a change in another measure." if result.moved else ""
    return sentences(lead, *map(_move, result.moved))


def _move(move: MovedMeasure) -> str:
    if move.measure not in AMOUNTS:
        return f"The score got {'worse' if move.worse else 'better'}, from {move.good:.3g} to {move.bad:.3g}."
    amount = AMOUNTS[move.measure]
    share = f" by {abs(move.bad / move.good - 1):.0%}" if move.good else ""
    good, bad = (f"{value:,.0f}" if value >= 100 else f"{value:.3g}" for value in (move.good, move.bad))
    way = "up" if move.worse else "down"
    return f"{amount.noun.capitalize()} went {way}{share}, from {good} to {bad} {amount.unit} a call."
