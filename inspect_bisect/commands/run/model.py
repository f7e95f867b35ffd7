"""A changed model is searched like any hunk. It is reported apart, since no patch can revert it."""

from collections.abc import Iterable
from dataclasses import replace

from ...engine.search import Verdict
from ...errors import BisectError
from ...trials import OutOfBudget
from ..shared.numbering import renumbered
from .steps import Bisection


def drop_retired_model(bisection: Bisection) -> None:
    """Take the model out of the change if the old one no longer answers."""
    active, model = bisection.active, bisection.change.model_hunk
    if model is None:
        return
    try:
        # The new model goes first, so that a fault of the task is not taken for the old model's.
        active.evaluator.draws([(bisection.variant({model}), 0)])
        try:
            active.evaluator.draws([(active.experiment.good, 0)])
        except BisectError as error:
            bisection.leave_in(model)
            if not bisection.hunks:
                raise BisectError(f"The prompts are the same, and the old model cannot be run. {error}") from error
            active.note("retired_model", error=str(error))
    except OutOfBudget:
        pass


def set_model_apart(bisection: Bisection, verdict: Verdict) -> Verdict:
    """The verdict on the other hunks, with a finding on the model's part. `found` with no culprit blames the model."""
    model = bisection.change.model_hunk
    if model is None or model not in bisection.hunks:
        return verdict

    def others(hunks: Iterable[int]) -> tuple[int, ...]:
        return tuple(number for number in hunks if number != model)

    apart = renumbered(verdict, others)
    apart = replace(
        apart, causes=tuple(each if each.hunks[1:] else each._replace(kind="alone") for each in apart.causes)
    )
    shared = {cause.kind: others(cause.hunks) for cause in verdict.causes if model in cause.hunks}
    bisection.active.note("model_part", part=_part(verdict, model, set(shared)))
    if model not in verdict.revert:
        return apart
    if not apart.culprits:
        levels = {name: level for name, level in verdict.levels.items() if name != "repaired"}
        return replace(apart, levels=levels, recovered=None, recovered_new_cases=None, remaining=None)
    # The search measured a revert of the model too, which is not the revert that the user gets.
    if (partners := shared.get("together")) and not set(partners) & set(apart.revert):
        apart = replace(apart, revert=tuple(sorted({*apart.revert, partners[-1]})))
    if "either" in shared:
        bisection.bad -= {model}
    return replace(bisection.measure_revert(apart), drop=verdict.drop)


def _part(verdict: Verdict, model: int, kinds: set[str]) -> str:
    if verdict.status == "no_regression":
        return "none"
    if verdict.status == "inconclusive":
        return "likely" if model in verdict.likely else "unsettled"
    if verdict.culprits == (model,):
        return "mostly" if verdict.suspects else "alone"
    shared = (kind for kind in ("either", "together") if kind in kinds)
    return next(shared, "both" if model in verdict.culprits else "prompt")
