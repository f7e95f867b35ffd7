"""The task `inspect_bisect/variant`, and the command line that runs it."""

import json
from typing import Any

import yaml
from inspect_ai import Task

from ..errors import BisectError
from ..evals.private import parse_cli_args
from ..evals.records import EvalChoice
from ..evals.variant import checked_out_task, swapped_task
from ..settings import Settings
from ..store.redaction import without_secrets
from .changes import read_change
from .choosing import choose_eval, needs_checkout


def variant_task(good: str, bad: str, hunks: object, settings: Settings) -> Task:
    versions, change = read_change(good, bad, paths=settings.paths, split_moves=settings.split_moves)
    subset = change.parse_subset(hunks)
    if problem := change.problem(subset):
        raise BisectError(f"This subset of hunks cannot be run: {problem}")
    choice = choose_eval(versions, settings)
    if needs_checkout(versions, choice, settings):
        assert versions.history
        return checked_out_task(choice.task, choice.task_args, change, versions.history, subset)
    return swapped_task(choice.task, choice.task_args, change, versions.unchanged, subset)


def replay_words(good: str, bad: str, hunks: str, choice: EvalChoice, settings: Settings) -> list[str]:
    """The `inspect eval` command that runs one subset. Secrets are left to the environment."""
    arguments: dict[str, Any] = {"task": choice.task, "good": good, "bad": bad, "hunks": hunks}
    optional = {
        "task_args": without_secrets(choice.task_args),
        "path": list(settings.paths),
        "split_moves": settings.split_moves,
        "checkout": settings.checkout,
    }
    arguments |= {name: value for name, value in optional.items() if value}
    words = ["inspect", "eval", "inspect_bisect/variant", *assignments("-T", arguments)]
    flags = {"model": choice.model.name, "model_base_url": choice.model.base_url}
    flags |= {name: choice.model.generate.get(name) for name in ("temperature", "top_p", "max_tokens")}
    if settings.limit is not None:
        flags["limit"] = (
            f"{settings.limit[0] + 1}-{settings.limit[1]}" if isinstance(settings.limit, tuple) else str(settings.limit)
        )
    for name, value in without_secrets(flags).items():
        words += [f"--{name.replace('_', '-')}", str(value)] if value is not None else []
    words += assignments("-M", without_secrets(choice.model.args))
    return words + assignments("--model-role", without_secrets(choice.roles))


def assignments(flag: str, values: dict[str, Any]) -> list[str]:
    words = []
    for name, value in values.items():
        plain = (name == "hunks" and "." not in value) or _reads_back(value)
        words += [flag, f"{name}={value if plain else json.dumps(value, ensure_ascii=False)}"]
    return words


def _reads_back(value: Any) -> bool:
    """Inspect reads each value as YAML, which would take a short sha for a number."""
    try:
        return isinstance(value, str) and parse_cli_args([f"value={value}"]) == {"value": value}
    except yaml.YAMLError:
        return False
