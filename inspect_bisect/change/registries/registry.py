"""What a registry must offer, and how one is found by its scheme."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Protocol

from dotenv import find_dotenv, load_dotenv

from ...errors import BisectError
from ...store.redaction import Redactor

ENTRY_POINT_GROUP = "inspect_bisect.registries"
_BUILT_IN = {"mlflow": "MlflowRegistry", "langfuse": "LangfuseRegistry"}
_LONGEST_CAUSE = 200


@dataclass(frozen=True)
class PromptVersion:
    """One version of a prompt, as a registry holds it.

    Attributes:
        number: Counts from 1.
        template: A text, or a list of chat messages.
        config: The model's settings, such as `model` and `temperature`.
        message: What its author said about it.
        date: When it was made, as YYYY-MM-DD.
        aliases: The names that point at it now, such as `production`.
        tags: Its own tags, which a fix of it keeps.
        includes: The version of each prompt that it includes by an alias. `template` has their texts filled in.
        moved: Those of them whose alias may have pointed at another version since this one was made.
    """

    number: int
    template: str | list[dict[str, Any]]
    config: dict[str, Any] = field(default_factory=dict)
    message: str = ""
    date: str = ""
    aliases: Sequence[str] = ()
    tags: dict[str, str] = field(default_factory=dict)
    includes: dict[str, int] = field(default_factory=dict)
    moved: Sequence[str] = ()


class Registry(Protocol):
    """A store of prompts. It is made with no arguments, and any exception that it raises is shown as one line."""

    def get(self, name: str, version: int | str) -> PromptVersion:
        """The version with this number, or the one that this alias points at.

        A registry whose versions have `includes` also takes a third argument, with versions to fill in instead.
        """

    def versions(self, name: str) -> Sequence[PromptVersion]:
        """All versions of a prompt, in any order."""

    def register(self, name: str, version: PromptVersion) -> int:
        """Add a version with this template, config, message and tags, move no alias, and return its number."""


@cache
def registries() -> dict[str, EntryPoint]:
    """The installed registries by scheme. The built-in ones are always here, so that a missing extra can be named."""
    built_in = (
        EntryPoint(scheme, f"{__package__}.{scheme}:{name}", ENTRY_POINT_GROUP) for scheme, name in _BUILT_IN.items()
    )
    return {each.name: each for each in (*built_in, *entry_points(group=ENTRY_POINT_GROUP))}


@contextmanager
def using(scheme: str, action: str) -> Iterator[Registry]:
    """A registry, whose every failure becomes one line that starts "Cannot" and the action."""
    load_dotenv(find_dotenv(usecwd=True))
    try:
        yield registries()[scheme].load()()
    except ImportError as error:
        advice = f"Run: pip install 'inspect-bisect[{scheme}]'" if scheme in _BUILT_IN else "Install it."
        raise BisectError(f"Cannot {action}: the package {error.name or scheme} is missing. {advice}") from error
    except Exception as error:  # Each client has errors of its own.
        cause = Redactor()(" ".join(str(error).split()) or type(error).__name__)
        shown = cause if isinstance(error, BisectError) else cause[:_LONGEST_CAUSE]
        raise BisectError(f"Cannot {action}: {shown}") from error
