"""Compares two runs that have already been made."""

from collections.abc import Collection

import numpy as np

from ...errors import BisectError
from . import cases
from .comparison import Comparison, GateRules, verdict
from .intervals import level, score_difference
from .tables import PerCase, check_scores, counts, indices, means, table


def compare_once(
    good_scores: PerCase,
    bad_scores: PerCase,
    *,
    alpha: float = 0.05,
    min_drop: float = 0.02,
    min_change: float = 0.5,
    max_regression_rate: float = 0.01,
    must_hold: Collection[int] = (),
    require_improvement: bool = False,
) -> Comparison:
    """Apply the gate's rules to two logged runs, with no model call.

    Wins and losses are the flips as logged, and are unconfirmed unless the logs' own epochs confirm them. An
    unconfirmed loss cannot fail the comparison, but it counts against a pass. To ask only whether the mean moved,
    use `gain`.

    Args:
        good_scores: For each case, its scores over epochs under the good prompt. NaN or empty where it has none.
        bad_scores: The same cases, in the same order, under the bad prompt. The epochs may differ.
        alpha: As in `gate`.
        min_drop: As in `gate`.
        min_change: As in `gate`.
        max_regression_rate: As in `gate`.
        must_hold: As in `gate`.
        require_improvement: As in `gate`.
    """
    n_cases = len(good_scores)
    if not n_cases or n_cases != len(bad_scores):
        raise BisectError(f"The runs have {n_cases} and {len(bad_scores)} cases. Compare two runs of the same suite.")
    rules = GateRules(n_cases, alpha, min_drop, min_change, max_regression_rate, must_hold, require_improvement)
    good, bad = np.split(check_scores(table([*good_scores, *bad_scores])), 2)
    good_means, bad_means = means(good), means(bad)
    pairs = np.minimum(counts(good), counts(bad))
    missing = pairs == 0

    delta = score_difference(good, bad, alpha)
    fell, rose = cases.fell(good_means - bad_means, min_change), cases.fell(bad_means - good_means, min_change)
    lost = cases.each_confirmed(cases.evidence_of_drop(good, bad), fell, alpha / 2)
    won = cases.each_confirmed(cases.evidence_of_drop(bad, good), rose, alpha / 2)
    cases_hold = not (fell & ~lost).any() or not rules.breaches(fell | missing)
    status, reasons = verdict(rules.failures(delta, lost), rules.doubts(delta, lost, missing, cases_hold))
    settles = status == "inconclusive" and "missing_cases" not in reasons
    retests = 2 * int(cases.next_retest(pairs, min_change)[fell & ~lost].sum())
    return Comparison(
        status=status,
        reasons=reasons,
        delta=delta,
        good=level(good[~missing], alpha=alpha),
        bad=level(bad[~missing], alpha=alpha),
        good_means=tuple(good_means.tolist()),
        bad_means=tuple(bad_means.tolist()),
        wins=cases.changes(rose, won, good_means, bad_means),
        losses=cases.changes(fell, lost, good_means, bad_means),
        missing=indices(missing),
        unresolved=indices(fell & ~lost),
        allowed_losses=rules.allowed_losses,
        calls_to_settle=retests + rules.calls_to_settle(delta, int(pairs.sum()), int(missing.sum()))
        if settles
        else None,
    )
