"""What a search costs, and when it goes on or stops."""

import numpy as np
import pytest

from inspect_bisect import find_culprits
from inspect_bisect.engine.search import likely_search_calls
from inspect_bisect.trials import GOOD


def eroded(harms, seed):
    """Searches 40 flaky cases, of which each hunk takes so much off every one."""
    rng, rates = np.random.default_rng(seed), np.linspace(0.5, 0.9, 40)

    def evaluate(trials):
        expected = [rates[case] - sum(harms[hunk - 1] for hunk in hunks) for hunks, case in trials]
        return (rng.random(len(trials)) < expected).astype(float).tolist()

    return find_culprits(evaluate, len(harms), len(rates), min_drop=0.05, seed=seed, max_calls=100_000)


def test_a_plain_break_stays_cheap(noisy):
    verdicts = [noisy(seed).search(seed=seed) for seed in range(10)]
    assert all(verdict.culprits == (11,) for verdict in verdicts)
    assert np.mean([verdict.calls for verdict in verdicts]) < 400


@pytest.mark.slow
def test_a_drop_that_is_spread_over_several_hunks_is_mended():
    harms = np.array([0.11, 0, 0.1, 0.1, 0, 0.09])
    verdicts = [eroded(harms, seed) for seed in range(6)]
    assert sum(harms[np.array(verdict.revert) - 1].sum() >= 0.75 * harms.sum() for verdict in verdicts) >= 5
    assert np.mean([verdict.calls for verdict in verdicts]) < 7000


@pytest.mark.slow
def test_a_drop_that_no_hunk_explains_comes_to_an_end():
    verdicts = [eroded([0.01] * 30, seed) for seed in range(4)]
    assert all(
        verdict.finished and verdict.calls < 60_000 and verdict.status != "no_regression" for verdict in verdicts
    )


def test_the_price_follows_the_noise_in_the_store():
    steady, flaky = ([((GOOD, case), run % period == 0) for case in range(40) for run in range(6)] for period in (1, 2))
    cheap, dear = (likely_search_calls(6, 40, 0.05, earlier=store) for store in (steady, flaky))
    assert 80 < cheap < likely_search_calls(6, 40, 0.05) < dear
    assert 1 / 2.5 < dear / eroded([0.08, 0, 0, 0, 0, 0], seed=0).calls < 2.5
