"""What the commands return. Each is what `--json` prints and `result.json` stores, and all that a report needs.

Levels are in the scorer's own units. So are differences, where positive is better even if the scorer counts down.
"""

from .common import CaseRow, Command, Cost, Difference, HunkRow, HunksResult, Result, Side
from .run import Cause, RunResult, Step

__all__ = [
    "CaseRow",
    "Cause",
    "Command",
    "Cost",
    "Difference",
    "HunkRow",
    "HunksResult",
    "Result",
    "RunResult",
    "Side",
    "Step",
]
