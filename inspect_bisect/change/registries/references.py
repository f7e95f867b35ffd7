"""How a user names a prompt in a registry."""

import re
from pathlib import Path
from typing import NamedTuple

from .registry import registries

_REFERENCE = re.compile(r"(?P<scheme>[A-Za-z][\w-]*):(?!//)(?P<name>.+?)(?:/(?P<number>\d+))?(?:@(?P<alias>[^@/]+))?")


class PromptReference(NamedTuple):
    """`scheme:name`, then `/number`, `@alias` or both. With both, the alias has been pinned to that number."""

    scheme: str
    name: str
    number: int | None = None
    alias: str | None = None

    @property
    def prompt(self) -> str:
        """The prompt, whatever the version."""
        return f"{self.scheme}:{self.name}"

    def __str__(self) -> str:
        return self.prompt + f"/{self.number}" * (self.number is not None) + f"@{self.alias}" * bool(self.alias)


def parse_reference(spec: str) -> PromptReference | None:
    """What an argument names in a registry. A file of that name wins, and a registry wins over a git branch."""
    found = _REFERENCE.fullmatch(spec)
    if not found or found["scheme"] not in registries() or Path(spec).exists():
        return None
    number = int(found["number"]) if found["number"] else None
    return PromptReference(found["scheme"], found["name"], number, found["alias"])
