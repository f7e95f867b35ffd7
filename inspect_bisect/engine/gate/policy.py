"""Which draws the gate buys next, and what it stakes on them. Nothing here can raise the error rate."""

import math

import numpy as np

from .. import cases, tuning
from ..arrays import Floats, Mask
from ..betting import Design
from ..stakes import amount_for, log_moments
from .evidence import Move
from .mean import Step
from .standing import Standing

# Which prompts a case is run under, for each row of the shares of `CaseHolds.after`. The good prompt comes first.
_COLUMNS = np.array([[0, 1], [1, 0], [1, 1]])


class Policy:
    """The next round of a gate.

    Attributes:
        move: The round, or None if the gate has come to its end.
        calls_left: About the calls that are still needed, these included.
    """

    def __init__(self, standing: Standing) -> None:
        self._standing, self._calls = standing, float(standing.counts.sum())
        rules, forecast, first = standing.rules, standing.forecast, not standing.evidence.rounds
        self._chance_lost, self._patience = (
            self._chances_of_loss(),
            cases.max_retests(rules.min_change) * tuning.PATIENCE_FOR_A_CASE,
        )
        # A case that cannot be settled is counted as lost, so that the others can pass.
        unsettled = standing.unresolved(standing.lost) & (standing.counts.max(axis=0) >= self._patience)
        self._excused = standing.lost | standing.missing | unsettled
        self._bar = standing.evidence.bar_to_hold(self._excused)
        can_pass = not (standing.failures or rules.quick or rules.breaches(self._excused))

        rates = self._retests() * (not first)
        # Other draws wait while the retests look set to fail the change.
        waits = rates.any() and rules.breaches(standing.lost | (rates[0] * self._chance_lost > tuning.UNLIKELY))
        step = None if standing.failures or waits or (rules.quick and first) else self._step(can_pass)
        case_stakes, holding, all_holding = self._holding(step.calls_left if step and not first else 0)
        if can_pass and not waits and (standing.mean_holds or (step and step.claim == standing.evidence.holds)):
            rates = np.maximum(rates, holding)
        rates = np.maximum(rates, step.rates if step else 0)
        # The proofs share their draws, so each cell needs only as many as the neediest takes.
        in_all = np.maximum(all_holding * can_pass, step.rates * step.calls_left / step.rates.sum() if step else 0)
        if first:
            # The bad prompt on every case. The good one where it is needed, and on a sample that checks the store.
            sample = max(tuning.SAMPLE[0], tuning.SAMPLE[1] * in_all.sum()) / rules.n_cases + ~rules.judged
            rates = np.array([np.clip(rates[0], sample * (not rules.pass_only), 1), np.ones(rules.n_cases)])
        paired = forecast.paired | (rules.quick and first)
        rates = np.where(paired, rates.max(axis=0), rates) * ~standing.missing
        design = Design(standing.prompts, rates, forecast.means, paired, rules.mean_weights)
        weight = rates.sum() if first else step.rates.sum() if step else 0
        self.move = (
            Move(design, weight, step.wagers(rates) if step else (), case_stakes, self._bar) if rates.any() else None
        )
        self.calls_left = math.ceil(np.maximum(in_all, rates).sum()) if self.move else 0

    def _chances_of_loss(self) -> Floats:
        standing, min_change = self._standing, self._standing.rules.min_change
        chances = standing.model.chance_of_change(-tuning.NEARLY_LOST * min_change)[1]
        chances = np.maximum(chances, self._one_sided(standing.drop) * tuning.LIKELY)
        return np.asarray(chances * standing.open)

    def _one_sided(self, drop: Floats) -> Mask:
        """The cases that fell in the first round, if none rose. Noise would have flipped some the other way too."""
        min_change, is_second = self._standing.rules.min_change, len(self._standing.evidence.rounds) == 1
        return cases.fell(drop, min_change) & (is_second and not cases.fell(-drop, min_change).any())

    def _step(self, can_pass: bool) -> Step | None:
        """For the claim on the mean that is likelier and cheaper to prove, unless no verdict on it is worth calls."""
        standing, rules, evidence = self._standing, self._standing.rules, self._standing.evidence
        least = tuning.QUICK_DROP if rules.quick else rules.resolution / 2
        gaps = {evidence.holds: standing.differences - rules.passing_delta(standing.missing)} if can_pass else {}
        gaps |= {} if rules.pass_only else {evidence.dropped: rules.fail_below - standing.differences}
        if standing.mean_holds or not gaps or not standing.forecast.weights.any():
            return None
        chances = {claim: standing.chances * (gap >= least) for claim, gap in gaps.items()}
        best = max(float(each.sum()) for each in chances.values())
        hopeless = tuning.LIKELY if not can_pass else tuning.UNLIKELY if rules.pass_only else tuning.HOPELESS
        bar = max(hopeless, best * tuning.UNLIKELY)
        steps = {
            Step(standing, claim, each @ gaps[claim] / each.sum() * standing.size): each.sum()
            for claim, each in chances.items()
            if each.sum() >= bar
        }
        useful = (step for step in steps if step.rates.any())
        return max(useful, key=lambda step: steps[step] / step.calls_left, default=None)

    def _holding(self, calls_for_mean: float) -> tuple[Floats, Floats, Floats]:
        """To show that the cases hold: the stakes, the draws to make now, and those to expect in all."""
        standing, every = self._standing, np.arange(len(self._bar))
        stakes, growth, variance = self._holding_odds()
        price = 1 if standing.evidence.rounds else tuning.FIRST_DRAW_PRICE
        kinds = (growth / (_COLUMNS @ (1, price))[:, None]).argmax(axis=0)
        growth, variance = np.maximum(growth[kinds, every], 1e-3), variance[kinds, every]
        # A case that may have been lost takes pairs, which can show either.
        columns = _COLUMNS[np.where(self._chance_lost > tuning.UNLIKELY, 2, kinds)].T * standing.unresolved(
            self._excused
        )
        nats = np.maximum(self._bar - standing.holding.log_e_values, 0)
        in_all = np.minimum(np.ceil(nats / growth), self._patience) * columns
        if calls_for_mean > in_all.sum() / 2:  # Its draws will settle most of the flaky cases.
            columns = columns * ((growth > tuning.STEADY_GROWTH) & (kinds < 2))
        # While that is cheap, each case gets draws to spare, which saves rounds.
        most = tuning.FEW_TRIALS + 2 * standing.counts.max(axis=0)
        options = [np.clip(np.ceil(amount_for(nats, growth, variance, luck)), 1, most) for luck in tuning.CASE_LUCK]
        cheap = [each for each in options if (each * columns).sum() <= tuning.CHEAP_ROUND * self._calls]
        return stakes, [options[0], *cheap][-1] * columns, in_all

    def _holding_odds(self) -> tuple[Floats, Floats, Floats]:
        """By kind of column and case: the best stake on the case holding, and its log factor's mean and variance."""
        model, margin = self._standing.model, self._standing.rules.min_change
        (good, bad), shares = model.means, np.array(tuning.HOLDING_STAKES)
        means, slopes = np.array([bad - 1, -good, bad - good]), shares[:, None, None] / max(1 - margin, 0.01)
        variances = np.array([model.variances[1], model.variances[0], model.paired_variances[1]])
        centre = 1 + slopes * (means + margin)
        mean, square = log_moments(slopes / centre, means + 1, np.array([[0], [0], [1]]) - means, variances)
        growth = np.log(centre) + mean
        best = growth.argmax(axis=0)
        growth, variance = (np.take_along_axis(each, best[None], axis=0)[0] for each in (growth, square - mean**2))
        return shares[best] * (growth > 0), growth, np.maximum(variance, 0)

    def _retests(self) -> Floats:
        """Pairs of draws for the cases that look lost or won. A quick gate looks again at any that may be lost."""
        standing, rules = self._standing, self._standing.rules
        model, pairs, most = standing.model, standing.pairs, cases.max_retests(rules.min_change)
        drop = np.where(np.isnan(standing.drop), model.means[0] - model.means[1], standing.drop)
        draws, brief = standing.counts.min(axis=0), pairs < tuning.BRIEF_RETESTS * most
        # A loss is pursued further while the verdict may turn on it.
        falling = (self._chance_lost > 1 - tuning.LIKELY) & cases.may_have_fallen(drop, draws, rules.min_change)
        falling &= cases.fell(drop, rules.min_change) | standing.unresolved(self._excused)
        falling &= brief if rules.quick or standing.failures else pairs < self._patience
        rising = model.chance_of_change(tuning.NEARLY_LOST * rules.min_change)[1] > tuning.LIKELY
        rising |= self._one_sided(-standing.drop)
        rising &= standing.open & ~standing.won & cases.may_have_fallen(-drop, draws, rules.min_change)
        rising &= brief & (not rules.pass_only)
        excess = drop - rules.min_change / 2 * (not standing.failures)
        wanted = falling * cases.pairs_to_confirm(standing.falling_bar - standing.falling, excess, pairs)
        if rules.quick:
            doubtful = (
                (self._chance_lost > tuning.QUICK_CHANCE)
                & (drop > rules.min_change / 2)
                & (standing.counts[1] < tuning.QUICK_LOOKS)
            )
            return np.array([wanted, np.maximum(wanted, doubtful * 2)])
        return np.tile(
            wanted + rising * cases.pairs_to_confirm(standing.rising_bar - standing.rising, -drop, pairs), (2, 1)
        )
