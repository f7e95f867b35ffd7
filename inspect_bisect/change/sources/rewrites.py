"""From what each sample sent in one place of its request, before and after, to pairs of templates."""

import re
from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

from ..patterns import Captures, Occurrence, TextPattern, hole_name, occurrences
from .templates import Column, Inferred, edit_signature, explain, infer, simplify

PLACEHOLDER = re.compile(r"\{\{ (?:case|input|opening|reply|result|run)_\d+ \}\}")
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


def find_rewrites(rows: list[Sent], numbers: dict[Column, int]) -> list[Rewrite] | None:
    """Templates that turn every sample's good text into its bad one, longest first. None if there are none.

    `numbers` holds the placeholders given out so far, so that the same content always gets the same one.
    """
    changed = [row for row in rows if row.good != row.bad]
    for groups in _groupings(changed or rows):
        pairs = [pair for group in groups if (pair := _templates(group))]
        if len(pairs) == len(groups):
            trial = _written(pairs, {})
            if not changed or all(_reproduces(trial, row) for row in rows):
                return _written(pairs, numbers)
    return None


def is_made_from(template: str, text: str) -> bool:
    found = _find(template, text)
    return found is not None and (found.start, found.end) == (0, len(text))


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


def _templates(rows: list[Sent]) -> list[Inferred] | None:
    own = tuple(row.own for row in rows)
    good = infer(tuple(row.good for row in rows), own)
    bad = explain(tuple(row.bad for row in rows), [part for part in good if not isinstance(part, str)])
    return None if bad is None else simplify([good, bad], own)


def _written(pairs: list[list[Inferred]], numbers: dict[Column, int]) -> list[Rewrite]:
    def write(part: str | Column) -> str:
        return part if isinstance(part, str) else f"{{{{ case_{numbers.setdefault(part, len(numbers) + 1)} }}}}"

    rewrites = [Rewrite(*("".join(map(write, template)) for template in pair)) for pair in pairs]
    return sorted(rewrites, key=lambda rewrite: -len(rewrite.good))


def _reproduces(rewrites: list[Rewrite], row: Sent) -> bool:
    """Check the written templates as they will be used: found in a request, with no knowledge of the sample."""
    if row.good == row.bad:
        return not any(_find(template, row.good) for rewrite in rewrites for template in rewrite)
    for rewrite in rewrites:
        if found := _find(rewrite.good, row.good):
            return row.good[: found.start] + _fill(rewrite.bad, found.readings[0]) + row.good[found.end :] == row.bad
    return False


def _fill(template: str, values: Captures) -> str:
    return PLACEHOLDER.sub(lambda hole: values.get(hole_name(hole[0]), hole[0]), template)


def _find(template: str, text: str) -> Occurrence | None:
    if bool(template) != bool(text):
        return None
    pattern = TextPattern(tuple(PLACEHOLDER.split(template)), tuple(PLACEHOLDER.findall(template)))
    return next(occurrences(pattern, text), None)
