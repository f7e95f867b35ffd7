"""What each way of going on is expected to cost, in calls. It steers the search, and proves nothing.

A choice has a cost under each posterior sample: the calls of its proof, and what is then still to do. Leaving the drop
unexplained has a price in calls too, so that stopping is one choice among the others.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from .. import tuning
from ..arrays import Floats
from ..proof import Claim
from .groups import HunkGroup
from .outlook import Outlook


@dataclass(frozen=True)
class Choice:
    """A claim to prove next, or with no claim, to stop looking for culprits.

    Attributes:
        claim: The claim.
        calls: By posterior sample, the cost from here to the end.
        group: What the claim would show to be a culprit.
        ready: False if it may be raced, but not yet bet on.
    """

    claim: Claim | None
    calls: Floats
    group: HunkGroup | None = None
    ready: bool = True


def choices(outlook: Outlook) -> list[Choice]:
    """The cheapest on average comes first."""
    position, options = outlook.position, outlook.options
    # With no culprit yet, stopping leaves the user with no answer at all, however small the drop is.
    stop = _price(outlook, outlook.remaining if position.culprits else np.full(tuning.SAMPLES, np.inf))
    claims = [option.claim for option in options] + [position.no_drop] * (not position.culprits)
    proofs, hoped, afterwards = np.zeros((3, len(claims), tuning.SAMPLES))
    for row, claim in enumerate(claims):
        proofs[row], hoped[row] = _proof_calls(outlook, claim)
    for row, (option, calls) in enumerate(zip(options, _calls_after(outlook), strict=True)):
        # The fewer hunks the better, though a block reads as one edit.
        size = len(option.group.revert) ** (0.5 if option.group.kind == "block" else 1)
        proofs[row], hoped[row], afterwards[row] = size * proofs[row], size * hoped[row], calls

    # A proof that turns out far dearer than was hoped is given up halfway, and a better claim must be found.
    through, hoped = proofs + afterwards, np.minimum(hoped, stop.max())
    given_up = hoped / 2 + np.minimum(tuning.FINDING * through.min(axis=0, initial=np.inf), stop.mean())
    costs = np.where(proofs < 2 * hoped, through, np.minimum(through, given_up))
    found = [Choice(each.claim, calls, each.group, each.ready) for each, calls in zip(options, costs, strict=False)]
    found += [Choice(position.no_drop, calls, ready=outlook.holds(position.no_drop)) for calls in costs[len(options) :]]
    return sorted([Choice(None, stop), *found], key=lambda choice: choice.calls.mean())


def _price(outlook: Outlook, left: Floats) -> Floats:
    """What it would be worth, in calls, to explain so much of the drop."""
    position, posterior = outlook.position, outlook.posterior
    reverted, excess = len(position.tally.bad - position.base), left / outlook.tolerance
    worth = tuning.PATIENCE * outlook.effort
    if reverted > 1 and posterior.noisy and not posterior.calm:
        # If several reverts each mend little, the harm is spread, and the next will be as dear to prove as they were.
        mended = outlook.totals.mean(position.base, position.tally.bad)
        if mended / reverted < tuning.SMALL_CULPRIT * (mended + outlook.remaining.mean()):
            worth += tuning.PERSISTENCE * min(position.calls - position.recent_calls, worth / 2)
            excess = excess * (1 + tuning.WINNERS_LUCK)
    # A soft step, or a run that ends on the line would measure for ever. Beyond it the price is in proportion.
    beyond = expit((excess - 1) / tuning.UNEXPLAINED) * np.clip(excess, 1, 1 / tuning.UNEXPLAINED)
    return np.asarray(worth * outlook.hope * beyond)


def _proof_calls(outlook: Outlook, claim: Claim) -> tuple[Floats, float]:
    """The calls that would prove a claim: by posterior sample, and if it holds by as much as is expected."""
    standing, gaps = outlook.position.standing, outlook.gaps(claim)
    worth = standing.worth(claim) + standing.available(claim)
    # Several contrasts cost less than their sum, as they share a prompt.
    nats = np.maximum(-np.log(worth), 0.5) / len(claim) * (1 + len(claim) ** 0.5) ** 2 / 4
    return nats @ outlook.calls_per_nat(gaps), float(nats @ outlook.calls_per_nat(gaps.mean(axis=1)))


def _calls_after(outlook: Outlook) -> Floats:
    """By option and sample, the cost of what it leaves: steps as large as the best other hunk's, or else the price."""
    position, options = outlook.position, outlook.options
    singles = {option.group.hunks[0]: option.gain for option in options if option.group.kind == "alone"}
    gains = np.array(list(singles.values())).reshape(-1, tuning.SAMPLES)
    ranks = np.argsort(-gains, axis=0)[: tuning.LONGEST_BLOCK]
    leaders = np.array(list(singles), dtype=np.int64)[ranks] - 1
    taken = position.tally.applied([frozenset(option.group.hunks) for option in options])[:, leaders]
    step = (np.take_along_axis(gains, ranks, axis=0) * (1 - taken)).max(axis=1, initial=outlook.tolerance.mean() / 2)

    left = outlook.remaining - np.array([option.gain for option in options]).reshape(-1, tuning.SAMPLES)
    steps = np.maximum((left - outlook.tolerance) / step, 1)
    proofs = -np.log(position.standing.available()) * outlook.calls_per_nat(step)
    # Each step must also be found, and makes the answer longer.
    return np.asarray(np.minimum(steps * (proofs + outlook.effort / 2), _price(outlook, left)))
