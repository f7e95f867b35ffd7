"""Notices which of a project's files this process reads."""

import ast
import functools
import hashlib
import os
import sys
import sysconfig
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from ..digests import digest
from ..settings import DELIVERY_SETTINGS

_INSTALLED = tuple(sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib", "platlib"))
_NOT_THE_PROJECTS = {".git", ".bisect", ".env", "__pycache__"}

is_scoring: ContextVar[bool] = ContextVar("inspect_bisect_scoring", default=False)
_listening: list["Reads"] = []


class Reads:
    """The files in a folder that were opened while this listened, by their paths from that folder.

    Attributes:
        by_scorers: Those that were read while a sample was scored.
        by_others: Those that were read at any other time.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self.by_scorers: set[str] = set()
        self.by_others: set[str] = set()
        self._written: set[str] = set()
        self._reported: dict[str, str | None] = {}
        self._modules_seen = 0

    @contextmanager
    def listening(self) -> Iterator[None]:
        _install_hook()
        _listening.append(self)
        try:
            yield
        finally:
            _listening.remove(self)

    @property
    def names(self) -> set[str]:
        # An import from cached bytecode opens no source file.
        if len(sys.modules) != self._modules_seen:
            self._modules_seen = len(sys.modules)
            self.by_others |= modules_in(self.root) - self.by_scorers
        return self.by_scorers | self.by_others

    def news(self, varying: Collection[str], apart_from: Path) -> dict[str, str | None]:
        """The files that no earlier call gave, each with its digest. One that is written or is `varying` has none."""
        news: dict[str, str | None] = {}
        for name in sorted(self.names):
            varies = name in varying or name in self._written
            is_new = name not in self._reported or (varies and self._reported[name])
            if is_new and not (self.root / name).is_relative_to(apart_from):
                news[name] = None if varies else file_digest(self.root / name)
        self._reported |= news
        return news

    def hear(self, paths: set[str], writes: bool) -> None:
        for path in (path for path in paths if path.startswith(f"{self.root}{os.sep}")):
            name = os.path.relpath(path, self.root)
            if _NOT_THE_PROJECTS.isdisjoint(Path(name).parts):
                (self._written if writes else self.by_scorers if is_scoring.get() else self.by_others).add(name)


def is_installed(file: str) -> bool:
    """Whether a file is part of Python or of a library."""
    return file.startswith((*_INSTALLED, "<frozen"))


def file_digest(path: Path) -> str:
    """It is empty for a file that is not there. Code may have another comment or timeout, and still be the same."""
    with suppress(OSError, SyntaxError, ValueError):
        if path.suffix == ".py":
            code = ast.parse(path.read_bytes())
            for call in (node for node in ast.walk(code) if isinstance(node, ast.Call)):
                call.keywords = [keyword for keyword in call.keywords if keyword.arg not in DELIVERY_SETTINGS]
            return digest(ast.unparse(code))
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    return ""


def modules_in(folder: Path) -> set[str]:
    """The files in a folder that this process has imported, apart from its script and its virtual environment."""
    modules = (module for name, module in list(sys.modules.items()) if name not in ("__main__", "__mp_main__"))
    files = (getattr(module, "__dict__", {}).get("__file__") for module in modules)
    paths = [Path(file) for file in files if isinstance(file, str) and not is_installed(file)]
    return {str(path.relative_to(folder)) for path in paths if path.is_relative_to(folder)}


@functools.cache
def _install_hook() -> None:
    """Once only, since an audit hook cannot be removed."""

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _listening and isinstance(arguments[0], str | Path):
            path = os.path.abspath(arguments[0])  # noqa: PTH100 (a link is noted under both its names)
            if not is_installed(path):
                for reads in _listening:
                    reads.hear({path, os.path.realpath(path)}, bool(arguments[2] & (os.O_WRONLY | os.O_RDWR)))

    sys.addaudithook(hear)
