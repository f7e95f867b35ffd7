"""The eval to run, and what loading it shows. All of it can be written as JSON, for a subprocess."""

from typing import Any

from pydantic import BaseModel

from ..change.variant import ModelChoice, Variant
from .draws import CaseId


class EvalChoice(BaseModel):
    """The eval to run."""

    task: str
    task_args: dict[str, Any] = {}
    model: ModelChoice = ModelChoice()
    compares_models: bool = False
    """If so, a named model wins over the task's own, which it does not in `inspect eval`."""
    roles: dict[str, Any] = {}
    scorer: str | None = None
    all_scorers: bool = False
    """Whether to run the task's other scorers too. The first is then the main one, unless another is named."""
    limits: dict[str, Any] = {}
    """Inspect's limits on one sample, such as `token_limit`."""
    gradings: int = 1
    """How many times the main scorer scores each output."""

    def under(self, variant: Variant) -> "EvalChoice":
        """This eval with a variant's model and settings."""
        if "provider_changes" in self.task_args:
            return self._with_provider_of(variant)
        model = variant.model or self.model
        sections = {"generate": dict(model.generate), "task_args": dict(self.task_args)}
        for setting, value in variant.settings.items():
            section, _, name = setting.partition(".")
            if value is None:
                sections[section].pop(name, None)
            else:
                sections[section][name] = value
        model = model.model_copy(update={"generate": sections["generate"]})
        return self.model_copy(update={"model": model, "task_args": sections["task_args"]})

    def _with_provider_of(self, variant: Variant) -> "EvalChoice":
        changes = variant.provider_changes
        model = self.model if "id" in changes else variant.model or self.model
        arguments = self.task_args | {"provider_changes": self.task_args["provider_changes"] | changes}
        return self.model_copy(update={"model": model, "task_args": arguments})


class Case(BaseModel):
    """One sample of the suite."""

    id: CaseId
    content: str
    """A digest of the input, target and choices."""
    details: str
    """A digest of the metadata."""
    input: str
    target: str
    slices: list[str]
    """The metadata that can name a slice, each as `key=value`."""


class TaskOutline(BaseModel):
    """What a loaded task holds. Cases are in the dataset's order."""

    cases: list[Case]
    shuffled: bool
    scorers: list[str]
    """The names of the scorers that run, the main one first."""
    scorer_digest: str
    solver_digests: list[str]
    """The digest of the solvers and their settings, then the form of it that the first run folders have."""
    model: str
    """The name of the model under test, as Inspect resolved it."""
    note: str | None
    scoring: dict[str, str | None] | None = None
    """What the task gives as `CASE_SCORING`."""

    @property
    def scorer(self) -> str:
        return self.scorers[0]
