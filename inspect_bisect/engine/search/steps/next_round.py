"""The order of the steps."""

import numpy as np

from ..inquiry import Inquiry
from ..tally import GOOD
from . import charge, confirm, locate, rest
from .plan import Plan

HEAD_START = 4  # rounds in which cheap probes may run alone, before a claim spends alpha on a guess


def next_round(inquiry: Inquiry, rng: np.random.Generator) -> Plan:
    """Bring the charges up to date, and plan the trials that the open questions need."""
    plan = Plan(inquiry, rng)
    if any(inquiry.levels.unanswered(end) for end in (GOOD, inquiry.bad)):
        return plan  # nothing can be compared unless a retry succeeds
    if not inquiry.levels.prompts():
        locate.screen(plan)
    if plan.calls:
        return plan

    locate.probe_hot_cases(plan)
    charges = charge.worth_charging(inquiry)
    early = inquiry.hoped == inquiry.bad and inquiry.hot_rounds <= HEAD_START
    if plan.calls and early and (inquiry.belief.undecided or not charges):
        return plan

    inquiry.pending = charges
    if not plan.calls:  # while the probes go on, they may yet show that a hunk has accomplices
        inquiry.convict()
    if inquiry.hoped == inquiry.bad:
        if inquiry.dismissed:
            return Plan(inquiry, rng)
        rest.weigh_drop(plan)
    else:
        confirm.test_charges(plan)
        confirm.narrow_gain(plan)
        locate.cross_examine(plan)
        locate.screen_failures(plan)
        rest.weigh_remainder(plan)
    return plan
