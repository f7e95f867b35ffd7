"""Find the prompt edit that broke an eval.

Names load on first use: Inspect imports this package in every eval, and `--help` must start at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .commands.changes import list_hunks as list_hunks
    from .commands.changes import render as render
    from .commands.demo import demo as demo
    from .commands.run import run as run
    from .errors import BisectError as BisectError
    from .report import load_result as load_result
    from .report import render_report as render_report
    from .search import find_culprits as find_culprits
    from .settings import Progress as Progress
    from .settings import Settings as Settings

_HOMES = {
    "BisectError": "errors",
    "Progress": "settings",
    "Settings": "settings",
    "demo": "commands.demo",
    "find_culprits": "search",
    "list_hunks": "commands.changes",
    "load_result": "report",
    "render": "commands.changes",
    "render_report": "report",
    "run": "commands.run",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
