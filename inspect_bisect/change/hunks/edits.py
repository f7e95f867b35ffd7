"""The smallest edits that a change is made of, and what the differ learns about them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...errors import BisectError
from .hunk import Kind
from .template import Either, Presence, Template
from .text import Passage, squeeze
from .validity import Validator

MAX_EDITS = 50_000


class Place(NamedTuple):
    """A passage of the good version and what stands for it in the bad one. Either may be empty."""

    good: Passage
    bad: Passage


class Unit(NamedTuple):
    """Something that is shown whole when all of its edits are, such as an example or a new list item."""

    place: Place
    edits: Sequence[int]


@dataclass(eq=False)
class Edit:
    """Something that is either applied or not.

    Attributes:
        context: The good text that makes it understood, for an edit inside a sentence or a line.
    """

    file: str
    kind: Kind
    heading: str | None
    places: list[Place]
    context: Passage | None = None
    unit: Unit | None = None

    def touches(self, other: "Edit") -> bool:
        """Whether the bad version has nothing but whitespace between the two.

        A blank line parts them unless both add text, since two reworded paragraphs are two edits.
        """
        pairs = (sorted((a.bad.extent, b.bad.extent)) for a in self.places for b in other.places)
        source = self.places[0].bad.text.source
        gaps = [source[first[1] : second[0]] for first, second in pairs] if self.file == other.file else []
        return any(not gap.strip() and (self.kind == other.kind == "insert" or gap.count("\n") < 2) for gap in gaps)


class Link(NamedTuple):
    """Two offsets in one version of a file. If edits change what is at both, those edits go together."""

    file: str
    in_bad: bool
    first: int
    second: int


@dataclass
class EditScript:
    """All edits of a change. An edit's number is its index.

    Attributes:
        file: The file that is being compared.
        groups: Edits that a person would call one. They make one hunk, which can still be divided into parts.
        inseparable: Edits that are never applied apart.
    """

    split_moves: bool
    file: str = ""
    edits: list[Edit] = field(default_factory=list)
    groups: list[Sequence[int]] = field(default_factory=list)
    inseparable: list[Sequence[int]] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    validators: list[Validator] = field(default_factory=list)

    @property
    def next(self) -> int:
        """The number that the next edit gets."""
        return len(self.edits)

    def since(self, first: int) -> range:
        return range(first, len(self.edits))

    def add(self, kind: Kind, heading: str | None, places: Iterable[Place], context: Passage | None = None) -> int:
        if len(self.edits) == MAX_EDITS:
            raise too_many_edits(
                f"more than {MAX_EDITS:,} added, removed or changed pieces of text, which is the limit"
            )
        self.edits.append(Edit(self.file, kind, heading, list(places), context))
        return len(self.edits) - 1

    def replace(self, good: Passage, bad: Passage, heading: str | None, context: Passage | None = None) -> Template:
        """Return the template for a passage, with a new edit if its two versions differ."""
        old, new = good.raw, bad.raw
        if old == new:
            return old
        kind: Kind = "whitespace" if squeeze(good.chars) == squeeze(bad.chars) else "reword"
        return switch(self.add(kind, heading, [Place(good, bad)], context or good.text.whole()), old, new)

    def show_whole(self, place: Place, edits: Sequence[int]) -> None:
        unit = Unit(place, edits)
        for number in edits:
            self.edits[number].unit = unit


def switch(edit: int, good: Template, bad: Template) -> Either:
    """Return the template that is `bad` when the edit is applied and `good` when not."""
    return Either(Presence((edit,), in_bad=True), bad, good)


def too_many_edits(how_many: str) -> BisectError:
    return BisectError(
        f"This change has {how_many}. Name only the prompt's files, or give two versions that are closer."
    )
