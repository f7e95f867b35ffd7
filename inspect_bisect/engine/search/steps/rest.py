"""Steps that weigh the drop which no charge explains: all of it at first, and later what the repair leaves."""

import math

from ..betting import ABOVE, BELOW
from ..inquiry import Inquiry
from ..levels import Estimate
from ..tally import GOOD
from .confirm import stride
from .locate import probe_broadly
from .plan import Plan

# The chances that a drop is real at which...
CLEARED = 0.3  # ...the search lets a remainder go
PLAUSIBLE = 0.7  # ...it starts to look for the cause in the whole suite
EVIDENT = 0.97  # ...it stops trying to rule the drop out

DROP_PRIOR = 0.5
REMAINDER_PRIOR = 0.33  # after causes that broke cases outright
DULL_PRIOR = 0.2  # added after causes that did not, since such harm seldom comes alone

DISMISSAL_GAP = 0.85  # of `min_drop`: a drop that is ruled out is seldom exactly 0
DISMISSAL_SHARES = 0.1, 0.6  # its share of alpha is the chance that it ends the search, within these limits
DISMISSAL_ZEAL = 0.35  # it gets full rounds up to this chance of a real drop, and smaller ones beyond
SPREAD_SHARE = 0.5  # of the alpha that is left
WATCH_SHARE = 0.01  # of the scores so far, spent on each end in a round, in case an evident drop was a fluke

TOLERATED_SHARE = 0.3  # a remainder is worth a search if it is this share of the drop, and `min_drop`
RESOLUTION = 1.1  # and it is measured at least until its error is this multiple of that
GOOD_SHARE = 0.06  # of all calls go to the good prompt, so that the remainder is known about as well as the gain
GOOD_FIRST_CALLS = 100  # when only the user's logs had it; at most one pass
REFINING = 0.35  # a round on the remainder aims to cut its error to this share, and goes this share of the way
PLENTY = 6  # there is no need for more standard errors than this in a remainder


def weigh_drop(plan: Plan) -> None:
    """With nothing charged, work at ruling the drop out and at finding its cause, each as far as it is likely."""
    inquiry = plan.inquiry
    ends = GOOD, inquiry.bad
    drop = inquiry.belief.measured(ends)
    chance = drop.chance_real(inquiry.floor, DROP_PRIOR)
    if chance < EVIDENT:
        _bet_on_dismissal(plan, drop, chance)
    elif inquiry.scattered():
        _bet_on_spread(plan, drop)
        return
    else:
        for prompt in ends:
            plan.measure(prompt, WATCH_SHARE * inquiry.tally.count.sum())
    if chance > PLAUSIBLE:
        probe_broadly(plan, drop.value, nats=chance)


def weigh_remainder(plan: Plan) -> None:
    """Measure what the repair leaves, until that is clearly small or its cause is found."""
    inquiry, belief = plan.inquiry, plan.inquiry.belief
    if belief.level(GOOD).error == math.inf:
        plan.measure(GOOD, min(GOOD_FIRST_CALLS, inquiry.tally.n_cases))
        return
    owed = GOOD_SHARE * inquiry.tally.count.sum() - inquiry.tally.draws(GOOD)
    if plan.calls and owed > 0:
        plan.measure(GOOD, owed)
    if inquiry.pending or inquiry.repaired == GOOD:
        return

    remainder = belief.measured((GOOD, inquiry.repaired))
    tolerated = max(inquiry.floor, TOLERATED_SHARE * inquiry.drop())
    prior = REMAINDER_PRIOR + DULL_PRIOR * (1 - belief.sharpness((inquiry.repaired, inquiry.bad)))
    chance = remainder.chance_real(tolerated, prior / len(inquiry.convicted) ** 2)  # further causes are less likely
    if chance < CLEARED and remainder.error < RESOLUTION * tolerated:
        return
    if chance > PLAUSIBLE and inquiry.scattered():
        if chance > EVIDENT:
            _bet_on_spread(plan, remainder)
        return
    _refine(plan, remainder)
    if chance > PLAUSIBLE:
        probe_broadly(plan, remainder.value, nats=chance)


def dismissal_gap(inquiry: Inquiry, drop: Estimate) -> float:
    """The gap to size the bet for. Where the drop may be far above `min_drop`, fewer calls will show that."""
    return max(DISMISSAL_GAP * inquiry.floor, inquiry.floor - drop.value - drop.error, drop.value - drop.error)


def _bet_on_dismissal(plan: Plan, drop: Estimate, chance: float) -> None:
    inquiry = plan.inquiry
    ends, (least, most) = (GOOD, inquiry.bad), DISMISSAL_SHARES
    claim = inquiry.claims.single(ends, BELOW, inquiry.floor, share=min(max(1 - chance, least), most))
    effort = min((1 - chance) / (1 - DISMISSAL_ZEAL), 1)
    plan.bet(ends, dismissal_gap(inquiry, drop), effort * stride(claim))


def _bet_on_spread(plan: Plan, remainder: Estimate) -> None:
    pair = GOOD, plan.inquiry.repaired
    claim = plan.inquiry.claims.single(pair, ABOVE, 0, SPREAD_SHARE)
    if not claim.confirmed:
        plan.bet(pair, max(remainder.value - remainder.error, plan.inquiry.floor / 2), stride(claim))


def _refine(plan: Plan, remainder: Estimate) -> None:
    """Sample whichever of the two prompts is the less well known. N calls add N / deviation^2 of precision."""
    belief = plan.inquiry.belief
    goal = max(REFINING * remainder.error, remainder.value / PLENTY)
    for prompt in (GOOD, plan.inquiry.repaired):
        if (missing := goal**-2 - belief.level(prompt).error ** -2) > 0:
            plan.measure(prompt, REFINING * missing * belief.deviation**2)
