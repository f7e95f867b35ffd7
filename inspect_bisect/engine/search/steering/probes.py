"""Choosing the prompts that best tell candidate causes apart."""

from collections.abc import Sequence

import numpy as np

from ..tally import Flags, Floats, Prompt
from .causes import Candidates

POOL = 96  # random prompts to choose from
RIVALS = 256  # the most candidates to tell apart
NO_CAUSE = 0.3  # the weight of "never fires" and of "always fires", which any real cause must be told from
SPLIT = 0.5  # the share of the confusion of two candidates that is left after a prompt separates them


def choose_probes(
    candidates: Candidates,
    chances: Floats,
    within: Flags,
    densities: Sequence[float],
    count: int,
    rng: np.random.Generator,
) -> list[Prompt]:
    """Greedily take the prompts that separate the most confusable pairs of candidates.

    Args:
        candidates: The causes.
        chances: How likely each is.
        within: The hunks that may be applied.
        densities: The shares of those that a prompt may apply, on average.
        count: How many prompts to give.
        rng: Draws the pool.
    """
    pool = within & (rng.random((POOL, len(within))) < rng.choice(densities, (POOL, 1)))
    likely = np.argsort(-chances, kind="stable")[:RIVALS]
    firing = np.vstack([candidates.fires(pool)[likely], np.zeros(POOL), np.ones(POOL)]).T
    weights = np.append(np.sqrt(chances[likely]), [NO_CAUSE, NO_CAUSE])
    confusion = np.outer(weights, weights)
    chosen = []
    for _ in range(count):
        best = np.argmax((firing @ confusion * (1 - firing)).sum(axis=1))
        confusion *= np.where(np.not_equal.outer(firing[best], firing[best]), SPLIT, 1)
        chosen.append(frozenset((np.flatnonzero(pool[best]) + 1).tolist()))
    return chosen
