"""How many calls a search will take."""

import math

import numpy as np

from ...trials import GOOD, Scores
from .. import tuning
from ..model import CaseModel
from ..table import Table, variances
from .outlook import Outlook
from .policy import Move


def likely_search_calls(
    n_hunks: int, n_cases: int, min_drop: float = 0.02, alpha: float = 0.05, earlier: Scores = ()
) -> int:
    """The calls that a `CulpritSearch` is likely to take: as often fewer as more. It makes no trial.

    It goes by the noise in the stored scores. The drop that they show is no guide, as a large one has more culprits.
    """
    stored = Table(n_cases, earlier)
    variance = float(np.sqrt(CaseModel([GOOD], Table(n_cases), stored).noise).mean()) ** 2
    if (stored.count > 1).any():
        # The model takes a case that flips with the wording for a flaky one, and repeats favour the cases that moved.
        repeats = float(np.nanmean(variances(stored.sums[:3])))
        variance = math.sqrt(variance * max(repeats, tuning.LEAST_VARIANCE / 4))
    per_nat = 8 * variance / (tuning.USUAL_GAIN + min_drop / 2) ** 2
    return round(2 * min(n_cases, tuning.SCREEN_CASES) - math.log(alpha) * per_nat * _locating(n_hunks))


def calls_left(outlook: Outlook, move: Move) -> float:
    """The calls that the search should still take, once `move` is under way."""
    position, size = outlook.position, outlook.size
    forecast = outlook.posterior.forecast([position.base])
    deviations = 2 * float(np.sqrt(forecast.variances[0, forecast.included]).sum())
    nats, remaining = -math.log(position.standing.available()), float(outlook.remaining.mean())
    proof = 0.0
    if move.plan and move.plan.stakes:
        (claim,) = move.plan.stakes
        worth = position.standing.worth(claim) + move.plan.investments[claim]
        gaps = np.array([outlook.totals.mean(higher, lower) + margin * size for higher, lower, margin in claim])
        proof = float((_calls_per_nat(deviations, size, gaps) * np.maximum(-np.log(worth), 0.5)).sum())
        if not move.group:
            return proof
        remaining -= outlook.totals.mean(position.base - move.group.revert, position.base)
    tolerance = max(outlook.tolerance.mean(), tuning.UNEXPLAINED * outlook.remaining.mean(), 0.5)
    after = position.base - move.group.revert if move.group else position.base
    chance = float((outlook.totals.difference(GOOD, after) > tolerance).mean()) ** 2
    chance = chance if position.culprits or move.group else 1
    # Cases that break outright give a hunk away for next to nothing.
    locating = _locating(len(position.base)) ** (1 - outlook.posterior.steady)
    gap = max(remaining, 2 * tolerance)
    return float(proof + chance * _calls_per_nat(deviations, size, gap) * nats * locating)


def _calls_per_nat(deviations: float, size: int, gap: float | np.ndarray) -> np.ndarray:
    """Averaging out the noise of two prompts' cells, and looking at each case often enough to notice a surprise."""
    return np.asarray(2 * (deviations / gap) ** 2 + size / gap)


def _locating(n_hunks: int) -> float:
    """What finding and proving costs, over proving alone."""
    return float(np.log2(n_hunks + 1))
