"""Finds a prompt in a sent text, and writes another version of it as the task would have sent it."""

import textwrap
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial

from ....change.patterns import Captures, Occurrence, TextPattern, hole_name, occurrences
from ....text_files import with_lf
from . import dialects
from .dialects import TemplateDialect, Values, known_value

PADDING = " \t\r\n\ufeff"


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
    merged_roles: Collection[str] = ()
    """The roles whose neighbouring messages Inspect merges for the model's provider."""
    first_sent_with: dict[str, frozenset[str]] = field(default_factory=dict)
    """By id, the tools that each message was first sent with. A handoff takes one agent's messages to another."""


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
    dialect: TemplateDialect
    context: Context
    formatted: bool
    keeps_padding: bool

    def write(self, variant: str) -> str:
        """The text to put in the match's place."""
        before, core, after = _unpad(self.tidy(variant))
        template = self._dialect_for(core)(core)
        if template is None:
            raise Unswappable("With only these hunks applied, the prompt is not a valid template.")
        written = {self._fill(template, captures) for captures in self.readings}
        if len(written) > 1:
            raise Unswappable(
                "The sample's text contains words of the prompt, so it is unclear where one placeholder's value ends."
            )
        return before + written.pop() + after if self.keeps_padding else written.pop()

    def _dialect_for(self, variant: str) -> TemplateDialect:
        """A version with no braces of some kind does not show what the task's own code does with them."""
        verbatim = self.dialect is dialects.verbatim
        if self.formatted or (verbatim and dialects.has_fields(self.version)):
            return self.dialect
        if verbatim and dialects.has_fields(variant):
            return dialects.placeholders
        new_braces = dialects.has_loose_braces(variant) and not dialects.has_loose_braces(self.version)
        if new_braces and self.dialect is dialects.python_format:
            self.context.doubts.add(
                "Only one version of the prompt has literal braces, as JSON and LaTeX do, and the task uses the other. "
                "The braces were sent as they are written, but `str.format` would fail on them. "
                "Make the task use the version that has them."
            )
            return dialects.placeholders
        return self.dialect

    def _fill(self, template: TextPattern, captures: Captures) -> str:
        text, sent = template.literals[0], self.dialect(self.version) or TextPattern(())
        for hole, literal in zip(template.holes, template.literals[1:], strict=True):
            value = captures.get(hole_name(hole), known_value(hole, self.context.values))
            if value is None and not (self.formatted or dialects.is_maths(hole, text, sent)):
                raise Unswappable(
                    f"The version of the prompt that the task uses has no {hole.strip()[:60]}, so its value is "
                    "unknown. Make the task use the version that has this placeholder."
                )
            text += (hole if value is None else value) + literal
        return text


def find(version: str, other: str, text: str, context: Context) -> list[Match]:
    """Where `text` holds `version`. `other`, the prompt's other version, helps to tell which dialect is at work."""
    if not version.strip(PADDING):
        return []
    formatted = any(_unpad(with_lf(version))[1] in template for template in context.formatted)
    for tidy in _tidies(version):
        before, core, after = _unpad(tidy(version))
        for dialect in _dialects(version, other, formatted, context.values):
            template = dialect(core)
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


@lru_cache(maxsize=512)
def _dedented(text: str) -> str:
    return textwrap.dedent(with_lf(text))


def _tidies(version: str) -> list[Callable[[str], str]]:
    """What a task may do to a text first. Most read files with universal newlines, so that is tried first."""
    distinct: dict[str, Callable[[str], str]] = {}
    for tidy in (with_lf, str, _dedented):
        distinct.setdefault(tidy(version), tidy)
    return list(distinct.values())


def _dialects(version: str, other: str, formatted: bool, values: Values) -> list[TemplateDialect]:
    """The dialects, likeliest first. A version with no placeholder matches in all of them, so the order decides."""

    def fillable(dialect: TemplateDialect) -> int:
        holes = [hole for text in (version, other) for hole in (dialect(text) or TextPattern(())).holes]
        return sum(known_value(hole, values) is not None for hole in holes)

    ranked: list[TemplateDialect] = [dialects.verbatim, dialects.python_format, dialects.placeholders]
    ranked.sort(key=fillable, reverse=True)
    if "{%" in version + other or "{#" in version + other:
        ranked = [*(partial(dialects.jinja, values=values, trim=trim) for trim in (False, True)), *ranked]
    return [dialects.python_format, *ranked] if formatted else ranked


def _occurrences(template: TextPattern, text: str, context: Context) -> Iterable[Occurrence]:
    if not "".join(template.literals).strip() and not (template.holes and context.input and context.input in text):
        return ()  # A bare placeholder would match anything.

    def guesses(index: int) -> list[str | None]:
        hole = template.holes[index]
        ends_the_template = index == len(template.holes) - 1 and not template.literals[-1]
        return [known_value(hole, context.values), hole, None if ends_the_template else context.input]

    return occurrences(template, text, guesses)
