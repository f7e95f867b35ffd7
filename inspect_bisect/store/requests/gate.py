"""What a request's gate runs on, and what names it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from ...settings import DELIVERY_SETTINGS, Limits, Settings
from ..redaction import without_secrets
from .repository import Repository

_BUDGET_AND_PLACE = {"max_calls", "max_cost", "token_budget", "store", "dir", "progress", "jobs"}
_OF_ONE_CHANGE = {"accept"}  # A verdict keeps these itself.
_SHARED_WITH = {
    "run": {"alpha", "min_drop", "seed"},
    "fix": {"seed", *(field.name for field in fields(Limits))} - {"accept", "quick"},
    "blame": {"alpha", "seed"},
}


def gate_digest(arguments: Mapping[str, Any]) -> str:
    """Names the eval and the limits in `compare`'s arguments. A pass under other ones does not count."""
    shaping = {name: value for name, value in arguments.items() if name not in _BUDGET_AND_PLACE | _OF_ONE_CHANGE}
    for name in ("command", "quick"):  # Stored passes are from before these existed.
        if not shaping.get(name):
            shaping.pop(name, None)
    generate = shaping.get("generate", {})
    shaping["generate"] = {name: value for name, value in generate.items() if name not in DELIVERY_SETTINGS}
    return hashlib.sha256(json.dumps(without_secrets(shaping), sort_keys=True, default=str).encode()).hexdigest()[:16]


def change_arguments(repository: Repository, good: str, bad: str) -> dict[str, Any]:
    """The arguments with which a command tests all that differs between two commits. Nothing may narrow that."""
    return {
        "good": good,
        "bad": bad,
        "prompts": [str(repository.root / name) for name in repository.prompts],
        "paths": [],
    }


def settings_for(command: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `compare`'s arguments that another command takes too."""
    if command == "compare":
        return dict(arguments)
    taken = {field.name for field in fields(Settings)} | _SHARED_WITH.get(command, set())
    shared = {name: value for name, value in arguments.items() if name in taken}
    if command == "fix":
        return shared
    # The gate checks several scores, and the others aim at one.
    return shared | {name: shared[name][0] for name in ("scorer", "key") if isinstance(shared.get(name), list)}
