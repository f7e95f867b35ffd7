"""The settings that differ between two logs, or between the project's config at two revisions."""

import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from ...settings import DELIVERY_SETTINGS
from ..variant import ModelChoice
from .differences import TASK_ARG
from .git import GitError, git, git_text
from .logs import LogPair, replayable
from .revisions import Revisions

OWN_CONFIG = "inspect-bisect.toml"
_NOT_HUNKS = {*DELIVERY_SETTINGS, "system_message"}  # The system message is recovered as text.
_CONFIGURED = (
    *("temperature", "top_p", "top_k", "max_tokens", "frequency_penalty", "presence_penalty"),
    *("reasoning_effort", "reasoning_tokens", "effort", "verbosity"),
)


class SettingChange(NamedTuple):
    """A setting's name, as in `generate.temperature`, with its good and its bad value. None stands for unset."""

    name: str
    before: Any
    after: Any


def logged_changes(logs: LogPair) -> list[SettingChange]:
    """Generation settings, then task arguments, then the model. An argument that carried the prompt is left out."""
    runs = good, bad = logs.good, logs.bad
    old, new = ({name: value for name, value in run.generate_config.items() if name not in _NOT_HUNKS} for run in runs)
    changes = list(_differing("generate", old, new))
    # The arguments of the built-in tasks name the prompt and the cases.
    if good.task == bad.task and not bad.task.startswith("inspect_bisect/"):
        listed = {each.what.removeprefix(TASK_ARG).partition(".")[0] for each in logs.differences}
        old, new = (replayable(run.log.eval.task_args) for run in runs)
        changes += _differing("task_args", *({name: side.get(name) for name in listed} for side in (old, new)))
    before, after = (ModelChoice(name=run.model, base_url=run.model_base_url, args=run.model_args) for run in runs)
    return changes + [SettingChange("model", before, after)] * (before != after)


def configured_changes(history: Revisions) -> tuple[str, list[SettingChange]]:
    """The changed config that applies in the current folder, and its changes in the same order."""
    names = git_text("diff-tree", "-r", "-z", "--name-only", history.good, history.bad, cwd=history.repo).split("\0")
    configs = [name for name in names if PurePosixPath(name).name in (OWN_CONFIG, "pyproject.toml")]
    for name in sorted(configs, key=len, reverse=True):
        if not Path.cwd().resolve().is_relative_to((history.repo / name).parent.resolve()):
            continue
        old, new = (_config_at(history.repo, commit, name) for commit in (history.good, history.bad))
        if old and new:  # A revision with no config does not say how it was run.
            changes = [
                *_differing("generate", *({key: side.get(key) for key in _CONFIGURED} for side in (old, new))),
                *_differing("task_args", old.get("task_args", {}), new.get("task_args", {})),
            ]
            if (models := [side.get("model") for side in (old, new)]) and all(models) and models[0] != models[1]:
                changes.append(SettingChange("model", *(ModelChoice(name=model) for model in models)))
            return name, changes
    return "", []


def _differing(section: str, old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[SettingChange]:
    for name in sorted({*old, *new}):
        if old.get(name) != new.get(name):
            yield SettingChange(f"{section}.{name}", old.get(name), new.get(name))


def _config_at(repo: Path, commit: str, name: str) -> dict[str, Any]:
    try:
        table = tomllib.loads(git("cat-file", "blob", f"{commit}:{name}", cwd=repo).decode("utf-8-sig"))
    except (GitError, ValueError):
        return {}
    own = table.get("tool", {}).get("inspect-bisect", table if name.endswith(OWN_CONFIG) else {})
    return {key.replace("-", "_"): value for key, value in own.items()}
