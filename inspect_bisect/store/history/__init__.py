"""Scores and split changes, with git as the only store. Nothing here touches the index or the working tree."""

from .branches import CommitDraft, write_branch
from .homes import Home, find_home, home_of_change
from .scores import keep
from .snapshots import NOTES_REF, ScoredCase, Snapshot, read_snapshots

__all__ = [
    "NOTES_REF",
    "CommitDraft",
    "Home",
    "ScoredCase",
    "Snapshot",
    "find_home",
    "home_of_change",
    "keep",
    "read_snapshots",
    "write_branch",
]
