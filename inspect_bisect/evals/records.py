"""The eval to run, and what loading it shows. All of it can be written as JSON, for a subprocess."""

from collections.abc import Sequence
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
    any_scorer: bool = False
    """Whether the first scorer will do if none is named, as when the score is not what is measured."""
    all_scorers: bool = False
    """Whether to run the task's other scorers too. The first is then the main one, unless another is named."""
    other_scorers: list[str] = []
    """The scorers to run beside the main one, if not all."""
    options: dict[str, Any] = {}
    """Options of `inspect eval`, as in `Settings.eval_options`."""
    outputs: str | None = None
    """A log whose outputs are graded again, for a change to a grader's prompt."""
    unset: list[str] = []
    """The generation settings to leave out, even if the task sets them."""
    gradings: int = 1
    """How many times the main scorer scores each output."""

    def options_in(self, names: Sequence[str]) -> dict[str, Any]:
        return {name: self.options[name] for name in names if name in self.options}

    def under(self, variant: Variant) -> "EvalChoice":
        """This eval with a variant's model and settings."""
        if "provider_changes" in self.task_args:
            return self._with_provider_of(variant)
        model = variant.model or self.model
        sections = {"generate": dict(model.generate), "task_args": dict(self.task_args)}
        for setting, value in variant.settings.items():
            section, _, name = setting.partition(".")
            if section not in sections:  # The swap edits the tools.
                continue
            if value is None:
                sections[section].pop(name, None)
            else:
                sections[section][name] = value
        model = model.model_copy(update={"generate": sections["generate"]})
        unset = [name.partition(".")[2] for name in variant.settings if name.startswith("generate.")]
        unset = [name for name in unset if name not in model.generate]
        return self.model_copy(update={"model": model, "task_args": sections["task_args"], "unset": unset})

    def _with_provider_of(self, variant: Variant) -> "EvalChoice":
        changes = variant.provider_changes
        model = self.model if "id" in changes else variant.model or self.model
        arguments = self.task_args | {"provider_changes": self.task_args["provider_changes"] | changes}
        return self.model_copy(update={"model": model, "task_args": arguments})


class Case(BaseModel):
    """One sample of the suite."""

    id: CaseId
    """The id that the user knows it by."""
    task_id: CaseId | None = None
    """Its id in the loaded task, where the user's log has another."""
    content: str
    """A digest of the input, target and choices."""
    details: str
    """A digest of the metadata."""
    input: str
    target: str
    slices: list[str]
    """The metadata that can name a slice, each as `key=value`."""

    @property
    def sample_id(self) -> CaseId:
        """The id that it has in the journal and in the run's own logs."""
        return self.id if self.task_id is None else self.task_id


class Headline(BaseModel):
    """A task's main figure, where that is not the plain mean of single scores."""

    name: str
    weights: dict[str, float] | None = None
    """By id, each case's weight, if the figure is a weighted mean."""


class TaskOutline(BaseModel):
    """What a loaded task holds. Cases are in the dataset's order."""

    cases: list[Case]
    shuffled: bool
    renumbered: bool
    """Whether the ids were assigned here, since Inspect's would depend on a shuffle."""
    scorers: list[str]
    """The names of the scorers that run, the main one first."""
    unused_scorers: list[str]
    scorer_digest: str
    portable_scorer_digests: list[str]
    """Each scorer's digest, in the form that is the same in a copy of the project."""
    solver_digests: list[str]
    """The digest of the solvers and their settings, in that form and then in those that earlier run folders have."""
    model: str
    """The name of the model under test, as Inspect resolved it."""
    headline: Headline | None = None
    note: str | None
    scoring: dict[str, str | None] | None = None
    """What the task gives as `CASE_SCORING`."""

    @property
    def scorer(self) -> str:
        return self.scorers[0]
