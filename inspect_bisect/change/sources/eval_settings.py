"""The settings that differ between two logs, or between the project's config at two revisions."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import yaml

from ...config import Project, find_project
from ...findings import Finding
from ...settings import DELIVERY_SETTINGS
from ..variant import ModelChoice
from .differences import TASK_ARG
from .logs import LogPair, replayable
from .ordering import differ
from .revisions import Revisions

_NOT_HUNKS = {*DELIVERY_SETTINGS, "system_message"}  # The system message is recovered as text.
_GENERATE = ("temperature", "max_tokens")
_HELD_ROLES = ("grader", "writer")


class SettingChange(NamedTuple):
    """A setting's name, as in `generate.temperature`, with its good and its bad value. None stands for unset."""

    name: str
    before: Any
    after: Any


def logged_changes(logs: LogPair) -> list[SettingChange]:
    """Generation settings, task arguments, limits, then the model. One that carried the prompt is left out."""
    runs = good, bad = logs.good, logs.bad
    old, new = ({name: value for name, value in run.generate_config.items() if name not in _NOT_HUNKS} for run in runs)
    changes = list(_differing("generate", old, new))
    # The arguments of the built-in tasks name the prompt and the cases.
    if good.task == bad.task and not bad.task.startswith("inspect_bisect/"):
        listed = {each.what.removeprefix(TASK_ARG).partition(".")[0] for each in logs.differences}
        old, new = (replayable(run.log.eval.task_args) for run in runs)
        changes += _differing("task_args", *({name: side.get(name) for name in listed} for side in (old, new)))
    changes += _differing("limits", good.limits, bad.limits)
    before, after = (ModelChoice(name=run.model, base_url=run.model_base_url, args=run.model_args) for run in runs)
    return changes + [SettingChange("model", before, after)] * (before != after)


def configured_changes(history: Revisions, renamed: Mapping[str, str]) -> tuple[list[SettingChange], list[Finding]]:
    """How the config that applies in the current folder sets up the eval at two revisions, in the same order."""
    good, bad = (find_project(revision=commit) for commit in (history.good, history.bad))
    if not (good and bad):  # A revision with no config does not say how it was run.
        return [], []
    old, new = map(_of_the_gate, (good, bad))
    for name, value in old["task_args"].items():  # Both sides have a renamed file under its new name.
        one, other = (f"/{each}".replace("/./", "/") for each in (value, new["task_args"].get(name)))
        if any(f"/{was}".endswith(one) and f"/{now}".endswith(other) for now, was in renamed.items()):
            old["task_args"][name] = new["task_args"][name]
    changes = [
        *_differing("generate", *({key: side.get(key) for key in _GENERATE} for side in (old, new))),
        *_differing("task_args", old["task_args"], new["task_args"]),
    ]
    before, after = (
        ModelChoice(name=side.get("model"), base_url=side.get("model_base_url"), args=side["model_args"])
        for side in (old, new)
    )
    others = [key.replace("_", "-") for key in ("task", "command", "model_role") if old.get(key) != new.get(key)]
    findings = [Finding.of("config_difference", key=key) for key in others]
    return changes + [SettingChange("model", before, after)] * (before != after), findings


def _differing(section: str, old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[SettingChange]:
    for name in sorted({*old, *new}):
        if differ(old.get(name), new.get(name)):
            yield SettingChange(f"{section}.{name}", old.get(name), new.get(name))


def _of_the_gate(project: Project) -> dict[str, Any]:
    options = project.options | project.options.get("compare", {})
    options = {key.replace("-", "_"): value for key, value in options.items()}
    options |= {key: _as_table(options.get(key, {})) for key in ("task_args", "model_args", "model_role")}
    roles = {role: model for role, model in options["model_role"].items() if role not in _HELD_ROLES}
    return options | {"model_role": roles}


def _as_table(value: Any) -> dict[str, Any]:
    """A table may be written as on the command line, as in `["shots=3"]`."""
    pairs = (text.partition("=") for text in ([value] if isinstance(value, str) else value))
    return value if isinstance(value, dict) else {name: yaml.safe_load(text) for name, _, text in pairs}
