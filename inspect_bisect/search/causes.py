"""Candidate causes: when each fires, how likely it is beforehand, and which of them the evidence picks."""

import math
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from .draws import Flags, Floats
from .verdict import Cause

JOINT_ODDS = 0.15  # prior odds of a cause with one more hunk
BEAM = 4


def fires(causes: Sequence[Cause], applied: Flags) -> Floats:
    """1 where a cause (row) is at work under a prompt (column). `applied` has a row of hunk flags for each prompt."""
    members = np.zeros((len(causes), applied.shape[1]))
    for row, cause in zip(members, causes, strict=True):
        for hunk in cause.hunks:
            row[hunk - 1] = 1
    needed = np.array([1 if cause.kind == "either" else len(cause.hunks) for cause in causes])
    return (members @ applied.T >= needed[:, None]).astype(float)


def log_prior(cause: Cause, n_hunks: int) -> float:
    size = len(cause.hunks)
    return (size - 1) * math.log(JOINT_ODDS) - math.log(math.comb(n_hunks, size))


def joint_causes(applied: Flags, count: Floats, excess: Floats) -> list[Cause]:
    """Causes of several hunks that fit a group of cases, by beam search.

    Args:
        applied: The hunk flags of each prompt.
        count: The group's draws under each prompt.
        excess: The sum of those draws' scores above their cases' means, scaled to unit variance.
    """
    n_hunks = applied.shape[1]

    def fit(firing: Flags) -> Floats:
        on = firing @ count
        fit: Floats = np.minimum(firing @ excess, 0) ** 2 / (2 * on * (1 - on / count.sum()) + 1e-6)
        return fit

    found = []
    singles = fit(applied.T)
    kinds: dict[Literal["together", "either"], np.ufunc] = {"together": np.logical_and, "either": np.logical_or}
    for kind, join in kinds.items():
        beam = {(int(h),): singles[h] for h in np.argsort(-singles, kind="stable")[:BEAM]}
        while beam:
            longer = {}
            for hunks, score in beam.items():
                scores = fit(join(join.reduce(applied[:, hunks], axis=1), applied.T))
                for h in np.argsort(-scores, kind="stable")[: min(BEAM, n_hunks)].tolist():
                    if scores[h] > score + 1:
                        longer[tuple(sorted({*hunks, h}))] = scores[h]
            beam = dict(sorted(longer.items(), key=lambda item: -item[1])[:BEAM])
            found += [Cause(kind, tuple(h + 1 for h in hunks)) for hunks in beam]
    return found


class Pick(NamedTuple):
    """A candidate that the evidence picked, and the probability of each candidate that could stand in its place."""

    best: int
    rivals: Floats

    @property
    def confidence(self) -> float:
        return float(self.rivals[self.best])


def select(log_odds: Callable[[list[int]], Floats], limit: int = 12) -> tuple[list[Pick], Floats]:
    """Pick candidates one by one, then reconsider each beside the others.

    Args:
        log_odds: Gives each candidate's posterior log odds of being one more cause beside the given ones.
        limit: The most to pick.

    Returns:
        The picks, and each candidate's probability of being the next one.
    """

    def posterior(others: list[int]) -> Floats:
        odds = np.append(log_odds(others), 0.0)
        odds[others] = -np.inf
        weights: Floats = np.exp(odds - odds.max())
        return weights[:-1] / weights.sum()

    chosen: list[int] = []
    while (following := posterior(chosen)).sum() > 0.5 and len(chosen) < limit:
        chosen.append(int(following.argmax()))
    picks = []
    for candidate in list(chosen):
        chosen.remove(candidate)
        rivals = posterior(chosen)
        if rivals.sum() > 0.5:
            chosen.append(int(rivals.argmax()))
            picks.append(Pick(chosen[-1], rivals))
    return picks, following
