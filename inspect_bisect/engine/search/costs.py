"""How many calls a search will take."""

import math

import numpy as np

from .betting import BELOW
from .inquiry import Inquiry
from .steps import confirm, locate, rest
from .tally import GOOD, Pair, Prompt

OVERSHOOT = 0.4  # nats that the last round of a test earns past its goal


def estimate_calls(n_hunks: int, n_cases: int) -> tuple[int, int]:
    """A rough range for the calls that a search usually takes at the default settings.

    It is fitted to `benchmarks/referee`: from one clear break in a steady suite to several causes in a noisy one.
    Harm that is spread thinly over flaky cases takes several times more.
    """
    locating = 10 * math.ceil(math.log2(n_hunks + 1))
    return min(3 * n_cases, 3000) + locating + 50, min(12 * n_cases, 2 * n_cases + 12000) + 4 * locating + 1000


def calls_to_settle(inquiry: Inquiry) -> int | None:
    """The calls that the open questions should still take, or None if no number of calls would help."""
    tally = inquiry.tally
    if inquiry.spread or tally.hopeless(tally.rows([GOOD, inquiry.bad])).all(axis=1).any():
        return None
    if not tally.scored(inquiry.bad).any():
        return estimate_calls(tally.n_hunks, tally.n_cases)[0]
    # A claim's shortfall supposes that its open bets will be seen through, so their trials are still to pay.
    placed = {bet.batch for contrast in inquiry.claims.contrasts.values() for bet in contrast.bets}
    unanswered = sum(len(batch.due()[0]) for batch in placed)
    return unanswered + math.ceil(_confirming(inquiry) if inquiry.pending else _deciding(inquiry))


def _confirming(inquiry: Inquiry) -> float:
    """The calls for the open claims. A prompt that several of them need is run once."""
    calls: dict[Prompt, float] = {}
    for pair, claim in inquiry.open_claims().items():
        each = _pairs(inquiry, pair, confirm.gap(inquiry, pair), claim.shortfall)
        calls |= {prompt: max(calls.get(prompt, 0), each) for prompt in pair}
    return sum(calls.values())


def _deciding(inquiry: Inquiry) -> float:
    """The calls to find and confirm a cause, and those to rule the drop out, weighted by their chances."""
    belief, ends = inquiry.belief, (GOOD, inquiry.bad)
    drop = belief.measured(ends)
    chance, harm = drop.chance_real(inquiry.floor, rest.DROP_PRIOR), max(inquiry.drop(), inquiry.floor)
    new_claim = -math.log(inquiry.claims.unspent)

    dismissal = inquiry.claims.opened(ends, BELOW)
    dismissing = 2 * _pairs(inquiry, ends, inquiry.floor, dismissal.shortfall if dismissal else new_claim)
    confirming = 2 * _pairs(inquiry, ends, harm, new_claim)
    # Cases that are broken outright give a hunk away for next to nothing.
    dull = max(1 - belief.unexplained.sum() / belief.seen_share / (harm / 2), 0)
    doubt = math.log(belief.suspicion.sum() / belief.suspicion.max())
    locating = dull * (doubt + 1) * inquiry.broad_calls_per_nat(harm) + locate.PROBES * locate.HOT_CASES
    return float(chance * (locating + confirming) + (1 - chance) * dismissing)


def _pairs(inquiry: Inquiry, pair: Pair, gap: float, nats: float) -> float:
    """The pairs, with their follow-ups, that earn so many nats."""
    forecast = inquiry.belief.forecast(pair)
    return float(np.dot(forecast.rates_per_nat(gap), forecast.cost)) * (max(nats, 0) + OVERSHOOT)
