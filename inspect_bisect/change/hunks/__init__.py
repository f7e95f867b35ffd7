"""Split a prompt change into hunks, and render any subset of them. Pure text: no I/O, no Inspect."""

from .change import Files, TextChange, split_change
from .hunk import Hunk, HunkId, Kind, show_whitespace
from .subsets import Subset, format_subset

__all__ = [
    "Files",
    "Hunk",
    "HunkId",
    "Kind",
    "Subset",
    "TextChange",
    "format_subset",
    "show_whitespace",
    "split_change",
]
