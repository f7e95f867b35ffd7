"""Which round to run next. It reads the scores and the standing of the proof, and can change neither."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...trials import GOOD
from .. import tuning
from ..arrays import Floats, Mask
from ..proof import Claim, Plan
from ..stakes import best_odds
from . import rounds
from .choices import Choice, choices
from .groups import HunkGroup
from .outlook import Outlook


@dataclass(frozen=True)
class Move:
    """The next round, or why there is none.

    Attributes:
        kind: The kind of round. `spare` takes a hunk out of the revert, and the last three end the search.
        plan: The round.
        group: What its bets would show to be a culprit, or what to spare.
        likely: Whether its bets are likely to be won.
    """

    kind: Literal["screen", "probe", "measure", "race", "bet", "spare", "explained", "spread", "stuck"]
    plan: Plan | None = None
    group: HunkGroup | None = None
    likely: bool = False


def next_move(outlook: Outlook, rng: np.random.Generator) -> Move:
    """Take the cheapest choice, unless a round that compares prompts is expected to save more than it costs."""
    position = outlook.position
    if position.spared:
        return _spare(outlook) or Move("explained")
    ranked = choices(outlook)
    best = next(choice for choice in ranked if choice.ready)
    race = _overlooked(outlook, best) or _race(outlook, best, ranked, rng)
    if best.claim or race:
        probe = _probe(outlook, rng)
        # Beside a bet a probe is often cheap, and it may show that the leader has a partner.
        if probe and (race or not best.group or probe.design.rates.sum() <= _round_calls(outlook)):
            return Move("probe", probe)
    if race:
        return Move("race", race)
    if best.claim:
        return _bet(outlook, best.claim, best.group)
    much_remains = outlook.remaining * tuning.NEAR_BEST > outlook.tolerance
    if position.culprits and much_remains.mean() < tuning.LIKELY:
        if plan := _last_look(outlook, much_remains):
            return Move("measure", plan)
        return _spare(outlook) or Move("explained")

    # Much remains, and no revert is worth proving. That is said only once the reverts have been tried.
    if plan := _try_reverts(outlook):
        return Move("race", plan)
    if position.drop_remains in position.standing.confirmed:
        return Move("spread")
    small = not position.culprits and outlook.remaining.mean() < tuning.LIKELY * outlook.least
    return _bet(outlook, position.no_drop if small else position.drop_remains)


def measure_remaining(outlook: Outlook) -> Move:
    """Run the good prompt and the base on the whole suite."""
    shares = {GOOD: 1.0, outlook.position.base: 1.0}
    return Move("measure", rounds.measure(shares, _round_calls(outlook) / 2, outlook.posterior, None))


def _probe(outlook: Outlook, rng: np.random.Generator) -> Plan | None:
    """Follow up the cases that look broken. The first probe is always made, as it also shows how noisy the model is."""
    position, posterior = outlook.position, outlook.posterior
    # So many probes, with so many calls, would have found a cause that is confined to a few cases.
    probes = [size for kind, size in position.recent if kind == "probe"]
    if len(probes) > np.log2(position.tally.n_hunks) + 1 and sum(probes) > outlook.size:
        return None
    first = not position.culprits and all(kind == "screen" for kind, _ in position.recent)
    for shift in posterior.cases.shifts:
        unsure = shift.real < 0.5 or shift.triggers.max() < 1 - tuning.INTERACTION / 5
        promising = unsure and shift.real > tuning.UNLIKELY and outlook.harm_of(shift) > outlook.tolerance.mean() / 2
        if promising or (first and shift.harmful and shift.moved.any()):
            return rounds.probe(shift, position.base, posterior, position.tally, first, rng)
    return None


def _race(outlook: Outlook, best: Choice, ranked: list[Choice], rng: np.random.Generator) -> Plan | None:
    """The round that tells most about which choice is cheapest, if that knowledge is worth its calls."""
    posterior, totals, calls = outlook.posterior, outlook.totals, _round_calls(outlook)
    savings = best.calls[:, None] - np.column_stack([choice.calls for choice in ranked])
    savings -= savings.mean(axis=0).clip(0)  # A choice that is not ready saves nothing until the draws favour it.
    # The rivals are the choices that are often the cheapest, and that the draws could still put first.
    spread, wins = savings.std(axis=0) + 1e-9, np.bincount(savings.argmax(axis=1), minlength=len(ranked))
    weights = np.sqrt(wins) * np.exp(-((savings.mean(axis=0) / spread) ** 2))
    rivals = np.argsort(-weights * spread)[: tuning.BEAM]
    which = savings[:, rivals] * np.sqrt(weights / spread)[rivals]
    whether = (outlook.remaining - outlook.tolerance)[:, None]
    # A single round seldom changes the choice, so it is judged as the first of a few.
    horizons = calls, 3 * calls, 9 * calls
    designs = [rounds.telling_prompts(questions, totals, horizons[1], posterior) for questions in (which, whether)]
    returns = [
        max(
            rounds.expected_saving(savings[:, rivals], shares, totals, size, posterior, rng) / size for size in horizons
        )
        for shares in designs
    ]
    if max(returns) <= tuning.WORTH:
        return None
    return rounds.measure(designs[int(np.argmax(returns))], calls, posterior, outlook.position.tally)


def _overlooked(outlook: Outlook, best: Choice) -> Plan | None:
    """Run the single reverts that have hardly run, once the search has spent as much as that costs with no new culprit.

    A race on a noisy model reverts many hunks at once, which hides a hunk that harms only beside the others.
    """
    position, posterior, remaining = outlook.position, outlook.posterior, outlook.remaining
    if not posterior.noisy or (remaining > outlook.tolerance).mean() < tuning.LIKELY:
        return None
    tally, reverts = position.tally, [position.base - {hunk} for hunk in sorted(position.base)]
    enough = tuning.LOOK_AT_EACH * float(outlook.calls_per_nat(remaining.mean()))
    drawn = tally.of(tally.count + tally.lost, reverts).sum(axis=1)
    wanted = {prompt: enough - calls for prompt, calls in zip(reverts, drawn, strict=True) if calls < enough / 2}
    calls = sum(wanted.values())
    if not wanted or max(calls, 2 * outlook.effort) > position.recent_calls or calls > best.calls.mean():
        return None
    return rounds.measure(wanted, calls, posterior, None)


def _last_look(outlook: Outlook, much_remains: Mask) -> Plan | None:
    """Before the drop is called explained, a round that could still show otherwise."""
    position, posterior = outlook.position, outlook.posterior
    # A quick culprit leaves little data, and then the prior alone would decide that less than `min_drop` remains.
    doubt = (much_remains & (outlook.remaining > outlook.least)).mean()
    unsure = doubt > 1 - tuning.SURE and position.recent_calls < outlook.effort / 2
    if unsure and (plan := _measure(outlook, outlook.remaining[:, None])):
        return plan
    if posterior.noisy or (outlook.remaining > outlook.tolerance).mean() <= tuning.UNLIKELY:
        return None
    # Where repeats agree, it costs little to learn which cases are still broken, and whether one revert mends them.
    plan = rounds.measure({position.base: 1.0}, _round_calls(outlook), posterior, position.tally)
    return plan or rounds.leave_one_out(position.base, posterior, position.tally)


def _try_reverts(outlook: Outlook) -> Plan | None:
    """Race those that may yet be the cause. Where repeats agree, also run each hunk's revert on the broken cases."""
    position, base = outlook.position, outlook.position.base
    gains = np.array([each.gain for each in outlook.options if each.group.kind != "block"]).reshape(-1, tuning.SAMPLES)
    early = position.recent_calls < len(base) * outlook.size
    enough = outlook.tolerance / 2 if early else tuning.LIKELY * np.maximum(outlook.remaining, outlook.least)
    large = gains > enough
    # The doubt may lie in how much remains, so that is measured with the gains.
    questions = (gains - enough).T * large.mean(axis=1)
    if large.any(axis=0).mean() * outlook.hope > 1 - tuning.LIKELY and (plan := _measure(outlook, questions)):
        return plan
    return None if outlook.posterior.noisy else rounds.leave_one_out(base, outlook.posterior, position.tally)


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
    # Where repeats agree, a surprise can cost a bet all that it has, and one call would have prevented it.
    risky = not (posterior.noisy or posterior.calm) and chance < tuning.SURE
    if risky and (look := rounds.measure(dict.fromkeys(prompts, 1.0), _round_calls(outlook), posterior, tally)):
        return Move("measure", look)
    # Each claim that came to nothing took some of the error rate with it, so the rest must last longer.
    share = chance / max(len(position.standing.log_worth.keys() - {claim}), 1) ** 0.5
    plan = rounds.bet(claim, forecast, odds, share, position.standing, 2 * _round_calls(outlook))
    return Move("bet", plan, group, likely=chance > 1 - tuning.UNLIKELY)


