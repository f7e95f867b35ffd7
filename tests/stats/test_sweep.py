import numpy as np
import pytest

from inspect_bisect.engine.cases import CaseChange
from inspect_bisect.engine.sweep import CaseSweep
from inspect_bisect.errors import BisectError

GOOD, BAD = frozenset(), frozenset({1})


def broken_cases(evaluate, *arguments, **options):
    return evaluate.answer(CaseSweep(*arguments, **options))


def listed(sweep):
    return {change.case for change in sweep.broken}


def test_finds_nearly_all_broken_cases_and_no_flaky_one(two_prompts, flaky_suite):
    good = flaky_suite(500)
    bad = np.where(np.arange(500) < 12, 0.1, good)
    found = 0
    for seed in range(10):
        evaluate = two_prompts(good, bad, seed=seed)
        sweep = broken_cases(evaluate, GOOD, BAD, 500)
        assert sweep.finished
        assert listed(sweep) <= set(range(12))
        assert evaluate.calls < 5 * 500
        found += len(sweep.broken)
    assert found >= 115


def test_one_case_of_eighteen_is_cheap(two_prompts):
    evaluate = two_prompts(np.ones(18), np.arange(18) != 4)
    assert broken_cases(evaluate, GOOD, BAD, 18).broken == (CaseChange(4, 1.0, 0.0),)
    assert evaluate.calls <= 54


def test_a_graded_drop_of_exactly_min_change_counts(two_prompts):
    evaluate = two_prompts([0.7, 0.7, 0.2], [0.2, 0.3, 0.9], steps=0)
    assert listed(broken_cases(evaluate, GOOD, BAD, 3)) == {0}


def test_seen_scores_save_calls(two_prompts):
    good, bad = np.ones(200), np.arange(200) >= 5
    seen = [((hunks, case), float(scores[case])) for hunks, scores in ((GOOD, good), (BAD, bad)) for case in range(200)]
    evaluate = two_prompts(good, bad)
    assert listed(broken_cases(evaluate, GOOD, BAD, 200, seen=seen)) == set(range(5))
    assert evaluate.calls < 100


def test_seen_scores_are_not_evidence(two_prompts):
    seen = [((GOOD, 0), 1.0), ((BAD, 0), 0.0)] * 20
    assert broken_cases(two_prompts(np.ones(5), np.ones(5)), GOOD, BAD, 5, seen=seen).broken == ()


def test_failed_calls_are_not_zeros(two_prompts):
    evaluate = two_prompts([1, 1, np.nan, 1], [np.nan, 0, 0, 1], failures=0.2)
    sweep = broken_cases(evaluate, GOOD, BAD, 4)
    assert (listed(sweep), sweep.missing, sweep.finished) == ({1}, (0, 2), True)


def test_the_budget_leaves_suspects_unresolved(two_prompts):
    sweep = broken_cases(two_prompts(np.ones(18), np.arange(18) != 4, budget=20), GOOD, BAD, 18)
    assert (sweep.broken, sweep.unresolved, sweep.finished) == ((), (4,), False)


def test_refuses_a_score_outside_the_range():
    sweep = CaseSweep(GOOD, BAD, 3)
    sweep.ask()
    with pytest.raises(BisectError, match="score of 5"):
        sweep.tell(0, 5.0)


def test_where_repeats_agree_only_the_unknown_scores_are_bought(two_prompts):
    evaluate = two_prompts(np.ones(10), np.arange(10) > 2)
    seen = [((BAD, case), float(case > 2)) for case in range(9)] + [((GOOD, 0), 1.0)]
    assert listed(broken_cases(evaluate, GOOD, BAD, 10, seen=seen, repeats_agree=True)) == {0, 1, 2}
    assert {trial for trials in evaluate.rounds for trial in trials} == {(BAD, 9), (GOOD, 1), (GOOD, 2)}
    assert evaluate.calls == 3


def test_a_cap_on_retests_is_spent_on_the_cases_that_fell_furthest(two_prompts):
    before, after = np.full(60, 0.7), np.full(60, 0.3)
    before[:3], after[:3] = 0.97, 0.03
    seen = [((hunks, case), side[case]) for hunks, side in ((GOOD, before), (BAD, after)) for case in range(60)]
    evaluate = two_prompts(before, after)
    assert listed(broken_cases(evaluate, GOOD, BAD, 60, seen=seen, retest_calls=200)) >= {0, 1, 2}
    assert evaluate.calls <= 200
