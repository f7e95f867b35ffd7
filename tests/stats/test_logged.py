import math

import numpy as np
import pytest

from inspect_bisect.engine import gate
from inspect_bisect.engine.cases import CaseChange
from inspect_bisect.engine.stats import gain, level, token_growth
from inspect_bisect.errors import BisectError


def one_epoch(n_cases, failing=0):
    return [[0.0]] * failing + [[1.0]] * (n_cases - failing)


def compare_once(good, bad, **rules):
    return gate.compare_once(good, bad, gate.GateRules(len(good), **rules))


def test_no_flips_do_not_give_a_zero_width_interval():
    result = compare_once(one_epoch(18), one_epoch(18))
    assert (result.status, result.reasons) == ("inconclusive", ("drop_not_ruled_out",))
    # A model that failed this often would still pass all 18 one time in 40.
    assert result.delta.low <= 0.025 ** (1 / 18) - 1
    assert result.calls_to_settle > 200


def test_a_large_unchanged_suite_passes():
    assert compare_once(one_epoch(300, 30), one_epoch(300, 30)).status == "passed"


def test_flips_are_unconfirmed_and_neither_fail_nor_pass():
    result = compare_once(one_epoch(1000), one_epoch(1000, 1), must_hold=[0])
    assert result.losses == (CaseChange(0, 1.0, 0.0, confirmed=False),)
    assert (result.status, result.reasons) == ("inconclusive", ("unresolved_cases",))


@pytest.mark.parametrize(("flips", "beyond_noise"), [(5, False), (10, True)])
def test_few_flips_are_noise(flips, beyond_noise):
    result = compare_once(one_epoch(100), one_epoch(100, flips))
    assert (result.delta.high < 0) == beyond_noise == (result.status == "failed")
    assert (gain(one_epoch(100, flips), one_epoch(100)).low > 0) == beyond_noise


def test_enough_epochs_confirm_a_loss():
    result = compare_once([[1] * 8] * 18, [[0] * 10] + [[1] * 10] * 17)
    assert (result.status, result.losses) == ("failed", (CaseChange(0, 1.0, 0.0),))


def test_missing_cases_are_left_out_and_block_a_pass():
    result = compare_once(one_epoch(300), [[], [math.nan], [], [], [math.nan, 1], *one_epoch(295)])
    assert (result.missing, result.delta.estimate, result.losses) == ((0, 1, 2, 3), 0, ())
    assert (result.status, result.reasons) == ("inconclusive", ("missing_cases",))
    assert compare_once([[1]], [[]]).status == "inconclusive"


def test_refuses_runs_of_different_suites():
    with pytest.raises(BisectError, match="2 and 3 cases"):
        compare_once(one_epoch(2), one_epoch(3))


@pytest.mark.parametrize(("n_cases", "epochs", "expected"), [(18, 1, 0.9), (100, 1, 0.98), (30, 3, 0.5)])
def test_intervals_cover(n_cases, epochs, expected):
    runs = np.random.default_rng(0).binomial(1, expected, (200, n_cases, epochs))
    results = [compare_once(np.ones((n_cases, 1)), scores) for scores in runs]
    assert np.mean([r.delta.low <= expected - 1 <= r.delta.high for r in results]) >= 0.93
    assert np.mean([r.bad.low <= expected <= r.bad.high for r in results]) >= 0.93


def test_level_weighs_cases_alike():
    assert level([[1, 1, 1], [0, math.nan], []]).estimate == 0.5
    assert level([[], [math.nan]]) is None


def test_token_growth_is_exact_without_noise():
    assert token_growth([[100, 100], [300, 300], [7]], [[150] * 9, [450, 450], []]) == pytest.approx((0.5, 0.5, 0.5))
    assert token_growth([[0]], [[5]]) is None
    assert token_growth([[10]], [[20]]) == (1, -math.inf, math.inf)


def test_token_growth_uses_students_t():
    # The differences -10 and +10 have a standard error of 10 and one degree of freedom.
    assert token_growth([[100], [100]], [[90], [110]]).high == pytest.approx(1.2706, rel=1e-3)


def test_noise_in_tokens_is_not_growth():
    runs = np.random.default_rng(0).lognormal(5, 0.5, (200, 2, 18, 2))
    assert np.mean([token_growth(good, bad).low > 0 for good, bad in runs]) <= 0.05
    assert np.mean([token_growth(good, 2 * bad).low > 0.2 for good, bad in runs]) >= 0.8


def test_weights_and_accepted_cases_apply_to_logs_too():
    good, bad = [[1.0]] * 400, [[0.0]] * 2 + [[1.0]] * 398
    assert compare_once(good, bad, weights=[50] * 2 + [1] * 398).delta.estimate == pytest.approx(-100 / 498)
    accepted = compare_once(good, bad, accepted=[0, 1], max_regression_rate=0)
    assert (accepted.status, accepted.losses, accepted.delta.estimate) == ("passed", (), 0)
