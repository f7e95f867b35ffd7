"""Reads off a sent text which branches of its template the task took, and takes the same ones in another version.

The task's variables are not known. Of all the ways to read the text, the one that accounts for most of it is taken.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import count, groupby
from typing import Any, NamedTuple

from ....change.patterns import Captures, Occurrence
from .blocks import SPACINGS, Block, Hole, Parts, parse

# Besides its holes and blocks, a reading has these. No template has such a name.
_BEFORE, _SPACING, _STRIPPED = "\0before", "\0spacing", "\0stripped"
# Decides between readings of one weight: for a value that the sample is known to have, and against an empty one.
_HINT = 2**-20
_MOST_TIES = 4
# The work grows with the square of a loop's items. After about 200 of them, the text is taken as unreadable.
_MOST_STEPS = 200_000


class _Path(NamedTuple):
    """One way to read the start of a text.

    Attributes:
        weight: How many literal characters it has matched.
        holes: Those that began at `at` and have not ended. Nothing shows where one ends and the next begins.
        found: The names and values so far, as a linked list of `(earlier, name, value)`. A hole's is a slice.
    """

    at: int
    weight: float
    holes: tuple[str, ...]
    found: Any = None

    def noting(self, name: str, value: str) -> "_Path":
        return _Path(self.at, self.weight, self.holes, (self.found, name, value))


@lru_cache(maxsize=1024)
def read(template: str, text: str, likely: frozenset[str]) -> tuple[int, Occurrence] | None:
    """How many of a template's literal characters a text holds, and where. `likely` has values that may fill a hole."""
    reader, spacings = _Reader(text, likely), {parse(template, spacing): spacing for spacing in reversed(SPACINGS)}
    ends = []
    for parts, spacing in sorted(spacings.items(), key=lambda item: item[1]):
        start = _Path(0, 0, (_BEFORE,))
        paths = reader.follow(parts or (), [start.noting(_SPACING, str(spacing)) if len(spacings) > 1 else start], "")
        closed = [reader.filled(path, max(path.at, len(text.rstrip()))) if path.holes else path for path in paths]
        ends.append(_heaviest(closed))
    best = max(ends, key=lambda paths: paths[0].weight if paths else 0)
    # A template usually runs to the end of its message.
    end = max((path.at for path in best), default=0)
    readings = [captures for path in best if path.at == end and (captures := _captures(path, text)) is not None]
    start_at = min((len(each.get(_BEFORE, "")) for each in readings), default=end)
    readings = [each for each in readings if len(each.pop(_BEFORE, "")) == start_at]
    if not (reader.steps_left > 0 and text[start_at:end].strip() and round(best[0].weight)):
        return None
    return round(best[0].weight), Occurrence(start_at, end, tuple(readings))


def write(template: str, captures: Captures, known_value: Callable[[str], str | None]) -> str | None:
    """Another version as the task would have sent it, or None if it is not valid.

    Raises:
        KeyError: With the name of a hole or block that the reading does not have.
    """

    def value(name: str, scopes: tuple[str, ...]) -> str:
        found = next((captures[scope + name] for scope in scopes if scope + name in captures), None)
        if found is None and (found := known_value(name)) is None:
            raise KeyError(name)
        return found

    def unfold(parts: Parts, scopes: tuple[str, ...]) -> Iterator[str | tuple[str, tuple[str, ...]]]:
        for part in parts:
            if not isinstance(part, Block):
                yield part if isinstance(part, str) else (part.name, scopes)
                continue
            times = int(value(part.name, scopes))
            owner = next(scope for scope in scopes if scope + part.name in captures)
            for index in range(times):
                yield from unfold(part.body, (_item_scope(owner, part, index), *scopes) if part.is_loop else scopes)
            yield from unfold(() if times else part.otherwise, scopes)

    if (parts := parse(template, int(captures.get(_SPACING, 0)))) is None:
        return None
    text = ""
    for _, run in groupby(unfold(parts, ("",)), type):
        pieces = list(run)
        holes = [each for each in pieces if isinstance(each, tuple)]
        if (together := "\0".join(scopes[0] + name for name, scopes in holes)) in captures:
            text += captures[together]
        else:
            text += "".join(each if isinstance(each, str) else value(*each) for each in pieces)
    return text.strip() if _STRIPPED in captures else text


