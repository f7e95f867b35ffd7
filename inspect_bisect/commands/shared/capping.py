"""Puts an amount on a scale from 0 to 1, which the statistics need, and says what its cap leaves out."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from statistics import fmean

from ...amounts import AMOUNTS
from ...draws.draw import Draw
from ...draws.measure import ANY_OUTCOME, Measure, amounts_by_case
from ...engine import stats
from ...errors import BisectError
from ...report.wording.phrases import Units
from ...scale import Scale
from ...trials import OutOfBudget
from .active_run import ActiveRun

_COSTLY_SHARE = 0.05
_NOT_REPORTED = {
    "cost": "There is no price for this model. Give one with --model-cost-config, or use --measure total_tokens.",
    "turns": "The eval makes its requests where they cannot be counted. Use --measure time.",
    "time": "The folder's calls were stored by an earlier version, without it. Give a new --dir.",
    "tool_calls": "The folder's calls were stored by an earlier version, without them. Give a new --dir.",
}


def require_reported(active: ActiveRun, others: Iterable[str] = ()) -> None:
    """Refuse an amount that calls do not report, after one call. The command is handed that draw again."""
    names, evaluator = [name for name in (active.scale.amount, *others) if name], active.evaluator
    if not names:
        return
    with suppress(OutOfBudget):
        evaluator.fork(ANY_OUTCOME).draws([(active.experiment.good, 0)])
    require_in(evaluator.journal.draws, names)


def require_in(draws: Sequence[Draw], names: Sequence[str]) -> None:
    """Refuse an amount that none of these draws reports."""
    answered = [draw for draw in draws if draw.is_call and not draw.failed]
    for name in (name for name in names if answered and not any(_reports(draw, name) for draw in answered)):
        advice = _NOT_REPORTED.get(name, "The provider does not count tokens. Use --measure time.")
        raise BisectError(f"No call has reported its {AMOUNTS[name].noun}. {advice}")


def capped(active: ActiveRun, min_drop: float) -> ActiveRun:
    """The run, with a cap from a first look at both prompts if it measures an amount. Later draws are fresh."""
    name, evaluator = active.scale.amount, active.evaluator
    if name is None:
        return active
    require_reported(active)
    scale = first_look(active, name, active.settings.cap)
    units, baseline = Units(scale, 0), scale.baseline or 0
    if scale.high <= (1 + min_drop) * baseline:
        raise BisectError(f"--cap leaves no room for a rise, as the good prompt's mean is {units.level(baseline)}.")
    active = active.on(evaluator.measured_by(replace(evaluator.measure, scale=scale)))
    active.evaluator.set_aside(scale.question)
    active.progress.detail(
        f"The cap is {units.size(scale.high)} a call. --min-drop {min_drop:g} is a rise of "
        f"{units.size(min_drop * baseline)} in the mean."
    )
    amounts = _amounts(evaluator.stored_draws_of(active.experiment.good), name)
    if min_drop < _COSTLY_SHARE and len(set(amounts)) > 1:
        active.progress.say("A large rise is found all the same, but --min-drop 0.1 makes an all-clear far cheaper.")
    return active


def first_look(active: ActiveRun, name: str, cap: float | None = None, least_room: float = 0) -> Scale:
    """An amount's scale, with room for the good prompt's mean to grow by twice `least_room`.

    It takes each case's first draws, so a folder that was asked another question has paid for it already.
    """
    experiment, cases = active.experiment, stats.first_look(len(active.cases))
    look = active.evaluator.fork(Measure(Scale.of_amount(name, cap=1, baseline=1)))
    active.progress.detail(f"A first look, of at most {2 * len(cases):,} calls, sets a cap on {AMOUNTS[name].noun}.")
    with suppress(OutOfBudget):
        look.draws([(variant, case) for case in cases for variant in (experiment.good, experiment.bad)])
    good, bad = (_amounts(look.draws_of(variant), name) for variant in (experiment.good, experiment.bad))
    if not good:
        advice = "Raise --max-calls." if look.out_of_budget else "Its calls failed, which --measure errors counts."
        raise BisectError(f"The first look got no answer under the good prompt. {advice}")
    baseline = max(fmean(good), AMOUNTS[name].least)
    return Scale.of_amount(name, cap or stats.choose_cap([good, bad], baseline * (1 + least_room)), baseline)


def doubt_the_cap(active: ActiveRun, min_drop: float) -> None:
    """Bar an all-clear if what lies above the cap could be a rise that matters. `min_drop` is a share of the range."""
    scale, experiment = active.scale, active.experiment
    if scale.amount is None:
        return
    sides = (
        amounts_by_case(active.evaluator.stored_draws_of(each), scale.amount)
        for each in (experiment.good, experiment.bad)
    )
    if (hidden := stats.rise_above(scale.high, *sides)) >= min_drop * scale.high:
        active.note("hidden_by_cap", rise=Units(scale, 0).size(hidden), cap=4 * scale.high)


def uncapped(name: str, scorer: str, good: Sequence[Sequence[Draw]], others: Sequence[Sequence[Draw]] = ()) -> Measure:
    """A measure on which none of these draws is capped. It suits draws whose number was fixed beforehand."""
    amounts = _amounts(good, name)
    baseline = max(fmean(amounts or [0]), AMOUNTS[name].least)
    cap = max(2 * baseline, *amounts, *_amounts(others, name), 0)
    return Measure(Scale.of_amount(name, cap, baseline), scorer, name)


def _amounts(draws: Sequence[Sequence[Draw]], name: str) -> list[float]:
    return [amount for row in amounts_by_case(draws, name) for amount in row]


def _reports(draw: Draw, name: str) -> bool:
    return bool(draw.total_tokens) if name.endswith("_tokens") else draw.amount(name) is not None
