"""A changed model is searched like any hunk. It is reported apart, since no patch can revert it."""

from dataclasses import replace

from ...engine.search import Verdict
from ...errors import BisectError
from ...trials import OutOfBudget
from .steps import Bisection


def drop_retired_model(bisection: Bisection) -> None:
    """Take the model out of the change if the old one no longer answers."""
    session, change = bisection.session, bisection.change
    if change.model_hunk is None:
        return
    try:
        # The new model goes first, so that a fault of the task is not taken for the old model's.
        session.evaluator.draws([(change.variant({change.model_hunk}), 0)])
        try:
            session.evaluator.draws([(change.good, 0)])
        except BisectError as error:
            others = [hunk for number, hunk in change.settings.items() if number != change.model_hunk]
            session.change = bisection.change = change.with_settings(others)
            bisection.bad = session.change.all
            if not session.change.all:
                raise BisectError(f"The prompts are the same, and the old model cannot be run. {error}") from error
            session.notes.append(
                f"The old model cannot be run, so both prompts were run on the new one. If no hunk is named, the "
                f"change of model is the likely cause. The old model's problem: {error}"
            )
    except OutOfBudget:
        pass


def set_model_apart(bisection: Bisection, verdict: Verdict) -> Verdict:
    """The verdict on the other hunks, with a note on the model's part. `found` with no culprit blames the model."""
    model, notes = bisection.change.model_hunk, bisection.session.notes
    if model is None:
        return verdict

    def others(hunks: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(number for number in hunks if number != model)

    causes = [cause._replace(hunks=others(cause.hunks)) for cause in verdict.causes if others(cause.hunks)]
    apart = replace(
        verdict,
        culprits=others(verdict.culprits),
        revert=others(verdict.revert),
        suspects=others(verdict.suspects),
        likely=others(verdict.likely),
        failing=others(verdict.failing),
        causes=tuple(cause if len(cause.hunks) > 1 else cause._replace(kind="alone") for cause in causes),
        harm={number: harm for number, harm in verdict.harm.items() if number != model},
        trace=tuple(step._replace(suspects=others(step.suspects)) for step in verdict.trace),
    )
    shared = {cause.kind: others(cause.hunks) for cause in verdict.causes if model in cause.hunks}
    notes.append(_note(verdict, model, set(shared)))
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


def _note(verdict: Verdict, model: int, kinds: set[str]) -> str:
    if verdict.status == "no_regression":
        return "The bad prompt on the new model scores as well as the good prompt on the old one."
    if verdict.status == "inconclusive" and model in verdict.likely:
        return "The change of model is a likely cause, but that is not proven."
    if verdict.status == "inconclusive":
        return "The run could not settle whether the prompt or the model is at fault."
    if verdict.culprits == (model,):
        doubt = " The prompt may do some harm as well." if verdict.suspects else ""
        return f"The same prompt scores worse on the new model than on the old one.{doubt}"
    if "either" in kinds:
        return (
            "The new model and the prompt change each break the same cases. The revert was measured on the old "
            "model, and will not mend those cases on the new one."
        )
    if "together" in kinds:
        return "The prompt change harms only on the new model."
    if model in verdict.culprits:
        return "The prompt change does harm, and the new model does harm of its own too."
    return "The prompt change does harm. The new model was not shown to do any."