def _spare(outlook: Outlook) -> Move | None:
    """A revert that was built step by step may hold a hunk that the later steps made needless."""
    base = outlook.position.base
    reverted = [hunk for group in outlook.position.culprits if group.kind != "block" for hunk in group.revert - base]
    if len(reverted) < 3:
        return None
    left = np.column_stack([outlook.totals.difference(GOOD, base | {hunk}) for hunk in reverted])
    # A needless hunk in the revert does less harm than a needed one left out, unless the revert is long.
    chances = (left < (tuning.NEAR_BEST if len(reverted) == 3 else 1) * outlook.tolerance[:, None]).mean(axis=0)
    if chances.max() > 1 - tuning.UNLIKELY:
        return Move("spare", group=HunkGroup("alone", (reverted[int(chances.argmax())],)))
    unsure = chances.max() > 1 - tuning.LIKELY and outlook.position.share_of("measure") < tuning.UNLIKELY
    plan = _measure(outlook, left * chances) if unsure else None
    return Move("measure", plan) if plan else None


def _measure(outlook: Outlook, questions: Floats) -> Plan | None:
    calls, posterior = _round_calls(outlook), outlook.posterior
    shares = rounds.telling_prompts(questions, outlook.totals, calls, posterior)
    return rounds.measure(shares, calls, posterior, outlook.position.tally)


def _round_calls(outlook: Outlook) -> float:
    return tuning.ROUND_GROWTH * max(outlook.position.calls, 3 * min(outlook.size, tuning.SCREEN_CASES))
