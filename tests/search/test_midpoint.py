import math

import pytest

from inspect_bisect.engine.loop import drive
from inspect_bisect.engine.search import MidpointSearch
from inspect_bisect.errors import BisectError


def bisect_midpoint(evaluate, *sizes, max_calls=None, **options):
    drive(search := MidpointSearch(*sizes, **options), evaluate, max_calls)
    return search.verdict()


@pytest.mark.parametrize("culprit", range(1, 8))
def test_it_halves_its_way_to_any_hunk(suite, culprit):
    eval_ = suite([1] * 20, (lambda hunks: culprit in hunks, range(8), 0), n_hunks=7)
    verdict = bisect_midpoint(eval_, 7, 20, epochs=2)
    assert (verdict.status, verdict.culprits, verdict.revert) == ("found", (culprit,), (culprit,))
    assert verdict.recovered.estimate == verdict.drop.estimate == pytest.approx(0.4)
    assert verdict.calls == len(eval_.trials) <= 2 * 20 * (2 + 3 + 2)


def test_ends_that_look_alike_are_inconclusive_and_a_better_prompt_is_no_regression(suite):
    alike = bisect_midpoint(suite([1] * 20), 8, 20)
    assert (alike.status, len(alike.suspects), alike.calls) == ("inconclusive", 8, 40)
    assert bisect_midpoint(suite([0] * 20, (bool, range(10), 1)), 8, 20).status == "no_regression"


@pytest.mark.parametrize(("max_calls", "suspects", "left"), [(10, 8, 140), (60, 4, 80), (110, 1, 40)])
def test_a_budget_leaves_the_suspects_and_the_calls_to_go(suite, max_calls, suspects, left):
    verdict = bisect_midpoint(suite([1] * 20, (lambda hunks: 3 in hunks, range(8), 0)), 8, 20, max_calls=max_calls)
    assert (verdict.status, verdict.calls, verdict.calls_to_settle) == ("inconclusive", max_calls, left)
    assert len(verdict.suspects) == suspects
    assert 3 in verdict.suspects


def test_one_failed_call_does_not_hide_what_the_repeats_show(suite):
    eval_ = suite([1] * 20, (lambda hunks: 3 in hunks, [5], 0))

    def evaluate(trials):
        """The first trial fails, and so does each attempt to run it again."""
        scores = eval_(trials)
        return [math.nan, *scores[1:]] if len(eval_.rounds) <= 4 else scores

    verdict = bisect_midpoint(evaluate, 8, 20, epochs=2)
    assert verdict.culprits == (3,)


def test_no_scores_and_no_epochs():
    verdict = bisect_midpoint(lambda trials: [math.nan] * len(trials), 8, 20)
    assert (verdict.status, verdict.calls_to_settle) == ("inconclusive", None)
    with pytest.raises(BisectError, match="epochs"):
        bisect_midpoint(lambda trials: [], 8, 20, epochs=0)
