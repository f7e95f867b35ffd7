"""Drops the candidates that are unlikely to be verified, as cheaply as it can.

Nothing here is evidence. A wrong call costs a good candidate or some draws, and never makes `fixed` wrong.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...trials import Prompt
from .. import tuning
from ..arrays import Floats, Ints
from ..gate import GateRules
from ..loop import Rounds
from .scoreboard import GOOD, Scoreboard
from .survey import Goal, Requirement


@dataclass(frozen=True)
class Shortfall:
    """Why a candidate is out, with the cases to look at.

    Attributes:
        goal: The requirement that it missed. Or `hold_cases` or `must_hold`, as it broke other cases; or `answer`,
            as its calls fail.
        unproven: It may meet the requirement, but verification could not show that.
    """

    goal: Goal | Literal["hold_cases", "must_hold", "answer"]
    scorer: int
    cases: tuple[int, ...]
    unproven: bool = False


def run_heats(
    board: Scoreboard, candidates: Sequence[Prompt], requirement: Requirement
) -> Rounds[dict[Prompt, Shortfall]]:
    """Try the candidates on more and more of a requirement's cases, and return those that fall short."""
    order = board.rng.permutation(requirement.cases)
    out: dict[Prompt, Shortfall] = {}
    undecided = list(candidates)
    for size in tuning.HEAT_SIZES:
        cases = order[:size]
        yield from board.cover(undecided, cases, times=size // len(cases))
        for candidate in list(undecided):
            behind, error = lag(board, candidate, requirement)
            if behind - tuning.ERRORS_TO_DROP * error > requirement.margin:
                out[candidate] = missed(board, candidate, requirement)
            if candidate in out or behind + tuning.ERRORS_TO_PASS * error < requirement.margin:
                undecided.remove(candidate)
    return out


def lag(board: Scoreboard, candidate: Prompt, requirement: Requirement) -> tuple[float, float]:
    """How far a candidate is behind the reference on the cases that it has run, and a rough standard error."""
    cases = requirement.cases[board.tries(candidate)[requirement.cases] > 0]
    if not len(cases):
        return 0.0, 1.0
    if requirement.goal in ("hold_mean", "growth"):
        # Only the cases that looked lost were retested, which would wash thinly spread harm out of their means.
        behind = (board.firsts[requirement.reference] - np.nan_to_num(board.firsts[candidate]))[
            cases, requirement.scorer
        ]
        draws = len(cases)
    else:
        behind = _behind(board, candidate, requirement.reference)[cases, requirement.scorer]
        draws = int(board.tries(candidate)[cases].sum())
    # One imagined draw of high variance, so that a few that agree do not look certain.
    variance = (float(np.var(behind)) * draws + 0.25) / (draws + 1)
    return float(behind.mean()), float(np.sqrt(variance / draws))


def missed(board: Scoreboard, candidate: Prompt, requirement: Requirement, unproven: bool = False) -> Shortfall:
    """A missed requirement, with its cases on which the candidate is behind, the furthest first."""
    behind = _behind(board, candidate, requirement.reference)[:, requirement.scorer] * (board.tries(candidate) > 0)
    cases = sorted((case for case in requirement.cases.tolist() if behind[case] > 0), key=lambda case: -behind[case])
    return Shortfall(requirement.goal, requirement.scorer, tuple(cases), unproven)


def breach(rules: GateRules, scorer: int, lost: Ints) -> Shortfall | None:
    """The gate's rule that losing these cases breaks, if any."""
    lost = lost[rules.can_be_lost[lost]]
    if len(protected := lost[rules.protected[lost]]):
        return Shortfall("must_hold", scorer, tuple(protected.tolist()))
    return Shortfall("hold_cases", scorer, tuple(lost.tolist())) if len(lost) > rules.allowed_losses else None


def screen(
    board: Scoreboard, candidate: Prompt, cases: Ints, means: Sequence[Requirement], rules: Sequence[GateRules]
) -> Rounds[Shortfall | None]:
    """Run a candidate on more cases, and drop it if it looks set to fail the gate."""
    yield from board.cover([candidate], cases)
    if shortfall := failing_calls(board, candidate):
        return shortfall
    for each in (each for each in means if each.goal == "hold_mean"):
        own = rules[each.scorer]
        for pairs in tuning.SCREEN_RETESTS:
            # Twice as many cases as would fail it are enough to retest.
            lost, enough = _looks_lost(board, candidate, each, own.min_change), 2 * own.allowed_losses + 4
            suspects = {*lost[: enough * (len(lost) > own.allowed_losses)], *lost[own.protected[lost]][:enough]}
            yield from board.cover([candidate, each.reference], sorted(suspects), pairs)
        lost = _looks_lost(board, candidate, each, own.min_change)
        if shortfall := breach(own, each.scorer, lost[board.tries(candidate)[lost] >= pairs]):
            return shortfall
    for requirement in means:
        behind, error = lag(board, candidate, requirement)
        # A wider berth than in the heats, as this looks at every stage and every scorer.
        if behind - (tuning.ERRORS_TO_DROP + 1) * error > requirement.margin:
            return missed(board, candidate, requirement)
    return None


def failing_calls(board: Scoreboard, candidate: Prompt) -> Shortfall | None:
    """Drop a candidate that goes unscored more often than the good prompt, as its scores hide the failures."""
    tried = board.tries(candidate) > 0
    own, good = (1 - board.counts(p)[tried] / board.tries(p)[tried, None] for p in (candidate, GOOD))
    excess = (own - good).mean(axis=0)
    errors = (own - good).std(axis=0) / np.sqrt(tried.sum())
    failing = np.flatnonzero(excess - tuning.ERRORS_TO_DROP * errors > tuning.SPARE_FAILURES)
    return Shortfall("answer", int(failing[0]), ()) if len(failing) else None


def _behind(board: Scoreboard, candidate: Prompt, reference: Prompt) -> Floats:
    """By case and scorer. A candidate with no score counts as 0."""
    return np.asarray(np.nan_to_num(board.means(reference) - np.nan_to_num(board.means(candidate))))


def _looks_lost(board: Scoreboard, candidate: Prompt, requirement: Requirement, min_change: float) -> Ints:
    """The requirement's cases that are far below the reference's score, the most retested first."""
    tries, scorer = board.tries(candidate), requirement.scorer
    order = requirement.cases[np.argsort(-tries[requirement.cases], kind="stable")]
    bar = min_change + tuning.NOISY_LOSS * (not board.repeats_agree(scorer, candidate))
    is_lost = (_behind(board, candidate, requirement.reference)[:, scorer] >= bar) & (tries > 0)
    return np.asarray(order[is_lost[order]])
