"""A slow call holds nothing up, and no quicker call stands in for it."""

import math
import random
from collections import Counter

import pytest

from inspect_bisect.engine.loop import Followed
from inspect_bisect.engine.search import CulpritSearch
from inspect_bisect.engine.sweep import CaseSweep

GOOD, BAD = frozenset(), frozenset({1, 2, 3, 4})


def scorer(seed, harm=0.8):
    """The n-th call of a trial always has the same score. Hunk 3 breaks cases 0 to 3."""
    calls = Counter()

    def score(trial):
        calls[trial] += 1
        chance = 0.9 - harm * (3 in trial[0] and trial[1] < 4)
        return float(random.Random(f"{seed} {sorted(trial[0])} {trial[1]} {calls[trial]}").random() < chance)

    return score


def play(search, score, is_slow, budget=math.inf):
    """Tell a slow score only when there is nothing else to tell. Returns the trials and the times that was so."""
    asked, quick, slow, waits = [], [], [], 0
    while True:
        for trial in search.ask():
            value = score(trial)
            (slow if is_slow(len(asked), trial, value) else quick).append((len(asked), value))
            asked.append(trial)
        if search.done or len(asked) - len(quick) - len(slow) >= budget:
            return asked, waits
        if not quick:
            waits, quick, slow = waits + 1, slow, []
        search.tell(*quick.pop(0))


def sweep(seed):
    return CaseSweep(GOOD, BAD, 12, seed=seed)


@pytest.mark.parametrize("seed", range(5))
def test_sweep_lists_only_broken_cases_when_the_surprising_calls_are_slow(seed):
    search = sweep(seed)
    play(search, scorer(seed), lambda _, trial, value: value == (trial[0] == BAD and trial[1] < 4))
    assert set() < {change.case for change in search.verdict().broken} <= {0, 1, 2, 3}


def test_sweep_that_the_budget_cuts_off_is_not_finished():
    search = sweep(0)
    play(search, scorer(0), lambda *_: False, budget=25)
    assert not search.verdict().finished


def test_search_goes_on_without_slow_calls_and_is_followed_by_the_sweep():
    second = sweep(0)
    both = Followed(CulpritSearch(4, 12, min_drop=0.1), range(12), lambda _: second)
    asked, waits = play(both, scorer(0), lambda number, *_: number % 25 == 2)
    assert both.verdict().culprits == (3,) and second.verdict().finished
    assert both.verdict().calls < len(asked) and waits < both.verdict().rounds


def test_harmless_change_is_not_blamed_when_its_good_answers_are_slow():
    for seed in range(3):
        search = CulpritSearch(4, 12, min_drop=0.3, seed=seed)
        play(search, scorer(seed, harm=0), lambda number, trial, value: 3 in trial[0] and value and number % 2)
        assert search.verdict().status == "no_regression"
