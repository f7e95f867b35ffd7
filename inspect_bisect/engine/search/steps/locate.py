"""Steps that look for causes."""

import numpy as np

from ..inquiry import Inquiry
from ..tally import GOOD
from .plan import Plan

SCREENED_BREAKS = 4  # the screen is so large that a drop of `min_drop` would break this many of its cases
PROBES = 6  # prompts in a round of probes

HOT_HARM = 0.05  # cases are worth probing while they may hold this share of `min_drop` between them...
HOT_HARM_CHARGED = 0.2  # ...or this share, once a cause has been charged
HOT_CASES = 30  # the most cases to probe
HOT_MASS = 0.9  # the share of those cases' harm to cover, since the tail is long and holds little
HOT_ROUNDS = 5  # on a real model some cases never settle, so there is a limit, which each conviction raises...
HOT_ROUNDS_EACH = 2  # ...by this many
MOST_HOT_ROUNDS = 12  # the limit while they hold most of the drop, as when several hunks harm only together

WITNESSES = 12  # cases that show whether a cause needs the other hunks
FAILING = 0.75  # a case with a lower mean score may be broken

BROAD_PROBES = 8
BROAD_SHARE = 0.2  # a round of broad probes is at least this share of the scores so far, to keep the prompts few


def screen(plan: Plan) -> None:
    """Run a random part of the suite under the good and the bad prompt, unless the user's logs have done so."""
    inquiry, n_cases = plan.inquiry, plan.inquiry.tally.n_cases
    wanted = min(n_cases, SCREENED_BREAKS / inquiry.settings.min_drop)
    if (inquiry.tally.scored(GOOD) & inquiry.tally.scored(inquiry.bad)).sum() < wanted / 2:
        plan.bounded = False
        for prompt in (GOOD, inquiry.bad):
            plan.sample(prompt, np.full(n_cases, wanted / n_cases))


def screen_failures(plan: Plan) -> None:
    """Run under the good prompt the failing cases that the screen left out. Another cause may have broken them."""
    tally = plan.inquiry.tally
    failing = tally.total.sum(axis=0) < FAILING * tally.count.sum(axis=0)
    plan.probe(GOOD, failing & ~tally.tried(GOOD))


def probe_hot_cases(plan: Plan) -> None:
    """Run the cases that seem broken, by no known cause, under prompts that tell the candidates apart."""
    inquiry, belief = plan.inquiry, plan.inquiry.belief
    hot = belief.unexplained
    if not _worth_probing(inquiry, hot.sum() / belief.seen_share):
        return
    inquiry.hot_rounds += 1
    hottest = np.argsort(-hot, kind="stable")[:HOT_CASES]
    covered = hot[hottest].cumsum()
    cases = np.zeros(len(hot), dtype=bool)
    cases[hottest[: np.searchsorted(covered, HOT_MASS * covered[-1]) + 1]] = True
    for prompt in belief.sharp_probes(PROBES, plan.rng):
        plan.probe(prompt, cases)


def _worth_probing(inquiry: Inquiry, harm: float) -> bool:
    if inquiry.hot_rounds >= HOT_ROUNDS + HOT_ROUNDS_EACH * len(inquiry.convicted):
        return inquiry.hot_rounds < MOST_HOT_ROUNDS and harm > max(inquiry.material(), inquiry.drop() / 2)
    return harm > inquiry.floor * (HOT_HARM if inquiry.hoped == inquiry.bad else HOT_HARM_CHARGED)


def cross_examine(plan: Plan) -> None:
    """Check each pending cause on its own cases: its hunks alone should break them, and the repair mend them."""
    inquiry, tally = plan.inquiry, plan.inquiry.tally
    for charge in inquiry.pending:
        cases, bare = inquiry.belief.cases_of(charge.cause), frozenset(charge.cause.hunks)
        if charge.cause.kind != "either" and not tally.tried(bare).any():
            plan.probe(bare, cases, most=WITNESSES)
        plan.probe(inquiry.hoped, cases & ~tally.tried(inquiry.hoped))


def probe_broadly(plan: Plan, harm: float, nats: float) -> None:
    """Sample the whole suite under prompts that tell the candidates apart, for a harm that no few cases carry."""
    inquiry = plan.inquiry
    calls = max(nats * inquiry.broad_calls_per_nat(harm), BROAD_SHARE * inquiry.tally.count.sum())
    inquiry.broad_calls[inquiry.repaired] += calls
    for prompt in inquiry.belief.broad_probes(BROAD_PROBES, plan.rng):
        plan.measure(prompt, calls / BROAD_PROBES)
