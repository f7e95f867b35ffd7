"""What callers rely on: budgets, replay, failed calls and bad input."""

import math

import numpy as np
import pytest

from inspect_bisect import find_culprits
from inspect_bisect.errors import BisectError
from inspect_bisect.trials import OutOfBudget


@pytest.mark.parametrize("max_calls", [0, 1, 7, 60, 61, 130])
def test_a_budget_only_cuts_the_search_short(noisy, max_calls):
    whole, cut = noisy(), noisy()
    whole.search()
    verdict = cut.search(max_calls=max_calls)
    assert cut.trials == whole.trials[:max_calls]
    assert (verdict.status, verdict.calls, verdict.rounds) == ("inconclusive", max_calls, len(cut.rounds))
    assert verdict.suspects
    assert verdict.calls_to_settle > 0


def test_the_seed_and_the_scores_determine_everything(noisy):
    first, again, other = noisy(), noisy(), noisy()
    assert first.search(seed=5) == again.search(seed=5)
    other.search(seed=-6)
    assert first.rounds == again.rounds != other.rounds


@pytest.mark.parametrize("paid", [0, 20, 100, 170])
def test_an_evaluator_may_leave_a_tail_unanswered_and_then_refuse(noisy, paid):
    eval_ = noisy()

    def evaluate(trials):
        left = paid - len(eval_.trials)
        if left <= 0:
            raise OutOfBudget
        return eval_(trials[:left]) + [math.nan] * len(trials[left:])

    verdict = eval_.search(evaluate)
    assert verdict.status == "inconclusive"
    assert verdict.calls_to_settle > 0


def test_calls_to_settle_follows_the_evidence(suite):
    def search(**options):
        return suite([1] * 40, (lambda hunks: 3 in hunks, [0], 0)).search(**options)

    eval_ = suite([1] * 40, (lambda hunks: 3 in hunks, [0], 0))
    whole, ends = eval_.search(), np.cumsum([len(trials) for trials in eval_.rounds]).tolist()
    early, late = search(max_calls=ends[2]), search(max_calls=ends[-3])
    assert early.suspects[0] == late.suspects[0] == 3
    assert late.calls_to_settle < early.calls_to_settle
    assert 0.5 < early.calls_to_settle / (whole.calls - early.calls) < 2


def test_paired_trials_run_back_to_back_in_either_order(noisy):
    eval_ = noisy()
    eval_.search()
    screen = eval_.rounds[0]
    assert [case for _, case in screen[::2]] == [case for _, case in screen[1::2]] != list(range(30))
    assert {hunks for hunks, _ in screen[::2]} == {frozenset(), eval_.bad}


def test_calls_that_fail_at_random_are_asked_for_again(noisy):
    eval_, rng = noisy(), np.random.default_rng(0)
    verdict = eval_.search(lambda trials: [math.nan if rng.random() < 0.2 else score for score in eval_(trials)])
    assert verdict.culprits == (11,)


def test_cases_that_never_get_a_score_are_left_out(suite):
    eval_ = suite([1] * 30, (lambda hunks: 3 in hunks, range(4), 0))
    verdict = eval_.search(
        lambda trials: [
            math.nan if case >= 20 else score for (_, case), score in zip(trials, eval_(trials), strict=True)
        ]
    )
    assert verdict.culprits == (3,)
    assert verdict.recovered.estimate == pytest.approx(4 / 20, abs=0.02)
    assert verdict.levels["good"].estimate == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    "fails",
    [lambda hunks, case: True, lambda hunks, case: 3 in hunks, lambda hunks, case: not hunks],
    ids=["everything", "bad prompt", "good prompt"],
)
def test_a_prompt_with_no_scores_ends_the_search_soon(fails):
    verdict = find_culprits(lambda trials: [math.nan if fails(*trial) else 0.5 for trial in trials], 8, 20)
    assert (verdict.status, verdict.calls_to_settle) == ("inconclusive", None)
    assert verdict.calls < 1000


def test_failures_under_one_prompt_are_neither_harm_nor_a_clean_bill():
    verdict = find_culprits(
        lambda trials: [math.nan if 3 in hunks and case < 4 else 1 for hunks, case in trials], 8, 20
    )
    assert verdict.status == "inconclusive"


def test_logs_do_not_keep_the_search_going_when_every_call_fails():
    logs = [((frozenset(hunks), case), case > 3 or not hunks) for hunks in ((), (1, 2)) for case in range(20)]
    verdict = find_culprits(lambda trials: [math.nan] * len(trials), 2, 20, earlier=logs)
    assert verdict.status == "inconclusive"
    assert verdict.calls < 2000


def test_min_drop_is_a_share_of_the_cases_that_get_a_score():
    def evaluate(trials):
        return [math.nan if case >= 10 else 0.5 if hunks else 0.6 for hunks, case in trials]

    assert find_culprits(evaluate, 1, 40, min_drop=0.08).status == "found"


def test_logs_replace_the_first_pass(noisy):
    eval_ = noisy()
    logs = [(frozenset(hunks), case) for hunks in ((), eval_.bad) for case in range(30)]
    verdict = eval_.search(earlier=zip(logs, noisy(1)(logs), strict=True))
    assert verdict.culprits == (11,)
    assert len({case for _, case in eval_.rounds[0]}) < 15


def test_a_smaller_alpha_takes_more_evidence(suite):
    def search(alpha):
        return suite([1] * 18, (lambda hunks: 3 in hunks, [0], 0)).search(alpha=alpha)

    usual, strict = search(0.05), search(1e-6)
    assert usual.culprits == strict.culprits == (3,)
    assert strict.calls > 2 * usual.calls


@pytest.mark.parametrize(
    "setting", [{"n_hunks": 0}, {"n_cases": 0}, {"alpha": 0}, {"alpha": math.nan}, {"min_drop": 0}, {"max_calls": -1}]
)
def test_senseless_settings_are_refused(setting):
    with pytest.raises(BisectError, match="Give"):
        find_culprits(lambda trials: [1] * len(trials), **{"n_hunks": 3, "n_cases": 3} | setting)


@pytest.mark.parametrize("evaluate", [lambda trials: [5] * len(trials), lambda trials: [1]])
def test_scores_out_of_range_or_too_few_are_refused(evaluate):
    with pytest.raises(BisectError, match="one score in"):
        find_culprits(evaluate, 3, 3)
