"""A partial whose text one version has in the file that includes it, and the other in a file of its own.

The version that has the text in the parent is given the partial too. The two are then compared file by file, and
putting the text in the parent is one more hunk.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from ...text_files import BOM
from .formats import is_structured
from .hunk import Hunk
from .matching import common
from .syntax import blocks_pair_up
from .text import plain

_INCLUDE = re.compile(r"""(?:\{%[-+]?\s*include\s+["']|\{\{~?>\s*["']?)([\w./-]+)[^\n{}]*\}\}?""")
_FEWEST_TOKENS = 4


@dataclass(frozen=True)
class Inlined:
    """A partial that one version has in its parent.

    Attributes:
        tag: The parent's line that includes it in the other version.
        in_bad: Whether it is the bad version that has the text in the parent.
        lines: The lines of the parent that hold the text there, from 1.
    """

    partial: str
    parent: str
    tag: str
    in_bad: bool
    lines: range

    def inline(self, files: dict[str, str]) -> None:
        """Put the partial's text in place of the tag, and remove its file."""
        text = files.pop(self.partial).removeprefix(BOM).rstrip("\r\n")
        files[self.parent] = files[self.parent].replace(self.tag, text)

    def hunk(self, number: int, good: Mapping[str, str]) -> Hunk:
        """Return the hunk that moves the text, given the good files with the partial among them."""
        sides = [self.tag, good[self.partial].strip()]
        before, after = sides if self.in_bad else sides[::-1]
        line, heading = self.lines.start, PurePosixPath(self.partial).name
        return Hunk(number, "move", self.parent, line, heading, before, after, (), (line,))

    def relocated(self, hunk: Hunk) -> Hunk:
        """Return a hunk with the file and lines that its text really has."""
        first = self.lines.start

        def real(line: int) -> int:
            return line + first - 1 if hunk.file == self.partial else line + (len(self.lines) - 1) * (line > first)

        if hunk.file not in (self.parent, self.partial):
            return hunk
        good_lines = hunk.good_lines if hunk.file == self.parent else ()
        if not self.in_bad:
            return replace(hunk, good_lines=tuple(map(real, good_lines)))
        bad_lines = tuple(map(real, hunk.bad_lines))
        return replace(hunk, file=self.parent, line=real(hunk.line), good_lines=good_lines, bad_lines=bad_lines)


def includes(text: str, partial: str) -> list[re.Match[str]]:
    """Return the tags that include a file. Handlebars leaves out its suffix, and dotprompt its first underscore."""

    def stem(name: str) -> str:
        return PurePosixPath(name).name.partition(".")[0].lstrip("_")

    return [found for found in _INCLUDE.finditer(text) if stem(found[1]) == stem(partial)]


def restore_partials(good: dict[str, str], bad: dict[str, str]) -> list[Inlined]:
    """Give both versions each partial that one of them has in its parent, and return those, the outermost first."""
    found: list[Inlined] = []
    while inlined := next(_restore(good, bad, in_bad=True), None) or next(_restore(bad, good, in_bad=False), None):
        found.append(inlined)
    return found


def _restore(apart: Mapping[str, str], whole: dict[str, str], *, in_bad: bool) -> Iterator[Inlined]:
    for partial in sorted(apart.keys() - whole.keys()):
        uses = [(name, found) for name, text in apart.items() for found in includes(text, partial)]
        if len(uses) != 1 or (parent := uses[0][0]) not in whole or is_structured(parent) or is_structured(partial):
            continue
        text, found = whole[parent], uses[0][1]
        tag = next(line for line in apart[parent].removeprefix(BOM).splitlines() if found[0] in line)
        if tag.strip() == found[0] and found[0] not in text and (span := _place(apart[partial], found, text)):
            start, end = span
            lines = range(text.count("\n", 0, start) + 1, text.count("\n", 0, end) + 2)
            newline = "\r\n" if "\r\n" in text else "\n"
            ending = newline * apart[partial].count("\n", len(apart[partial].rstrip("\r\n")))
            whole[partial], whole[parent] = text[start:end] + ending, text[:start] + tag + text[end:]
            yield Inlined(partial, parent, tag, in_bad, lines)


def _place(partial: str, tag: re.Match[str], text: str) -> tuple[int, int] | None:
    """Return where a parent has the lines that are mostly the partial's words, if they are whole blocks."""
    before, own, after = (
        [token[0] for token in plain(each).tokens()]
        for each in (tag.string[: tag.start()], partial, tag.string[tag.end() :])
    )
    lines = list(re.finditer(rf"[^\r\n{BOM}]+", text))
    tokens = [(token[0], number) for number, line in enumerate(lines) for token in plain(line[0]).tokens()]
    matches = common([*before, *own, *after], [word for word, _ in tokens])
    shared = Counter(tokens[j][1] for i, j in matches if len(before) <= i < len(before) + len(own))
    sizes = Counter(number for _, number in tokens)
    kept = [number for number, count in shared.items() if 2 * count > sizes[number]]
    if sum(shared[number] for number in kept) < _FEWEST_TOKENS:
        return None
    start, end = lines[kept[0]].start(), lines[kept[-1]].end()
    return (start, end) if blocks_pair_up(text[start:end]) else None
