import numpy as np
import pytest

from inspect_bisect.engine.stats import CaseChange, GateRules, calls_to_pass, gate
from inspect_bisect.errors import BisectError
from inspect_bisect.trials import OutOfBudget

GOOD, BAD = frozenset(), frozenset({1})


def run(evaluate, **options):
    return gate(evaluate, GOOD, BAD, len(evaluate.expected(GOOD)), **options)


def with_scores(scores, cases, value):
    changed = np.array(scores, dtype=float)
    changed[cases] = value
    return changed


@pytest.mark.parametrize(("n_cases", "most_calls"), [(1, 520), (18, 520), (500, 1000)])
def test_identical_behaviour_passes(two_prompts, n_cases, most_calls):
    scores = np.arange(n_cases) % 9 != 1
    evaluate = two_prompts(scores, scores)
    result = run(evaluate)
    assert (result.status, result.reasons, result.ties, result.unresolved) == ("passed", (), n_cases, ())
    assert -0.02 < result.delta.low < result.delta.estimate == 0
    assert result.good.estimate == pytest.approx(scores.mean())
    assert evaluate.calls <= most_calls
    assert len(evaluate.rounds) < 15


def test_one_case_of_eighteen_fails_it_cheaply(two_prompts):
    evaluate = two_prompts(np.ones(18), with_scores(np.ones(18), 4, 0))
    result = run(evaluate)
    assert (result.status, result.reasons) == ("failed", ("regression_rate",))
    assert result.losses == (CaseChange(4, 1.0, 0.0),)
    assert (result.allowed_losses, result.regression_rate) == (0, 1 / 18)
    assert evaluate.calls < 100


def test_88_to_89_fails_for_its_five_broken_cases(two_prompts):
    good = with_scores(np.ones(100), slice(88, None), 0)
    bad = with_scores(with_scores(good, slice(5), 0), slice(88, 94), 1)
    result = run(two_prompts(good, bad), must_hold=range(10))
    assert result.reasons == ("regression_rate", "must_hold")
    assert [loss.case for loss in result.losses] == [0, 1, 2, 3, 4]
    assert (result.win_rate, result.ties) == (0.06, 89)
    assert (result.good.estimate, result.bad.estimate, result.delta.estimate) == pytest.approx((0.88, 0.89, 0.01))


@pytest.mark.parametrize(("broken", "status"), [(3, "passed"), (4, "failed")])
def test_a_rate_at_the_limit_passes(two_prompts, broken, status):
    good = with_scores(np.ones(300), slice(280, None), 0)
    assert run(two_prompts(good, with_scores(np.ones(300), slice(broken), 0))).status == status


def test_a_must_hold_break_does_not_hide_behind_a_settled_mean(two_prompts):
    good = with_scores(np.ones(300), slice(200, None), 0)
    bad = with_scores(np.ones(300), 0, 0.3)
    results = [run(two_prompts(good, bad, seed=seed), must_hold=[0, 1], max_regression_rate=1) for seed in range(20)]
    assert all(result.reasons == ("must_hold",) for result in results)


def test_flaky_cases_rarely_fail_it(two_prompts, flaky_suite):
    scores = flaky_suite(50)
    results = [run(two_prompts(scores, scores, seed=seed), min_drop=0.08) for seed in range(30)]
    assert sum(result.status == "passed" for result in results) >= 28


def test_a_diffuse_drop_fails_it_and_is_covered(two_prompts):
    good = np.linspace(0.3, 0.9, 100)
    results = [run(two_prompts(good, good - 0.05, seed=seed, steps=4)) for seed in range(20)]
    assert all(result.reasons == ("mean_dropped",) for result in results)
    assert sum(result.delta.low <= -0.05 <= result.delta.high for result in results) >= 18
    assert results[0].bad.estimate - results[0].good.estimate == pytest.approx(results[0].delta.estimate)


def test_rare_failures_are_not_taken_for_none(two_prompts):
    options = {"min_drop": 0.1, "alpha": 0.2, "max_regression_rate": 1}
    results = [run(two_prompts(np.ones(5), np.full(5, 0.9), seed=seed), **options) for seed in range(40)]
    assert sum(result.status == "passed" for result in results) <= 6


@pytest.mark.parametrize(
    ("mended", "status", "reasons"), [(3, "passed", ()), (0, "inconclusive", ("gain_not_confirmed",))]
)
def test_require_improvement(two_prompts, mended, status, reasons):
    good = with_scores(np.ones(18), slice(5), 0)
    result = run(two_prompts(good, with_scores(good, slice(mended), 1)), require_improvement=True)
    assert (result.status, result.reasons, result.calls_to_settle) == (status, reasons, None)


@pytest.mark.parametrize("sides", [(0,), (1,), (0, 1)])
def test_a_case_that_always_errors_blocks_a_pass(two_prompts, sides):
    result = run(two_prompts(*(with_scores(np.ones(18), 2, np.nan if side in sides else 1) for side in (0, 1))))
    assert (result.status, result.reasons, result.missing) == ("inconclusive", ("missing_cases",), (2,))
    assert (result.losses, result.delta.estimate, result.ties) == ((), 0, 17)


@pytest.mark.parametrize(
    ("errors", "options", "status"),
    [(1, {}, "passed"), (1, {"must_hold": [0]}, "inconclusive"), (15, {"max_regression_rate": 1}, "inconclusive")],
)
def test_missing_cases_count_as_broken(two_prompts, errors, options, status):
    assert run(two_prompts(np.ones(500), with_scores(np.ones(500), slice(errors), np.nan)), **options).status == status


