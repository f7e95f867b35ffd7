"""The race and the verification, on simulated scores. benchmarks/fix.py measures their rates and costs."""

import numpy as np
import pytest

from inspect_bisect.engine.race import BAD, GOOD, REVERT, Race, Scoreboard, observed, survey
from inspect_bisect.engine.race.verification import Verification
from inspect_bisect.engine.stats import GateRules

N_CASES, BROKEN, SOUND = 50, list(range(8)), 3


def world(slip=0.0):
    """The culprit breaks eight cases on the first scorer, and lifts the second everywhere."""
    good = np.tile([1 - slip, slip], (N_CASES, 1))
    sound = np.full((N_CASES, 2), 1 - slip)
    return {GOOD: good, BAD: changed(sound, BROKEN, slip), REVERT: good, SOUND: sound}


def changed(prompt, cases, to, scorer=0):
    prompt = prompt.copy()
    prompt[cases, scorer] = to
    return prompt


def start(prompts, seed=0, known_broken=BROKEN):
    rng = np.random.default_rng(seed)

    def observe(calls):
        expected = np.array([prompts[prompt][case] for prompt, case in calls])
        return np.where(np.isnan(expected), np.nan, rng.random(expected.shape) < expected)

    board = Scoreboard(observe, (N_CASES, 2), seed=seed)
    return board, survey(board, known_broken, min_drop=0.1)


def rules(alpha=0.05, rate=0, must_hold=(), require_improvement=False):
    return GateRules(N_CASES, alpha, 0.1, 0.5, rate, must_hold, require_improvement)


def race(board, found, **limits):
    return Race(board, found, rules(**limits))


@pytest.mark.parametrize("slip", [0.0, 0.01])
def test_each_kind_of_unsound_candidate_is_dropped_for_its_own_fault(slip):
    prompts = world(slip)
    board, found = start(prompts)
    sound, held_out = prompts[SOUND], [case for case in BROKEN if found.held_out[case]]
    unsound = {
        "mend": prompts[BAD],
        "mend_held_out": changed(sound, held_out, 0),
        "keep_culprit_gain": changed(sound, slice(20, None), 0, scorer=1),
        "hold_cases": changed(sound, [30], 0),
        "answer": changed(sound, slice(30, None), np.nan),
    }
    prompts |= dict(enumerate(unsound.values(), SOUND + 1))
    contest = race(board, found)
    assert contest.run(dict.fromkeys(range(SOUND + 1, len(prompts)), 1)) is None
    goals = [contest.shortfalls[prompt].goal for prompt in sorted(contest.shortfalls)]
    assert goals == list(unsound) and len(held_out) == 4
    assert contest.run({SOUND: 9}) == SOUND


def test_a_tie_goes_to_the_smaller_edit_and_a_clear_lead_does_not():
    prompts = world()
    prompts |= {4: prompts[SOUND], 5: changed(prompts[SOUND], slice(8, 17), 0, scorer=1)}
    assert race(*start(prompts)).run({SOUND: 5, 4: 2, 5: 1}) == 4


def test_a_loss_within_the_allowance_is_fatal_only_where_the_gate_says_so():
    prompts = world()
    prompts[SOUND] = changed(prompts[SOUND], [30], 0)
    board, found = start(prompts)
    assert race(board, found, rate=0.02, must_hold=[31]).run({SOUND: 1}) == SOUND
    for goal, limit in {"must_hold": {"must_hold": [30]}, "hold_mean": {"require_improvement": True}}.items():
        contest = race(board, found, rate=0.02, **limit)
        assert (contest.run({SOUND: 1}), contest.shortfalls[SOUND].goal) == (None, goal)
    verification = Verification(board, found, SOUND, rules(rate=0.02, must_hold=[30]))
    assert verification.test_cases(0, np.arange(N_CASES)).goal == "must_hold"


def test_the_survey_tells_the_culprits_gains_from_those_of_other_hunks():
    prompts = world()
    prompts[REVERT] = prompts[SOUND]
    board, found = start(prompts, known_broken=[])
    assert np.flatnonzero(found.broken[:, 0]).tolist() == BROKEN
    assert found.improved[:, 1].sum() == N_CASES - len(BROKEN) and not found.sees_purpose
    assert [observed(board, found, prompt).gains_kept for prompt in (GOOD, BAD, REVERT)] == [0, 1, 1]
    prompts[4] = prompts[GOOD]
    contest = race(board, found)
    assert (contest.run({4: 1}), contest.shortfalls[4].goal) == (None, "keep_other_gain")


def test_a_candidate_at_a_limit_is_verified_no_more_often_than_alpha():
    """With a large alpha and no race before it, so that a few runs can show an excess."""
    alpha, runs, passed = 0.2, 60, {"mean": 0, "cases": 0}
    prompts = world()
    board, found = start(prompts)
    requirement = found.requirements[0]
    prompts |= {4: changed(prompts[SOUND], BROKEN, 1 - requirement.margin), 5: changed(prompts[SOUND], [30], 0.5)}
    board.cover([4, 5], range(N_CASES))
    for _ in range(runs):
        passed["mean"] += not Verification(board, found, 4, rules(alpha)).test(requirement)
        passed["cases"] += not Verification(board, found, 5, rules(alpha)).test_cases(0, np.array([30, 31]))
    assert all(0 < count <= alpha * runs + 2 * np.sqrt(alpha * runs) for count in passed.values()), passed


def test_all_verifications_share_one_error_rate(monkeypatch):
    spent = []
    monkeypatch.setattr(Verification, "test_cases", lambda self, *_: spent.append(self._alpha) or "failed")
    prompts = world()
    prompts |= dict.fromkeys(range(4, 7), prompts[SOUND])
    contest = race(*start(prompts))
    assert contest.run({3: 1, 4: 1}) is contest.run({5: 1, 6: 1}) is None
    assert len(spent) == 4 and sum(spent) <= 0.05
