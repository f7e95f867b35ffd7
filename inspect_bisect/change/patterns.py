"""Finds a template in a text that was made from it, and reads off what filled its placeholders."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

Captures = dict[str, str]
"""The text that filled each placeholder, by the placeholder's name."""

_MOST_READINGS = 16


class TextPattern(NamedTuple):
    """A template as `literals[0] holes[0] literals[1] ...`. A hole is a placeholder, as the prompt spells it."""

    literals: tuple[str, ...]
    holes: tuple[str, ...] = ()


class Occurrence(NamedTuple):
    """A pattern found at `text[start:end]`, with each way in which that text can be divided among its holes."""

    start: int
    end: int
    readings: tuple[Captures, ...]


def hole_name(hole: str) -> str:
    """What a hole stands for, whatever its spacing."""
    return hole.strip().removeprefix("%(").removesuffix(")s").strip("${} ")


def occurrences(
    pattern: TextPattern, text: str, guesses: Callable[[int], Sequence[str | None]] = lambda index: ()
) -> Iterator[Occurrence]:
    """Where a text holds a pattern. `guesses` gives the likely values of the hole with an index, best first."""
    first = pattern.literals[0]
    if not pattern.holes:
        start = text.find(first)
        while start >= 0:
            yield Occurrence(start, start + len(first), ({},))
            start = text.find(first, start + len(first))
        return
    # The last place where each literal can start and leave room for the rest. It keeps the search from backtracking.
    latest = [len(text)]
    for literal in reversed(pattern.literals):
        latest.insert(0, text.rfind(literal, 0, latest[0]))
        if latest[0] < 0:
            return

    def read(index: int, at: int, captures: Captures) -> Iterator[tuple[int, Captures]]:
        if index == len(pattern.holes):
            yield at, captures
            return
        name, literal = hole_name(pattern.holes[index]), pattern.literals[index + 1]
        last = index == len(pattern.holes) - 1 and not literal
        likely = [captures.get(name), *guesses(index)]
        ends = [at + len(value) for value in likely if value and text.startswith(value + literal, at)]
        ends = [end for end in ends if end <= latest[index + 1]][:1]
        for end in ends or ([len(text)] if last else _places(literal, text, at, latest[index + 1])):
            yield from read(index + 1, end + len(literal), {name: text[at:end]} | captures)

    start = text.find(first)
    readings = list(islice(read(0, start + len(first), {}), _MOST_READINGS))
    # A template usually runs to the end of its message, so a closing literal that recurs is taken at its last place.
    end = max(stop for stop, _ in readings)
    yield Occurrence(start, end, tuple(captures for stop, captures in readings if stop == end))


def _places(literal: str, text: str, start: int, latest: int) -> Iterator[int]:
    while 0 <= (start := text.find(literal, start)) <= latest:
        yield start
        start += 1
