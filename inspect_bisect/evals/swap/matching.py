"""Finds a prompt in a sent text, and writes another version of it as the task would have sent it."""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice

from . import dialects
from .dialects import Dialect, Template, Values, hole_name, known_value

PADDING = " \t\r\n\ufeff"
_READINGS_CHECKED = 16

Captures = dict[str, str]


class Unswappable(Exception):
    """The prompt was found, but what the task would send for this variant cannot be known."""


@dataclass(frozen=True)
class Context:
    """What is known of the sample whose request is being read."""

    input: str = ""
    values: Values = field(default_factory=dict)
    formatted: Sequence[str] = ()
    """The templates of the task's steps that are known to go through Inspect's formatter."""
    doubts: set[str] = field(default_factory=set)
    """Collects the ways in which what is sent may not be what the task would send."""


@dataclass(frozen=True)
class Match:
    """One version of a prompt, found at `text[start:end]`."""

    version: str
    start: int
    end: int
    weight: int
    """Literal characters matched. When one version holds the other, both match and the heavier is the one sent."""
    readings: tuple[Captures, ...]
    """The ways to divide the text among the holes."""
    tidy: Callable[[str], str]
    dialect: Dialect
    context: Context
    formatted: bool
    keeps_padding: bool

    def write(self, variant: str) -> str:
        """The text to put in the match's place."""
        before, core, after = _unpad(self.tidy(variant))
        template = self._dialect_for(core)(core, self.context.values)
        if template is None:
            raise Unswappable("this subset of hunks is not a valid template")
        written = {self._fill(template, captures) for captures in self.readings}
        if len(written) > 1:
            raise Unswappable("the sample's own text cannot be told from the template's")
        return before + written.pop() + after if self.keeps_padding else written.pop()

    def _dialect_for(self, variant: str) -> Dialect:
        """A version with no braces of some kind does not show what the task's own code does with them."""
        verbatim = self.dialect is dialects.verbatim
        if self.formatted or (verbatim and dialects.has_fields(self.version)):
            return self.dialect
        if verbatim and dialects.has_fields(variant):
            return dialects.placeholders
        new_braces = dialects.has_loose_braces(variant) and not dialects.has_loose_braces(self.version)
        if new_braces and self.dialect is dialects.python_format:
            self.context.doubts.add(
                "Only one version has literal braces, and the task sends the other. They were sent as written, though "
                "`str.format` would fail on them. Point the task at the version that has them."
            )
            return dialects.placeholders
        return self.dialect

    def _fill(self, template: Template, captures: Captures) -> str:
        text, sent = template.literals[0], self.dialect(self.version, self.context.values) or Template(())
        for hole, literal in zip(template.holes, template.literals[1:], strict=True):
            value = captures.get(hole_name(hole), known_value(hole, self.context.values))
            if value is None and not (self.formatted or dialects.is_maths(hole, text, sent)):
                raise Unswappable(
                    f"the version that the task sends has no {hole.strip()[:60]}, so its value is unknown. "
                    "Point the task at the version that has it"
                )
            text += (hole if value is None else value) + literal
        return text


def find(version: str, other: str, text: str, context: Context) -> list[Match]:
    """Where `text` holds `version`. `other`, the prompt's other version, helps to tell which dialect is at work."""
    if not version.strip(PADDING):
        return []
    formatted = any(_unpad(_unix(version))[1] in template for template in context.formatted)
    for tidy in _tidies(version):
        before, core, after = _unpad(tidy(version))
        for dialect in _dialects(version, other, formatted, context.values):
            template = dialect(core, context.values)
            if template is None:
                continue
            matches = []
            for start, end, readings in _occurrences(template, text, context):
                padded = text.endswith(before, 0, start) and text.startswith(after, end)
                if padded:
                    start, end = start - len(before), end + len(after)
                weight = sum(map(len, template.literals))
                is_formatted = formatted and dialect is dialects.python_format
                matches.append(Match(core, start, end, weight, readings, tidy, dialect, context, is_formatted, padded))
            if matches:
                return matches
    return []


