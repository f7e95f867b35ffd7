"""The next step of a running bet on the mean: what to draw, and what to stake. It cannot raise the error rate."""

from typing import NamedTuple

import numpy as np

from .. import tuning
from ..arrays import Floats
from ..betting import Contrast
from ..stakes import Cells
from .evidence import Wager
from .standing import Standing


class _Course(NamedTuple):
    """One way to go on with a bet: for each of more and more stake on every case, its calls and what it should bring.

    Attributes:
        reached: The stake on each cell so far, for a weight of 1.
    """

    reached: Floats
    levels: Floats
    calls: Floats
    log_worth: Floats
    deviation: Floats

    def calls_to_finish(self, luck: float = 0) -> float:
        hoped = np.maximum.accumulate(self.log_worth + luck * self.deviation)
        return float(np.interp(tuning.SPARE_NATS, hoped, self.calls))

    def stakes_for(self, calls: float) -> Floats:
        return np.maximum(np.interp(calls, self.calls, self.levels) - self.reached, 0)


class Step:
    """A round for a claim that is expected to hold by `gap`, summed over the cases.

    Attributes:
        rates: The draws that it needs, by prompt and case. All 0 if the claim cannot be expected to gain.
        calls_left: The calls that the proof should still take, these included.
    """

    def __init__(self, standing: Standing, claim: Contrast, gap: float) -> None:
        forecast, proof, spent = standing.forecast, standing.proofs[claim], standing.counts.sum()
        self._rows = rows = [standing.prompts.index(claim.higher), standing.prompts.index(claim.lower)]
        self._weights = weights = forecast.weights
        self._shortfalls = np.array([1 - forecast.means[rows[0]], forecast.means[rows[1]]])
        (self._other,) = standing.proofs.keys() - {claim}
        cells = Cells(claim, forecast, gap)
        self.rates = self._wanted = self._unit = np.zeros_like(self._shortfalls)
        self.claim, self.calls_left, self._starts_afresh = claim, 0.0, False
        if not cells.price:
            return
        unit, losses, self._spreads = cells.at(cells.price)
        at_worst = (cells.downside < losses + cells.price * unit) & ~forecast.paired
        self._unit, self._gap = unit * ~at_worst, gap
        # What a stake of 1 on every case earns if all shortfalls are 0, and what each cell is expected to take of it.
        margin = -standing.rules.passing_delta(standing.missing) if claim == standing.evidence.holds else claim.margin
        self._earned, guessed = standing.size * (1 + margin), self._shortfalls * weights
        unguessed = (self._earned - gap - guessed.sum()) * weights / (2 * standing.size)
        self._costs = guessed + unguessed + np.where(at_worst, cells.downside, losses)

        afresh = course = self._course(np.log(proof.worth((claim,))[0] + proof.top_up((claim,))), 0 * unit)
        for bet in standing.evidence.bets[claim][-1:]:
            logs, staked = bet.totals()
            course = self._course(proof.log_worth[claim,][0] - bet.log_e_value() + logs, staked)
            course = afresh if afresh.calls_to_finish() < tuning.FRESH_START * course.calls_to_finish() else course
        if spent:
            least, most = np.array(tuning.ROUND_RANGE) * max(spent, tuning.FEW_CALLS)
            calls = float(np.clip(course.calls_to_finish(tuning.BOLDNESS), least, most))
        else:  # The first round runs each case once anyway, so it can afford to allow for bad luck.
            calls = min(course.calls_to_finish(-tuning.BOLDNESS), self._unit.sum() / max(self._unit.max(), 1e-9))
        self.calls_left, self._starts_afresh = max(course.calls_to_finish(), calls), course is afresh
        now, in_the_end = course.stakes_for(calls), course.stakes_for(self.calls_left)
        # Only where the shortfall is small does it cost nothing to be ahead of the other cells.
        self.rates, self._wanted = (
            (now * self._unit)[rows],
            np.where(self._shortfalls < tuning.SMALL_SHORTFALL, in_the_end, now),
        )

    def wagers(self, rates: Floats) -> list[Wager]:
        """On draws at these rates. Those that were bought for something else carry stake too."""
        most = np.divide(rates[self._rows], self._unit, out=np.zeros_like(rates), where=self._unit > 0)
        stakes = np.minimum(most, self._wanted) * self._weights
        # The draws of flaky cases serve the other claim as well. Its steady cells can catch up if it takes the lead.
        flaky = np.abs(self._shortfalls - 0.5) < tuning.FLAKY_LEVELS
        mirrored = np.minimum(stakes, rates[self._rows] * tuning.MOST_AT_RISK / 2) * flaky
        return [Wager(self.claim, stakes, self._starts_afresh), Wager(self._other, mirrored[::-1], False)]

    def _course(self, log_worth: float, staked: Floats) -> _Course:
        reached = staked / np.maximum(self._weights, 1e-9)
        start = np.median(reached[self._unit > 0]) if self._unit.any() else 0.0
        levels = np.append(np.linspace(0, start, 8), start + np.geomspace(0.02, 200, 28) / self._gap)
        lacking = np.maximum(levels[:, None] - reached.ravel(), 0)
        calls, costs, variance = (lacking @ each.ravel() for each in (self._unit, self._costs, self._spreads))
        return _Course(reached, levels, calls, log_worth + levels * self._earned - costs, np.sqrt(variance))
