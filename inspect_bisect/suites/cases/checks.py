"""Turning the findings of one or more checks into one score."""

import math
from collections.abc import Awaitable, Callable, Sequence

from inspect_ai.scorer import Score, Scorer, Target
from inspect_ai.solver import TaskState

from .text import denies_term, folded, holds_term

Check = Callable[[TaskState, Target], Awaitable[Score | None]]
"""Scores an output from 0 to 1. Gives NaN when it cannot tell, and None when it does not apply to the case."""

_MOST_LABELS = 100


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


def target_check(exact: bool, labels: Sequence[str]) -> Check:
    """Passes an output that holds one of the case's targets and does not deny it or, with `exact`, is one.

    A target inside one of the `labels`, as `negative` is in `very negative`, does not count there.
    """

    def gives(output: str, answer: str, answers: Sequence[str]) -> bool:
        if _bare(output) == _bare(answer) or exact:
            return _bare(output) == _bare(answer)
        others = (label for label in labels if _bare(label) not in map(_bare, answers) and holds_term(label, answer))
        is_other = denies_term(output, answer) or any(holds_term(output, label) for label in others)
        return holds_term(output, answer) and not is_other

    async def check(state: TaskState, target: Target) -> Score:
        output = state.output.completion
        answers = [answer for answer in target if answer.strip()]
        if any(gives(output, answer, answers) for answer in answers):
            return verdict([])
        is_held = any(holds_term(output, answer) for answer in answers)
        fault = "is not" if exact else "denies or qualifies" if is_held else "lacks"
        return verdict([f"the output {fault} {' or '.join(map(repr, answers))}"])

    return check


def longer_labels(targets: Sequence[str]) -> list[str]:
    """The targets that hold another one, if the targets are a few labels and not each case's own answer."""
    labels = sorted({_bare(target) for target in targets if target.strip()})
    if len(labels) > min(_MOST_LABELS, len(targets) - 1):
        return []
    return [label for label in labels if any(other != label and holds_term(label, other) for other in labels)]


def _bare(text: str) -> str:
    return folded(text).rstrip(".。")