def pooled(matches: Sequence[Match]) -> Match:
    """One writer for the messages of a chat prompt, which share their variables."""
    lead = max(matches, key=lambda match: len(match.readings[0]))
    shared = {name: value for match in matches for name, value in match.readings[0].items()}
    version = "\n".join(match.version for match in matches)
    return replace(
        lead, version=version, readings=tuple(shared | reading for reading in lead.readings), keeps_padding=True
    )


def _unpad(text: str) -> tuple[str, str, str]:
    core = text.strip(PADDING)
    start = len(text) - len(text.lstrip(PADDING))
    return text[:start], core, text[start + len(core) :]


def _unix(text: str) -> str:
    return text.replace("\r\n", "\n")


@lru_cache(maxsize=512)
def _dedented(text: str) -> str:
    return textwrap.dedent(_unix(text))


def _tidies(version: str) -> list[Callable[[str], str]]:
    """What a task may do to a text first. Most read files with universal newlines, so that is tried first."""
    distinct: dict[str, Callable[[str], str]] = {}
    for tidy in (_unix, str, _dedented):
        distinct.setdefault(tidy(version), tidy)
    return list(distinct.values())


def _dialects(version: str, other: str, formatted: bool, values: Values) -> list[Dialect]:
    """The dialects, likeliest first. A version with no placeholder matches in all of them, so the order decides."""

    def fillable(dialect: Dialect) -> int:
        holes = [hole for text in (version, other) for hole in (dialect(text, values) or Template(())).holes]
        return sum(known_value(hole, values) is not None for hole in holes)

    ranked: list[Dialect] = [dialects.verbatim, dialects.python_format, dialects.placeholders]
    ranked.sort(key=fillable, reverse=True)
    if "{%" in version + other or "{#" in version + other:
        ranked = [dialects.jinja, dialects.trimmed_jinja, *ranked]
    return [dialects.python_format, *ranked] if formatted else ranked


def _occurrences(template: Template, text: str, context: Context) -> Iterator[tuple[int, int, tuple[Captures, ...]]]:
    first = template.literals[0]
    if not "".join(template.literals).strip() and not (template.holes and context.input and context.input in text):
        return  # A bare placeholder would match anything.
    if not template.holes:
        start = text.find(first)
        while start >= 0:
            yield start, start + len(first), ({},)
            start = text.find(first, start + len(first))
        return
    # The last place where each literal can start and leave room for the rest. It keeps the search from backtracking.
    latest = [len(text)]
    for literal in reversed(template.literals):
        latest.insert(0, text.rfind(literal, 0, latest[0]))
        if latest[0] < 0:
            return

    def read(index: int, at: int, captures: Captures) -> Iterator[tuple[int, Captures]]:
        if index == len(template.holes):
            yield at, captures
            return
        hole, literal = template.holes[index], template.literals[index + 1]
        last = index == len(template.holes) - 1 and not literal
        likely = [captures.get(hole_name(hole)), known_value(hole, context.values), hole]
        if not last:
            likely.append(context.input)
        ends = [at + len(value) for value in likely if value and text.startswith(value + literal, at)]
        ends = [end for end in ends if end <= latest[index + 1]][:1]
        for end in ends or ([len(text)] if last else _places(literal, text, at, latest[index + 1])):
            yield from read(index + 1, end + len(literal), {hole_name(hole): text[at:end]} | captures)

    start = text.find(first)
    readings = list(islice(read(0, start + len(first), {}), _READINGS_CHECKED))
    # A template usually runs to the end of its message, so a closing literal that recurs is taken at its last place.
    end = max(stop for stop, _ in readings)
    yield start, end, tuple(captures for stop, captures in readings if stop == end)


def _places(literal: str, text: str, start: int, latest: int) -> Iterator[int]:
    while 0 <= (start := text.find(literal, start)) <= latest:
        yield start
        start += 1
