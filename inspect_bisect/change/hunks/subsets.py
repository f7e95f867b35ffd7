"""Subsets of hunks, to and from the way people type them."""

import re
from collections.abc import Callable, Iterable, Sequence

from ...errors import BisectError
from .hunk import HunkId

Subset = frozenset[HunkId]

_TERM = re.compile(r"(-?)(?:(all|none)|(\d{1,9})(?:-(\d{1,9})|\.(\d{1,9}))?)")
_EXAMPLES = "Give hunks as in 3, 1-3,7, 11.2, all,-7, all or none."


def format_subset(subset: Iterable[HunkId]) -> str:
    """Write a subset in its shortest canonical form, such as "none" or "1-3,7,11.2"."""
    runs: list[list[tuple[int, ...]]] = []
    for place in sorted({tuple(map(int, str(hunk_id).split("."))) for hunk_id in subset}):
        if runs and len(place) == 1 and runs[-1][-1] == (place[0] - 1,):
            runs[-1].append(place)
        else:
            runs.append([place])
    terms = (f"{run[0][0]}-{run[-1][0]}" if len(run) > 1 else ".".join(map(str, run[0])) for run in runs)
    return ",".join(terms) or "none"


def parse_subset(spec: object, count: int, parts_of: Callable[[int], Sequence[HunkId]]) -> Subset:
    """Read a subset of `count` hunks. Terms apply from left to right, and one with a minus takes hunks away."""
    chosen: set[HunkId] = set()
    for position, term in enumerate(_terms(spec, parts_of, count)):
        found = _TERM.fullmatch(term)
        if not found:
            raise BisectError(f"Cannot read {term!r} as hunks. {_EXAMPLES}")
        minus, word, first, last, part = found.groups()
        if minus and position == 0:
            raise BisectError(f"{term!r} has nothing to take hunks away from. Write all,{term} for all the others.")
        if part:
            number = _known(int(first), count)
            parts = parts_of(number)
            part_id = f"{number}.{int(part)}"
            if part_id not in parts:
                has = f"parts {parts[0]} to {parts[-1]}" if parts else "no parts"
                raise BisectError(f"There is no part {part_id}: hunk {number} has {has}.")
            if minus and number in chosen:
                chosen = chosen - {number} | set(parts)
            named: set[HunkId] = {part_id}
        elif word:
            named = set(range(1, count + 1) if word == "all" else ())
        else:
            low, high = _known(int(first), count), _known(int(last or first), count)
            if low > high:
                raise BisectError(f"The range {term} runs backwards. Write {high}-{low}.")
            named = set(range(low, high + 1))
        chosen = {each for each in chosen if not {each, _whole(each)} & named} if minus else chosen | named
    return frozenset(each for each in chosen if isinstance(each, int) or _whole(each) not in chosen)


def _terms(spec: object, parts_of: Callable[[int], Sequence[HunkId]], count: int) -> list[str]:
    if spec is None:
        return []
    if isinstance(spec, list | tuple | set | frozenset):
        return [term for item in spec for term in _terms(item, parts_of, count)]
    # Inspect reads -T as YAML, which turns both 11.1 and 11.10 into the same float.
    if isinstance(spec, float) and 1 <= spec < count + 1 and f"{spec}0" in parts_of(int(spec)):
        raise BisectError(
            f"The number {spec} could be part {spec} or part {spec}0. "
            f"Write none,{spec} or none,{spec}0 so that it stays text."
        )
    return str(spec).lower().replace(",", " ").split()


def _known(number: int, count: int) -> int:
    if not 1 <= number <= count:
        has = f"hunks 1 to {count}" if count else "no hunks"
        raise BisectError(f"There is no hunk {number}: this change has {has}. `inspect-bisect hunks` lists them.")
    return number


def _whole(hunk_id: HunkId) -> int:
    return int(str(hunk_id).partition(".")[0])
