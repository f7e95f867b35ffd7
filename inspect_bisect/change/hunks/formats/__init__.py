"""File formats. Each turns a file into a tree, and says what is wrong with a rendering."""

from importlib import import_module
from pathlib import PurePosixPath
from typing import Protocol, cast

from ..ledger import Faults
from ..tree import Node

_MODULES = {
    ".json": "json_file",
    ".jsonl": "json_file",
    ".yaml": "yaml_file",
    ".yml": "yaml_file",
    ".py": "python_file",
    ".j2": "jinja_file",
    ".jinja": "jinja_file",
    ".jinja2": "jinja_file",
}


class Format(Protocol):
    """What the module of a format has."""

    def parse(self, source: str) -> Node:
        """Return a tree that covers the whole file, or raise ValueError with the cause."""

    def find_faults(self, source: str) -> Faults:
        """Return what is wrong with the file's structure. The prose inside it is checked apart."""


def format_of(name: str) -> Format:
    """Return a file's format by its extension. A parser is imported only when a file needs it."""
    module = _MODULES.get(PurePosixPath(name).suffix.lower(), "text_file")
    return cast(Format, import_module(f".{module}", __name__))
