"""How a user names a prompt in a registry."""

import re
from pathlib import Path
from typing import NamedTuple

from .registry import registries

_PIN = r"\+([^+@]+)/(\d+)"
_REFERENCE = re.compile(
    r"(?P<scheme>[A-Za-z][\w-]*):(?!//)(?P<name>.+?)(?:/(?P<number>\d+))?(?:@(?P<alias>[^@/+]+))?"
    rf"(?(number)(?:{_PIN})*|(?(alias)(?:{_PIN})*))"
)


class PromptReference(NamedTuple):
    """`scheme:name`, then `/number`, `@alias` or both. With both, the alias has been pinned to that number.

    Each `+child/number` after those chooses the version of a prompt that this one includes by an alias.
    """

    scheme: str
    name: str
    number: int | None = None
    alias: str | None = None
    includes: tuple[tuple[str, int], ...] = ()

    @property
    def prompt(self) -> str:
        """The prompt, whatever the version."""
        return f"{self.scheme}:{self.name}"

    @property
    def pins(self) -> str:
        return "".join(f"+{name}/{number}" for name, number in self.includes)

    def __str__(self) -> str:
        version = f"/{self.number}" * (self.number is not None) + f"@{self.alias}" * bool(self.alias)
        return self.prompt + version + self.pins


def parse_reference(spec: str) -> PromptReference | None:
    """What an argument names in a registry. A file of that name wins, and a registry wins over a git branch."""
    found = _REFERENCE.fullmatch(spec)
    if not found or found["scheme"] not in registries() or Path(spec).exists():
        return None
    number = int(found["number"]) if found["number"] else None
    includes = tuple((name, int(number)) for name, number in re.findall(_PIN, spec[found.end("name") :]))
    return PromptReference(found["scheme"], found["name"], number, found["alias"], includes)
