"""Split a prompt change into hunks, and render any subset of them. Pure text: no I/O, no Inspect."""

from .change import Change, Files, split_change
from .hunk import Hunk, HunkId, Kind, Span, show_whitespace
from .subsets import Subset, format_subset

__all__ = [
    "Change",
    "Files",
    "Hunk",
    "HunkId",
    "Kind",
    "Span",
    "Subset",
    "format_subset",
    "show_whitespace",
    "split_change",
]
