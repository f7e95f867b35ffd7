"""A measure for each score that a fix must keep. Ranges and directions are the gate's."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...errors import BisectError
from ...evals.draws import Measure
from ...evals.scores import listed
from ...scale import Scale
from ...session.session import Session
from ...settings import Limits, Settings
from ..compare.scores import choose_checks, left_out


def every_score(session: Session) -> list[Measure]:
    """Any amount that is aimed at, the main score, then each other one that can be read as the options say.

    Raises:
        OutOfBudget: If the draws that show the other scorers' values cannot be paid for.
    """
    evaluator, change, suite = session.evaluator, session.change, session.evaluator.runner.suite
    checks = choose_checks(session.choice.task, suite.scorers, _for_all_scorers(session.settings), Limits())
    # A shorter answer must still be right, so with an amount too a main score that cannot be read is an error.
    measures = [*[evaluator.measure] * bool(session.scale.amount), checks[0].measure]
    trials = [(variant, case) for variant in (change.good, change.bad) for case in range(len(session.cases))]
    if len(suite.scorers) > 1:  # `run` pays for the main scorer only.
        evaluator.draws([trial for trial in trials if not any(draw.other_values for draw in evaluator.history[trial])])
    draws = [draw for trial in trials for draw in evaluator.history[trial]]
    for scorer, measure, *_ in checks[1:]:
        if problem := _problem(measure.scale, [measure.read(draw) for draw in draws]):
            session.notes.append(
                f"No candidate was tested on {measure.name}. {problem} To set an option for that scorer alone, write "
                f"--score-range {scorer}=1,5 or --key {scorer}=KEY."
            )
        else:
            measures.append(_lenient(measure))
    session.notes += left_out(checks, suite.unused_scorers, draws)
    return measures


def _for_all_scorers(settings: Settings) -> Settings:
    """Beside a lone --scorer, an option that names no scorer is about that one, as it is in the gate."""
    if len(scorers := listed(settings.scorer)) != 1:
        return settings
    return replace(
        settings,
        key=[key if "=" in key else f"{scorers[0]}={key}" for key in listed(settings.key)],
        score_range=Settings.score_range,
        score_ranges={scorers[0]: settings.score_range, **settings.score_ranges},
        lower_is_better=False,
        lower_is_better_for=[*settings.lower_is_better_for, *scorers * settings.lower_is_better],
    )


def _problem(scale: Scale, values: Sequence[Any]) -> str:
    try:
        scores = [scale.score(value) for value in values]
    except BisectError as error:
        return str(error)
    return "It gave no score." if all(map(math.isnan, scores)) else ""


def _lenient(measure: Measure) -> Measure:
    """A value that turns out not to fit is no score, which counts against a candidate."""
    return replace(measure, read=lambda draw: None if _problem(measure.scale, [value := measure.read(draw)]) else value)
