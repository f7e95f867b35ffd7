"""Which round to run next. It reads the scores and the standing of the proof, and can change neither."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...trials import GOOD
from ..arrays import Floats
from ..proof import Claim, Plan
from ..stakes import best_odds
from . import rounds, tuning
from .groups import HunkGroup
from .outlook import Option, Outlook


@dataclass(frozen=True)
class Move:
    """The next round, or why there is none.

    Attributes:
        kind: The kind of round. `spare` takes a hunk out of the revert, and the last three end the search.
        plan: The round.
        group: What its bets would show to be a culprit, or what to spare.
    """

    kind: Literal["screen", "probe", "measure", "race", "bet", "spare", "explained", "spread", "stuck"]
    plan: Plan | None = None
    group: HunkGroup | None = None


def next_move(outlook: Outlook, rng: np.random.Generator) -> Move:
    """Prove a revert that is likely to help. If there is none, look for one, unless too little is left to mend."""
    position, culprits = outlook.position, outlook.position.culprits
    remains = float((outlook.remaining > outlook.tolerance).mean())
    impatience = tuning.IMPATIENCE * position.share_of("measure")
    # While the drop is in doubt, a revert must gain a lot to be worth proving. A hunk that helps can hide such a one.
    leader = _leader(outlook, outlook.smallest if remains > 0.5 else outlook.tolerance if culprits else outlook.least)
    enough = tuning.UNLIKELY if leader else min(tuning.UNLIKELY + impatience, 0.5) + position.share_of("race") / 2
    if position.spared or (culprits and remains < enough):
        return _spare(outlook, impatience) or Move("explained")

    probe = _probe(outlook, rng)
    # Beside a bet a probe is often cheap, and it may show that the leader has a partner.
    if probe and not (leader and probe.design.rates.sum() > _round_calls(outlook)):
        return Move("probe", probe)
    if leader:
        return _bet(outlook, leader.claim, leader.group)
    if not culprits and remains < 1 - tuning.LIKELY:
        return _bet(outlook, position.no_drop)
    if culprits and remains < max(tuning.LIKELY - impatience, 0.5):
        return measure_remaining(outlook)
    useful = [(option.gain > outlook.smallest) & (option.gap > outlook.smallest / 2) for option in outlook.options]
    if np.any(useful, axis=0).mean() > 1 - tuning.LIKELY:
        return _race(outlook)

    # The reverts have been tried, and none is worth proving.
    if position.drop_remains in position.standing.confirmed:
        return Move("spread")
    small = not culprits and outlook.remaining.mean() < tuning.LIKELY * outlook.least
    return _bet(outlook, position.no_drop if small else position.drop_remains)


def measure_remaining(outlook: Outlook, evenly: bool = False) -> Move:
    """Learn how much of the drop is left. One question takes half the calls of a race."""
    shares = {GOOD: 1.0, outlook.position.base: 1.0}
    if not evenly:
        shares = rounds.telling_prompts(
            outlook.remaining[:, None], outlook.totals, _round_calls(outlook) / 2, outlook.posterior
        )
    return Move("measure", rounds.measure(shares, _round_calls(outlook) / 2, outlook.posterior))


def _leader(outlook: Outlook, wanted: float) -> Option | None:
    """The best option that is likely to be a good next step, and to gain more than `wanted`."""
    ready = [
        option
        for option, chance in zip(outlook.options, outlook.chances, strict=True)
        if max(chance, _partners_chance(option, outlook)) * option.favour >= tuning.LIKELY
        and option.gain.mean() > wanted
        and option.nameable
    ]
    together = [option for option in ready if _partners_chance(option, outlook)]
    return max(together or ready, key=lambda option: option.value.mean() * option.favour, default=None)


def _partners_chance(option: Option, outlook: Outlook) -> float:
    """Hunks that harm only together are named together, if any one of them is a good step and all gain alike."""
    gaps = outlook.gaps(option.claim).mean(axis=1) if option.group.kind == "together" else np.zeros(1)
    if gaps.min() <= tuning.LIKELY * gaps.max():
        return 0
    partners = [HunkGroup("alone", (hunk,)) for hunk in option.group.hunks]
    chances = [chance for each, chance in zip(outlook.options, outlook.chances, strict=True) if each.group in partners]
    return max(chances, default=0)


def _probe(outlook: Outlook, rng: np.random.Generator) -> Plan | None:
    """Follow up the cases that look broken. The first probe is always made, as it also shows how noisy the model is."""
    position, posterior = outlook.position, outlook.posterior
    if sum(kind == "probe" for kind, _ in position.recent) >= tuning.PROBE_ROUNDS:
        return None
    first = not position.culprits and all(kind == "screen" for kind, _ in position.recent)
    for shift in posterior.cases.shifts:
        unsure = shift.real < 0.5 or shift.triggers.max() < 1 - tuning.INTERACTION / 5
        promising = unsure and shift.real > tuning.UNLIKELY and outlook.harm_of(shift) > outlook.smallest
        if promising or (first and shift.harmful and shift.moved.any()):
            return rounds.probe(shift, position.base, posterior, position.tally, first, rng)
    return None


def _race(outlook: Outlook) -> Move:
    """Tell apart the reverts that could be the best, with an eye on how much there is to mend."""
    weights = np.sqrt(outlook.wins / 2)
    questions = [each * weight for o, weight in zip(outlook.options, weights, strict=True) for each in (o.gap, o.gain)]
    return Move("race", _measure(outlook, np.column_stack([*questions, outlook.remaining / 3]), _round_calls(outlook)))


def _bet(outlook: Outlook, claim: Claim, group: HunkGroup | None = None) -> Move:
    position, posterior, gaps = outlook.position, outlook.posterior, outlook.gaps(claim)
    prompts = list(dict.fromkeys(prompt for contrast in claim for prompt in contrast[:2]))
    forecast, tally = posterior.forecast(prompts, pair=True), position.tally
    # A trial that fails for good counts against the claim.
    lost, scored = (tally.of(table, prompts)[:, forecast.included] for table in (tally.lost, tally.count))
    gaps -= outlook.size * lost[scored > 0].sum() / max(scored.sum(), 1)
    odds = best_odds(claim, forecast, gaps.mean(axis=1))
    if odds.growth.min() <= 0:
        return Move("stuck")
    # A claim that holds by a third of what is expected would take nine times the calls, and be given up.
    chance = float((gaps.min(axis=0) > gaps.mean(axis=1).min() / 3).mean())
    if posterior.noisy and claim not in position.standing.log_worth:
        # Among many flaky cases a leader is more often a fluke than the posterior says.
        chance *= tuning.LIKELY + (1 - tuning.LIKELY) * posterior.cases.steady
    # Each claim that came to nothing took some of the error rate with it, so the rest must last longer.
    chance /= max(len(position.standing.log_worth.keys() - {claim}), 1) ** 0.5
    return Move("bet", rounds.bet(claim, forecast, odds, chance, position.standing, 2 * _round_calls(outlook)), group)


def _spare(outlook: Outlook, impatience: float) -> Move | None:
    """A revert that was built step by step may hold a hunk that the later steps made needless."""
    base = outlook.position.base
    reverted = [hunk for group in outlook.position.culprits if group.kind != "block" for hunk in group.revert - base]
    if len(reverted) < 3:
        return None
    left = np.column_stack([outlook.totals.difference(GOOD, base | {hunk}) for hunk in reverted])
    chances = (left < tuning.NEAR_BEST * outlook.tolerance).mean(axis=0)
    if chances.max() > 1 - tuning.UNLIKELY:
        return Move("spare", group=HunkGroup("alone", (reverted[int(chances.argmax())],)))
    if chances.max() > tuning.UNLIKELY + impatience:
        return Move("measure", _measure(outlook, left * chances, _round_calls(outlook)))
    return None


def _measure(outlook: Outlook, questions: Floats, calls: float) -> Plan:
    return rounds.measure(
        rounds.telling_prompts(questions, outlook.totals, calls, outlook.posterior), calls, outlook.posterior
    )


def _round_calls(outlook: Outlook) -> float:
    return tuning.ROUND_GROWTH * max(outlook.position.calls, 3 * min(outlook.size, tuning.SCREEN_CASES))
