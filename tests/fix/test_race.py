"""The race and the verification, on simulated scores. benchmarks/fix.py measures their rates and costs."""

import numpy as np
import pytest

from inspect_bisect.engine.gate import GateRules
from inspect_bisect.engine.loop import Script
from inspect_bisect.engine.race import BAD, GOOD, REVERT, Race, Shortfall, observed
from inspect_bisect.engine.race.verification import Verification

N_CASES, BROKEN = 50, list(range(8))
SOUND, *OTHERS = (frozenset({number}) for number in range(3, 10))


def world(slip=0.0):
    """The culprit breaks eight cases on the first scorer, and lifts the second everywhere."""
    good = np.tile([1 - slip, slip], (N_CASES, 1))
    sound = np.full((N_CASES, 2), 1 - slip)
    return {GOOD: good, BAD: changed(sound, BROKEN, slip), REVERT: good, SOUND: sound}


def changed(prompt, cases, to, scorer=0):
    prompt = prompt.copy()
    prompt[cases, scorer] = to
    return prompt


class Contest:
    """A race that has made its survey, on an eval whose expected scores are `prompts`."""

    def __init__(self, prompts, known_broken=BROKEN, margin=None, **rules):
        self.prompts, self.rng, self.calls = prompts, np.random.default_rng(0), 0
        first = GateRules(N_CASES, min_drop=0.1, **{"max_regression_rate": 0} | rules)
        self.race = Race([first, GateRules(N_CASES, min_drop=0.1, margin=margin)], alpha=0.05)
        self.survey = self.answer(self.race.begin(known_broken))

    def answer(self, question):
        asked = 0
        while trials := question.ask():
            for number, (prompt, case) in enumerate(trials, asked):
                expected = self.prompts[prompt][case]
                question.tell(number, np.where(np.isnan(expected), np.nan, self.rng.random(2) < expected))
            asked, self.calls = asked + len(trials), self.calls + len(trials)
        return question.verdict()

    def run(self, *candidates):
        return self.answer(self.race.run(dict.fromkeys(candidates, 1)))

    def goal(self, candidate):
        return self.race.shortfalls[candidate].goal


@pytest.mark.parametrize("slip", [0.0, 0.01])
def test_each_kind_of_unsound_candidate_is_dropped_for_its_own_fault(slip):
    contest = Contest(prompts := world(slip))
    sound, held_out = prompts[SOUND], [case for case in BROKEN if contest.survey.held_out[case]]
    unsound = {
        "mend": prompts[BAD],
        "mend_held_out": changed(sound, held_out, 0),
        "keep_culprit_gain": changed(sound, slice(20, None), 0, scorer=1),
        "hold_cases": changed(sound, [30], 0),
        "answer": changed(sound, slice(30, None), np.nan),
    }
    prompts |= dict(zip(OTHERS[:5], unsound.values(), strict=True))
    assert contest.run(*OTHERS[:5]) is None
    assert list(map(contest.goal, OTHERS[:5])) == list(unsound) and len(held_out) == 4
    assert contest.run(SOUND) == SOUND and contest.survey.is_whole_gate


def test_a_tie_goes_to_the_smaller_edit_and_a_clear_lead_does_not():
    prompts, (twin, weaker, *_) = world(), OTHERS
    prompts |= {twin: prompts[SOUND], weaker: changed(prompts[SOUND], slice(8, 17), 0, scorer=1)}
    contest = Contest(prompts)
    assert contest.answer(contest.race.run({SOUND: 5, twin: 2, weaker: 1})) == twin


def test_a_loss_within_the_allowance_is_fatal_only_where_the_gate_says_so():
    prompts = world()
    prompts[SOUND] = changed(prompts[SOUND], [30], 0)
    assert Contest(prompts, max_regression_rate=0.02, must_hold=[31]).run(SOUND) == SOUND
    assert Contest(prompts, accepted=[30]).run(SOUND) == SOUND
    for goal, limit in {"must_hold": {"must_hold": [30]}, "hold_mean": {"require_improvement": True}}.items():
        contest = Contest(prompts, max_regression_rate=0.02, **limit)
        assert (contest.run(SOUND), contest.goal(SOUND)) == (None, goal)


