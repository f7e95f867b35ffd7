"""The error rate, from its parts and as a whole."""

import math
from itertools import count

import numpy as np
import pytest
from scipy.stats import binomtest

from inspect_bisect import find_culprits
from inspect_bisect.engine.betting import Batch, Contrast, Design, RoundBet, RunningBet
from inspect_bisect.engine.proof import Plan, Proof
from inspect_bisect.engine.search import CulpritSearch, HunkGroup
from inspect_bisect.trials import GOOD

BAD = frozenset({1})
HARM = (Contrast(GOOD, BAD),)


def design(rates, guesses, paired=False):
    rates = np.array(rates, dtype=float)
    cases = np.ones(rates.shape[1], dtype=bool)
    return Design((GOOD, BAD), rates, np.array(guesses, dtype=float), cases & paired, 1.0 * cases)


def start(proof, plan, rng):
    proof.place(batch := Batch(plan.design, rng), plan)
    return batch


def draw(batch, means, rng):
    for index, (prompt, case) in enumerate(batch.trials):
        batch.record(index, float(rng.random() < means[prompt == BAD][case]))


@pytest.mark.parametrize("paired", [False, True])
def test_a_bet_on_the_truth_gains_nothing_on_average_however_wrong_the_guesses(paired):
    rng, means = np.random.default_rng(0), [[1, 0.5, 0.9], [0.7, 0.8, 0.5]]
    plan, values = design([[0.4, 1.5, 0.7]] * 2, [[0.8, 0.9, 0.2], [0.3, 0.1, 0.6]], paired), []
    for _ in range(3000):
        batch = Batch(plan, rng)
        bet = RoundBet(batch, Contrast(GOOD, BAD, margin=-0.4 / 3), 0.2)
        draw(batch, means, rng)
        values.append(math.exp(bet.log_e_value()))
    assert 0.9 < np.mean(values) < 1.02


def test_a_running_bet_gains_nothing_on_a_false_claim_however_its_stakes_follow_the_draws():
    """The second round stakes on whichever cells did best in the first, so each cell ends with a stake of its own."""
    rng, means, values = np.random.default_rng(0), [[0.9, 0.5], [0.6, 0.8]], []
    for _ in range(1500):
        bet, stakes = RunningBet(HARM[0], np.array([1.0, 1.0])), np.full((2, 2), 0.3)
        for _ in range(2):
            bet.place(batch := Batch(design(np.ones((2, 2)), means), rng), stakes)
            draw(batch, means, rng)
            stakes = 0.1 + 0.3 * (batch.scores == [[1], [0]])
        values.append(math.exp(bet.log_e_value()))
    assert 0.8 < np.mean(values) < 1.02


def test_a_false_claim_is_confirmed_in_alpha_of_the_runs_and_no_more():
    """All or nothing, on a case that passes 4.9% of the time: the bound is as tight as it gets, so 6.5% would fail."""
    rng, runs, confirmed = np.random.default_rng(0), 4000, 0
    claim, plan = (Contrast(GOOD, BAD, margin=1 - 0.049),), design([[1], [0]], [[0.049], [1]])
    for _ in range(runs):
        proof = Proof(0.05)
        draw(start(proof, Plan(plan, {claim: (20.0,)}, {claim: 0.05}), rng), [[0.049], [1]], rng)
        confirmed += bool(proof.standing().confirmed)
    assert 0.04 < confirmed / runs < 0.06


def test_a_confirmed_claim_returns_its_alpha_and_a_losing_one_only_what_it_is_still_worth():
    rng, plan = np.random.default_rng(0), design([[9], [9]], [[1], [0]])
    proof, false = Proof(0.05), (Contrast(BAD, GOOD),)
    draw(start(proof, Plan(plan, {HARM: (3.0,), false: (1.0,)}, {HARM: 0.03, false: 0.01}), rng), [[1], [0]], rng)
    assert (proof.standing().confirmed, proof.standing().unspent) == ((), pytest.approx(0.01))
    draw(start(proof, Plan(plan, {HARM: (0.6,)}), rng), [[1], [0]], rng)
    assert (proof.standing().confirmed, proof.standing().unspent) == ((HARM,), pytest.approx(0.04 + 0.01 / math.e))


def test_an_open_claim_that_is_winning_returns_no_more_than_it_was_given():
    rng, plan = np.random.default_rng(0), design([[9], [9]], [[1], [0]])
    proof, false = Proof(0.05), (Contrast(BAD, GOOD),)
    draw(start(proof, Plan(plan, {HARM: (2.0,)}, {HARM: 0.05}), rng), [[1], [0]], rng)
    assert proof.standing().available(false) == pytest.approx(0.05)
    draw(start(proof, Plan(plan, {false: (1.0,)}, {false: 0.05}), rng), [[1], [0]], rng)
    standing = proof.standing()
    assert standing.available(HARM) == pytest.approx(0.05 / math.e)
    assert np.exp(standing.log_worth[HARM]) == pytest.approx(0.05 * math.e**2 - 0.05)


