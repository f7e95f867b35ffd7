"""The gate's limits on how far an amount, such as tokens or cost, may grow."""

import math
from dataclasses import replace

from ...draws.measure import DrawsByCase, Measure
from ...engine.gate import Comparison, Gate, GateRules
from ...results.compare import ReasonCode
from ...results.moves import growth_of
from ...scale import Scale
from ...settings import Limits
from ...trials import GOOD, Interval
from ..shared.active_run import ActiveRun
from ..shared.capping import first_look

Growth = dict[str, Interval | None]
"""By amount, how much more the bad prompt uses, as a share."""

ALPHA_SHARE = 0.2
"""The share of the chance of a false failure that these limits get, if there are any."""


def capped_amounts(active: ActiveRun, limits: Limits) -> list[Measure]:
    """A measure for each amount that has a limit. The draws that chose its cap are no evidence under it."""
    scales = {name: first_look(active, name, least_room=most) for name, most in limits.growth_limits.items()}
    return [Measure(scale, name=name) for name, scale in scales.items()]


def growth_rules(scale: Scale, limits: Limits, n_cases: int) -> GateRules:
    """No number of calls can show that growth is below a limit of 0, so then a rise of `min_drop` is ruled out."""
    limited = limits.growth_limits
    rules = GateRules(n_cases, limits.alpha, scale.share_of_range(limits.min_drop), max_regression_rate=1)
    rules = replace(rules, checks=math.ceil(len(limited) / ALPHA_SHARE))
    return replace(rules, margin=scale.share_of_range(limited[str(scale.amount)]) or None)


def gate_growth(active: ActiveRun, measure: Measure, limits: Limits, seed: int) -> Interval | None:
    """Put an amount to the gate. `active` must have set aside the draws that chose the cap."""
    experiment, evaluator, most = active.experiment, active.evaluator, limits.growth_limits[measure.name]
    gate = Gate(GOOD, experiment.tested, growth_rules(measure.scale, limits, len(active.cases)), seed)
    comparison = evaluator.drive(gate, experiment.variant)
    good, bad = map(evaluator.stored_draws_of, (experiment.good, experiment.bad))
    seen = growth_of(measure.name, good, bad, limits.alpha)
    return seen and _as_growth(comparison, measure.scale, most, seen.estimate)


def _as_growth(comparison: Comparison, scale: Scale, most: float, seen: float) -> Interval:
    """The range always holds what was `seen` with no cap, so a rise that the cap hides is not ruled out."""
    low, high = (-end / scale.share_of_range(1) for end in (comparison.delta.high, comparison.delta.low))
    if comparison.status == "failed":
        low = max(low, math.nextafter(most, math.inf))
        return Interval(max(seen, low), low, max(high, seen, low))
    high = min(high, most) if comparison.status == "passed" else max(high, math.nextafter(most, math.inf))
    return Interval(seen, min(low, seen, most), max(high, seen))


def measure_growth(good: DrawsByCase, bad: DrawsByCase, limits: Limits) -> Growth:
    """The growth of output tokens and of each amount with a limit, in draws that were not made to test it."""
    limited = limits.growth_limits
    alpha = 2 * ALPHA_SHARE * limits.alpha / len(limited) if limited else limits.alpha
    return {name: growth_of(name, good, bad, alpha) for name in ("output_tokens", *limited)}


def growth_reasons(limits: Limits, growth: Growth) -> list[ReasonCode]:
    reasons: list[ReasonCode] = []
    for name, limit in limits.growth_limits.items():
        grown, tokens = growth.get(name), name == "output_tokens"
        if grown and grown.low > limit:
            reasons.append("token_growth" if tokens else "growth")
        elif not grown or grown.high > limit:
            reasons.append("token_growth_not_ruled_out" if tokens else "growth_not_ruled_out")
    return reasons
