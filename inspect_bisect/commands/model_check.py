"""Prompt or model? The two are bisected as if they were the hunks of one change."""

from dataclasses import dataclass

from ..change.sources import Versions
from ..engine.search import Verdict, find_culprits
from ..errors import BisectError
from ..evals.evaluator import Variant
from ..evals.records import EvalChoice, ModelChoice
from ..settings import Settings
from ..trials import OutOfBudget
from .choosing import given_model, logged_model
from .session import Session

_MODEL, _PROMPT = 1, 2


@dataclass(frozen=True)
class ModelCheck:
    """What both prompts on both models showed."""

    note: str
    verdict: Verdict | None = None
    """The run's verdict, when there is no prompt to bisect. `found` means that the model did it."""
    on_old_model: bool = False


def old_model(choice: EvalChoice, versions: Versions, settings: Settings, name: str | None) -> ModelChoice | None:
    """The model that the good prompt was scored on, if it is not the one under test."""
    given = given_model(settings).model_copy(update={"name": name})
    if versions.logs and (name or (versions.logs.model_changed and not settings.model)):
        model = logged_model(versions.logs.good, given)
    elif name:
        model = given
    else:
        return None
    return None if model == choice.model else model


def check_models(session: Session, alpha: float, min_drop: float, seed: int) -> ModelCheck:
    evaluator, every_hunk = session.evaluator, session.change.all
    if gone := _why_old_model_fails(session):
        if not every_hunk:
            raise BisectError(f"The prompts are the same, and the old model cannot be run to compare it: {gone}")
        return ModelCheck(
            f"The old model cannot be run ({gone}), so the prompts were compared on the new one alone. A hunk named "
            "here does harm on the new model. If none does, the drop is not the prompt's, and the model "
            "is the likely cause."
        )

    def variant(applied: frozenset[int]) -> Variant:
        return Variant(every_hunk if _PROMPT in applied else frozenset(), old_model=_MODEL not in applied)

    verdict = find_culprits(
        evaluator.view(variant), 2 if every_hunk else 1, len(session.cases), alpha=alpha, min_drop=min_drop, seed=seed
    )
    kinds = {cause.kind for cause in verdict.causes}
    if verdict.status == "no_regression":
        return ModelCheck("The bad prompt on the new model scores as well as the good prompt on the old one.", verdict)
    if verdict.status == "inconclusive":
        return ModelCheck("Whether the prompt or the model is at fault could not be settled.", verdict)
    if _PROMPT not in verdict.culprits:
        doubt = " The prompt may do some harm as well." if _PROMPT in verdict.suspects else ""
        return ModelCheck(f"The same prompt scores worse on the new model than on the old one.{doubt}", verdict)
    if "together" in kinds:
        return ModelCheck("The prompt change harms only on the new model, and was bisected there.")
    if "either" in kinds:
        return ModelCheck(
            "The new model and the prompt change each break the same cases, so the prompt was bisected on the old "
            "model. Reverting the hunks will not mend the new one.",
            on_old_model=True,
        )
    also = (
        "The new model does harm of its own too."
        if _MODEL in verdict.culprits
        else "No harm by the new model was confirmed."
    )
    return ModelCheck(f"The prompt change does harm, and was bisected on the new model. {also}")


def _why_old_model_fails(session: Session) -> str | None:
    try:
        # The new model goes first, so that a fault of the task is not taken for the old model's.
        session.evaluator.draws([(Variant(frozenset()), 0)])
        try:
            session.evaluator.draws([(Variant(frozenset(), old_model=True), 0)])
        except BisectError as error:
            return str(error)
    except OutOfBudget:
        pass
    return None
