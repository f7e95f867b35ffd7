"""The eval to run. It can be written as JSON, for a subprocess."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dotenv import find_dotenv, load_dotenv
from pydantic import BaseModel

from ..change.variant import ModelChoice, Variant
from ..errors import BisectError
from .inspect import private

PROMPTFOO_TASK = "inspect_bisect/promptfoo"


class EvalChoice(BaseModel, frozen=True):
    """The eval to run."""

    task: str
    is_command: bool = False
    """Whether `task` is the user's own command line."""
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
    is_scored_elsewhere: bool = False
    """Whether the scorers are the bad side's, so that this task need not have the named ones."""
    other_scorers: list[str] = []
    """The scorers to run beside the main one, if not all."""
    options: dict[str, Any] = {}
    """Options of `inspect eval`, as in `Settings.eval_options`."""
    outputs: str | None = None
    """A log whose outputs are graded again, for a change to a grader's prompt."""
    unset: list[str] = []
    """The generation settings and limits to leave out, even if the task sets them."""
    keeps_defaults: bool = False
    """Whether a setting that a variant leaves out falls back to the task's own, as one in the config does."""
    gradings: int = 1
    """How many times the main scorer scores each output."""

    def options_in(self, names: Sequence[str]) -> dict[str, Any]:
        return {name: self.options[name] for name in names if name in self.options}

    def under(self, variant: Variant) -> "EvalChoice":
        """This eval with a variant's model and settings."""
        if "provider_changes" in self.task_args:
            return self._with_provider_of(variant)
        model = variant.model or self.model
        sections = {"generate": dict(model.generate), "task_args": dict(self.task_args), "limits": dict(self.options)}
        for setting, value in variant.settings.items():
            section, _, name = setting.partition(".")
            if section not in sections:  # The swap edits the tools.
                continue
            if value is None:
                sections[section].pop(name, None)
            else:
                sections[section][name] = value
        model = model.model_copy(update={"generate": sections["generate"]})
        left_out = [] if self.keeps_defaults else [name for name, value in variant.settings.items() if value is None]
        unset = [name.partition(".")[2] for name in left_out if name.startswith(("generate.", "limits."))]
        changed = {"model": model, "task_args": sections["task_args"], "options": sections["limits"], "unset": unset}
        return self.model_copy(update=changed)

    def _with_provider_of(self, variant: Variant) -> "EvalChoice":
        changes = variant.provider_changes
        model = self.model if "id" in changes else variant.model or self.model
        arguments = self.task_args | {"provider_changes": self.task_args["provider_changes"] | changes}
        return self.model_copy(update={"model": model, "task_args": arguments})


def no_such_task(spec: str) -> BisectError:
    if Path(spec).exists():
        return BisectError(f"{spec} holds no Inspect task. If it is an eval of another kind, run it with --command.")
    return BisectError(f"There is no task {spec}. Give a task file, file.py@name or a registered name.")


def read_dotenv(as_inspect: bool) -> None:
    """Inspect has rules of its own for `.env`, but takes seconds to import."""
    if as_inspect:
        private.init_dotenv()
    else:
        load_dotenv(find_dotenv(usecwd=True))
