"""From what each sample sent in one place of its request, before and after, to pairs of templates."""

import re
from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

from .templates import Column, Template, edit_signature, explain, infer, simplify

PLACEHOLDER = re.compile(r"\{\{ case_\d+ \}\}")
_MOST_PROMPTS = 20


class Sent(NamedTuple):
    """One sample's text in both logs. `own` is its input, or empty where the input itself changed."""

    sample: str | int
    good: str
    bad: str
    own: str

    @property
    def masked(self) -> tuple[str, str]:
        """Both texts without the input."""
        if not self.own or self.own not in self.good or self.own not in self.bad:
            return self.good, self.bad
        return self.good.replace(self.own, "\0"), self.bad.replace(self.own, "\0")


class Rewrite(NamedTuple):
    """A template's two versions, with `{{ case_1 }}` and so on where the samples' own text stands."""

    good: str
    bad: str


class Names:
    """Gives the same placeholder to the same content."""

    def __init__(self) -> None:
        self._numbers: dict[Column, int] = {}

    def write(self, template: Template) -> str:
        """A template as text."""
        return "".join(part if isinstance(part, str) else self._placeholder(part) for part in template)

    def _placeholder(self, column: Column) -> str:
        return f"{{{{ case_{self._numbers.setdefault(column, len(self._numbers) + 1)} }}}}"


def find_rewrites(rows: list[Sent], names: Names) -> list[Rewrite] | None:
    """Templates that turn every sample's good text into its bad one, longest first. None if there are none."""
    changed = [row for row in rows if row.good != row.bad]
    for groups in _groupings(changed or rows):
        pairs = [pair for group in groups if (pair := _templates(group))]
        if len(pairs) == len(groups):
            trial = _written(pairs, Names())
            if not changed or all(_reproduces(trial, row) for row in rows):
                return _written(pairs, names)
    return None


def _groupings(rows: list[Sent]) -> Iterator[list[list[Sent]]]:
    """Guesses at which samples share a prompt: those with the same edit, all of them, those with the same text."""
    keys: list[Callable[[Sent], Hashable]] = [
        lambda row: edit_signature(*row.masked),
        lambda _: 0,
        lambda row: row.masked,
    ]
    for key in keys:
        groups: dict[Hashable, list[Sent]] = {}
        for row in rows:
            groups.setdefault(key(row), []).append(row)
        # Any sample fits a prompt of its own, which proves nothing.
        alone = sum(len(group) == 1 for group in groups.values())
        if len(groups) == 1 or (len(groups) <= _MOST_PROMPTS and 2 * alone <= len(rows)):
            yield list(groups.values())


def _templates(rows: list[Sent]) -> list[Template] | None:
    own = tuple(row.own for row in rows)
    good = infer(tuple(row.good for row in rows), own)
    bad = explain(tuple(row.bad for row in rows), [part for part in good if not isinstance(part, str)])
    return None if bad is None else simplify([good, bad], own)


def _written(pairs: list[list[Template]], names: Names) -> list[Rewrite]:
    rewrites = [Rewrite(*map(names.write, pair)) for pair in pairs]
    return sorted(rewrites, key=lambda rewrite: -len(rewrite.good))


def _reproduces(rewrites: list[Rewrite], row: Sent) -> bool:
    """Check the written templates as they will be used: found in a request, with no knowledge of the sample."""
    if row.good == row.bad:
        return not any(_capture(template, row.good) for rewrite in rewrites for template in rewrite)
    for rewrite in rewrites:
        if found := _capture(rewrite.good, row.good):
            before, values, after = found
            return before + _fill(rewrite.bad, values) + after == row.bad
    return False


def _fill(template: str, values: dict[str, str]) -> str:
    return PLACEHOLDER.sub(lambda name: values.get(name[0], name[0]), template)


def _capture(template: str, text: str) -> tuple[str, dict[str, str], str] | None:
    """The text before a template, the value of each placeholder, and the text after it."""
    if not template or not text:
        return None if template or text else ("", {}, "")
    first, *literals = PLACEHOLDER.split(template)
    start = text.find(first)
    if start < 0:
        return None
    at = start + len(first)
    values: dict[str, str] = {}
    for index, (name, literal) in enumerate(zip(PLACEHOLDER.findall(template), literals, strict=True), 1):
        if name in values:
            end = text.find(literal, at + len(values[name]))
        else:
            end = text.rfind(literal, at) if index == len(literals) else text.find(literal, at)
        if end < 0:
            return None
        values.setdefault(name, text[at:end])
        at = end + len(literal)
    return text[:start], values, text[at:]
