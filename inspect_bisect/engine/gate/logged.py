"""Compares two runs that have already been made."""

import numpy as np

from ...errors import BisectError
from ...trials import GOOD
from .. import cases, tuning
from ..arrays import indices
from ..betting import drop_evidence
from ..proof import Share
from ..stats.intervals import score_difference, score_level
from ..table import PerCase, means, summed
from .question import likely_gate_calls
from .rules import Comparison, GateRules, verdict


def compare_once(good_scores: PerCase, bad_scores: PerCase, rules: GateRules) -> Comparison:
    """Apply the gate's rules to two logged runs, with no model call. The interval of the mean is approximate.

    Wins and losses are the flips as logged, and are unconfirmed unless the logs' own epochs confirm them. An
    unconfirmed loss cannot fail the comparison, but it counts against a pass. To ask only whether the mean moved,
    use `stats.gain`.

    Args:
        good_scores: For each case, its scores over epochs under the good prompt. NaN or empty where it has none.
        bad_scores: The same cases, in the same order, under the bad prompt. The epochs may differ.
        rules: What the change must meet.
    """
    if not rules.n_cases == len(good_scores) == len(bad_scores):
        raise BisectError(f"The runs have {len(good_scores)} and {len(bad_scores)} cases. Compare runs of one suite.")
    good, bad, whole = summed(good_scores), summed(bad_scores), Share(Share(rules.alpha).each(rules.checks))
    good_means, bad_means, missing = means(good), means(bad), (np.minimum(good[0], bad[0]) == 0) & rules.judged
    weights = rules.mean_weights * ~missing
    delta = score_difference(good, bad, whole.alpha, weights)

    rows = ([[score for score in row if not np.isnan(score)] for row in side] for side in (good_scores, bad_scores))
    pairs = [(case, *pair) for case, row in enumerate(zip(*rows, strict=True)) for pair in zip(*row, strict=False)]
    table = np.array(pairs, dtype=float).reshape(-1, 3).T
    bar = Share(whole.alpha * tuning.CASES_SHARE).bar_for_each(rules.n_cases)
    falls, rises = (
        drop_evidence(rules.n_cases, table[0].astype(np.int64), table[k], np.array(0.5)) for k in ([1, 2], [2, 1])
    )
    fell, rose = (rules.can_be_lost & cases.fell(way * (good_means - bad_means), rules.min_change) for way in (1, -1))
    lost, won = fell & (falls >= bar), rose & (rises >= bar)

    mean_holds, cases_hold = (
        delta.low > rules.pass_above,
        not (fell & ~lost).any() or not rules.breaches(fell | missing),
    )
    hidden = mean_holds and delta.low <= rules.passing_delta(missing)
    doubts = rules.doubts(mean_holds, cases_hold, hidden or not weights.any() or bool(rules.breaches(lost | missing)))
    status, reasons = verdict(rules.failures(delta.high < rules.fail_below, lost), doubts)
    settles = status == "inconclusive" and "missing_cases" not in reasons
    logged = (((GOOD, case), score) for case, row in enumerate(good_scores) for score in row)
    return Comparison(
        status=status,
        reasons=reasons,
        delta=delta,
        good=score_level(good, rules.alpha, weights),
        bad=score_level(bad, rules.alpha, weights),
        good_means=tuple(good_means.tolist()),
        bad_means=tuple(bad_means.tolist()),
        wins=cases.changes(rose, won, good_means, bad_means),
        losses=cases.changes(fell, lost, good_means, bad_means),
        missing=indices(missing),
        unresolved=indices(fell & ~lost),
        allowed_losses=rules.allowed_losses,
        calls_to_settle=likely_gate_calls(rules, logged) if settles else None,
    )
