"""Steps that test the charges, and measure what mending them gains."""

import math

from ..claims import Claim
from ..inquiry import Inquiry
from ..tally import Pair
from .plan import Plan

# A round of n nats moves the log wealth by n, give or take sqrt(2 n), and what it earns past the goal is wasted. So a
# round shrinks with the square of the shortfall.
STRIDE = 0.16
LEAST_NATS, MOST_NATS = 0.12, 1.0

# A low guess of a gain is mostly too low, and the cost grows with its inverse square. So it is raised to `min_drop` and
# to this multiple of a material harm, but by no more than so many of its standard errors.
USUAL_GAIN = 1.5
GAIN_ERRORS = 1.5

# The interval of the gain should reach no further than the largest of these.
MARGIN_ERRORS = 2.7  # standard errors of a plain comparison; a fixed-sample interval has 1.96
MARGIN_FLOOR = 0.5  # of `min_drop`
MARGIN_CASES = 2.5  # each halving doubles the passes over a small suite
NARROWING_BETS = 12  # the interval is left as it is after so many bets, since missing scores can keep it wide
NARROWING_LEAST = 0.2  # the least share of the whole cost that counts as missing
NARROWING_PACE = 0.8  # the share of the missing nats to earn in a round...
NARROWING_PACE_PENDING = 0.25  # ...and while the charges may yet change


def stride(claim: Claim) -> float:
    """The nats to go for in one round. None if the open bets should be enough."""
    shortfall = claim.shortfall
    return min(max(STRIDE * shortfall**2, LEAST_NATS), MOST_NATS) if shortfall > 0 else 0


def test_charges(plan: Plan) -> None:
    """Bet on every claim of the pending charges."""
    for pair, claim in plan.inquiry.open_claims().items():
        plan.bet(pair, gap(plan.inquiry, pair), stride(claim))


def gap(inquiry: Inquiry, pair: Pair) -> float:
    """The gain to size a bet for. A large one is staked on with care, so that its bets also narrow its interval."""
    likely, error = inquiry.belief.likely(pair)
    usual = max(inquiry.floor, USUAL_GAIN * inquiry.material())
    gain = min(max(likely, usual), likely + GAIN_ERRORS * error)
    return min(gain, max(_margin(inquiry), gain / 2))


def narrow_gain(plan: Plan) -> None:
    """Bet on the repair against the bad prompt until the interval of its gain is narrow."""
    inquiry, margin = plan.inquiry, _margin(plan.inquiry)
    # The search may end after any of the charges, and these bets cost no call.
    for charge in inquiry.convicted + inquiry.pending:
        plan.bet((charge.mended, inquiry.bad), margin, nats=0)

    pair, alpha = (inquiry.hoped, inquiry.bad), inquiry.settings.alpha
    contrast = inquiry.claims.contrasts[pair]
    low, high = contrast.interval(alpha, hopeful=True)
    reach = (high - low) / 2
    if reach > margin and len(contrast.bets) < NARROWING_BETS:
        # An interval reaches as far as the gap at which log(2 / alpha) nats were earned, and nats go with its square.
        missing = math.log(2 / alpha) * max(1 - (margin / reach) ** 2, NARROWING_LEAST)
        plan.bet(pair, margin, missing * (NARROWING_PACE_PENDING if inquiry.pending else NARROWING_PACE))


def _margin(inquiry: Inquiry) -> float:
    return max(MARGIN_ERRORS * inquiry.belief.plain_error, MARGIN_FLOOR * inquiry.floor, MARGIN_CASES)
