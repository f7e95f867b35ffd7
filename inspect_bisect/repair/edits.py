"""Where two versions of a prompt differ, and by how much."""

from itertools import accumulate

from ..change.hunks import Files
from ..change.hunks.matching import between, common
from ..change.hunks.text import pieces, words
from ..text_files import BOM


def changed_ranges(old: str, new: str) -> list[range]:
    """The characters of `old` that `new` replaces, word by word. An insertion is an empty range."""
    old_pieces, new_pieces = pieces(old), pieces(new)
    starts = [0, *accumulate(map(len, old_pieces))]
    gaps = between(common(old_pieces, new_pieces), len(old_pieces), len(new_pieces))
    return [range(starts[removed.start], starts[removed.stop]) for removed, _ in gaps]


def changed_files(old: Files, new: Files) -> list[str]:
    return sorted(name for name in {*old, *new} if old.get(name) != new.get(name))


def edit_size(old: Files, new: Files) -> int:
    """The words removed plus the words added."""
    size = 0
    for name in changed_files(old, new):
        before, after = words(old.get(name, "")), words(new.get(name, ""))
        size += len(before) + len(after) - 2 * len(common(before, after))
    return size


def styled(text: str, like: str) -> str:
    """A whole file's text with the byte order mark and line ends of another, so that those are no part of an edit."""
    return BOM * like.startswith(BOM) + with_line_ends(text.removeprefix(BOM), like)


def with_line_ends(text: str, like: str) -> str:
    return text.replace("\r\n", "\n").replace("\n", "\r\n" if "\r\n" in like else "\n")
