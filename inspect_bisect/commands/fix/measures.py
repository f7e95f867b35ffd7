"""A measure for each score that a fix must keep. Ranges and directions are the gate's."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...draws.measure import Measure
from ...errors import BisectError
from ...experiment.experiment import Experiment
from ...experiment.measures import Aim, choose_aims, listed
from ...scale import Scale
from ...settings import Limits, Settings
from ..compare.scores import choose_checks, left_out
from ..shared.active_run import ActiveRun


def fix_aims(experiment: Experiment) -> list[Aim]:
    suite, settings = experiment.suite, _for_all_scorers(experiment.settings)
    return choose_aims(experiment.choice.task, suite.scorers, suite.metrics, settings, every_score=True)


def every_score(active: ActiveRun, aims: Sequence[Aim]) -> list[Measure]:
    """Any amount that is aimed at, the main score, then each other one that can be read as the options say.

    Raises:
        OutOfBudget: If the draws that show the other scorers' values cannot be paid for.
    """
    evaluator, experiment, suite = active.evaluator, active.experiment, active.experiment.suite
    checks = choose_checks(aims, Limits())
    # A shorter answer must still be right, so with an amount too a main score that cannot be read is an error.
    measures = [*[evaluator.measure] * bool(active.scale.amount), checks[0].measure]
    trials = [(variant, case) for variant in (experiment.good, experiment.bad) for case in range(len(active.cases))]
    if len(suite.scorers) > 1:  # `run` pays for the main scorer only.
        evaluator.draws(
            [trial for trial in trials if not any(len(draw.scores) > 1 for draw in evaluator.history[trial])]
        )
    draws = [draw for trial in trials for draw in evaluator.history[trial]]
    for measure, *_ in checks[1:]:
        if problem := _problem(measure.scale, [measure.value(draw) for draw in draws]):
            active.note("unreadable_score", score=measure.name, problem=problem, scorer=measure.scorer)
        else:
            measures.append(_lenient(measure))
    active.noted.extend(left_out(checks, suite.unused_scorers, draws))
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
    return replace(
        measure, reader=lambda draw: None if _problem(measure.scale, [value := measure.value(draw)]) else value
    )
