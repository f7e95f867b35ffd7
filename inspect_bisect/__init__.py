"""Find the prompt edit that broke an eval.

Names load on first use: Inspect imports this package in every eval, and `--help` must start at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .commands.backfill import backfill as backfill
    from .commands.blame import blame as blame
    from .commands.compare import compare as compare
    from .commands.demo import demo as demo
    from .commands.fix import fix as fix
    from .commands.hunks import list_hunks as list_hunks
    from .commands.init import init as init
    from .commands.log import log as log
    from .commands.merge import merge as merge
    from .commands.noise import noise as noise
    from .commands.record import record as record
    from .commands.render import render as render
    from .commands.report import load_result as load_result
    from .commands.run import run as run
    from .commands.split import split as split
    from .engine.gate import check_change as check_change
    from .engine.search import find_culprits as find_culprits
    from .errors import BisectError as BisectError
    from .report import render_report as render_report
    from .settings import Progress as Progress
    from .settings import Settings as Settings

_HOMES = {
    "BisectError": "errors",
    "Progress": "settings",
    "Settings": "settings",
    "backfill": "commands.backfill",
    "blame": "commands.blame",
    "check_change": "engine.gate",
    "compare": "commands.compare",
    "demo": "commands.demo",
    "find_culprits": "engine.search",
    "fix": "commands.fix",
    "init": "commands.init",
    "list_hunks": "commands.hunks",
    "load_result": "commands.report",
    "log": "commands.log",
    "merge": "commands.merge",
    "noise": "commands.noise",
    "record": "commands.record",
    "render": "commands.render",
    "render_report": "report",
    "run": "commands.run",
    "split": "commands.split",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
