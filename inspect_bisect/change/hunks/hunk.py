"""A hunk as users see it."""

import re
from dataclasses import dataclass
from typing import Literal

from .matching import differing
from .text import pieces

HunkId = int | str
Kind = Literal["insert", "delete", "reword", "move", "whitespace", "code", "setting", "file"]
Mark = Literal["same", "removed", "added"]


@dataclass(frozen=True)
class Hunk:
    """One edit, or one part of an edit.

    Attributes:
        id: Its number from 1, or a string such as "11.2" for a part.
        kind: What sort of edit it is.
        file: The file that `line` is in.
        line: Where it is in the bad version.
        heading: The nearest heading, key path or variable name.
        before: The good text, with enough of its sentence to be understood. Empty for an insertion.
        after: The same text with this hunk alone applied. Empty for a deletion.
        good_lines: The lines of `file` that it touches in the good version, from 1.
        bad_lines: Likewise in the bad version.
    """

    id: HunkId
    kind: Kind
    file: str
    line: int
    heading: str | None
    before: str
    after: str
    good_lines: tuple[int, ...]
    bad_lines: tuple[int, ...]

    def word_diff(self) -> list[tuple[Mark, str]]:
        """Return the runs that spell `before` (same and removed) and `after` (same and added)."""
        old, new = pieces(self.before), pieces(self.after)
        changes: list[tuple[range, range]] = []
        for removed, added in differing(old, new):
            # A lone space between two changed words reads better as part of one change.
            if changes and old[changes[-1][0].stop : removed.start] == [" "] and self.kind != "whitespace":
                earlier = changes.pop()
                removed, added = range(earlier[0].start, removed.stop), range(earlier[1].start, added.stop)
            changes.append((removed, added))
        runs: list[tuple[Mark, list[str]]] = []
        at = 0
        for removed, added in changes:
            runs.append(("same", old[at : removed.start]))
            runs += ("removed", old[removed.start : removed.stop]), ("added", new[added.start : added.stop])
            at = removed.stop
        return [(mark, "".join(run)) for mark, run in [*runs, ("same", old[at:])] if run]


_VISIBLE = {" ": "·", "\t": "→", "\r": "␍", "\n": "↵\n", "\ufeff": "<BOM>"}


def show_whitespace(text: str) -> str:
    """Return the text with a visible sign for each space, tab, line ending and invisible character."""
    return re.sub(r"[\s\ufeff\u200b\u2060]", lambda found: _VISIBLE.get(found[0], f"<U+{ord(found[0]):04X}>"), text)