def test_a_candidate_is_not_judged_on_cases_that_other_hunks_flip_and_the_gate_says_so():
    prompts = {name: each if name == GOOD else changed(each, [40, 41], 0) for name, each in world().items()}
    prompts[OTHERS[0]] = changed(prompts[SOUND], [42], 0)
    contest = Contest(prompts, must_hold=[40])
    assert np.argwhere(contest.survey.inherited).tolist() == [[40, 0], [41, 0]] and not contest.survey.is_whole_gate
    assert (contest.run(OTHERS[0]), contest.race.shortfalls[OTHERS[0]].cases) == (None, (42,))
    assert contest.run(SOUND) == SOUND
    for patch in (SOUND, REVERT):
        (result,) = contest.answer(contest.race.check(patch))
        assert (result.status, [loss.case for loss in result.losses]) == ("failed", [40, 41])


def test_a_revert_that_loses_nothing_passes_the_gate_on_each_scorer():
    contest = Contest(world())
    assert [result.status for result in contest.answer(contest.race.check(REVERT))] == ["passed", "passed"]


def test_a_limit_on_an_amount_is_a_scorer_with_a_margin():
    """The second scorer is an amount here, and a score of 0 is at its cap."""
    prompts = {name: changed(each, slice(None), 1, scorer=1) for name, each in world().items()}
    prompts[OTHERS[0]] = changed(prompts[SOUND], slice(25), 0, scorer=1)
    prompts[SOUND] = changed(prompts[SOUND], slice(3), 0, scorer=1)
    contest = Contest(prompts, margin=0.2)
    assert (contest.run(OTHERS[0]), contest.goal(OTHERS[0])) == (None, "growth")
    assert contest.run(SOUND) == SOUND


def test_the_survey_tells_the_culprits_gains_from_those_of_other_hunks():
    prompts = world()
    prompts[REVERT], prompts[OTHERS[0]] = prompts[SOUND], prompts[GOOD]
    contest = Contest(prompts, known_broken=[])
    found, board = contest.survey, contest.race.board
    assert np.flatnonzero(found.broken[:, 0]).tolist() == BROKEN
    assert found.improved[:, 1].sum() == N_CASES - len(BROKEN) and not found.sees_purpose
    assert [observed(board, found, prompt).gains_kept for prompt in (GOOD, BAD, REVERT)] == [0, 1, 1]
    assert (contest.run(OTHERS[0]), contest.goal(OTHERS[0])) == (None, "keep_other_gain")


@pytest.mark.parametrize(
    ("cases", "to", "goals"), [(BROKEN, 0.3, {"mend", "mend_held_out"}), ([30], 0, {"hold_cases"})]
)
def test_verification_rests_on_fresh_draws_alone(cases, to, goals):
    """The candidate was sound whenever the race looked, and is not any more."""
    contest = Contest(prompts := world())
    contest.answer(Script(contest.race.board.cover([SOUND], range(N_CASES), 20)))
    prompts[SOUND] = changed(prompts[SOUND], cases, to)
    verification = Verification(contest.race.board, SOUND)
    assert contest.answer(Script(verification.shortfall(contest.survey, contest.race.rules, 0.05))).goal in goals


def test_the_gates_of_two_scorers_share_their_draws():
    contest = Contest({prompt: scores[:, [0, 0]] for prompt, scores in world().items()})
    before = contest.calls
    assert [gate.status for gate in contest.answer(contest.race.check(SOUND))] == ["passed", "passed"]
    # Each gate alone takes about five draws of every case.
    assert contest.calls - before < 7 * N_CASES


def test_all_verifications_share_one_error_rate(monkeypatch):
    spent = []

    def fail(self, survey, rules, alpha):
        spent.append(alpha)
        yield from ()
        return Shortfall("mend", 0, ())

    monkeypatch.setattr(Verification, "shortfall", fail)
    prompts = world()
    contest = Contest(prompts | dict.fromkeys(OTHERS, prompts[SOUND]))
    assert contest.run(*OTHERS[:2]) is contest.run(*OTHERS[2:4]) is None
    assert len(spent) == 4 and sum(spent) <= 0.05
