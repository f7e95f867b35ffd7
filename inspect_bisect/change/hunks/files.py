"""One file of a change: from its two versions to a template."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from re import finditer

from ...errors import BisectError
from .differ import Differ
from .formats import format_of
from .ledger import Guard, Ledger
from .one_sided import OneSided
from .syntax import watch
from .template import Either, Shown, Template, render
from .text import plain
from .tree import Node

BOM = "\ufeff"


@dataclass(frozen=True)
class Version:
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

    def original(self, offset: int) -> int:
        """Return where an offset of `text` is in the file as it was given."""
        return self.bom + offset + (self.line(offset) - 1) * self.crlf

    @cached_property
    def _line_ends(self) -> list[int]:
        return [found.start() for found in finditer("\n", self.text)]


class File:
    """A file that differs between the versions. One that is missing from a version counts as empty there.

    Attributes:
        presence: When the file exists, if it was added or removed.
    """

    def __init__(self, ledger: Ledger, name: str, good: str | None, bad: str | None) -> None:
        self.name = ledger.file = name
        self.good, self.bad = _versions(good, bad)
        self.presence: Shown | None = None
        first = ledger.next
        checked: Template
        old = None if good is None else self._parse(self.good, "good")
        new = None if bad is None else self._parse(self.bad, "bad")
        self.trees = [(tree, tree is new) for tree in (old, new) if tree]
        tree, in_bad = self.trees[-1]
        if old and new:
            self._template = checked = Differ(ledger).diff(old, new)
        else:
            self._template, self.presence = OneSided(ledger, plain(""), in_bad=in_bad).build(tree, alone=True)
            ledger.groups.append(self.presence.edits)
            # A file that is not there is as valid as the whole one.
            checked = Either(self.presence, self._template, tree.passage.raw)
        if tree.is_prose:
            watch(ledger, checked, first, None, [(each.passage, side) for each, side in self.trees])
        else:
            ledger.guards.append(Guard(name, checked, format_of(name).find_faults, ledger.since(first)))

    @property
    def endings_differ(self) -> bool:
        return (self.good.bom, self.good.crlf) != (self.bad.bom, self.bad.crlf)

    def render(self, applied: set[int], *, bad_endings: bool) -> str | None:
        """Return the file with these edits applied, or None if it then does not exist."""
        if self.presence and not self.presence.holds(applied):
            return None
        return (self.bad if bad_endings else self.good).restore(render(self._template, applied))

    def _parse(self, version: Version, end: str) -> Node:
        try:
            return format_of(self.name).parse(version.text)
        except ValueError as error:
            raise BisectError(
                f"The {end} version of {self.name} does not parse: {error}. "
                "Fix it, or give it a .txt name to have it split as plain text."
            ) from error


def _versions(good: str | None, bad: str | None) -> tuple[Version, Version]:
    texts = good or "", bad or ""
    # With mixed line endings there is nothing to set aside: each CR is whitespace like any other.
    uniform = all(text.count("\r\n") in (0, text.count("\n")) for text in texts)

    def version(own: str | None, other: str) -> Version:
        text = own or ""
        crlf = uniform and "\r\n" in (text if "\n" in text else other)
        clean = (text.replace("\r\n", "\n") if crlf else text).removeprefix(BOM)
        return Version(clean, (other if own is None else own).startswith(BOM), crlf)

    return version(good, texts[1]), version(bad, texts[0])
