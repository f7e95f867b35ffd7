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
from .tree import MAX_DEPTH, Node
from .validity import Validator


@dataclass(frozen=True)
class FileVersion:
    """One version of a file, with its BOM and line endings set aside so that they do not colour the edits."""

    text: str
    bom: bool
    newline: str

    def restore(self, text: str) -> str:
        """Give a text this version's BOM and line endings."""
        return BOM * self.bom + text.replace("\n", self.newline)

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
        self._format = format_of(name, self.good.text, self.bad.text)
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
        if self._format.checks_subsets:
            script.validators.append(Validator(name, checked, self._format.find_faults, script.since(first)))

    @property
    def endings_differ(self) -> bool:
        return (self.good.bom, self.good.newline) != (self.bad.bom, self.bad.newline)

    def render(self, applied: set[int], *, bad_endings: bool) -> str | None:
        """Return the file with these edits applied, or None if it then does not exist."""
        if self.presence and not self.presence.holds(applied):
            return None
        return (self.bad if bad_endings else self.good).restore(render(self._template, applied))

    def _parse(self, version: FileVersion, end: str) -> Node:
        if cause := self._format.find_faults(version.text).get("syntax"):
            raise BisectError(
                f"The {end} version of {self.name} does not parse: {cause}. "
                "Fix it, or give it a .txt name to have it split as plain text."
            )
        tree = self._format.parse(version.text)
        if _depth(tree) > MAX_DEPTH:
            raise too_deep(self.name)
        return tree


def too_deep(name: str) -> BisectError:
    return BisectError(
        f"{name} is nested too deeply: the limit is {MAX_DEPTH} levels. "
        "If it is a prompt, give it a .txt name to have it split as plain text. If not, leave it out."
    )


def _depth(node: Node) -> int:
    """Return how many lists, mappings, blocks of code or code fences stand inside one another."""
    inner = [_depth(child) for child in node.children if child.shape != "line"]
    return max(inner, default=0) + (node.role == "fence" or (node.shape == "list" and node.role != "example"))


def _versions(good: str | None, bad: str | None) -> tuple[FileVersion, FileVersion]:
    texts = good or "", bad or ""
    newlines = [_newline(text) for text in texts]

    def version(own: str | None, other: int) -> FileVersion:
        # With mixed line endings there is nothing to set aside: each CR is whitespace like any other.
        newline = "\n" if None in newlines else newlines[1 - other] or newlines[other] or "\n"
        clean = (own or "").replace(newline, "\n").removeprefix(BOM)
        return FileVersion(clean, (texts[other] if own is None else own).startswith(BOM), newline)

    return version(good, 1), version(bad, 0)


def _newline(text: str) -> str | None:
    """Return how a text's lines end. That is empty if it has one line, and None if it mixes CRLF and LF."""
    if "\n" not in text:
        return "\r" if "\r" in text else ""
    return {0: "\n", text.count("\n"): "\r\n"}.get(text.count("\r\n"))
