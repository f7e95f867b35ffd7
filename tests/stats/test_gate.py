import numpy as np
import pytest

from inspect_bisect import check_change
from inspect_bisect.engine.cases import CaseChange
from inspect_bisect.engine.gate import Gate, GateRules, likely_gate_calls
from inspect_bisect.engine.model import case_kinds
from inspect_bisect.engine.proof import Share
from inspect_bisect.errors import BisectError
from inspect_bisect.trials import older_prompt

GOOD, BAD = frozenset(), frozenset({1})


def run(evaluate, seed=0, earlier=(), **rules):
    return evaluate.answer(Gate(GOOD, BAD, GateRules(len(evaluate.expected(GOOD)), **rules), seed, earlier))


def stored(scores, runs=10, prompt=GOOD):
    """So many runs of a prompt, in which each case passes exactly as often as it should."""
    return [((prompt, case), float(run < runs * score)) for case, score in enumerate(scores) for run in range(runs)]


def calls_by_prompt(evaluate):
    trials = [trial for trials in evaluate.rounds for trial in trials]
    return [sum(hunks == prompt for hunks, _ in trials) for prompt in (GOOD, BAD)]


def with_scores(scores, cases, value):
    changed = np.array(scores, dtype=float)
    changed[cases] = value
    return changed


@pytest.mark.parametrize(("n_cases", "most_calls"), [(1, 350), (18, 350), (500, 1100)])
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


@pytest.mark.parametrize("budget", [0, 36, 150])
def test_the_budget_only_stops_it(two_prompts, budget):
    unlimited, limited = two_prompts(np.ones(18), np.ones(18)), two_prompts(np.ones(18), np.ones(18), budget=budget)
    run(unlimited, earlier=stored(np.ones(18), 20))
    result = run(limited, earlier=stored(np.ones(18), 20))
    assert result.status == "inconclusive"
    assert {"out_of_budget", "drop_not_ruled_out"} <= set(result.reasons)
    assert ("missing_cases" in result.reasons) == (budget == 0)
    assert limited.rounds == unlimited.rounds[: len(limited.rounds)]
    assert 0.5 < result.calls_to_settle / (unlimited.calls - limited.calls) < 2


def test_a_round_that_the_budget_cuts_short_loses_no_case():
    result = check_change(lambda trials: [1.0] * len(trials), 2, max_calls=150)
    assert (result.reasons, result.missing) == (("drop_not_ruled_out", "out_of_budget"), ())


@pytest.mark.parametrize("has_store", [False, True])
@pytest.mark.parametrize(
    ("n_cases", "rules"), [(18, {}), (90, {}), (500, {}), (500, {"must_hold": range(50)}), (90, {"quick": True})]
)
def test_the_likely_cost_is_near_the_real_one(two_prompts, n_cases, rules, has_store):
    scores = np.arange(n_cases) % 9 != 1
    evaluate, earlier = two_prompts(scores, scores), stored(scores) * has_store
    run(evaluate, earlier=earlier, **rules)
    factor = 1.3 if has_store else 5  # Without a store it has to expect some flaky cases.
    assert 1 / 1.3 < likely_gate_calls(GateRules(n_cases, **rules), earlier) / evaluate.calls < factor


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
            quick=seed % 4 == 1,
            weights=rng.choice([0.1, 1, 5], n_cases),
            accepted=[0] if n_cases > 1 and seed % 5 == 0 else [],
            earlier=stored(rng.random(n_cases), 3) * (seed % 2),
        )
        assert -1 <= result.delta.low <= result.delta.estimate <= result.delta.high <= 1
        assert (result.status == "passed") == (not result.reasons)
        assert result.ties >= 0
        if result.status == "passed" and seed % 4 != 1:
            assert len(result.losses) + len(result.missing) + len(result.unresolved) <= result.allowed_losses


def test_prompts_are_interleaved_and_seeded(two_prompts):
    first, second = two_prompts(np.ones(30), np.ones(30)), two_prompts(np.ones(30), np.ones(30))
    assert run(first, seed=3) == run(second, seed=3)
    assert first.rounds == second.rounds
    trials = first.rounds[0]
    assert [case for _, case in trials[::2]] == [case for _, case in trials[1::2]]
    assert {hunks for hunks, _ in trials[::2]} == {GOOD, BAD}


