"""Choosing the few candidates that explain the scores, with the doubt about each choice."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..tally import Floats

MOST_PICKS = 12


class Pick(NamedTuple):
    """A candidate that the evidence picked, and the probability of each candidate that could stand in its place."""

    best: int
    rivals: Floats

    @property
    def confidence(self) -> float:
        return float(self.rivals[self.best])


def select(log_odds: Callable[[list[int]], Floats]) -> tuple[list[Pick], Floats]:
    """Pick candidates one by one while another is more likely than not, then reconsider each beside the others.

    Args:
        log_odds: Gives each candidate's posterior log odds of being one more cause beside the given ones.

    Returns:
        The picks, and each candidate's probability of being one more.
    """

    def posterior(others: list[int]) -> Floats:
        odds = np.append(log_odds(others), 0.0)  # the last stands for no further cause
        odds[others] = -np.inf
        weights: Floats = np.exp(odds - odds.max())
        return weights[:-1] / float(weights.sum())

    chosen: list[int] = []
    while (following := posterior(chosen)).sum() > 0.5 and len(chosen) < MOST_PICKS:
        chosen.append(int(following.argmax()))
    picks = []
    for candidate in list(chosen):
        chosen.remove(candidate)
        rivals = posterior(chosen)
        if rivals.sum() > 0.5:
            chosen.append(int(rivals.argmax()))
            picks.append(Pick(chosen[-1], rivals))
    return picks, following
