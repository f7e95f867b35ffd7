"""Turns GOOD and BAD arguments into text. Inspect is imported only to read logs."""

from .logs import LoggedRun, LogPair, is_log, read_logs
from .revisions import Revisions
from .versions import Versions, read_prompt, read_versions

__all__ = ["LogPair", "LoggedRun", "Revisions", "Versions", "is_log", "read_logs", "read_prompt", "read_versions"]