@pytest.mark.parametrize(
    "options",
    [
        {"alpha": 0},
        {"min_drop": 0},
        {"min_change": 2},
        {"max_regression_rate": 5},
        {"must_hold": [3]},
        {"accepted": [-1]},
        {"accepted": [0], "must_hold": [0]},
        {"accepted": [0, 1, 2]},
        {"weights": [1, 1]},
        {"weights": [1, -1, 1]},
        {"quick": True, "require_improvement": True},
        {"max_calls": -1},
    ],
)
def test_refuses_bad_settings_before_any_call(two_prompts, options):
    evaluate = two_prompts(np.ones(3), np.ones(3))
    with pytest.raises(BisectError, match=next(iter(options))):
        check_change(evaluate, 3, **options)
    assert evaluate.calls == 0


def test_the_ways_to_excuse_cases_share_one_error_rate():
    """Four cases are lost where three may be. The evidence that luck gives each is at most exponential."""
    luck = np.sort(np.random.default_rng(0).exponential(size=(100_000, 4)))
    bars = [Share(0.05).bar_for_all_but(3, excused) for excused in range(4)]
    assert 0.04 < (luck >= bars).any(axis=1).mean() <= 0.05


def test_a_store_spares_the_good_prompt_and_older_prompts_do_too(two_prompts):
    scores = np.arange(200) % 10 != 0
    for prompt in (GOOD, older_prompt(0)):
        evaluate = two_prompts(scores, scores)
        result = run(evaluate, earlier=stored(scores, prompt=prompt))
        good_calls, bad_calls = calls_by_prompt(evaluate)
        assert result.status == "passed" and good_calls < 70 and bad_calls < 450
        assert not np.isnan(result.bad_means).any() and np.isnan(result.good_means).sum() > 150
        assert (result.good.estimate, result.bad.estimate, result.delta.estimate) == pytest.approx((0.9, 0.9, 0))


def test_a_gain_that_the_store_hides_is_inside_the_interval(two_prompts):
    results = [run(two_prompts(np.arange(200) >= 20, np.ones(200)), seed, stored(np.ones(200))) for seed in range(10)]
    assert all(result.status == "passed" and result.delta.high > 0.1 and result.good.low < 0.9 for result in results)


@pytest.mark.parametrize("quick", [False, True])
def test_a_forged_store_fails_no_change(two_prompts, quick):
    scores = np.arange(20) % 2
    forged = [*stored(np.ones(20), 50), *stored(np.zeros(20), 50, BAD), ((GOOD, 99), 1.0), ((GOOD, 0), 7.0)]
    assert run(two_prompts(scores, scores), earlier=forged, min_drop=0.1, quick=quick).status == "passed"


@pytest.mark.parametrize("forged", [np.zeros(20), np.ones(20)])
def test_a_forged_store_hides_no_loss(two_prompts, forged):
    evaluate = two_prompts(np.arange(20) > 0, np.arange(20) != 7)
    result = run(evaluate, earlier=[*stored(forged, 50), *stored(forged, 50, BAD)])
    assert (result.status, [loss.case for loss in result.losses]) == ("failed", [7])


@pytest.mark.parametrize(("weight", "status"), [(0.01, "passed"), (10, "failed")])
def test_the_mean_is_weighted_and_the_losses_are_not(two_prompts, weight, status):
    good, weights = np.ones(20), with_scores(np.ones(20), slice(2), weight)
    result = run(two_prompts(good, with_scores(good, slice(2), 0)), weights=weights, max_regression_rate=0.1)
    assert (result.status, len(result.losses)) == (status, 2)
    assert result.delta.estimate == pytest.approx(-2 * weight / weights.sum(), abs=0.002)
    assert run(two_prompts(good, with_scores(good, slice(2), 0)), weights=weights).status == "failed"


@pytest.mark.parametrize(("accepted", "status"), [([3], "failed"), ([3, 4], "passed")])
def test_an_accepted_loss_counts_for_nothing(two_prompts, accepted, status):
    result = run(two_prompts(np.ones(18), with_scores(np.ones(18), [3, 4], 0)), accepted=accepted)
    assert (result.status, [loss.case for loss in result.losses]) == (status, [4] * (status == "failed"))
    assert (result.good_means[3], result.bad_means[3]) == (1, 0)


@pytest.mark.parametrize(("drop", "status"), [(0.3, "passed"), (0.45, "passed"), (0.5, "failed")])
def test_a_graded_case_is_lost_from_min_change_on(two_prompts, drop, status):
    good = np.full(20, 0.7)
    bad = with_scores(with_scores(good, 0, 0.7 - drop), [1, 2], 1)
    assert run(two_prompts(good, bad, steps=0), min_drop=0.05).status == status


