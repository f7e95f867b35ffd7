"""Aims a search at a task's weighted metric, and says so when a command measures something other than the headline."""

from collections.abc import Sequence

from ..evals.records import Case, Headline

_TOLERANCE = 0.02
_MOST_COPIES = 20_000


def weighted_cases(headline: Headline | None, cases: Sequence[Case]) -> list[int] | None:
    """The cases, each repeated in proportion to its weight, so that their plain mean is the task's metric.

    None if it has no weights, or if only some of its cases are run, since a group's weights depend on its size.
    """
    if not (headline and headline.weights and len(headline.weights) == len(cases)):
        return None
    lightest = min(headline.weights.values())
    ratios = [headline.weights[str(case.sample_id)] / lightest for case in cases]
    for factor in range(1, int(_MOST_COPIES / sum(ratios)) + 1):
        copies = [round(factor * ratio) for ratio in ratios]
        errors = [number / ratio for number, ratio in zip(copies, ratios, strict=True)]
        if max(errors) <= (1 + _TOLERANCE) * min(errors):
            return [case for case, number in enumerate(copies) for _ in range(number)]
    return None


def headline_note(headline: Headline, is_aimed_at: bool) -> str:
    if is_aimed_at:
        return f"The search for the cause weighed the cases as the task's metric, {headline.name}, does."
    return (
        f"The task's own headline is {headline.name}, which was not measured. These figures are the plain mean of "
        "single scores, in which each case counts the same. The two can move differently."
    )
