"""The measures other than the score. Each is an amount that a call uses up, so more is worse and there is no most."""

from typing import NamedTuple

from .errors import BisectError

SCORE = "score"


class Amount(NamedTuple):
    """How an amount is spoken of, and what is too little of it to matter.

    Attributes:
        noun: What to call it, as in "a rise in turns".
        unit: What follows a figure, as in "3.2 turns".
        least: A share of a mean below this is taken as a share of this, since no share of 0 errors can be measured.
        slight: A change in the mean that is not worth a mention, whatever share it is.
    """

    noun: str
    unit: str
    least: float = 1.0
    slight: float = 0.0


AMOUNTS = {
    "output_tokens": Amount("output tokens", "tokens"),
    "input_tokens": Amount("input tokens", "tokens"),
    "total_tokens": Amount("total tokens", "tokens"),
    "cost": Amount("cost", "dollars", least=1e-7),
    "time": Amount("time", "seconds", least=1e-3, slight=0.25),
    "turns": Amount("turns", "turns"),
    "tool_calls": Amount("tool calls", "tool calls"),
    "errors": Amount("errors", "errors"),
}
MEASURES = (SCORE, *AMOUNTS)


def require_known(name: str, known: tuple[str, ...] = MEASURES) -> None:
    if name not in known:
        raise BisectError(f"{name!r} cannot be measured here. Choose one of {', '.join(known)}.")
