"""Where a gate stands between two rounds: what is proven, what is likely, and the verdict that follows."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri, softmax

from ...trials import Interval, Prompt
from .. import cases, tuning
from ..arrays import Floats, Mask, indices
from ..betting import CaseDrops
from ..model import CaseModel
from ..stakes import Forecast
from ..stats.intervals import score_interval
from ..table import Table
from .evidence import Evidence
from .rules import Comparison, GateRules, verdict

_QUANTILES = ndtri(np.linspace(0, 1, 201)[1::2])


class Standing:
    """Arrays are by case. Those with two rows have the good prompt first.

    Attributes:
        missing: The cases whose calls keep failing under either prompt.
        open: The other cases that could be lost, and are not confirmed to be.
        drop: The measured fall of each case. NaN without fresh draws of both prompts.
        lost: The confirmed losses.
        won: The confirmed wins.
        falling: The evidence of each loss, which must reach `falling_bar`.
        rising: The same for a win, with `rising_bar`.
        pairs: The pairs of draws behind those.
        holding: The evidence that each case holds.
        failures: The reasons to fail.
        differences: Values that the mean difference may have.
        chances: The probability of each.
    """

    def __init__(
        self,
        prompts: Sequence[Prompt],
        rules: GateRules,
        evidence: Evidence,
        fresh: Table,
        earlier: Table,
    ) -> None:
        self.prompts, self.rules, self.evidence = tuple(prompts), rules, evidence
        self.counts, self.means = fresh.of(fresh.count, prompts), fresh.means(prompts)
        self._steady = (self.counts > 1) & (not fresh.is_flaky)
        self.missing: Mask = np.logical_or(*fresh.given_up(prompts))
        self.drop: Floats = self.means[0] - self.means[1]
        evidence.leave_out(self.missing)
        self.proofs = {claim: proof.standing() for claim, proof in evidence.proofs.items()}
        self.mean_holds, self.mean_dropped = (bool(each.confirmed) for each in self.proofs.values())
        self.holding = evidence.holding()
        self.model = model = CaseModel(prompts, fresh, earlier)
        self._list_cases()

        weights, unknown = rules.mean_weights * ~self.missing, ~model.known
        variances = np.where(unknown, model.paired_variances[1] / 2, model.variances)
        self.forecast = Forecast(self.prompts, model.means, variances, unknown, weights, np.array([~self.missing] * 2))
        self.size = max(float(weights.sum()), 1e-9)
        self._levels, self._variances = self._estimate_levels()
        self.differences, self.chances = self._mean_difference()

    def unresolved(self, excused: Mask) -> Mask:
        """The open cases that are not shown to hold, if these others are counted as lost."""
        bar = self.evidence.bar_to_hold(excused | self.lost | self.missing)
        return np.asarray(self.open & ~excused & (self.holding.best < bar))

    def cases_hold(self) -> bool:
        """Whether the rules on cases are met even if every unresolved case is lost."""
        excused = np.zeros_like(self.open)
        while (more := self.unresolved(excused)).any():
            excused |= more
        return not (excused.any() and self.rules.breaches(excused | self.lost | self.missing))

    def verdict(self, calls_left: int | None) -> Comparison:
        """`calls_left` is None if the gate has come to its end."""
        rules, missing = self.rules, self.missing | (self.counts[1] == 0)
        waived, delta = rules.quick and calls_left is None, Interval(0.0, -1.0, 1.0)
        if rules.mean_weights[~missing].any():
            delta = self.evidence.interval(float(self._levels[1] - self._levels[0]), self.missing)
        is_too_high = rules.passing_delta(missing) > rules.pass_above + rules.resolution / 2 and not self.mean_holds
        missing_matter = bool(is_too_high or rules.breaches(self.lost | missing))
        # If missing cases put a pass out of reach, the gate has not tried to show the rest.
        moot = waived or (missing_matter and calls_left is None)
        doubts = rules.doubts(moot or self.mean_holds, moot or self.cases_hold(), missing_matter)
        if calls_left is not None and (doubts or rules.quick):
            doubts.append("out_of_budget")
        status, reasons = verdict(self.failures, doubts)
        looks_lost = self.open & cases.fell(self.drop, rules.min_change)
        return Comparison(
            status=status,
            reasons=reasons,
            delta=delta,
            good=self._level(0),
            bad=self._level(1),
            good_means=tuple(self.means[0].tolist()),
            bad_means=tuple(self.means[1].tolist()),
            wins=cases.changes(self.won, self.won, *self.means),
            losses=cases.changes(self.lost, self.lost, *self.means),
            missing=indices(missing & rules.judged & ~self.lost & ~self.won),
            unresolved=indices(looks_lost if self.failures or rules.quick else self.unresolved(missing)),
            allowed_losses=rules.allowed_losses,
            calls_to_settle=calls_left if status == "inconclusive" else None,
            could_have_missed=max(1 - (1 + delta.low) * self.size / rules.mean_weights.sum(), 0.0)
            if rules.quick and status == "passed"
            else None,
        )

    def _list_cases(self) -> None:
        rules, evidence, scored = self.rules, self.evidence, ~self.missing & self.rules.can_be_lost
        drops = CaseDrops([batch for batch, _ in evidence.rounds], rules.n_cases)
        self.falling, self.rising = drops.evidence(0, -rules.min_change / 2), drops.evidence(1)
        self.pairs, self.falling_bar, self.rising_bar = drops.pairs, 0.0, 0.0
        self.lost = self.won = scored & False
        if scored.any():
            self.falling_bar = evidence.listing.bar_for_each(rules.n_cases)
            # Each loss raises the bar for the other cases to hold, which can leave one more unsettled.
            while (more := scored & (fell := self._fell()) & (self.falling >= self.falling_bar) & ~self.lost).any():
                self.lost = self.lost | more
            rose = cases.fell(-self.drop, rules.min_change)
            self.rising_bar = evidence.listing.bar_for_most(self.rising, rose)
            self.won = scored & rose & (self.rising >= self.rising_bar)
        self.failures = rules.failures(self.mean_dropped, self.lost)
        if self.failures and scored.any():
            # The verdict no longer rests on the list, so a cheaper standard can complete it.
            self.falling = drops.evidence(0)
            self.falling_bar = evidence.listing.bar_for_most(self.falling, fell)
            self.lost = self.lost | scored & fell & (self.falling >= self.falling_bar)
        self.open: Mask = scored & ~self.lost

    def _fell(self) -> Mask:
        """By the measured drop. A case that stays too near `min_change` to be shown to hold counts too."""
        min_change, enough = self.rules.min_change, cases.max_retests(self.rules.min_change) / 2
        error = np.sqrt(self.model.noise.sum(axis=0) / enough)
        near = np.maximum(min_change - tuning.NEAR_ERRORS * error, tuning.NEARLY_LOST * min_change)
        stays = (self.pairs >= enough) & (self.holding.best < self.evidence.bar_to_hold(self.missing | self.lost))
        return cases.fell(self.drop, np.where(stays, near, min_change))

    def _estimate_levels(self) -> tuple[Floats, Floats]:
        """Each prompt's mean and its variance.

        Cases are retested until they look right, so the mean of all draws would flatter the bad prompt. A round counts
        the same for every case here. Where a cell was not drawn in it, the model stands in.
        """
        model, weights = self.model, self.forecast.weights / self.size
        # A suite that always gave the same scores must read as exactly that.
        seen = np.where(self.counts > 0, self.means, model.means.round())
        guesses = np.where(self._steady | (np.abs(seen - model.means) < tuning.CLOSE_GUESS), seen, model.means)
        whole = sum(move.weight for _, move in self.evidence.rounds)
        means, variances, guessed = np.zeros((3, *guesses.shape))
        for batch, move in self.evidence.rounds:
            (count, total), share = batch.sums(), move.weight / whole
            means += share * total / np.maximum(count, 1)
            variances += share**2 * model.noise * (count > 0) / np.maximum(count, 1)
            guessed += share * (count == 0)
        guessed += not whole
        variances += guessed**2 * (model.variances - model.noise)
        return ((means + guessed * guesses) @ weights).round(9), variances @ weights**2

    def _level(self, side: int) -> Interval | None:
        """Its margin allows for the flips that the prompt's own draws could have missed."""
        counts = self.counts[side, self.forecast.included]
        if not counts.any():
            return None
        draws = np.count_nonzero(counts) ** 2 / np.sum(1 / counts[counts > 0])
        return score_interval(float(self._levels[side]), self._variances[side], draws, self.rules.alpha, floor=0.0)

    def _mean_difference(self) -> tuple[Floats, Floats]:
        """The cases that the model sees moving, and on top of that either next to nothing or a thin, wide shift."""
        model, weights = self.model, self.forecast.weights
        centre = float((model.means[1] - model.means[0]) @ weights) / self.size
        sizes, prior = np.array(tuning.THIN_SHIFTS).T
        variances = (sizes * self.rules.resolution) ** 2
        estimate, error = self._levels[1] - self._levels[0], self._variances.sum() ** 0.5 + 1 / (self.counts.sum() + 1)
        gain = variances / (variances + error**2)
        fit = np.log(prior) - ((estimate - centre) ** 2 / (variances + error**2) + np.log(variances + error**2)) / 2
        values = (centre + gain * (estimate - centre))[:, None] + np.outer(np.sqrt(gain) * error, _QUANTILES)
        return values.ravel(), np.repeat(softmax(fit), len(_QUANTILES)) / len(_QUANTILES)
