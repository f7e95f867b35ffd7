"""The error rate, from its parts and as a whole. alpha is large so that a few runs can show an excess."""

import math
from itertools import count

import numpy as np
import pytest

from inspect_bisect import find_culprits
from inspect_bisect.engine.search.batches import Batch
from inspect_bisect.engine.search.betting import ABOVE, BELOW, Bet
from inspect_bisect.engine.search.claims import Claims
from inspect_bisect.engine.search.rounds import Budget, run_round
from inspect_bisect.engine.search.tally import GOOD, Tally

ALPHA, RUNS = 0.2, 50
BAD = frozenset({1})


def run_batch(eval_, rates, follow_ups, rng):
    tally = Tally(1, len(rates))
    batch = Batch(tally.rows([GOOD, BAD]), np.array([rates, rates]), rng, retry=True)
    batch.follow(np.array([True, True]), np.full(len(rates), follow_ups))
    while batch.open:
        run_round([batch], tally, Budget(eval_, None), rng)
    return batch, tally


def test_follow_ups_keep_the_means_and_cut_the_variance(suite):
    eval_ = suite([0.8], (bool, [0], 0.6))
    batch, _ = run_batch(eval_, [5000], 8, np.random.default_rng(0))
    assert batch.scores.mean(axis=1) == pytest.approx([0.8, 0.6], abs=0.015)
    assert np.var(batch.scores[0] - batch.scores[1]) < 0.4 / 2


def test_a_bet_on_the_truth_gains_nothing_on_average_however_wrong_the_guesses(suite):
    eval_, rng = suite([1, 0.5, 0.9], (bool, [0, 1, 2], [0.7, 0.8, 0.5])), np.random.default_rng(0)
    rates, guess, stake, truth = np.array([0.4, 1.5, 0.7]), np.array([0.8, 0.9, -0.2]), 0.2, 0.4
    wealth = []
    for _ in range(1200):
        batch, tally = run_batch(eval_, rates, 2, rng)
        bet = Bet(batch, [0, 1], guess, rates, stake)
        wealth.append([math.exp(bet.winnings(way, tally) - way * stake * truth) for way in (ABOVE, BELOW)])
    assert all(0.9 < mean < 1.02 for mean in np.mean(wealth, axis=0))


def test_claims_share_alpha_only_along_one_line():
    claims = Claims(Tally(4, 1), ALPHA)
    a, b, c, d = ((frozenset({hunk}), GOOD) for hunk in range(1, 5))
    dismissal = claims.single(a, BELOW, 1, share=0.3)
    first, second = claims.chain([a, b], confident=bool)
    same, fork, after_fork = claims.chain([a, c, d], confident=bool)
    (restart,) = claims.chain([b], confident=bool)
    assert same is first
    assert restart is not second
    assert (second.alpha, after_fork.alpha) == (first.alpha, fork.alpha)
    assert dismissal.alpha + first.alpha + fork.alpha + restart.alpha == pytest.approx(ALPHA - claims.unspent)
    assert claims.unspent > 0


def test_a_claim_counts_only_later_bets_and_returns_its_share_when_confirmed(suite):
    pair, rates = (GOOD, BAD), np.array([20.0])
    batch, tally = run_batch(suite([1], (bool, [0], 0)), rates, 0, np.random.default_rng(0))
    bet, claims = Bet(batch, [0, 1], np.zeros(1), rates, stake=10), Claims(tally, ALPHA)
    claims.contrasts[pair].bets.append(bet)
    (claim,) = claims.chain([pair], confident=bool)
    assert not claim.confirmed
    assert claims.unspent < ALPHA
    claims.contrasts[pair].bets.append(bet)
    assert claim.confirmed
    assert claims.unspent == ALPHA


def test_forged_logs_do_not_convict_a_harmless_hunk(suite):
    logs = [((GOOD, case), 1) for case in range(20)] + [((BAD, case), case >= 6) for case in range(20)]
    verdicts = [
        suite([0.5] * 20, n_hunks=1, seed=seed).search(alpha=ALPHA, min_drop=0.15, seed=seed, earlier=logs * 20)
        for seed in range(RUNS)
    ]
    assert np.mean([verdict.status == "found" for verdict in verdicts]) <= ALPHA


def test_a_drop_of_exactly_min_drop_is_seldom_dismissed(suite):
    verdicts = [
        suite([0.6] * 20, (bool, range(20), 0.45), n_hunks=1, seed=seed).search(alpha=ALPHA, min_drop=0.15, seed=seed)
        for seed in range(RUNS)
    ]
    assert np.mean([verdict.status == "no_regression" for verdict in verdicts]) <= ALPHA
    gains = [verdict.recovered for verdict in verdicts if verdict.status == "found"]
    assert len(gains) > RUNS / 2
    assert np.mean([low <= 0.15 <= high for _, low, high in gains]) >= 1 - ALPHA


def test_a_provider_that_gets_worse_does_not_convict_a_hunk():
    def search(seed):
        rng, clock = np.random.default_rng(seed), count()

        def evaluate(trials):
            return [float(rng.random() < max(0.95 - next(clock) / 1000, 0.4)) for _ in trials]

        return find_culprits(evaluate, 4, 30, alpha=ALPHA, min_drop=0.15, seed=seed)

    assert np.mean([search(seed).status == "found" for seed in range(15)]) <= ALPHA
