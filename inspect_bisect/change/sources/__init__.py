"""Turns GOOD and BAD arguments into text. Inspect is imported only to read logs."""

from .differences import Difference
from .files import MAX_FILE_BYTES
from .logs import LoggedRun, LogPair, is_log, read_logs
from .revisions import Commit, Revisions
from .versions import Versions, read_prompt, read_versions

__all__ = [
    "MAX_FILE_BYTES",
    "Commit",
    "Difference",
    "LogPair",
    "LoggedRun",
    "Revisions",
    "Versions",
    "is_log",
    "read_logs",
    "read_prompt",
    "read_versions",
]
