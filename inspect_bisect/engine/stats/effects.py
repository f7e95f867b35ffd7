"""What each hunk adds or costs, in score or in tokens."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from ...errors import BisectError
from ...trials import Evaluate, Interval, OutOfBudget, Trial
from ..arrays import Floats
from .draws import Draws
from .intervals import amount_difference, score_difference
from .tables import check_alpha, counts, indices, tables_by_variant

_MAX_ROUNDS = 8


@dataclass(frozen=True)
class Effects:
    """Changes in a mean over the suite. Their intervals hold all together.

    Attributes:
        hunks: By hunk number, the bad prompt minus the bad prompt with that hunk reverted.
        total: The bad prompt minus the good. Where hunks interact, it is not the sum of theirs.
    """

    hunks: Mapping[int, Interval]
    total: Interval


@dataclass(frozen=True)
class Blame:
    """What `blame` measured.

    Attributes:
        score: The effects on the score. A hunk that harms has a negative one.
        epochs: The epochs completed. With 0, every interval is the whole range.
        finished: False if the budget ended before the epochs asked for.
        missing: Cases with no score under some prompt. Each effect is over the cases that both its prompts scored.
    """

    score: Effects
    epochs: int
    finished: bool
    missing: tuple[int, ...]


def blame(evaluate: Evaluate, n_hunks: int, n_cases: int, *, alpha: float = 0.05, epochs: int, seed: int = 0) -> Blame:
    """Measure the effect of every hunk on the score.

    An epoch is one pass of the good prompt, one for each hunk, and about sqrt(n_hunks) of the bad prompt, whose noise
    enters every effect. `blame_calls` gives the cost. For tokens, keep each trial's count and call `token_effects`.

    Args:
        evaluate: Runs one round of trials. On `OutOfBudget` the result rests on the epochs completed.
        n_hunks: The number of hunks.
        n_cases: The size of the suite.
        alpha: The chance that any interval misses.
        epochs: How many to run. With 1, real differences between cases count as noise and widen the intervals. No
            margin is below log(2 (n_hunks + 1) / alpha) / (n_cases * epochs), so one broken case takes about 7.
        seed: Sets the order of trials in a round.
    """
    check_alpha(alpha)
    if epochs < 1:
        raise BisectError(f"epochs is {epochs}. Give 1 or more.")
    passes = _passes_in_an_epoch(n_hunks)
    draws = Draws(evaluate, list(passes), n_cases, seed)
    each_epoch = np.array(list(passes.values()))[:, None]
    done = 0
    try:
        for step in np.unique(np.linspace(1, epochs, _MAX_ROUNDS).round()).astype(int).tolist():
            draws.fill(step * each_epoch * ~draws.given_up[0])
            done = step
    except OutOfBudget:
        pass
    score = _effects(dict(zip(passes, draws.scores, strict=True)), n_hunks, alpha, score_difference)
    return Blame(score, done, done == epochs, indices((counts(draws.scores) == 0).any(axis=0)))


def blame_calls(n_hunks: int, n_cases: int, epochs: int) -> int:
    """The calls that `blame` makes if none fails."""
    return sum(_passes_in_an_epoch(n_hunks).values()) * n_cases * epochs


def token_effects(tokens: Iterable[tuple[Trial, float]], n_hunks: int, n_cases: int, *, alpha: float = 0.05) -> Effects:
    """The effect of every hunk on the mean of any unbounded amount a call, such as tokens or seconds.

    Args:
        tokens: Each trial that `blame` ran, with its amount, or NaN if the call failed.
        n_hunks: The number of hunks.
        n_cases: The size of the suite.
        alpha: The chance that any interval misses. A bound is infinite if there is too little to measure noise.
    """
    check_alpha(alpha)
    variants = blame_prompts(n_hunks)
    tables = dict(zip(variants, tables_by_variant(tokens, variants, n_cases), strict=True))
    return _effects(tables, n_hunks, alpha, amount_difference)


def blame_prompts(n_hunks: int) -> list[frozenset[int]]:
    """The bad prompt, and then those that it is compared with."""
    if n_hunks < 1:
        raise BisectError("There is no hunk to measure. Give two prompts that differ.")
    bad = frozenset(range(1, n_hunks + 1))
    return list(dict.fromkeys([bad, frozenset(), *(bad - {hunk} for hunk in sorted(bad))]))


def _passes_in_an_epoch(n_hunks: int) -> dict[frozenset[int], int]:
    bad, *others = blame_prompts(n_hunks)
    return {bad: math.isqrt(len(others)), **dict.fromkeys(others, 1)}


def _effects(
    tables: Mapping[frozenset[int], Floats],
    n_hunks: int,
    alpha: float,
    difference: Callable[[Floats, Floats, float], Interval],
) -> Effects:
    bad, *others = tables
    against = {other: difference(tables[other], tables[bad], alpha / len(others)) for other in others}
    return Effects({hunk: against[bad - {hunk}] for hunk in range(1, n_hunks + 1)}, against[frozenset()])
