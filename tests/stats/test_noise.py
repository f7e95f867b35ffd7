import numpy as np
import pytest

from inspect_bisect.engine.stats import FlakyCase, gain, judge_errors, noise
from inspect_bisect.errors import BisectError


def test_recovers_known_variances():
    rng = np.random.default_rng(0)
    outputs = rng.binomial(1, rng.beta(2, 1, (4000, 1)), (4000, 3))
    grades = np.abs(outputs[..., None] - rng.binomial(1, 0.1, (4000, 3, 3))).astype(float)
    grades[rng.random(grades.shape) < 0.1] = np.nan
    result = noise(grades[..., 0], grades[..., 1:])
    parts = (result.prediction_variance, result.data_variance, result.judge_variance)
    assert parts == pytest.approx((0.64 / 6, 0.64 / 18, 0.09), abs=0.008)
    assert noise(grades[..., 0]).prediction_variance == pytest.approx(parts[0] + parts[2])


def test_lists_flaky_and_missing_cases():
    result = noise([[0.1, 0.1, 0.1], [0.5, 0.75], [0, 1], [np.nan]])
    assert result.flaky == (FlakyCase(2, 0.5, 0.5), FlakyCase(1, 0.625, 0.03125))
    assert (result.missing, result.judge_variance) == ((3,), None)


def test_epochs_help_only_a_noisy_suite():
    steady = noise([[1, 1]] * 80 + [[0, 0]] * 20)
    assert (steady.more, steady.prediction_variance) == ("cases", 0)
    assert len({drop.new_cases for drop in steady.visible_drops}) == 1
    assert steady.score_on_new_cases.low < steady.score.low
    assert noise(np.random.default_rng(0).binomial(1, 0.5, (100, 2))).more == "epochs"


def test_a_visible_drop_is_seen_most_of_the_time():
    rng = np.random.default_rng(0)
    (drop,) = noise(rng.binomial(1, 0.7, (100, 20)), epochs=[4]).visible_drops
    runs = [[rng.binomial(1, p, (100, 4)) for p in (0.7, 0.7 - drop.this_suite)] for _ in range(150)]
    assert drop.calls == 800
    assert 0.72 < np.mean([gain(*run).high < 0 for run in runs]) < 0.95


def test_one_epoch_is_refused():
    with pytest.raises(BisectError, match="2 epochs"):
        noise([[1], [0]])


def test_judge_error_rates_are_exact_binomial_intervals():
    result = judge_errors([True] * 15 + [False] * 5, [True] * 10 + [False] * 10)
    assert result.false_pass == pytest.approx((0.5, 0.1871, 0.8129), abs=1e-4)
    assert result.false_fail == pytest.approx((0, 0, 1 - 0.025**0.1), abs=1e-4)
    assert (result.judged_score, result.corrected_score.estimate) == pytest.approx((0.75, 0.5))


def test_the_corrected_score_covers_the_truth():
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(60):
        true = rng.random(400) < 0.5
        result = judge_errors(rng.random(400) < np.where(true, 0.98, 0.5), [*true[:100], *[None] * 300])
        assert result.corrected_score.high < result.judged_score + 0.05
        covered.append(result.corrected_score.low <= 0.5 <= result.corrected_score.high)
    assert np.mean(covered) >= 0.93


def test_labels_of_one_kind_leave_the_other_open():
    result = judge_errors([True] * 50 + [False] * 50, [True] * 20 + [None] * 80)
    assert result.false_pass is None
    assert result.corrected_score.high == 1
    with pytest.raises(BisectError, match="No output has a trusted label"):
        judge_errors([True], [None])