@pytest.mark.parametrize(("stake", "amount"), [(9.0, 0.01), (-1.0, 0.01), (1.0, 0.06), (1.0, -0.01)])
def test_the_proof_refuses_a_plan_that_would_break_it(stake, amount):
    with pytest.raises(ValueError, match=r"stake|error rate"):
        plan = Plan(design([[9], [9]], [[1], [0]]), {HARM: (stake,)}, {HARM: amount})
        start(Proof(0.05), plan, np.random.default_rng(0))


def test_a_draw_that_has_not_ended_counts_at_its_worst():
    proof, rng = Proof(0.05), np.random.default_rng(0)
    batch = start(proof, Plan(design([[4], [4]], [[1], [0]]), {HARM: (3.5,)}, {HARM: 0.05}), rng)
    scores = [float(prompt == GOOD) for prompt, _ in batch.trials]
    for index in range(7):
        batch.record(index, scores[index])
    assert not proof.standing().confirmed
    batch.record(7, scores[7])
    assert proof.standing().confirmed == (HARM,)


def test_the_whole_search_errs_in_alpha_of_the_runs_at_most(suite):
    """The drop is exactly `min_drop`, and the logs deny it. At a true rate of 10%, it would fail five times in six."""
    logs = [((hunks, case), 1) for hunks in (GOOD, BAD) for case in range(12)] * 20
    verdicts = [
        suite([1] * 12, (bool, range(12), 0.9), n_hunks=1, seed=seed).search(
            min_drop=0.1, seed=seed, earlier=logs, max_calls=250
        )
        for seed in range(150)
    ]
    print("ERR", sum(verdict.status == "no_regression" for verdict in verdicts))
    assert 0 < sum(verdict.status == "no_regression" for verdict in verdicts) <= 11


@pytest.mark.slow
def test_forged_logs_do_not_convict_a_harmless_hunk(suite):
    logs = [((GOOD, case), 1) for case in range(10)] + [((BAD, case), case >= 5) for case in range(10)]
    verdicts = [
        suite([0.5] * 10, n_hunks=1, seed=seed).search(min_drop=0.3, seed=seed, earlier=logs * 20)
        for seed in range(150)
    ]
    assert sum(verdict.status == "found" for verdict in verdicts) <= 11


@pytest.mark.slow
def test_a_drop_of_exactly_min_drop_is_seldom_dismissed(suite):
    verdicts = [
        suite([0.6] * 10, (bool, range(10), 0.3), n_hunks=1, seed=seed).search(min_drop=0.3, seed=seed)
        for seed in range(25)
    ]
    dismissed = sum(verdict.status == "no_regression" for verdict in verdicts)
    assert binomtest(dismissed, len(verdicts), 0.05, alternative="greater").pvalue > 0.05
    assert sum(verdict.status == "found" for verdict in verdicts) == len(verdicts) - dismissed


def test_a_provider_that_gets_worse_does_not_convict_a_hunk():
    def search(seed):
        rng, clock = np.random.default_rng(seed), count()

        def evaluate(trials):
            return [float(rng.random() < max(0.95 - next(clock) / 300, 0.4)) for _ in trials]

        return find_culprits(evaluate, 2, 20, min_drop=0.25, seed=seed)

    assert sum(search(seed).status == "found" for seed in range(8)) <= 1


@pytest.mark.parametrize("seed", range(4))
def test_hunks_that_only_need_each_other_do_not_convict_each_other(suite, seed):
    renamed_in_one_place = suite([1] * 20, (lambda hunks: 3 in hunks or (5 in hunks) != (6 in hunks), range(4), 0))
    assert renamed_in_one_place.search(seed=seed).causes == (HunkGroup("alone", (3,)),)


def test_cases_that_only_the_logs_can_score_do_not_pay_for_an_all_clear():
    logs = [((hunks, case), 1.0) for hunks in (GOOD, BAD) for case in range(40)]

    def evaluate(trials):
        return [math.nan if case >= 20 else 0.89 if hunks else 1 for hunks, case in trials]

    verdict = find_culprits(evaluate, 1, 40, min_drop=0.1, earlier=logs)
    assert (verdict.status, verdict.unscored) == ("found", tuple(range(20, 40)))


@pytest.mark.parametrize("seed", range(3))
def test_failures_that_depend_on_the_outcome_are_not_called_harm(suite, seed):
    harmless, rng = suite([0.7] * 20, n_hunks=2, seed=seed), np.random.default_rng(seed)

    def evaluate(trials):
        scores = zip(trials, harmless(trials), strict=True)
        return [math.nan if 2 in hunks and score and rng.random() < 0.6 else score for (hunks, _), score in scores]

    verdict = harmless.search(evaluate, min_drop=0.1, seed=seed, max_calls=20_000)
    assert (verdict.status, verdict.culprits, verdict.uneven_failures) == ("inconclusive", (), True)


def test_slow_calls_hold_up_no_round_and_are_not_left_out_of_a_proof(suite):
    """The calls that would refute the claim never end, so it must never be confirmed."""
    search, asked, rounds = CulpritSearch(2, 60, seed=0), 0, 0
    while trials := search.ask():
        rounds += 1
        for number, (hunks, case) in enumerate(trials, asked):
            if case >= 2 or rounds == 1:
                search.tell(number, float(not (1 in hunks and case in (2, 3))))
        asked += len(trials)
    assert rounds > 2
    assert not search.done
    assert search.verdict().culprits == ()
