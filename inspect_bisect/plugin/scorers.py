"""Scorers that any task can use. Each gives 0 to 1 and lists what it found wrong."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from inspect_ai.model import Model
from inspect_ai.scorer import Scorer, mean, scorer, stderr


@scorer(metrics=[mean(), stderr()])
def rules(rules: str | Mapping[str, Any]) -> Scorer:
    """Score 1 when an output keeps every rule of its slice, else 0.

    Args:
        rules: The rules, or a YAML or JSON file of them.
    """
    from ..suites.cases.checks import score_with
    from ..suites.cases.rules import Rulebook

    return score_with(Rulebook(rules).check)


@scorer(metrics=[mean(), stderr()])
def function_judge(judge: Callable[[str, str], Any] | str) -> Scorer:
    """Score 1 or 0 by your own `judge(input, output)`, or NaN when its reply cannot be read.

    Args:
        judge: The function, `FILE.py` or `FILE.py@name`. It may be async, and returns a dict of `pass` and `issues`.
    """
    from ..suites.cases.checks import score_with
    from ..suites.cases.judges import function_check

    return score_with(function_check(judge))


@scorer(metrics=[mean(), stderr()])
def model_judge(rubric: str | None = None, model: str | Model | None = None) -> Scorer:
    """Have a model grade from 1 to 5, scored 0 to 1, or NaN when its reply cannot be read.

    Args:
        rubric: What a good output is like, as text.
        model: The judge. By default the `grader` role, or else the model under test.
    """
    from ..suites.cases.checks import score_with
    from ..suites.cases.judges import model_check

    return score_with(model_check(rubric, model))


@scorer(metrics=[mean(), stderr()])
def checks(
    rules: str | Mapping[str, Any] | None = None,
    judge: str | None = None,
    rubric: str | None = None,
    exact: bool = False,
    labels: Sequence[str] = (),
) -> Scorer:
    """The lowest of `rules`, `function_judge` and `model_judge`, for those given. With none, check the target.

    Args:
        rules: As for `rules`.
        judge: As for `function_judge`.
        rubric: As for `model_judge`.
        exact: Whether the output must be the target, and not just hold it.
        labels: Other cases' targets. An output that has `very negative` from here fails for the target `negative`.
    """
    from ..suites.cases.checks import Check, score_with, target_check
    from ..suites.cases.judges import function_check, model_check
    from ..suites.cases.rules import Rulebook

    chosen: list[Check | None] = [
        Rulebook(rules).check if rules else None,
        function_check(judge) if judge else None,
        model_check(rubric, None) if rubric else None,
    ]
    return score_with(*([check for check in chosen if check] or [target_check(exact, labels)]))
