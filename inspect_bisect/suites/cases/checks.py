"""Turning the findings of one or more checks into one score."""

import math
from collections.abc import Awaitable, Callable, Sequence

from inspect_ai.scorer import Score, Scorer, Target
from inspect_ai.solver import TaskState

from .text import folded, holds_term

Check = Callable[[TaskState, Target], Awaitable[Score | None]]
"""Scores an output from 0 to 1. Gives NaN when it cannot tell, and None when it does not apply to the case."""


def verdict(issues: Sequence[str], passed: bool | None = None) -> Score:
    """1 or 0, with the issues listed. Unless `passed` says otherwise, any issue is a failure."""
    passed = not issues if passed is None else passed
    fallback = "No issues." if passed else "Failed, with no issue named."
    return Score(value=float(passed), explanation="\n".join(f"- {issue}" for issue in issues) or fallback)


def score_with(*checks: Check) -> Scorer:
    """A scorer that gives the lowest score of the checks, or NaN if one of them cannot tell."""

    async def score(state: TaskState, target: Target) -> Score:
        scores = [found for check in checks if (found := await check(state, target)) is not None]
        if not scores:
            return Score.unscored(explanation="No rule applies to this case.")
        if unreadable := [found for found in scores if math.isnan(found.as_float())]:
            return unreadable[0]
        faulted = [found for found in scores if found.as_float() < 1] or scores[-1:]
        return Score(
            value=min(found.as_float() for found in scores),
            answer=next((found.answer for found in scores if found.answer), None),
            explanation="\n".join(found.explanation or "" for found in faulted),
        )

    return score


def target_check(exact: bool) -> Check:
    """Passes an output that holds one of the case's targets or, with `exact`, is one."""

    async def check(state: TaskState, target: Target) -> Score:
        output = state.output.completion
        answers = [answer for answer in target if answer.strip()]
        if any(_bare(output) == _bare(answer) if exact else holds_term(output, answer) for answer in answers):
            return verdict([])
        return verdict([f"the output {'is not' if exact else 'lacks'} {' or '.join(map(repr, answers))}"])

    return check


def _bare(text: str) -> str:
    return folded(text).rstrip(".。")
