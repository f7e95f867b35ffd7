"""The command lines that a result offers. Secrets are left to the environment."""

import json
from collections.abc import Mapping
from typing import Any

import yaml

from ..evals.private import parse_cli_args
from ..evals.records import EvalChoice
from ..results import Command
from ..settings import Limits, Settings
from ..store.redaction import without_secrets

_GENERATE_FLAGS = ("temperature", "max_tokens", "max_connections", "max_retries", "timeout", "attempt_timeout")


def suggest(label: str, command: str, names: tuple[str, str], settings: Settings, *extra: str) -> Command:
    """Another command on the same change and the same eval."""
    options = {"path": settings.paths, "split_moves": settings.split_moves, "checkout": settings.checkout}
    return Command(
        label=label, words=["inspect-bisect", command, *names, *_flags(options), *eval_words(settings), *extra]
    )


def eval_words(settings: Settings) -> list[str]:
    """The options that choose the eval, its cases and its score."""
    low, high = settings.score_range
    options = {
        "task": settings.task,
        "-T": settings.task_args,
        "model": settings.model,
        "model_base_url": settings.model_base_url,
        **{name: settings.generate.get(name) for name in _GENERATE_FLAGS},
        "limit": _limit(settings),
        "cases": ",".join(map(str, settings.cases)) or None,
        "scorer": settings.scorer,
        "key": settings.key,
        "score_range": None if (low, high) == (0, 1) else f"{low:g},{high:g}",
        "-M": settings.model_args,
        "model_role": settings.model_roles,
        "slice": settings.slices,
        "lower_is_better": settings.lower_is_better,
    }
    return _flags(options)


def limit_words(limits: Limits) -> list[str]:
    return _flags({name: value for name, value in vars(limits).items() if value != getattr(Limits, name)})


def replay_command(names: tuple[str, str], hunks: str, choice: EvalChoice, settings: Settings) -> Command:
    """The `inspect eval` command that runs one subset."""
    optional = {
        "task_args": choice.task_args,
        "path": list(settings.paths),
        "split_moves": settings.split_moves,
        "checkout": settings.checkout,
    }
    arguments = {"task": choice.task, "good": names[0], "bad": names[1], "hunks": hunks}
    options = {
        "-T": arguments | {name: value for name, value in optional.items() if value},
        "model": choice.model.name,
        "model_base_url": choice.model.base_url,
        **{name: choice.model.generate.get(name) for name in ("temperature", "top_p", "max_tokens")},
        "limit": _limit(settings),
        "-M": choice.model.args,
        "model_role": choice.roles,
    }
    return Command(label="Replay", words=["inspect", "eval", "inspect_bisect/variant", *_flags(options)])


def _limit(settings: Settings) -> str | int | None:
    return f"{settings.limit[0] + 1}-{settings.limit[1]}" if isinstance(settings.limit, tuple) else settings.limit


def _flags(options: Mapping[str, Any]) -> list[str]:
    """A list or a mapping repeats its flag. None and False leave it out."""
    words = []
    for name, given in options.items():
        flag, value = name if name.startswith("-") else f"--{name.replace('_', '-')}", without_secrets(given)
        if isinstance(value, Mapping):
            value = [_assignment(*item) for item in value.items()]
        for item in value if isinstance(value, list | tuple) else [value]:
            words += [] if item is None or item is False else [flag] if item is True else [flag, str(item)]
    return words


def _assignment(name: str, value: Any) -> str:
    plain = (name == "hunks" and "." not in value) or _reads_back(value)
    return f"{name}={value if plain else json.dumps(value, ensure_ascii=False)}"


def _reads_back(value: Any) -> bool:
    """Inspect reads each value as YAML, which would take a short sha for a number."""
    try:
        return isinstance(value, str) and parse_cli_args([f"value={value}"]) == {"value": value}
    except yaml.YAMLError:
        return False