class _Reader:
    """Follows every path through a template at once, and keeps the heaviest of those that get to the same place."""

    def __init__(self, text: str, likely: frozenset[str]) -> None:
        self._text, self._likely, self._lengths = text, likely, {*map(len, likely)}
        self.steps_left = _MOST_STEPS
        self._may_be_stripped = text == text.strip()

    def follow(self, parts: Parts, paths: list[_Path], scope: str) -> list[_Path]:
        for part in parts if paths and self.steps_left > 0 else ():
            if isinstance(part, str):
                paths = _pruned(self._literal(part, paths))
            elif isinstance(part, Hole):
                paths = [path._replace(holes=(*_named(path.holes), scope + part.name)) for path in paths]
            else:
                paths = _pruned(self._block(part, paths, scope))
        return paths

    def filled(self, path: _Path, end: int) -> _Path:
        """The path with its open holes ending here."""
        self.steps_left -= 1
        value = slice(path.at, end)
        is_likely = end - path.at in self._lengths and self._text[value] in self._likely
        hint = 0 if path.holes == (_BEFORE,) else -_HINT if end == path.at else _HINT * is_likely
        return _Path(end, path.weight + hint, (), (path.found, "\0".join(path.holes), value))

    def _block(self, block: Block, paths: list[_Path], scope: str) -> Iterator[_Path]:
        name = scope + block.name
        yield from self.follow(block.otherwise, [path.noting(name, "0") for path in paths], scope)
        if not block.is_loop:
            yield from self.follow(block.body, [path.noting(name, "1") for path in paths], scope)
            return
        # A path goes round again only if it is the heaviest yet to get to its place, so the loop ends.
        best: dict[tuple[int, bool], list[_Path]] = {}
        for index in count():
            ahead = defaultdict(list)
            for path in self.follow(block.body, paths, _item_scope(scope, block, index)):
                place = path.at, bool(path.holes)
                if place not in best or path.weight > best[place][0].weight + 0.5:
                    ahead[place].append(path)
            if not (paths := [path for each in ahead.values() for path in each]):
                break
            best |= {place: [path.noting(name, str(index + 1)) for path in each] for place, each in ahead.items()}
        yield from (path for each in best.values() for path in each)

    def _literal(self, literal: str, paths: list[_Path]) -> Iterator[_Path]:
        text, size = self._text, len(literal)
        waiting = sorted((path for path in paths if path.holes), key=lambda path: -path.at)
        for path in paths:
            if not path.holes and text.startswith(literal, path.at):
                yield _Path(path.at + size, path.weight + size, (), path.found)
            yield from self._stripped(literal, path) if self._may_be_stripped else ()
        begun: list[_Path] = []
        at = waiting[-1].at - 1 if waiting else len(text)
        while (at := text.find(literal, at + 1)) >= 0:
            while waiting and waiting[-1].at <= at:
                begun = _heaviest([*begun, waiting.pop()])
            for path in (self.filled(each, at) for each in begun):
                yield _Path(at + size, path.weight + size, (), path.found)

    def _stripped(self, literal: str, path: _Path) -> Iterator[_Path]:
        """A task may strip what it has rendered, so a literal at either end of the text may lack its whitespace."""
        text, head, tail = self._text, literal.lstrip(), literal.rstrip()
        spans = [(0, len(head))] if head != literal and text.startswith(head) else []
        spans += [(len(text) - len(tail), len(text))] if tail != literal and text.endswith(tail) else []
        spans += [(0, len(text))] if head != literal != tail and text == literal.strip() else []
        for start, end in spans:
            if start == path.at or (path.holes and start > path.at):
                done = self.filled(path, start) if path.holes else path
                yield _Path(end, done.weight + len(literal) * (end > path.at), (), done.found).noting(_STRIPPED, "")


def _named(holes: tuple[str, ...]) -> tuple[str, ...]:
    """A template that starts with a hole starts where the text does."""
    return () if holes == (_BEFORE,) else holes


def _item_scope(scope: str, loop: Block, index: int) -> str:
    return f"{scope}{loop.name}[{index}]."


def _heaviest(paths: list[_Path]) -> list[_Path]:
    """Of many equals, the first and the last are kept, which differ the most."""
    most = max((path.weight for path in paths), default=0)
    ties = [path for path in paths if path.weight == most]
    return ties if len(ties) <= _MOST_TIES else ties[: _MOST_TIES // 2] + ties[-_MOST_TIES // 2 :]


def _pruned(paths: Iterable[_Path]) -> list[_Path]:
    by_place = defaultdict(list)
    for path in paths:
        by_place[path.at, path.holes].append(path)
    return [path for each in by_place.values() for path in _heaviest(each)]


def _captures(path: _Path, text: str) -> Captures | None:
    """What a path has found, or None if one name has two values."""
    captures: Captures = {}
    found = path.found
    while found:
        found, name, value = found
        value = text[value] if isinstance(value, slice) else value
        if captures.setdefault(name, value) != value:
            return None
    return captures
