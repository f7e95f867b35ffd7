"""One file of a change: from its two versions to a template."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from re import finditer

from ...errors import BisectError
from ...text_files import BOM
from .differ import Differ
from .edits import EditScript
from .formats import format_of
from .one_sided import OneSided
from .syntax import keep_valid
from .template import Either, Presence, Template, render
from .text import plain
from .tree import Node
from .validity import Validator


@dataclass(frozen=True)
class FileVersion:
    """One version of a file, with its BOM and CRLF line endings set aside so that they do not colour the edits."""

    text: str
    bom: bool
    crlf: bool

    def restore(self, text: str) -> str:
        """Give a text this version's BOM and line endings."""
        return BOM * self.bom + (text.replace("\n", "\r\n") if self.crlf else text)

    def line(self, offset: int) -> int:
        """Return the number of the line that an offset of `text` is in."""
        return bisect_left(self._line_ends, offset) + 1

    @cached_property
    def _line_ends(self) -> list[int]:
        return [found.start() for found in finditer("\n", self.text)]


class ChangedFile:
    """A file that differs between the versions. One that is missing from a version counts as empty there.

    Attributes:
        presence: When the file exists, if it was added or removed.
    """

    def __init__(self, script: EditScript, name: str, good: str | None, bad: str | None) -> None:
        self.name = script.file = name
        self.good, self.bad = _versions(good, bad)
        self.presence: Presence | None = None
        first = script.next
        checked: Template
        old = None if good is None else self._parse(self.good, "good")
        new = None if bad is None else self._parse(self.bad, "bad")
        self.trees = [(tree, tree is new) for tree in (old, new) if tree]
        tree, in_bad = self.trees[-1]
        if old and new:
            self._template = checked = Differ(script).diff(old, new)
        else:
            self._template, self.presence = OneSided(script, plain(""), in_bad=in_bad).build(tree, alone=True)
            script.groups.append(self.presence.edits)
            # A file that is not there is as valid as the whole one.
            checked = Either(self.presence, self._template, tree.passage.raw)
        if tree.is_prose:
            keep_valid(script, checked, first, None, [(each.passage, side) for each, side in self.trees])
        else:
            script.validators.append(Validator(name, checked, format_of(name).find_faults, script.since(first)))

    @property
    def endings_differ(self) -> bool:
        return (self.good.bom, self.good.crlf) != (self.bad.bom, self.bad.crlf)

    def render(self, applied: set[int], *, bad_endings: bool) -> str | None:
        """Return the file with these edits applied, or None if it then does not exist."""
        if self.presence and not self.presence.holds(applied):
            return None
        return (self.bad if bad_endings else self.good).restore(render(self._template, applied))

    def _parse(self, version: FileVersion, end: str) -> Node:
        parse, find_faults = format_of(self.name)
        if cause := find_faults(version.text).get("syntax"):
            raise BisectError(
                f"The {end} version of {self.name} does not parse: {cause}. "
                "Fix it, or give it a .txt name to have it split as plain text."
            )
        return parse(version.text)


def _versions(good: str | None, bad: str | None) -> tuple[FileVersion, FileVersion]:
    texts = good or "", bad or ""
    # With mixed line endings there is nothing to set aside: each CR is whitespace like any other.
    uniform = all(text.count("\r\n") in (0, text.count("\n")) for text in texts)

    def version(own: str | None, other: str) -> FileVersion:
        text = own or ""
        crlf = uniform and "\r\n" in (text if "\n" in text else other)
        clean = (text.replace("\r\n", "\n") if crlf else text).removeprefix(BOM)
        return FileVersion(clean, (other if own is None else own).startswith(BOM), crlf)

    return version(good, texts[1]), version(bad, texts[0])