@pytest.mark.parametrize("has_store", [False, True])
def test_quick_takes_about_one_run_and_says_what_it_could_have_missed(two_prompts, flaky_suite, has_store):
    good = flaky_suite(200)
    for drop in (0, 0.04):
        evaluate = two_prompts(good, good * (1 - drop / good.mean()))
        result = run(evaluate, earlier=stored(good) * has_store, quick=True)
        assert (result.status, result.could_have_missed) == ("passed", pytest.approx(-result.delta.low))
        assert drop < result.could_have_missed < drop + 0.2
        assert evaluate.calls < (1.8 if has_store else 2.2) * 200 and len(evaluate.rounds) <= 6
    result = run(two_prompts(good, with_scores(good, slice(3), 0)), earlier=stored(good) * has_store, quick=True)
    assert (result.status, len(result.losses), result.could_have_missed) == ("failed", 3, None)


def test_quick_fails_a_large_drop_that_loses_no_case_and_passes_nothing_unseen(two_prompts):
    assert run(two_prompts(np.full(50, 0.8), np.full(50, 0.5), steps=0), quick=True).reasons == ("mean_dropped",)
    assert run(two_prompts(np.ones(50), np.ones(50), budget=20), quick=True).status == "inconclusive"
    assert run(two_prompts(np.ones(50), with_scores(np.ones(50), 0, np.nan)), quick=True).reasons == ("missing_cases",)


@pytest.mark.parametrize(("drop", "status"), [(0, "passed"), (0.06, "passed"), (0.1, "inconclusive"), (0.14, "failed")])
def test_a_margin_tests_the_mean_alone(two_prompts, drop, status):
    good = np.full(50, 0.8)
    evaluate = two_prompts(good, with_scores(good, slice(10), 0.8 - 5 * drop), steps=0)
    result = run(evaluate, margin=0.1)
    assert (result.status, result.losses, result.unresolved) == (status, (), ())
    assert evaluate.calls < 1000


def test_a_verdict_may_be_asked_at_any_time_and_changes_nothing(two_prompts, flaky_suite):
    def play(is_nosy):
        gate, evaluate = Gate(GOOD, BAD, GateRules(20, min_drop=0.2)), two_prompts(*[flaky_suite(20)] * 2)
        while trials := gate.ask():
            for number, score in reversed(list(enumerate(evaluate(trials), gate.asked - len(trials)))):
                assert not (is_nosy and number % 10 == 1 and (gate.ask() or gate.verdict().status == "failed"))
                gate.tell(number, score)
        return evaluate.rounds, gate.verdict().status

    assert play(is_nosy=True) == play(is_nosy=False)


def test_stored_scores_tell_the_kinds_of_case_apart():
    """Cases 0 and 1 always give one score, 2 is a coin, 3 flips with the wording, and 4 has run once."""
    versions = [stored([1, 0, 0.5, number % 2], 4, older_prompt(number)) for number in range(4)]
    earlier = [*(each for version in versions for each in version), ((GOOD, 4), 1.0)]
    assert case_kinds(6, earlier) == ["steady", "steady", "flaky", "borderline", "unknown", "unknown"]
    assert case_kinds(1, []) == ["unknown"]


@pytest.mark.parametrize(
    ("good", "bad", "rules"),
    [
        ([1, 1], [0.9, 0.9], {"min_drop": 0.1, "max_regression_rate": 1}),
        ([1, 0], [0.5, 1], {"min_drop": 0.5}),
    ],
    ids=["mean", "case"],
)
def test_a_change_at_the_very_limit_seldom_passes(two_prompts, good, bad, rules):
    """The store calls it harmless. At a true error rate of 10%, this would fail five times in six."""
    store = [*stored(good, 50), *stored(good, 50, BAD)]
    results = [run(two_prompts(good, bad, seed=seed, budget=45), seed, store, **rules) for seed in range(150)]
    assert 0 < sum(result.status == "passed" for result in results) <= 11


def test_a_harmless_change_stays_cheap_and_a_store_makes_it_cheaper(two_prompts):
    """As on a hosted model: a few cases always fail, and a few are flaky."""
    scores, costs = np.repeat([1, 0, 0.4, 0.8], [80, 12, 4, 4]), []
    for earlier in ([], stored(scores, 20)):
        evaluates = [two_prompts(scores, scores, seed=seed) for seed in range(10)]
        assert sum(run(each, seed, earlier).status == "passed" for seed, each in enumerate(evaluates)) >= 9
        costs.append(np.mean([each.calls for each in evaluates]))
    assert costs[0] < 1100 and costs[1] < 580
    assert 1 / 1.5 < likely_gate_calls(GateRules(100), earlier) / costs[1] < 1.5
