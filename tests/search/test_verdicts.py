"""What the search says of each kind of regression."""

import numpy as np
import pytest

from inspect_bisect.engine.search import HunkGroup


def has(*hunks):
    return lambda applied: set(hunks) <= applied


def has_any(*hunks):
    return lambda applied: bool(set(hunks) & applied)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("effects", "causes", "reverted"),
    [
        ([(has(3), [0], 0)], {HunkGroup("alone", (3,))}, 1),
        ([(has(3), [0, 1, 2], 0), (has(6), [3, 4], 0)], {HunkGroup("alone", (3,)), HunkGroup("alone", (6,))}, 2),
        ([(has(2, 7), [0, 1], 0)], {HunkGroup("together", (2, 7))}, 1),
        ([(has(2, 5, 7), [0, 1, 2], 0)], {HunkGroup("together", (2, 5, 7))}, 1),
        ([(has_any(2, 7), [0, 1], 0)], {HunkGroup("either", (2, 7))}, 2),
    ],
    ids=["one", "two", "together", "three together", "either"],
)
def test_a_deterministic_suite_is_explained_exactly_and_cheaply(suite, effects, causes, reverted, seed):
    eval_ = suite([1] * 20, *effects)
    verdict = eval_.search(seed=seed)
    assert verdict.status == "found"
    assert set(verdict.causes) == causes
    assert set(verdict.culprits) == {hunk for cause in causes for hunk in cause.hunks}
    assert len(verdict.revert) == reverted
    assert eval_.expected(eval_.bad - set(verdict.revert)).all()
    assert verdict.recovered.estimate == pytest.approx(1 - eval_.expected(eval_.bad).mean(), abs=0.003)
    assert verdict.recovered.low > 0
    assert verdict.levels["good"].estimate == pytest.approx(1, abs=0.003)
    assert verdict.calls < 600


def test_a_single_hunk_still_has_to_be_confirmed(suite):
    verdict = suite([1] * 18, (has(1), [0, 1], 0), n_hunks=1).search()
    assert verdict.culprits == (1,)
    assert verdict.drop == verdict.recovered
    assert verdict.remaining == (0, 0, 0)
    assert suite([1] * 18, n_hunks=1).search().status == "no_regression"


def test_a_single_case_is_enough(suite):
    assert suite([1], (has(5), [0], 0)).search().culprits == (5,)


def test_a_prompt_that_only_improved_is_no_regression(suite):
    verdict = suite([1] * 30 + [0] * 10, (has(4), range(30, 40), 1)).search()
    assert (verdict.status, verdict.culprits, verdict.suspects) == ("no_regression", (), ())
    assert verdict.drop.high < 0


def test_no_regression_bounds_the_drop(suite):
    verdict = suite([1] * 80 + [0.6] * 20).search(min_drop=0.05)
    assert verdict.status == "no_regression"
    assert verdict.drop.high <= 0.05
    assert verdict.calls_to_settle is None


def test_a_hunk_that_mends_as_much_as_it_breaks_is_not_named(suite):
    effects = (has(2), [0, 1], 0), (has(2), [38, 39], 1), (has(6), [2, 3, 4], 0)
    assert suite([1] * 38 + [0] * 2, *effects).search().culprits == (6,)


def test_a_culprit_is_found_though_another_hunk_hides_its_harm(suite):
    effects = (has(2), range(4), 0), (has(6), range(36, 40), 1)
    assert suite([1] * 36 + [0] * 4, *effects).search().culprits == (2,)


def test_harm_that_breaks_no_case_outright_is_found(suite):
    assert suite([0.7] * 60, (has(4), range(60), 0.55)).search().culprits == (4,)


def test_many_small_harms_are_ranked_and_none_is_named(suite):
    effects = [(has(hunk), [hunk], 0) for hunk in range(1, 21)]
    verdict = suite([1] * 30, *effects, n_hunks=24).search(min_drop=0.3)
    assert (verdict.status, verdict.spread, verdict.calls_to_settle) == ("inconclusive", True, None)
    assert set(verdict.suspects[:8]) < set(range(1, 21))
    assert verdict.drop.low >= 0


@pytest.mark.slow
def test_the_figures_are_close_to_the_truth_and_add_up(noisy):
    verdicts = [noisy(seed).search(seed=seed) for seed in range(48)]
    for verdict in verdicts:
        good, bad, repaired = (verdict.levels[name].estimate for name in ("good", "bad", "repaired"))
        assert verdict.culprits == (11,)
        assert repaired - bad == pytest.approx(verdict.recovered.estimate)
        assert good - bad == pytest.approx(verdict.drop.estimate)
        assert good - repaired == pytest.approx(verdict.remaining.estimate)
        assert verdict.recovered_new_cases.low < verdict.recovered.low
        assert verdict.recovered_new_cases.high > verdict.recovered.high
        assert max(verdict.harm, key=verdict.harm.get) == 11
    assert np.mean([abs(verdict.recovered.estimate - 0.92 * 5 / 30) for verdict in verdicts]) < 0.025
    assert np.mean([verdict.calls for verdict in verdicts]) < 500


def test_a_block_is_named_when_no_hunk_of_it_stands_out(suite):
    def evaluate(trials):
        return [0.8 - 0.1 * len(hunks & {3, 4, 5}) for hunks, _ in trials]

    verdict = suite([1] * 20).search(evaluate, blocks=[range(2, 7)])
    assert verdict.revert == (3, 4, 5)
    assert HunkGroup("block", (3, 4, 5)) in verdict.causes


def test_a_block_is_not_named_for_the_harm_of_one_hunk(suite):
    assert suite([1] * 20, (has(4), range(3), 0)).search(blocks=[range(2, 7)]).causes == (HunkGroup("alone", (4,)),)


def test_levels_are_what_was_observed(suite):
    levels = suite([1] * 18, (has(2), range(6), 0)).search().levels
    assert [round(levels[name].estimate, 6) for name in ("good", "bad", "repaired")] == [1, 0.666667, 1]


def test_a_quick_search_is_the_start_of_a_whole_one(noisy):
    quick, whole = noisy(), noisy()
    verdict = quick.search(quick=True)
    assert whole.search().culprits == verdict.likely == (11,)
    assert (verdict.status, verdict.culprits, verdict.finished) == ("inconclusive", (), False)
    assert quick.trials == whole.trials[: verdict.calls] != whole.trials
