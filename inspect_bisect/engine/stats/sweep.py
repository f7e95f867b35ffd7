"""Sweeps a suite for the cases that a change broke."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ...trials import Evaluate, OutOfBudget, Trial
from ..arrays import Floats, Ints
from . import cases
from .cases import CaseChange
from .draws import Draws
from .tables import check_alpha, check_change, counts, indices, means, tables_by_variant

# The suite gets a second look unless the broken cases found so far pass less often than this.
_TOLERATED_MISSES = 0.03
# About what it takes to confirm a flaky case. Retests that are spread more thinly confirm none.
_CALLS_TO_CONFIRM = 40


@dataclass(frozen=True)
class Sweep:
    """What `broken_cases` found.

    Attributes:
        broken: The cases confirmed to score lower, the largest drop first.
        finished: False if the budget ended the sweep, so that `broken` may be short.
        unresolved: Cases that look broken but were not confirmed.
        missing: Cases that could not be judged because their calls kept failing.
    """

    broken: tuple[CaseChange, ...]
    finished: bool
    unresolved: tuple[int, ...]
    missing: tuple[int, ...]


def broken_cases(
    evaluate: Evaluate,
    before: frozenset[int],
    after: frozenset[int],
    n_cases: int,
    *,
    alpha: float = 0.05,
    min_change: float = 0.5,
    seen: Iterable[tuple[Trial, float]] = (),
    seed: int = 0,
    repeats_agree: bool = False,
    retest_calls: int | None = None,
) -> Sweep:
    """List the cases that score clearly worse under `after` than under `before`.

    Every case is scored under `after`, those that score low also under `before`, and those that differ are retested.

    Args:
        evaluate: Runs one round of trials. `OutOfBudget` ends the sweep.
        before: The hunks of the prompt to compare against.
        after: The hunks of the prompt under suspicion.
        n_cases: The size of the suite.
        alpha: Bounds the expected share of listed cases that did not get worse, and so also the chance of listing
            anything when nothing did.
        min_change: The least measured drop of a listed case.
        seen: Scores already paid for. They choose the cases to retest and are never evidence, so they may be biased.
        seed: Sets the order of trials in a round.
        repeats_agree: Take one score, even one from `seen`, as a case's true score. Nothing is then retested, and the
            list rests on that agreement in place of `alpha`.
        retest_calls: The most calls to spend on retests. They go to the cases that fell furthest.
    """
    check_alpha(alpha)
    check_change("min_change", min_change)
    draws = Draws(evaluate, (before, after), n_cases, seed)
    earlier = tables_by_variant(seen, (before, after), n_cases)
    looks, finished, retested = 1, True, 0
    while True:
        known = [np.hstack(pair) for pair in zip(earlier, draws.scores, strict=True)]
        known_before, known_after = map(means, known)
        n_known = np.array([counts(scores) for scores in known])
        pairs = draws.counts.min(axis=0)
        missing = draws.given_up.any(axis=0)

        fresh_before, fresh_after = means(draws.scores)
        evidence = cases.evidence_of_drop(*draws.scores)
        broken = cases.nearly_all_confirmed(evidence, cases.fell(fresh_before - fresh_after, min_change), alpha)
        if repeats_agree:
            fresh_before, fresh_after = known_before, known_after
            broken = cases.fell(known_before - known_after, min_change)
        if not finished:
            break

        # Only a case that scores low now can have fallen far, so the others never need `before`.
        low = cases.may_have_fallen(1 - known_after, n_known[1], min_change)
        wanted = draws.counts + np.maximum(np.array([looks * low, np.full(n_cases, looks)]) - n_known, 0)
        retest = cases.may_have_fallen(known_before - known_after, n_known.min(axis=0), min_change) & ~broken
        more = (cases.next_retest(pairs, min_change) - pairs) * (retest & ~missing & (not repeats_agree))
        if retest_calls is not None:
            more = _affordable(more, known_before - known_after, retest_calls - retested, retest_calls)
        retested += 2 * int(more.sum())
        wanted = np.maximum(wanted, (more > 0) * (pairs + more))
        try:
            if not draws.fill(wanted * ~missing):
                frugal = repeats_agree or retest_calls is not None
                if looks == 2 or frugal or _miss_rate(draws.scores[:, broken], min_change) < _TOLERATED_MISSES:
                    break
                looks = 2
        except OutOfBudget:
            finished = False

    unresolved = cases.fell(known_before - known_after, min_change) & ~broken & ~missing
    return Sweep(
        broken=cases.changes(broken, broken, fresh_before, fresh_after),
        finished=finished,
        unresolved=indices(unresolved),
        missing=indices(missing & ~broken),
    )


def _affordable(pairs: Ints, drops: Floats, calls_left: int, calls: int) -> Ints:
    """Of the pairs of draws that are wanted, those for the few cases that fell furthest."""
    leaders = [case for case in np.argsort(-drops, kind="stable") if pairs[case]][: max(calls // _CALLS_TO_CONFIRM, 1)]
    kept = np.zeros_like(pairs)
    for case in leaders:
        kept[case] = min(pairs[case], calls_left // 2 - kept.sum())
    return kept


def _miss_rate(broken: Floats, min_change: float) -> float:
    """How often one pair of draws hides a broken case, judged from the scores of those that were found."""
    drops = broken[0] - broken[1]
    drops = drops[~np.isnan(drops)]
    hidden = ~cases.may_have_fallen(drops, np.ones(len(drops), dtype=np.int64), min_change)
    return float((hidden.sum() + 0.5) / (len(drops) + 1))
