"""The gate over several scores: which it checks, and one verdict from theirs."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from ...draws.draw import Draw
from ...draws.measure import Measure
from ...errors import BisectError
from ...experiment.measures import Aim
from ...findings import Finding
from ...results import CheckedScore, CompareResult
from ...settings import Limits, Settings

WORST_FIRST = ("failed", "inconclusive", "passed")


class GateCheck(NamedTuple):
    """One score that the gate tests, with the settings that aim another command at it."""

    measure: Measure
    limits: Limits
    settings: Settings


def choose_checks(aims: Sequence[Aim], limits: Limits) -> list[GateCheck]:
    """The first alone has the limits that are about the change as a whole."""
    others = replace(limits.without_growth(), require_improvement=False)
    return [GateCheck(aim.measure, others if index else limits, aim.settings) for index, aim in enumerate(aims)]


def amount_check(measure: Measure, settings: Settings, limits: Limits) -> GateCheck:
    """The one check of a gate that aims at an amount."""
    return GateCheck(measure, replace(limits, min_drop=measure.scale.share_of_range(limits.min_drop)), settings)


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
                    f"--score-range {check.measure.scorer}=1,5 or --key {check.measure.scorer}=KEY. To leave it out, "
                    "name each of the others with --scorer."
                ) from error


def deciding(checks: Sequence[GateCheck], results: Sequence[CompareResult]) -> int:
    """The index of the first of the worst results. That result is given a row for each check."""
    index = min(range(len(results)), key=lambda index: WORST_FIRST.index(results[index].status))
    results[index].scorer = checks[index].measure.scorer if results[index].scale.amount else checks[index].measure.name
    results[index].scores = [
        CheckedScore(
            name=check.measure.name, **{name: getattr(result, name) for name in ("status", "scale", "delta", "losses")}
        )
        for check, result in zip(checks, results, strict=True)
    ]
    return index


def left_out(checks: Sequence[GateCheck], unused_scorers: Sequence[str], draws: Sequence[Draw]) -> list[Finding]:
    """A finding that names the scorers, and the entries of their dictionaries, that no check covers."""
    names = list(unused_scorers)
    for scorer in dict.fromkeys(check.measure.scorer for check in checks):
        own = [check for check in checks if check.measure.scorer == scorer]
        if keys := [check.measure.scale.key for check in own if check.settings.key]:
            entries = {key for draw in draws if isinstance(value := own[0].measure.value(draw), dict) for key in value}
            names += [f"{scorer}.{key}" for key in sorted(entries) if key not in keys]
    return [Finding.of("unchecked_scores", names=names)] if names else []
