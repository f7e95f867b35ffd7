"""From the user's limits to the engine's rules."""

import math
from collections.abc import Sequence

from ...draws.journal import Recalled
from ...draws.measure import Measure
from ...draws.runner import Case
from ...engine.gate import GateRules, likely_gate_calls
from ...errors import BisectError
from ...experiment.cases import in_slices
from ...experiment.earlier import earlier_scores
from ...experiment.experiment import Experiment
from ...settings import Limits
from .growth import ALPHA_SHARE
from .scores import GateCheck


def score_rules(
    limits: Limits, cases: Sequence[Case], n_scores: int, weights: Sequence[float] | None = None
) -> GateRules:
    """The rules for one of `n_scores` scores, which share the chance of a false failure with any limits on growth."""
    must_hold, places = in_slices(cases, limits.must_hold), {str(case.id): index for index, case in enumerate(cases)}
    for name in map(str, limits.accept):
        if name not in places:
            raise BisectError(f"--accept names {name!r}, and no case has that id. Copy it from the gate's result.")
        if places[name] in must_hold:
            raise BisectError(
                f"The case {name} must hold, so its loss cannot be accepted. Mend it, or change the rule."
            )
    return GateRules(
        len(cases),
        limits.alpha,
        limits.min_drop,
        limits.min_change,
        limits.max_regression_rate,
        must_hold,
        limits.require_improvement,
        weights,
        {places[str(name)] for name in limits.accept},
        limits.quick,
        checks=math.ceil(n_scores / (1 - ALPHA_SHARE * bool(limits.growth_limits))),
    )


def rules_of(experiment: Experiment, checks: Sequence[GateCheck]) -> list[GateRules]:
    cases = experiment.cases
    return [score_rules(each.limits, cases, len(checks), _case_weights(experiment, each.measure)) for each in checks]


def gate_calls(experiment: Experiment, checks: Sequence[GateCheck], recalled: Recalled | None) -> int:
    """The likely calls for a harmless change. The checks share their draws, so the costliest decides."""
    earlier = (earlier_scores(experiment, recalled, check.measure) for check in checks)
    of_others = ([each for each in scores if each[0][0] != experiment.tested] for scores in earlier)
    return max(map(likely_gate_calls, rules_of(experiment, checks), of_others))


def _case_weights(experiment: Experiment, measure: Measure) -> list[float] | None:
    """Each case's weight in the task's headline metric. A group's weights depend on its size, so all must run."""
    headline, cases = experiment.suite.headline, experiment.cases
    is_main_score = measure.scorer == experiment.suite.scorer and not measure.scale.amount
    if not (is_main_score and headline and headline.weights and len(headline.weights) == len(cases)):
        return None
    return [headline.weights[str(case.sample_id)] for case in cases]
