"""The rates that make an e-value grow fastest for each call (Kelly betting). Nothing here can raise the error rate."""

from dataclasses import dataclass

import numpy as np

from ..trials import Prompt
from .arrays import Floats, Mask
from .betting import Design
from .proof import Claim

# The weights L / r to choose from, as shares of the most that a cell can bear.
_SHARES = np.concatenate([np.geomspace(0.002, 0.5, 22), [0.6, 0.7, 0.8, 0.88, 0.94, 0.995]])
_HEAVIEST = 100.0
# A bet that is lost outright costs only so much, since a fresh investment of the error rate can take its place.
_WORST_LOSS = -3.0


@dataclass(frozen=True)
class Forecast:
    """What the next draw of each cell is expected to be. Rows are `prompts` and columns are cases.

    Attributes:
        prompts: The prompts that it covers.
        means: The expected score.
        variances: The variance of a draw around that. For a paired case, without what all prompts share.
        paired: The cases to pair, because little is known of them.
        included: The cases that make up the suite.
        drawable: The cells that can get a score.
    """

    prompts: tuple[Prompt, ...]
    means: Floats
    variances: Floats
    paired: Mask
    included: Mask
    drawable: Mask

    def design(self, rates: Floats) -> Design:
        """A design with at least these rates."""
        rates = np.where(self.paired, rates.max(axis=0), rates * self.drawable) * self.included
        return Design(self.prompts, rates, self.means, self.paired, self.included)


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

    def calls(self, nats: Floats | float) -> float:
        """The calls that are expected to add so much to the log e-value of each contrast."""
        return float(self.rates_for(np.maximum(nats, 0) / self.growth).sum()) if self.growth.min() > 0 else np.inf


def best_odds(claim: Claim, forecast: Forecast, gaps: Floats) -> Odds:
    """Choose each cell's rate. `gaps` is how far each contrast is expected to hold, summed over the cases."""
    rates = np.zeros((len(claim), *forecast.means.shape))
    growth, variance = np.zeros((2, len(claim)))
    for index, (contrast, gap) in enumerate(zip(claim, gaps, strict=True)):
        rows = [forecast.prompts.index(contrast.higher), forecast.prompts.index(contrast.lower)]
        # The most that a draw can fall short of its guess, and the most that it can beat it by.
        downside = np.array([forecast.means[rows[0]], 1 - forecast.means[rows[1]]])
        upside, variances = 1 - downside, forecast.variances[rows]
        drawn = (forecast.drawable[rows] | forecast.paired) & forecast.included
        gap -= downside[~drawn & forecast.included].sum()
        downside, upside, variances = (
            np.where(forecast.paired, each.sum(axis=0), each)[drawn] for each in (downside, upside, variances)
        )
        parts = np.broadcast_to(np.where(forecast.paired, 0.5, 1.0), drawn.shape)[drawn]
        if gap > 0 and drawn.any():
            weights, growth[index], variance[index] = _kelly(downside, upside, variances, parts, gap)
            needed = np.zeros(drawn.shape)
            needed[drawn] = 1 / weights
            rates[index, rows] = needed
    return Odds(rates, growth, variance)


def _kelly(
    downside: Floats, upside: Floats, variances: Floats, parts: Floats, gap: float
) -> tuple[Floats, float, float]:
    """The weights with the most growth for each call, by Dinkelbach's method, and their growth and variance.

    A draw is taken to be as guessed or at one of its extremes. `parts` is a half where two cells make one factor.
    """
    downside, upside = np.maximum(downside, 1e-4), np.maximum(upside, 1e-4)
    weights = _SHARES[:, None] * np.minimum(1 / downside, _HEAVIEST)
    weights = np.vstack([weights, _SHARES[:, None] / np.maximum(downside, 1) * min(gap / variances.sum(), 1)])
    chance_down, chance_up = (variances / (side * (downside + upside)) for side in (downside, upside))
    down, up = np.log1p(-weights * downside), np.log1p(weights * upside)
    down = np.maximum(down, _WORST_LOSS)
    loss = -(chance_down * down + chance_up * up) * parts / weights
    spread = (chance_down * down**2 + chance_up * up**2) * parts / weights
    cells = np.arange(len(downside))
    price = min(gap**2 / (2 * (np.sqrt(variances * parts).sum() + 1e-9) ** 2), gap / len(cells))
    for _ in range(3):
        best = np.argmin(price / weights + loss, axis=0), cells
        growth = gap - loss[best].sum()
        price = growth / (1 / weights[best]).sum() if growth > 0 else price / 4
    return weights[best], float(growth), float(spread[best].sum())
