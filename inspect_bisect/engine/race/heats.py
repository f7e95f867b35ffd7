"""Drops the candidates that are unlikely to be verified, as cheaply as it can.

Nothing here is evidence. A wrong call costs a good candidate or some draws, and never makes `fixed` wrong.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..arrays import Floats, Ints
from ..stats import GateRules
from .scoreboard import GOOD, Scoreboard
from .survey import Goal, Requirement

# A candidate's draws on a requirement's cases, heat by heat.
_HEAT_SIZES = (4, 8, 16, 32, 64)
# How many standard errors it takes to drop a candidate, and to let it through early.
_DROP_ERRORS, _PASS_ERRORS = 2.0, 1.0
# Pairs of draws after which a case that still looks lost is taken as lost, and by how much more than the gate's
# least change it must have fallen if scores vary. A flaky case rarely lasts that long.
_RETESTS, _BEYOND_NOISE = (2, 3, 5), 0.2
# A candidate may fail this much more of its calls than the good prompt.
_SPARE_FAILURES = 0.02


@dataclass(frozen=True)
class Shortfall:
    """Why a candidate is out, with the cases to look at.

    Attributes:
        goal: The requirement that it missed. Or `hold_cases` or `must_hold`, as it broke other cases; `growth`, as it
            uses too much of an amount; or `answer`, as its calls fail.
        unproven: It may meet the requirement, but verification could not show that.
    """

    goal: Goal | Literal["hold_cases", "must_hold", "growth", "answer"]
    scorer: int
    cases: tuple[int, ...]
    unproven: bool = False


def run_heats(board: Scoreboard, candidates: Sequence[int], requirement: Requirement) -> dict[int, Shortfall]:
    """Try the candidates on more and more of a requirement's cases, and return those that fall short."""
    order = board.rng.permutation(requirement.cases)
    out: dict[int, Shortfall] = {}
    undecided = list(candidates)
    for size in _HEAT_SIZES:
        cases = order[:size]
        board.cover(undecided, cases, times=size // len(cases))
        for candidate in list(undecided):
            behind, error = lag(board, candidate, requirement)
            if behind - _DROP_ERRORS * error > requirement.margin:
                out[candidate] = missed(board, candidate, requirement)
            if candidate in out or behind + _PASS_ERRORS * error < requirement.margin:
                undecided.remove(candidate)
    return out


def lag(board: Scoreboard, candidate: int, requirement: Requirement) -> tuple[float, float]:
    """How far a candidate is behind the reference on the cases that it has run, and a rough standard error."""
    cases = requirement.cases[board.calls[candidate][requirement.cases] > 0]
    if not len(cases):
        return 0.0, 1.0
    if requirement.goal == "hold_mean":
        # Only the cases that looked lost were retested, which would wash thinly spread harm out of their means.
        behind = (board.firsts[GOOD] - np.nan_to_num(board.firsts[candidate]))[cases, requirement.scorer]
        draws = len(cases)
    else:
        behind = _behind(board, candidate, requirement.reference)[cases, requirement.scorer]
        draws = int(board.calls[candidate][cases].sum())
    # One imagined draw of high variance, so that a few that agree do not look certain.
    variance = (float(np.var(behind)) * draws + 0.25) / (draws + 1)
    return float(behind.mean()), float(np.sqrt(variance / draws))


def missed(board: Scoreboard, candidate: int, requirement: Requirement, unproven: bool = False) -> Shortfall:
    """A missed requirement, with its cases on which the candidate is behind, the furthest first."""
    behind = _behind(board, candidate, requirement.reference)[:, requirement.scorer] * (board.calls[candidate] > 0)
    cases = sorted((case for case in requirement.cases.tolist() if behind[case] > 0), key=lambda case: -behind[case])
    return Shortfall(requirement.goal, requirement.scorer, tuple(cases), unproven)


def breach(rules: GateRules, scorer: int, lost: Ints) -> Shortfall | None:
    """The gate's rule that losing these cases breaks, if any."""
    if len(protected := lost[rules.protected[lost]]):
        return Shortfall("must_hold", scorer, tuple(protected.tolist()))
    return Shortfall("hold_cases", scorer, tuple(lost.tolist())) if len(lost) > rules.allowed_losses else None


def screen(
    board: Scoreboard, candidate: int, cases: Ints, means: Sequence[Requirement], rules: GateRules
) -> Shortfall | None:
    """Run a candidate on more cases, and drop it if it looks set to fail the gate against the good prompt."""
    board.cover([candidate], cases)
    if shortfall := failing_calls(board, candidate):
        return shortfall
    for pairs in _RETESTS:
        lost, allowed = _looks_lost(board, candidate, rules.min_change), rules.allowed_losses
        # Twice as many cases as would fail it are enough to retest.
        suspects = [each[: 2 * allowed + 4] for each in lost if len(each) > allowed]
        suspects += [each[rules.protected[each]][:4] for each in lost]
        board.cover([candidate, GOOD], {case for each in suspects for case in each.tolist()}, pairs)
    for scorer, each in enumerate(_looks_lost(board, candidate, rules.min_change)):
        if shortfall := breach(rules, scorer, each[board.calls[candidate][each] >= _RETESTS[-1]]):
            return shortfall
    for requirement in means:
        behind, error = lag(board, candidate, requirement)
        # A wider berth than in the heats, as this looks at every stage and every scorer.
        if behind - (_DROP_ERRORS + 1) * error > requirement.margin:
            return missed(board, candidate, requirement)
    return None


def failing_calls(board: Scoreboard, candidate: int) -> Shortfall | None:
    """Drop a candidate that goes unscored more often than the good prompt, as its scores hide the failures."""
    tried = board.calls[candidate] > 0
    own, good = (1 - board.counts[p][tried] / board.calls[p][tried, None] for p in (candidate, GOOD))
    excess = (own - good).mean(axis=0)
    errors = (own - good).std(axis=0) / np.sqrt(tried.sum())
    failing = np.flatnonzero(excess - _DROP_ERRORS * errors > _SPARE_FAILURES)
    return Shortfall("answer", int(failing[0]), ()) if len(failing) else None


def _behind(board: Scoreboard, candidate: int, reference: int) -> Floats:
    """By case and scorer. A candidate with no score counts as 0."""
    return np.asarray(np.nan_to_num(board.means(reference) - np.nan_to_num(board.means(candidate))))


def _looks_lost(board: Scoreboard, candidate: int, min_change: float) -> list[Ints]:
    """For each scorer, the cases that are far below the good prompt's score, the most retested first."""
    calls = board.calls[candidate]
    order = np.argsort(-calls, kind="stable")[: np.count_nonzero(calls)]
    bars = [
        min_change + _BEYOND_NOISE * (not board.repeats_agree(scorer, candidate)) for scorer in range(board.n_scorers)
    ]
    return [order[lost[order]] for lost in (_behind(board, candidate, GOOD) >= bars).T]
