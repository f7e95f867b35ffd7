"""Finds a prompt in a sent text, and writes another version of it as the task would have sent it."""

import textwrap
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial

from ....change.patterns import Captures, Occurrence, TextPattern, hole_name, occurrences
from ....text_files import with_lf
from . import branches, dialects
from .blocks import has_blocks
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
    rival: "Match | None" = None
    """The other version, if it would have been sent as this very text with other branches taken."""

    def write(self, variant: str) -> str:
        """The text to put in the match's place."""
        before, core, after = _unpad(self.tidy(variant))
        written: set[str | None] = set()
        unknown = ""
        for match in filter(None, (self, self.rival)):
            try:
                written |= {match._fill(core, captures) for captures in match.readings}
            except KeyError as error:
                unknown = unknown or error.args[0]
        if not written:
            raise Unswappable(
                f"The version of the prompt that the task uses has no {unknown[:60]}, so its value is unknown. "
                "Make the task use the version that has it."
            )
        if len(written) > 1:
            raise Unswappable(
                "The text that the task sent does not show where a placeholder's value ends, or which branch of the "
                "template was taken. Put the template's variables in each sample's metadata."
            )
        if (text := written.pop()) is None:
            raise Unswappable("With only these hunks applied, the prompt is not a valid template.")
        return before + text + after if self.keeps_padding else text

    def against(self, other: "Match") -> "Match":
        """This match, given the other version's. A template with blocks may not show which of the two was sent."""
        is_tie = (self.start, self.end, self.weight) == (other.start, other.end, other.weight)
        return replace(self, rival=other) if is_tie and BranchMatch in (type(self), type(other)) else self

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

    def _fill(self, variant: str, captures: Captures) -> str | None:
        """None if the variant is no valid template. Raises a KeyError for a placeholder whose value is unknown."""
        if (template := self._dialect_for(variant)(variant)) is None:
            return None
        text, sent = template.literals[0], self.dialect(self.version) or TextPattern(())
        for hole, literal in zip(template.holes, template.literals[1:], strict=True):
            value = captures.get(hole_name(hole), known_value(hole, self.context.values))
            if value is None and not (self.formatted or dialects.is_maths(hole, text, sent)):
                raise KeyError(hole.strip())
            text += (hole if value is None else value) + literal
        return text


class BranchMatch(Match):
    """A template with blocks. Its readings also say which branches were taken."""

    def _fill(self, variant: str, captures: Captures) -> str | None:
        try:
            return branches.write(variant, captures, partial(known_value, values=self.context.values))
        except KeyError as error:
            raise KeyError(f"such use of {error.args[0].partition(' ')[0]}") from None


def find(version: str, other: str, text: str, context: Context) -> list[Match]:
    """Where `text` holds `version`. `other`, the prompt's other version, helps to tell which dialect is at work."""
    if not version.strip(PADDING):
        return []
    matches = _find_whole(version, other, text, context)
    # On a tie, a dialect that has all of the variables can write more variants.
    is_known = bool(matches) and (matches[0].formatted or isinstance(matches[0].dialect, partial))
    least = matches[0].weight + is_known if matches else 0
    for tidy in _tidies(version) if has_blocks(version) or has_blocks(other) else ():
        likely = frozenset([context.input, *(value for value in context.values.values() if isinstance(value, str))])
        core = _unpad(tidy(version))[1]
        if (found := branches.read(core, text, likely)) and found[0] >= least:
            start, end, padded = _with_padding(tidy(version), text, found[1])
            readings, dialect = found[1].readings, dialects.placeholders
            return [BranchMatch(core, start, end, found[0], readings, tidy, dialect, context, False, padded)]
    return matches


def _find_whole(version: str, other: str, text: str, context: Context) -> list[Match]:
    """Where `text` holds all of a version's literal text, in the first dialect in which it does."""
    formatted = any(_unpad(with_lf(version))[1] in template for template in context.formatted)
    for tidy in _tidies(version):
        core = _unpad(tidy(version))[1]
        for dialect in _dialects(version, other, formatted, context.values):
            template = dialect(core)
            if template is None:
                continue
            matches = []
            for found in _occurrences(template, text, context):
                start, end, padded = _with_padding(tidy(version), text, found)
                weight, readings = sum(map(len, template.literals)), found.readings
                is_formatted = formatted and dialect is dialects.python_format
                matches.append(Match(core, start, end, weight, readings, tidy, dialect, context, is_formatted, padded))
            if matches:
                return matches
    return []


def pooled(matches: Sequence[Match]) -> Match:
    """One writer for the messages of a chat prompt, which share their variables."""
    lead = max(matches, key=lambda match: (isinstance(match, BranchMatch), len(match.readings[0])))
    shared = {name: value for match in matches for name, value in match.readings[0].items()}
    version = "\n".join(match.version for match in matches)
    readings = tuple(shared | reading for reading in lead.readings)
    weight = sum(match.weight for match in matches)
    return replace(lead, version=version, start=0, end=0, weight=weight, readings=readings, keeps_padding=True)


def _with_padding(version: str, text: str, found: Occurrence) -> tuple[int, int, bool]:
    """Where a version stands, and whether that includes the whitespace at its ends."""
    before, _, after = _unpad(version)
    padded = text.endswith(before, 0, found.start) and text.startswith(after, found.end)
    return found.start - len(before) * padded, found.end + len(after) * padded, padded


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
