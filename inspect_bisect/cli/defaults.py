"""A command's defaults, from the project's config."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import click

from ..config import OWN_KEYS, Project, find_project
from ..errors import BisectError
from ..settings import DELIVERY_SETTINGS, Limits

_WITHOUT_CONFIG = {"demo", "init", "resume", "report"}
_GATES = {"merge", "ui"}
_LONG_NAMES = {"-T": "task-args", "-M": "model-args"}
# These belong to one call of a command. `host` opens the app to other machines, which a pulled commit must not do.
_NEVER = {
    "dir",
    "json",
    "markdown",
    "verbose",
    "html",
    "branch",
    "blame",
    "hunks",
    "file",
    "out",
    "outputs",
    "override",
    "apply",
    "accept",
    "plan",
    "candidate",
    "intent",
    "demo",
    "config-from",
    "prompt",
    "host",
    "allow-host",
}
_TABLES = {"task-args", "model-args", "model-role"}
_ONLY_IN_A_TABLE = {"epochs"}  # It means something else to each command.
_OF_THE_SCORE = {"scorer", "key", "score_range", "lower_is_better", "higher_is_better", "lower_is_better_for"}
_DEPENDS_ON = {
    "task": {"task_args", "slices", "cases", "must_hold", *_OF_THE_SCORE},
    "command": {"jobs", "slices", "cases", "must_hold", *_OF_THE_SCORE},
    "model": {"model_args", "model_base_url"},
}
_OF_A_TASK = ("temperature", "max_tokens")
_LIMITS = {each.name for each in fields(Limits)}
_WITH_LOGS = {
    "max_calls",
    "max_cost",
    "token_budget",
    "seed",
    "measure",
    "cap",
    *_OF_THE_SCORE,
    *DELIVERY_SETTINGS,
    *_LIMITS,
}
_BEYOND_A_RUN = {"rounds", *_LIMITS, *_OF_THE_SCORE} - {"alpha", "min_drop", "scorer"}


def config_defaults(ctx: click.Context, given: Mapping[str, Any]) -> dict[str, Any]:
    """The defaults of a command, by the names of its parameters. `given` holds the words on its command line."""
    command, group = ctx.command, ctx.find_root().command
    if command.name in _WITHOUT_CONFIG or "demo" in given or not isinstance(group, click.Group):
        return {}
    project = _project_for(str(command.name), given.get("config_from"))
    if project is None:
        return _working_tree(given, Path.cwd(), given.get("prompts", ()))
    options = _options_by_key(command)
    configured = _configured(project, group.commands, str(command.name))
    defaults = {
        str(options[key].name): _as_typed(project, key, value, options[key], ctx)
        for key, value in configured.items()
        if key in options
    }
    if command.name == "fix" and "good" in given and "bad" not in given:
        # A run's folder says how it was run, but not what a fix must meet.
        writer = {role: model for role, model in defaults.get("model_roles", {}).items() if role == "writer"}
        kept = {name: value for name, value in defaults.items() if name in _BEYOND_A_RUN}
        return kept | ({"model_roles": writer} if writer else {})
    if command.name not in {"compare", "fix", *_GATES} and len(defaults.get("scorer", ())) > 1:
        defaults["scorer"] = defaults["scorer"][:1]  # The gate checks them all, and the others aim at the main one.
    for typed, other in (("task", "command"), ("command", "task")):
        if typed in given and other in defaults:
            replaced = {other, *_DEPENDS_ON[other], *_OF_A_TASK * (other == "task")}
            defaults = {name: value for name, value in defaults.items() if name not in replaced}
    for owner, dependents in _DEPENDS_ON.items():
        if given.get(owner, defaults.get(owner)) != defaults.get(owner, given.get(owner)):
            defaults = {name: value for name, value in defaults.items() if name not in dependents}
    return _with_prompts(project, command, given, defaults)


def _project_for(command: str, revision: str | None) -> Project | None:
    """A branch must not set the terms of its own gate, so `merge` goes by the base's config if there is one."""
    project = find_project()
    if revision is None and project and command == "merge":
        from ..store.history.remote import fetch

        repository = project.repository()
        if repository.remote and not (repository.tip(repository.base) or repository.remote_tip(repository.base)):
            fetch(repository.root, repository.remote, branches=True)  # A CI job's clone may hold only the branch.
        revision = project.repository().base_tip()
    if revision is None:
        return project
    from ..change.sources.git import resolve_commit

    if not (commit := resolve_commit(revision, Path.cwd())):
        raise BisectError(f"--config-from takes a git revision, and {revision!r} is none. Check it, or fetch it first.")
    return find_project(revision=commit) or project


def _options_by_key(command: click.Command) -> dict[str, click.Option]:
    options = (param for param in command.params if isinstance(param, click.Option))
    by_key = {_LONG_NAMES.get(option.opts[0], option.opts[0].lstrip("-")): option for option in options}
    return {key: option for key, option in by_key.items() if key not in _NEVER}


