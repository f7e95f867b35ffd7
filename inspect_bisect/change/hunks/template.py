"""Both versions of a file in one structure, which gives the text of any set of edits."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_lowercase
from typing import NamedTuple, TypeAlias

from .text import INDENT

Template: TypeAlias = "str | list[Template] | Either | Joined | Number | Indented"


class Presence(NamedTuple):
    """The condition for text that one version alone has: any of its edits is on that version's side."""

    edits: Sequence[int]
    in_bad: bool

    def holds(self, applied: set[int]) -> bool:
        return not applied.isdisjoint(self.edits) if self.in_bad else not applied.issuperset(self.edits)


@dataclass(frozen=True)
class Either:
    """One text or another."""

    condition: Presence
    then: Template
    otherwise: Template


class Slot(NamedTuple):
    """An item of a sequence.

    Attributes:
        body: Its text.
        condition: When it is there, or None for always.
        separators: What comes before it, by the slot that it follows in the good or the bad version.
        fallback: How wide a break comes before it, and that break's text.
    """

    body: Template
    condition: Presence | None
    separators: dict[int, Template]
    fallback: tuple[int, str]


@dataclass(frozen=True)
class Joined:
    """Items that come and go, with exactly one separator between any two. Each has the index that separators use."""

    slots: Sequence[tuple[int, Slot]]


@dataclass(frozen=True, eq=False)
class Number:
    """The next number or letter of a list. All items of one list share one of these."""

    first: str

    def after(self, count: int) -> str:
        """Return the label of the item that has this many before it."""
        if self.first.isdigit():
            return str(int(self.first) + count)
        return ascii_lowercase[(ascii_lowercase.index(self.first) + count) % len(ascii_lowercase)]


@dataclass(frozen=True)
class Indented:
    """The content of a YAML block."""

    body: Template
    indent: Template


def concat(*templates: Template) -> Template:
    """Return one template after another, as flat as can be, since validation renders them hundreds of times."""
    flat: list[Template] = []
    for template in templates:
        if isinstance(template, Joined) and len(template.slots) == 1 and template.slots[0][1].condition is None:
            template = template.slots[0][1].body
        for part in template if isinstance(template, list) else [template]:
            if isinstance(part, str) and flat and isinstance(flat[-1], str):
                flat[-1] += part
            elif part != "":
                flat.append(part)
    return flat[0] if len(flat) == 1 else flat


def render(template: Template, applied: set[int]) -> str:
    """Return the text with these edits applied."""
    pieces: list[str] = []
    counts: Counter[Number] = Counter()

    def write(template: Template) -> None:
        if isinstance(template, str):
            pieces.append(template)
        elif isinstance(template, list):
            for each in template:
                write(each)
        elif isinstance(template, Either):
            write(template.then if template.condition.holds(applied) else template.otherwise)
        elif isinstance(template, Joined):
            join(template.slots)
        elif isinstance(template, Number):
            pieces.append(template.after(counts[template]))
            counts[template] += 1
        else:
            pieces.append(render(template.body, applied).replace(INDENT, render(template.indent, applied)))

    def join(slots: Sequence[tuple[int, Slot]]) -> None:
        previous, widest = None, (-1, "")
        for index, (body, condition, separators, fallback) in slots:
            # Items that are neighbours in neither version get the widest break that stood between them.
            if fallback[0] >= widest[0]:
                widest = fallback
            if condition is None or condition.holds(applied):
                if previous is not None:
                    write(separators.get(previous, widest[1]))
                write(body)
                previous, widest = index, (-1, "")

    write(template)
    return "".join(pieces)
