from collections import Counter

import numpy as np
import pytest

from inspect_bisect.engine.blame import HunkBlame, blame_calls, token_effects

CASES = np.arange(40)


def blame(evaluate, *sizes, **options):
    return evaluate.answer(HunkBlame(*sizes, **options))


def interacting(hunks):
    """Hunks 1 and 2 together break ten cases, hunk 3 mends eight, and hunk 4 does nothing."""
    return np.where(CASES < 10, not hunks >= {1, 2}, np.where(CASES < 18, 3 in hunks, 1.0))


def test_an_effect_is_bad_minus_bad_with_the_hunk_reverted(simulated):
    evaluate = simulated(interacting)
    result = blame(evaluate, 4, 40, epochs=3)
    effects = result.score.hunks
    assert {hunk: effect.estimate for hunk, effect in effects.items()} == {1: -0.25, 2: -0.25, 3: 0.2, 4: 0}
    assert effects[1].high < 0 < effects[3].low
    assert effects[4].low < 0 < effects[4].high
    assert result.score.total.estimate == -0.05
    assert (result.epochs, result.finished, evaluate.calls) == (3, True, blame_calls(4, 40, 3))


def test_intervals_hold_for_all_hunks_together(simulated):
    results = [
        blame(simulated(lambda _: np.full(30, 0.5), seed=s), 12, 30, alpha=0.2, epochs=2).score for s in range(40)
    ]
    assert sum(any(not each.low <= 0 <= each.high for each in r.hunks.values()) for r in results) <= 8


def test_a_single_hunk_is_the_total_and_is_paid_for_once(two_prompts):
    evaluate = two_prompts([1, 1], [0, 1])
    score = blame(evaluate, 1, 2, epochs=100).score
    assert score.hunks == {1: score.total}
    assert (evaluate.calls, len(evaluate.rounds)) == (400, 8)


@pytest.mark.parametrize("epochs_paid", [0, 2])
def test_concludes_from_the_epochs_paid_for(simulated, epochs_paid):
    result = blame(simulated(interacting, budget=blame_calls(4, 40, epochs_paid)), 4, 40, epochs=5)
    assert (result.epochs, result.finished) == (epochs_paid, False)
    assert result.score.hunks[1].low < -0.25 < result.score.hunks[1].high


def test_errors_are_not_blamed_on_a_hunk(simulated):
    result = blame(simulated(lambda hunks: [1, 1 if 2 in hunks else np.nan]), 2, 2, epochs=2)
    assert (result.missing, result.score.hunks[2].estimate) == ((1,), 0)


def test_tokens_of_the_same_draws(simulated):
    evaluate = simulated(interacting)
    blame(evaluate, 4, 40, epochs=2)
    rng = np.random.default_rng(0)
    trials = [trial for batch in evaluate.rounds for trial in batch]
    tokens = [((hunks, case), 1000 * case + 300 * (4 in hunks) + rng.normal(0, 20)) for hunks, case in trials]
    effects = token_effects(tokens, 4, 40)
    assert 280 < effects.hunks[4].low < 300 < effects.hunks[4].high < 320
    assert effects.hunks[1].low < 0 < effects.hunks[1].high


def like_the_demo(hunks):
    """Hunk 11 breaks six of 36 cases, and any answer slips now and then."""
    return 0.97 * np.where(np.arange(36) < 6, 0.05 if 11 in hunks else 1, 1)


def test_default_shows_the_harm_in_under_40_runs_of_the_suite(simulated):
    evaluate = simulated(like_the_demo)
    effects = blame(evaluate, 17, 36).score.hunks
    assert [hunk for hunk, effect in effects.items() if not effect.low < 0 < effect.high] == [11]
    assert effects[11].low < -0.97 * 0.95 / 6 < effects[11].high < 0
    assert blame_calls(17, 36) / 1.5 < evaluate.calls <= blame_calls(17, 36) < 40 * 36
    calls = Counter(hunks for trials in evaluate.rounds for hunks, _ in trials)
    by_hunk = {hunk: calls[frozenset(range(1, 18)) - {hunk}] for hunk in effects}
    assert by_hunk[11] > 1.5 * np.median(list(by_hunk.values()))


def test_earlier_scores_steer_and_are_no_evidence(simulated):
    bad = frozenset({1, 2})
    earlier = [((hunks, case), float(hunks != bad)) for hunks in (bad, bad - {1}) for case in range(40)] * 20
    evaluate = simulated(lambda _: np.full(40, 0.5))
    effect = blame(evaluate, 2, 40, earlier=earlier).score.hunks[1]
    assert effect.low < 0 < effect.high and abs(effect.estimate) < 0.25
    assert len({hunks for hunks, _ in evaluate.rounds[0]}) == 4


def test_default_with_lost_cases_and_a_short_budget(simulated):
    lost = blame(simulated(lambda hunks: [1, np.nan, 1 if 2 in hunks else np.nan]), 2, 3)
    assert (lost.missing, lost.score.hunks[2].estimate, lost.finished) == ((1, 2), 0, True)
    short = blame(simulated(interacting, budget=100), 4, 40)
    assert (short.epochs, short.finished, short.score.total) == (0, False, (0, -1, 1))
