"""Candidate causes: when each fires, and how likely it is beforehand."""

import math
from collections.abc import Iterable
from typing import Literal

import numpy as np

from ..tally import Flags, Floats
from ..verdict import Cause

FIRST_ODDS = 0.37  # prior odds that there is one more cause
JOINT_ODDS = 0.15  # prior odds of a cause with one more hunk
BEAM = 4  # joint causes of each size that are kept and grown
LEAST_GAIN = 1.0  # the log likelihood that one more hunk must add


class Candidates:
    """Every hunk alone, in order, and then some joint causes.

    Attributes:
        members: 1 where a hunk (column, from 0) is part of a cause (row).
        log_prior: Each cause's prior log odds.
    """

    def __init__(self, n_hunks: int, joint: Iterable[Cause]) -> None:
        self.causes = list(dict.fromkeys([*(Cause("alone", (hunk + 1,)) for hunk in range(n_hunks)), *joint]))
        self.members = np.zeros((len(self.causes), n_hunks))
        for row, cause in zip(self.members, self.causes, strict=True):
            row[np.array(cause.hunks) - 1] = 1
        self._needed = np.array([1 if cause.kind == "either" else len(cause.hunks) for cause in self.causes])
        sizes = [len(cause.hunks) for cause in self.causes]
        self.log_prior = np.array(
            [math.log(FIRST_ODDS * JOINT_ODDS ** (size - 1)) - math.log(math.comb(n_hunks, size)) for size in sizes]
        )

    def fires(self, applied: Flags) -> Floats:
        """1 where a cause (row) is at work under a prompt (column). `applied` has the hunk flags of each prompt."""
        return (self.members @ applied.T >= self._needed[:, None]).astype(float)


def joint_causes(applied: Flags, count: Floats, excess: Floats) -> list[Cause]:
    """Causes of several hunks that fit a group of cases, by beam search, as there are too many to try them all.

    Args:
        applied: The hunk flags of each prompt.
        count: The group's draws under each prompt.
        excess: The sum of those draws' scores above their cases' means.
    """

    def fit(firing: Flags) -> Floats:
        """Half the squared z score of the harm where a cause fires, taking each draw for a coin flip."""
        on = firing @ count
        fit: Floats = 2 * np.minimum(firing @ excess, 0) ** 2 / (on * (1 - on / count.sum()) + 1e-6)
        return fit

    def best(scores: Floats) -> list[int]:
        return [int(hunk) for hunk in np.argsort(-scores, kind="stable")[:BEAM]]

    found = []
    singles = fit(applied.T)
    kinds: dict[Literal["together", "either"], np.ufunc] = {"together": np.logical_and, "either": np.logical_or}
    for kind, join in kinds.items():
        beam: dict[tuple[int, ...], float] = {(hunk,): singles[hunk] for hunk in best(singles)}
        while beam:
            longer: dict[tuple[int, ...], float] = {}
            for hunks, score in beam.items():
                scores = fit(join(join.reduce(applied[:, hunks], axis=1), applied.T))
                longer |= {
                    tuple(sorted({*hunks, h})): scores[h] for h in best(scores) if scores[h] > score + LEAST_GAIN
                }
            beam = dict(sorted(longer.items(), key=lambda item: -item[1])[:BEAM])
            found += [Cause(kind, tuple(hunk + 1 for hunk in hunks)) for hunks in beam]
    return found