def _configured(project: Project, commands: Mapping[str, click.Command], name: str) -> dict[str, Any]:
    """The keys for all commands, and over them those in this command's own table."""
    tables = {key: value for key, value in project.options.items() if key in commands and isinstance(value, dict)}
    shared = {key: value for key, value in project.options.items() if key not in tables}
    known = {key for command in commands.values() for key in _options_by_key(command)}
    if misplaced := sorted(shared.keys() & _ONLY_IN_A_TABLE):
        raise BisectError(f"In {project.file}, put `{misplaced[0]}` in the table of one command, such as [noise].")
    _refuse_unknown(project, shared, {*known, *OWN_KEYS}, "")
    for table in tables:
        tables[table] = {key.replace("_", "-"): value for key, value in tables[table].items()}
        _refuse_unknown(project, tables[table], set(_options_by_key(commands[table])), f" of `{table}`")
    if name != "run":  # A quick search is inconclusive, but a quick gate passes. So that must be asked for by name.
        shared.pop("quick", None)
    gate = tables.get("compare", {})
    if name not in _GATES:  # A fix must pass the gate, so it takes all of the gate's settings.
        gate = gate if name == "fix" else {}
    return shared | gate | tables.get(name, {})


def _refuse_unknown(project: Project, table: Mapping[str, Any], known: set[str], of: str) -> None:
    for key in sorted(table.keys() - known):
        alike = [] if key in _NEVER else get_close_matches(key, known, 1)
        advice = f"Did you mean `{alike[0]}`?" if alike else "Remove it."
        raise BisectError(f"In {project.file}, `{key}` is not a setting{of}. {advice}")


def _as_typed(project: Project, key: str, value: Any, option: click.Option, ctx: click.Context) -> Any:
    """A value as it would be given on the command line, from the current folder."""
    if isinstance(value, dict):
        if key not in _TABLES:
            raise BisectError(f"In {project.file}, `{key}` cannot be a table. Give it as on the command line.")
        return value
    items = value if isinstance(value, list) else [value]
    words = [str(item).lower() if isinstance(item, bool) else str(item) for item in items]
    if key in ("task", "labels", "path"):
        words = [_from_here(project, word) for word in words]
    if key == "command" and (folder := os.path.relpath(project.folder)) != ".":
        words = [f"cd {shlex.quote(folder)} || exit 127; {word}" for word in words]
    if key == "score-range" and not any("," in word for word in words):
        words = [",".join(words)]
    if len(words) != 1 and not option.multiple:
        raise BisectError(f"In {project.file}, `{key}` takes one value, not a list.")
    typed = words if option.multiple else words[0]
    try:
        return option.type_cast_value(ctx, typed)
    except click.BadParameter as error:
        raise BisectError(f"In {project.file}, `{key}` cannot be used: {error.message}") from None


def _from_here(project: Project, name: str) -> str:
    """A task may be a file, a file with `@name`, or a registered name."""
    file, at, task = name.partition("@")
    path = project.folder / file
    return f"{os.path.relpath(path)}{at}{task}" if path.exists() else name


def _with_prompts(
    project: Project, command: click.Command, given: Mapping[str, Any], defaults: dict[str, Any]
) -> dict[str, Any]:
    """Fill in PROMPT, or GOOD and BAD, and the prompts that go with two revisions."""
    from ..change.sources.logs import is_log

    arguments = {param.name for param in command.params if isinstance(param, click.Argument)}
    if is_log(given.get("good", "")):
        # Two logs say how their evals were run.
        return {name: value for name, value in defaults.items() if name in _WITH_LOGS}
    prompts = [os.path.relpath(project.folder / prompt) for prompt in project.prompts]
    if "prompt" in arguments and len(prompts) == 1:
        return defaults | {"prompt": prompts[0]}
    if "good" not in arguments or not prompts:
        return defaults | _working_tree(given, project.folder, given.get("prompts", ()))
    defaults |= {"prompts": prompts}
    if "good" not in given:
        given = {**given, "good": (good := _where_the_branch_began(project))}
        defaults |= {"good": good}
    return defaults | _working_tree(given, project.folder, given.get("prompts", prompts))


def _where_the_branch_began(project: Project) -> str:
    """HEAD on the base itself. Elsewhere, what has been committed is part of the change too."""
    from ..change.sources.git import GitError, git_text

    repository = project.repository()
    root, base = repository.root, repository.base
    if git_text("branch", "--show-current", cwd=root) == base:
        return "HEAD"
    try:
        tips = filter(None, (repository.tip(base), repository.remote_tip(base)))
        return git_text("merge-base", "HEAD", *tips, cwd=root)[:12]
    except GitError:
        raise BisectError(
            f"It is not known where this branch left {base}. Fetch {base} with its history (in GitHub Actions, set "
            "fetch-depth: 0), or name the revision to compare with."
        ) from None


def _working_tree(given: Mapping[str, Any], folder: Path, prompts: Sequence[str]) -> dict[str, str]:
    """BAD, if only a revision is given for GOOD."""
    from ..change.sources.git import resolve_commit, top_level
    from ..change.sources.working_tree import commit_working_tree

    if "good" not in given or "bad" in given or Path(given["good"]).exists():
        return {}
    root = top_level(folder)
    return {"bad": commit_working_tree(root, prompts)} if root and resolve_commit(given["good"], root) else {}
