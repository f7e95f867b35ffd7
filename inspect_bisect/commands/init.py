"""`init`: write the project's config."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from ..change.sources.git import git_text, resolve_commit, top_level
from ..config import CONFIG_FILE, UI_BUDGET, find_project
from ..errors import BisectError
from ..runners.choice import no_such_task
from ..runners.inspect import private
from ..settings import Settings
from ..store.redaction import without_secrets

_USUAL_PROMPTS = ("prompts", "prompt.md", "prompt.txt", "system.md", "system_prompt.md")
_USUAL_TASKS = ("promptfooconfig.yaml", "promptfooconfig.yml", "*.py", "evals/*.py", "tasks/*.py")

_TEMPLATE = """\
# Defaults for inspect-bisect. Paths start at this file's folder, and an option on the command line wins.
prompts = {prompts}
{eval}

# The branch whose prompts are in use.
base = {base}

# The gate's limits. Any other option goes here in the same way, without its dashes.
# min-drop = 0.02
# max-regression-rate = "1%"
# must-hold = ["priority=urgent"]
# max-token-growth = "25%"

# For `inspect-bisect ui`: the model calls that it may spend in 24 hours, and whether a pass merges with no click.
# ui-budget = {budget}
# auto-merge = false
"""


def init(
    prompts: Sequence[str] = (),
    *,
    task: str | None = None,
    command: str | None = None,
    model: str | None = None,
    model_base_url: str | None = None,
) -> Path:
    """Write `inspect-bisect.toml` in the current folder, and return its path.

    Args:
        prompts: The prompt files and folders. By default, a usual one such as `prompts/`.
        task: The eval. By default, the only promptfoo config or Inspect task that is near.
        command: In place of a task, a command line that runs your own eval.
        model: The model under test. By default the task's own, or `INSPECT_EVAL_MODEL`. With a command, `fix`'s writer.
        model_base_url: Where the model's API is.

    Raises:
        BisectError: If there is a config here already, or the prompts or the task are missing or in doubt.
    """
    project = find_project()
    if project and project.folder == Path.cwd().resolve():
        raise BisectError(f"{project.file.name} holds a config already, and was left as it is. Edit it by hand.")
    prompts = (
        [prompts] if isinstance(prompts, str) else prompts or [name for name in _USUAL_PROMPTS if Path(name).exists()]
    )
    if not prompts:
        raise BisectError("No prompt was found. Name it, as in `inspect-bisect init prompts/support.md`.")
    if missing := [prompt for prompt in prompts if not Path(prompt).exists()]:
        raise BisectError(f"There is no file or folder {missing[0]!r}. Check the path.")
    Settings(task=task, command=command)  # It refuses the two together, and a secret in the command.
    if without_secrets(model_base_url) != model_base_url:
        raise BisectError("--model-base-url holds a secret, which the config would share. Put the address in .env.")
    keys = {"command": command} if command else {"task": _existing(task) if task else _only_task()}
    keys |= {key: value for key, value in (("model", model), ("model-base-url", model_base_url)) if value}
    lines = [f"{key} = {_toml(value)}" for key, value in keys.items()]
    text = _TEMPLATE.format(
        prompts=_toml([Path(os.path.relpath(prompt)).as_posix() for prompt in prompts]),
        eval="\n".join(lines + ['# model = "openai/gpt-4o-mini"'] * (not (model or command))),
        base=_toml(_base()),
        budget=UI_BUDGET,
    )
    Path(CONFIG_FILE).write_text(text, encoding="utf-8")
    return Path(CONFIG_FILE)


def _toml(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False)


def _existing(task: str) -> str:
    """The task is not loaded, since that may need a key or download a dataset."""
    file, _, name = task.partition("@")
    if Path(file).is_file() and not file.endswith(".py"):
        exists = file.lower().endswith((".yaml", ".yml", ".json"))
    elif Path(file).exists():
        from inspect_ai import list_tasks

        exists = any(name in ("", each.name) for each in list_tasks(os.path.relpath(file), root_dir=Path.cwd()))
    else:
        private.ensure_entry_points()
        exists = task.startswith("hf/") or private.registry_lookup("task", task) is not None
    if not exists:
        raise no_such_task(task)
    return task


def _only_task() -> str:
    files = (file for pattern in _USUAL_TASKS for file in sorted(Path().glob(pattern)))
    tasks = [file.as_posix() for file in files if file.suffix != ".py" or b"\n@task" in file.read_bytes()]
    if len(tasks) != 1:
        found = f"Several evals were found: {', '.join(tasks)}." if tasks else "No eval was found."
        raise BisectError(f"{found} Name one with --task, or give the --command that runs yours.")
    return tasks[0]


def _base() -> str:
    root = top_level(Path.cwd())
    if root is None:
        return "main"
    usual = (name for name in ("main", "master") if resolve_commit(f"refs/heads/{name}", root))
    return next(usual, git_text("branch", "--show-current", cwd=root) or "main")
