"""The gate over several scores: which it checks, and one verdict from theirs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ...errors import BisectError
from ...evals.draws import Draw, Measure
from ...evals.scores import choose_scale, settings_by_score
from ...report.wording.phrases import listing
from ...results import CheckedScore, CompareResult
from ...settings import Limits, Settings

_WORST_FIRST = ("failed", "inconclusive", "passed")


class GateCheck(NamedTuple):
    """One score that the gate tests, with the settings that aim another command at it."""

    scorer: str
    measure: Measure
    limits: Limits
    settings: Settings


def choose_checks(task: str, scorers: Sequence[str], settings: Settings, limits: Limits) -> list[GateCheck]:
    """The checks share `alpha` equally. The first alone has the limits that are about the change as a whole."""
    aims = [(scorer, aimed) for scorer in scorers for aimed in settings_by_score(settings, scorer)]
    first = replace(limits, alpha=limits.alpha / len(aims))
    others = replace(first.without_growth(), require_improvement=False)
    checks: list[GateCheck] = []
    for scorer, aimed in aims:
        scale = choose_scale(task, aimed, scorer)
        name = f"{scorer}.{aimed.key}" if aimed.key and len(aims) > 1 else scorer
        measure = Measure(scale, name) if scorer == scorers[0] else Measure(scale, name, _other_value(scorer))
        checks.append(GateCheck(scorer, measure, others if checks else first, aimed if len(aims) > 1 else settings))
    return checks


def amount_check(scorer: str, measure: Measure, settings: Settings, limits: Limits) -> GateCheck:
    """The one check of a gate that aims at an amount."""
    return GateCheck(scorer, measure, replace(limits, min_drop=measure.scale.share_of_range(limits.min_drop)), settings)


def require_readable(checks: Sequence[GateCheck], draws: Iterable[Draw]) -> None:
    """Refuse a score that cannot be read, and say whose it is."""
    for draw in draws:
        for check in checks:
            try:
                check.measure(draw)
            except BisectError as error:
                if len(checks) == 1:
                    raise
                raise BisectError(
                    f"The gate checks {check.measure.name} too. {error} To set an option for that scorer alone, write "
                    f"--score-range {check.scorer}=1,5 or --key {check.scorer}=KEY. To leave it out, name each of the "
                    "others with --scorer."
                ) from error


def deciding(checks: Sequence[GateCheck], results: Sequence[CompareResult]) -> int:
    """The index of the first of the worst results. That result is given a row for each check."""
    index = min(range(len(results)), key=lambda index: _WORST_FIRST.index(results[index].status))
    results[index].scorer = checks[index].scorer if results[index].scale.amount else checks[index].measure.name
    results[index].scores = [
        CheckedScore(
            name=check.measure.name, **{name: getattr(result, name) for name in ("status", "scale", "delta", "losses")}
        )
        for check, result in zip(checks, results, strict=True)
    ]
    return index


def left_out(checks: Sequence[GateCheck], unused_scorers: Sequence[str], draws: Sequence[Draw]) -> list[str]:
    """A note that names the scorers, and the entries of their dictionaries, that no check covers."""
    names = list(unused_scorers)
    for scorer in dict.fromkeys(check.scorer for check in checks):
        own = [check for check in checks if check.scorer == scorer]
        if keys := [check.measure.scale.key for check in own if check.settings.key]:
            entries = {key for draw in draws if isinstance(value := own[0].measure.read(draw), dict) for key in value}
            names += [f"{scorer}.{key}" for key in sorted(entries) if key not in keys]
    return [f"The gate did not check {listing(names, len(names))}."] if names else []


def _other_value(scorer: str) -> Callable[[Draw], Any]:
    return lambda draw: draw.other_values.get(scorer)
