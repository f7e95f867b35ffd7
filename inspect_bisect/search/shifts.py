"""The model of harm that takes a little from many cases. It only steers.

Where a cause fires, each case loses in proportion to its variance, as a small shift in log odds would have it. With
each case's own mean taken out, that is a linear regression whose coefficients are the causes' harms to the suite. Every
hunk has a small harm, of either sign; a few candidates have a large one.
"""

from collections.abc import Sequence

import numpy as np

from .causes import fires, log_prior, select
from .draws import Floats, Tally
from .verdict import Cause

SIZES = np.array([0.35, 0.5, 0.7, 1.0, 1.4])  # a large harm, as a share of the drop
SMALL = 0.3  # the deviation of the small harms' sum, as a share of the drop


class Shifts:
    """The harm of each candidate, summed over the suite.

    Attributes:
        picks: The causes with a large harm.
        suspicion: Each candidate's probability of having one.
        harm: Each candidate's expected harm.
        error: The standard error of each hunk's harm, were it the one with a large harm.
    """

    def __init__(self, tally: Tally, causes: Sequence[Cause], residual: Floats, variance: Floats, drop: float) -> None:
        """Fit `residual`, the summed scores above each case's mean that are left to explain, by prompt."""
        firing = fires(causes, tally.applied)
        exposure = firing @ tally.count
        within = (exposure * variance / np.maximum(tally.count.sum(axis=0), 1)) @ exposure.T
        information = ((firing * (tally.count @ variance)) @ firing.T - within) / variance.sum() ** 2
        score = -firing @ residual / variance.sum()
        prior = np.array([log_prior(cause, tally.n_hunks) for cause in causes])
        small = np.where(np.arange(len(causes)) < tally.n_hunks, (SMALL * drop) ** 2 / tally.n_hunks, 0)

        def given(large: list[int]) -> tuple[Floats, Floats, Floats]:
            """The fitted harms, and each candidate's score and information once they are integrated out."""
            spread = small.copy()
            spread[large] = drop**2
            free = np.flatnonzero(spread)
            covariance = np.linalg.inv(information[np.ix_(free, free)] + np.diag(1 / spread[free]))
            harm = np.zeros(len(causes))
            harm[free] = covariance @ score[free]
            explained = (information[:, free] @ covariance * information[:, free]).sum(axis=1)
            return harm, score - information @ harm, np.maximum(information.diagonal() - explained, 1e-12)

        def log_odds(others: list[int]) -> Floats:
            _, left, precision = given(others)
            sizes = drop * SIZES[:, None]
            fits = sizes * left - sizes**2 * precision / 2
            posterior: Floats = np.logaddexp.reduce(fits, axis=0) - np.log(len(SIZES)) + prior - 1
            return posterior

        self.picks, following = select(log_odds, limit=6)
        self.suspicion: Floats = following + sum(pick.rivals for pick in self.picks)
        self.harm, _, precision = given([pick.best for pick in self.picks if pick.confidence > 0.5])
        self.error: Floats = precision[: tally.n_hunks] ** -0.5
