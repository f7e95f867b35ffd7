"""Writes settings as the words of a command line that Inspect reads back as they were. Secrets are left out."""

import json
from collections.abc import Mapping
from typing import Any

import yaml

from ...store.redaction import without_secrets
from . import private

_ON_BY_DEFAULT = ("parallel_tool_calls", "internal_tools", "sandbox_cleanup", "fail_on_refusal")
_TRUE_OR_FALSE = ("cache_prompt", "adaptive_connections")
_ONLY_FROM_A_FILE = ("batch", "adaptive_connections")


def flags(options: Mapping[str, Any]) -> list[str]:
    """A list or a mapping repeats its flag. None leaves it out, and so does False unless there is a `--no-` flag."""
    words = []
    for name, given in options.items():
        flag, value = name if name.startswith("-") else f"--{name.replace('_', '-')}", without_secrets(given)
        if value is False and name in _ON_BY_DEFAULT:
            words.append(f"--no-{flag[2:]}")
        if isinstance(value, Mapping):
            value = [_assignment(*item) for item in value.items()]
        for item in value if isinstance(value, list | tuple) else [value]:
            words += [] if item is None or item is False else [flag] if item is True else [flag, str(item)]
    return words


def inspect_options(generate: Mapping[str, Any], eval_options: Mapping[str, Any]) -> dict[str, Any]:
    """Generation settings and eval options, in the form that `flags` takes."""
    options = {"-S" if name == "solver_args" else name: value for name, value in eval_options.items()}
    return {name: _spelt(name, value) for name, value in without_secrets(generate).items() if name != "cache"} | options


def _spelt(name: str, value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower() if name in _TRUE_OR_FALSE else value
    if isinstance(value, list):
        return ",".join(map(str, value))
    if not isinstance(value, Mapping):
        return value
    if name == "logit_bias":
        return ",".join(f"{token}={bias}" for token, bias in value.items())
    return None if name in _ONLY_FROM_A_FILE else json.dumps(value, ensure_ascii=False)


def _assignment(name: str, value: Any) -> str:
    plain = (name == "hunks" and "." not in value) or _reads_back(value)
    return f"{name}={value if plain else json.dumps(value, ensure_ascii=False)}"


def _reads_back(value: Any) -> bool:
    """Inspect reads each value as YAML, which would take a short sha for a number."""
    try:
        return isinstance(value, str) and private.parse_cli_args([f"value={value}"]) == {"value": value}
    except yaml.YAMLError:
        return False
