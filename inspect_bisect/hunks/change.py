"""A change between two versions of a prompt."""

import re
from collections.abc import Iterable, Mapping

from .hunk import Hunk, HunkId, Kind, Span
from .matching import between, common
from .patch import unified_diff
from .subsets import Subset, parse_subset

Files = Mapping[str, str]


class Change:
    """The hunks between two versions, and the text of any subset of them."""

    def __init__(self, good: Files, bad: Files) -> None:
        self.good, self.bad = dict(good), dict(bad)
        self.warnings: tuple[str, ...] = ()
        hunks: list[Hunk] = []
        for name in sorted({*good, *bad}):
            texts = good.get(name, ""), bad.get(name, "")
            old, new = (re.findall(r"(?s).+?(?:[.!?]\s+|\n\s*|\Z)", text) for text in texts)
            for left, right in between(common(old, new), len(old), len(new)):
                a, b = (len("".join(old[:n])) for n in (left.start, left.stop))
                c, d = (len("".join(new[:n])) for n in (right.start, right.stop))
                kind: Kind = "reword" if left and right else "insert" if right else "delete"
                lines = texts[0].count("\n", 0, a) + 1, texts[1].count("\n", 0, c) + 1
                shown = texts[0][a:b].strip(), texts[1][c:d].strip()
                span = Span(name, a, b, c, d)
                hunks.append(Hunk(len(hunks) + 1, kind, name, lines[1], None, *shown, (span,), lines[:1], lines[1:]))
        self.hunks = tuple(hunks)
        self.all = frozenset(range(1, len(hunks) + 1))

    def render(self, subset: Iterable[HunkId]) -> dict[str, str]:
        """Return the good files with just these hunks applied."""
        files = dict(self.good)
        for number in sorted(map(int, subset), reverse=True):
            span = self.hunks[number - 1].spans[0]
            text, new = files.get(span.file, ""), self.bad.get(span.file, "")[span.bad_start : span.bad_end]
            files[span.file] = text[: span.good_start] + new + text[span.good_end :]
            if span.file not in self.bad:
                del files[span.file]
        return files

    def parts(self, hunk_id: int) -> tuple[Hunk, ...]:
        """Return the parts of a hunk, or nothing when it cannot be divided."""
        return ()

    def problem(self, subset: Iterable[HunkId]) -> str | None:
        """Say why this subset's rendering is invalid, if it is."""
        return None

    def parse_subset(self, spec: object) -> Subset:
        """Read a subset such as "1-3,7"."""
        return parse_subset(spec, len(self.hunks), lambda number: [part.id for part in self.parts(number)])

    def patch(self, subset: Iterable[HunkId]) -> str:
        """Return a unified diff from the bad files to this subset's rendering."""
        return unified_diff(self.bad, self.render(subset))


def split_change(good: Files, bad: Files, *, split_moves: bool = False) -> Change:
    """Split the change between two versions into hunks."""
    return Change(good, bad)