def test_a_break_fails_it_despite_missing_cases(two_prompts):
    result = run(two_prompts(np.ones(18), [np.nan, 0, *np.ones(16)]))
    assert (result.status, result.missing) == ("failed", (0,))


def test_a_dead_provider_ends_inconclusive(two_prompts):
    result = run(two_prompts(np.ones(5), np.ones(5), failures=1))
    assert (result.status, result.missing, result.good) == ("inconclusive", (0, 1, 2, 3, 4), None)


def test_occasional_errors_do_not_block_a_pass(two_prompts):
    assert run(two_prompts(np.ones(18), np.ones(18), failures=0.1)).status == "passed"


@pytest.mark.parametrize("budget", [0, 36, 150, 300])
def test_the_budget_only_stops_it(two_prompts, budget):
    unlimited, limited = two_prompts(np.ones(18), np.ones(18)), two_prompts(np.ones(18), np.ones(18), budget=budget)
    run(unlimited)
    result = run(limited)
    assert result.status == "inconclusive"
    assert {"out_of_budget", "drop_not_ruled_out"} <= set(result.reasons)
    assert ("missing_cases" in result.reasons) == (budget == 0)
    assert limited.rounds == unlimited.rounds[: len(limited.rounds)]
    assert 0.5 < result.calls_to_settle / (unlimited.calls - limited.calls) < 2


def test_a_round_that_the_budget_cuts_short_loses_no_case():
    rounds = []

    def evaluate(trials):
        if rounds and np.isnan(rounds[-1]).any():
            raise OutOfBudget
        rounds.append(np.full(len(trials), 1.0 if len(trials) < 40 else np.nan))
        return rounds[-1]

    result = gate(evaluate, GOOD, BAD, 2)
    assert (result.reasons, result.missing) == (("drop_not_ruled_out", "out_of_budget"), ())


@pytest.mark.parametrize(("n_cases", "must_hold"), [(3, []), (18, []), (90, []), (500, []), (500, range(50))])
def test_the_forecast_of_a_pass_is_near_its_cost(two_prompts, n_cases, must_hold):
    options = {"alpha": 0.05, "min_drop": 0.02, "min_change": 0.5, "max_regression_rate": 0.01}
    options |= {"must_hold": must_hold, "require_improvement": False}
    evaluate = two_prompts(np.ones(n_cases), np.ones(n_cases))
    run(evaluate, **options)
    assert calls_to_pass(n_cases, **options) == pytest.approx(evaluate.calls, rel=0.25)


def test_any_suite_and_budget_gives_a_consistent_result(two_prompts):
    rng = np.random.default_rng(0)
    for seed in range(80):
        n_cases = rng.integers(1, 12)
        good = rng.choice([0, 0.3, 0.5, 1, 1, 1, 1, 1, 1, np.nan], n_cases)
        bad = np.where(rng.random(n_cases) < 0.2, rng.choice([0, 0.5, 0.6, 1], n_cases), good)
        evaluate = two_prompts(
            good, bad, seed=seed, steps=seed % 3, failures=rng.choice([0, 0.4]), budget=rng.choice([25, 200, np.inf])
        )
        result = run(
            evaluate,
            min_drop=0.2,
            min_change=rng.choice([0.25, 0.5, 1]),
            max_regression_rate=rng.choice([0, 0.3, 1]),
            require_improvement=seed % 4 == 0,
        )
        assert -1 <= result.delta.low <= result.delta.estimate <= result.delta.high <= 1
        assert (result.status == "passed") == (not result.reasons)
        assert result.ties >= 0
        if result.status == "passed":
            assert len(result.losses) + len(result.missing) + len(result.unresolved) <= result.allowed_losses


def test_prompts_are_interleaved_and_seeded(two_prompts):
    first, second = two_prompts(np.ones(30), np.ones(30)), two_prompts(np.ones(30), np.ones(30))
    assert run(first, seed=3) == run(second, seed=3)
    assert first.rounds == second.rounds
    trials = first.rounds[0]
    assert [case for _, case in trials[::2]] == [case for _, case in trials[1::2]]
    assert {hunks for hunks, _ in trials[::2]} == {GOOD, BAD}


@pytest.mark.parametrize(
    "options", [{"alpha": 0}, {"min_drop": 0}, {"min_change": 2}, {"max_regression_rate": 5}, {"must_hold": [3]}]
)
def test_refuses_bad_settings_before_any_call(two_prompts, options):
    evaluate = two_prompts(np.ones(3), np.ones(3))
    with pytest.raises(BisectError, match=next(iter(options))):
        run(evaluate, **options)
    assert evaluate.calls == 0


def test_the_ways_to_excuse_cases_share_one_error_rate():
    """Four cases are lost where three may be. The evidence that luck gives each is at most exponential."""
    rules = GateRules(10, 0.05, 0.02, 0.5, 0.3, must_hold=[0], require_improvement=False)
    luck = np.sort(np.random.default_rng(0).exponential(size=(100_000, 4)))
    bars = np.array([rules.evidence_to_hold(excused) for excused in range(4)])
    assert 0.04 < (luck >= bars[:, 1]).any(axis=1).mean() <= 0.05
    assert (bars[:, 0] >= np.maximum(bars[:, 1], -np.log(0.05))).all()
