"""A measure for each of the task's scorers."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ...errors import BisectError
from ...evals.draws import Draw, Measure
from ...evals.scores import choose_scale
from ...scale import Scale
from ...session.session import Session


def every_scorer(session: Session) -> list[Measure]:
    """Any amount that is aimed at, the main scorer, then each other one whose values fit a known range.

    Raises:
        OutOfBudget: If the draws that show the other scorers' values cannot be paid for.
    """
    evaluator, change = session.evaluator, session.change
    main, *others = evaluator.runner.suite.scorers
    measures = [replace(session.score, name=main)]
    if session.scale.amount:
        # A shorter answer must still be right, so a score that cannot be read is an error.
        measures.insert(0, evaluator.measure)
    if not others:
        return measures
    trials = [(variant, case) for variant in (change.good, change.bad) for case in range(len(session.cases))]
    # `run` pays for the main scorer only.
    evaluator.draws([trial for trial in trials if not any(draw.other_values for draw in evaluator.history[trial])])
    draws = [draw for trial in trials for draw in evaluator.history[trial]]
    for name in others:
        values = [draw.other_values[name] for draw in draws if name in draw.other_values]
        for key in dict.fromkeys(key for value in values for key in (value if isinstance(value, dict) else [None])):
            scales = [Scale(key=key), session.score.scale.model_copy(update={"key": key})]
            if not {name, key}.isdisjoint([*session.settings.score_ranges, *session.settings.lower_is_better_for]):
                scales = [choose_scale("", replace(session.settings, key=key), name)]
            label = f"{name}.{key}" if key else name
            if scale := next((scale for scale in scales if _fits(scale, values)), None):
                measures.append(Measure(scale, label, _reader(name, scale)))
            else:
                session.notes.append(
                    f"The scorer {label} was left out, as its values lie neither in 0 to 1 nor in the --score-range."
                )
    return measures


def _fits(scale: Scale, values: Sequence[Any]) -> bool:
    try:
        scores = [scale.score(value) for value in values]
    except BisectError:
        return False
    return not all(map(math.isnan, scores))


def _reader(name: str, scale: Scale) -> Callable[[Draw], Any]:
    """A value that turns out not to fit is no score, which counts against a candidate."""
    return lambda draw: value if _fits(scale, [value := draw.other_values.get(name)]) else None
