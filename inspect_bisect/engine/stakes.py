"""The rates that make an e-value grow fastest for each call (Kelly betting). Nothing here can raise the error rate."""

from dataclasses import dataclass

import numpy as np

from ..trials import Prompt
from . import tuning
from .arrays import Floats, Mask
from .betting import Contrast, Design
from .proof import Claim

# The slopes L / r to choose from, as shares of the most that a cell can bear.
_SHARES = np.concatenate([np.geomspace(0.002, 0.5, 22), [0.6, 0.7, 0.8, 0.88, 0.94, 0.995]])


@dataclass(frozen=True)
class Forecast:
    """What the next draw of each cell is expected to be. Rows are `prompts` and columns are cases.

    Attributes:
        prompts: The prompts that it covers.
        means: The expected score.
        variances: The variance of a draw around that. For a paired case, without what all prompts share.
        paired: The cases to pair, because little is known of them.
        weights: What each case counts for in the suite's total.
        drawable: The cells that can get a score.
    """

    prompts: tuple[Prompt, ...]
    means: Floats
    variances: Floats
    paired: Mask
    weights: Floats
    drawable: Mask

    @property
    def included(self) -> Mask:
        return self.weights > 0

    def design(self, rates: Floats) -> Design:
        """A design with at least these rates."""
        rates = np.where(self.paired, rates.max(axis=0), rates * self.drawable) * self.included
        return Design(self.prompts, rates, self.means, self.paired, self.weights)


@dataclass(frozen=True)
class Odds:
    """What a stake of 1 on each contrast of a claim takes and earns. All of it scales with the stake.

    Attributes:
        rates: By contrast, prompt and case, the rate of draws that the stake needs.
        growth: By contrast, the expected log e-value. It is not positive if the contrast is expected to fail.
        variance: By contrast, the variance of the log e-value.
    """

    rates: Floats
    growth: Floats
    variance: Floats

    def rates_for(self, stakes: Floats) -> Floats:
        """The rates that carry all the stakes. Contrasts share the draws of a prompt that they have in common."""
        return np.asarray((self.rates * stakes[:, None, None]).max(axis=0))


def amount_for(nats: Floats, growth: Floats, variance: Floats, luck: float) -> Floats:
    """The stake, or the draws, that add `nats` to a log e-value with so many standard deviations of luck."""
    spread = luck * np.sqrt(variance)
    return np.asarray(((np.sqrt(spread**2 + 4 * growth * nats) - spread) / (2 * growth)) ** 2)


def best_odds(claim: Claim, forecast: Forecast, gaps: Floats) -> Odds:
    """Choose each cell's rate. `gaps` is how far each contrast is expected to hold, summed over the cases."""
    rates = np.zeros((len(claim), *forecast.means.shape))
    growth, variance = np.zeros((2, len(claim)))
    for index, (contrast, gap) in enumerate(zip(claim, gaps, strict=True)):
        cells = Cells(contrast, forecast, gap, tuning.WORST_LOSS)
        if cells.price:
            rates[index, cells.rows], losses, spreads = cells.at(cells.price)
            growth[index], variance[index] = gap - losses.sum(), spreads.sum()
    return Odds(rates, growth, variance)


def log_moments(
    slopes: Floats, downside: Floats, upside: Floats, variances: Floats, floor: float = -np.inf
) -> tuple[Floats, Floats]:
    """The mean and the mean square of log(1 + slope * surprise). A draw is as guessed, or at one of its extremes."""
    chance_down, chance_up = (variances / (side * (downside + upside)) for side in (downside, upside))
    down, up = np.maximum(np.log1p(-slopes * downside), floor), np.log1p(slopes * upside)
    return chance_down * down + chance_up * up, chance_down * down**2 + chance_up * up**2


class Cells:
    """The ways to put a stake of 1 on each cell of a contrast that is expected to hold by `gap`.

    Attributes:
        rows: The contrast's prompts in the forecast.
        downside: By side and case, what it costs to count a cell at its worst.
        price: The most growth that a call can be expected to bring (by Dinkelbach's method). 0 if there is none.
    """

    def __init__(self, contrast: Contrast, forecast: Forecast, gap: float, worst_loss: float = -np.inf) -> None:
        self.rows = rows = [forecast.prompts.index(contrast.higher), forecast.prompts.index(contrast.lower)]
        weights, paired, self.price = forecast.weights, forecast.paired, 0.0
        self.downside = np.array([forecast.means[rows[0]], 1 - forecast.means[rows[1]]]) * weights
        self._drawn = drawn = (forecast.drawable[rows] | paired) & forecast.included
        gap -= self.downside[~drawn].sum()
        if gap <= 0 or not drawn.any():
            return
        downside, upside, variances = (
            np.where(paired, each.sum(axis=0), each)[drawn]
            for each in (self.downside, weights - self.downside, forecast.variances[rows] * weights**2)
        )
        downside, upside = np.maximum(downside, 1e-4), np.maximum(upside, 1e-4)
        parts = np.broadcast_to(np.where(paired, 0.5, 1.0), drawn.shape)[drawn]  # Two paired cells make one factor.
        slopes = _SHARES[:, None] * np.minimum(1 / downside, tuning.STEEPEST)
        slopes = np.vstack([slopes, _SHARES[:, None] / np.maximum(downside, 1) * min(gap / variances.sum(), 1)])
        mean, square = log_moments(slopes, downside, upside, variances, worst_loss)
        self._options = np.array([np.ones_like(mean), -mean * parts, square * parts]) / slopes
        self.price = min(gap**2 / (2 * (np.sqrt(variances * parts).sum() + 1e-9) ** 2), gap / len(downside))
        for _ in range(2):
            rates, losses, _ = self.at(self.price)[:, drawn].sum(axis=1)
            self.price = (gap - losses) / rates if gap > losses else self.price / 4

    def at(self, price: float) -> Floats:
        """By side and case, if a call is worth `price`: the best rate, its cost in growth, and the variance it adds."""
        best = np.argmin(price * self._options[0] + self._options[1], axis=0)
        chosen = np.array([0 * self.downside, self.downside, 0 * self.downside])
        chosen[:, self._drawn] = self._options[:, best, np.arange(len(best))]
        return chosen
