"""Find what two sequences have in common, in close to linear time even when they repeat themselves.

difflib takes quadratic time on such text.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

IndexPair = tuple[int, int]

_ANCHOR_DEPTH = 6
_LOOKAHEAD = 8


def common(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[IndexPair]:
    """Return the positions of equal items, rising on both sides."""
    return list(_common(old, new, 0, 0, _ANCHOR_DEPTH))


def differing(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[range, range]]:
    """Yield each stretch of `old` that `new` lacks, with the stretch of `new` that stands in its place."""
    return between(common(old, new), len(old), len(new))


def between(matches: Sequence[IndexPair], old_length: int, new_length: int) -> Iterator[tuple[range, range]]:
    """Yield the stretches that the matches leave out, unless empty on both sides."""
    i = j = 0
    for next_i, next_j in [*matches, (old_length, new_length)]:
        if next_i > i or next_j > j:
            yield range(i, next_i), range(j, next_j)
        i, j = next_i + 1, next_j + 1


def in_order(matches: Sequence[IndexPair]) -> list[IndexPair]:
    """Keep as many one-to-one matches as can be kept without any two crossing."""
    tails: list[int] = []
    ends: list[IndexPair] = []
    previous: dict[IndexPair, IndexPair | None] = {}
    for match in sorted(matches):
        length = bisect_left(tails, match[1])
        previous[match] = ends[length - 1] if length else None
        tails[length : length + 1] = [match[1]]
        ends[length : length + 1] = [match]
    chain = []
    link = ends[-1] if ends else None
    while link:
        chain.append(link)
        link = previous[link]
    return chain[::-1]


def _common(old: Sequence[Hashable], new: Sequence[Hashable], i: int, j: int, depth: int) -> Iterator[IndexPair]:
    """Patience diff: match both ends, then items that occur once on each side, then what lies between those."""
    shorter = min(len(old), len(new))
    head = next((n for n in range(shorter) if old[n] != new[n]), shorter)
    tail = next((n for n in range(shorter - head) if old[-1 - n] != new[-1 - n]), shorter - head)
    yield from ((i + n, j + n) for n in range(head))
    old, new, i, j = old[head : len(old) - tail], new[head : len(new) - tail], i + head, j + head
    if old and new:
        anchors = _anchors(old, new) if depth else []
        found = list(anchors) or list(_walk(old, new))
        if anchors:
            for left, right in between(anchors, len(old), len(new)):
                if left and right:
                    inner = old[left.start : left.stop], new[right.start : right.stop]
                    found += _common(*inner, left.start, right.start, depth - 1)
        yield from ((i + a, j + b) for a, b in sorted(found))
    yield from ((i + len(old) + n, j + len(new) + n) for n in range(tail))


def _anchors(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[IndexPair]:
    old_counts, new_counts = Counter(old), Counter(new)
    place = {item: j for j, item in enumerate(new) if new_counts[item] == 1}
    anchors = in_order([(i, place[item]) for i, item in enumerate(old) if old_counts[item] == 1 and item in place])
    # In repetitive text, a few stray unique items would pull everything else out of line.
    return anchors if len(anchors) * 50 >= (old_counts & new_counts).total() else []


def _walk(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[IndexPair]:
    """Step through both sides, and after each difference resume at a near place where they agree."""
    i = j = 0
    while i < len(old) and j < len(new):
        if old[i] != new[j]:
            resumed = _resume(old, new, i, j)
            if not resumed:
                return
            i, j = resumed
        yield i, j
        i, j = i + 1, j + 1


def _resume(old: Sequence[Hashable], new: Sequence[Hashable], i: int, j: int) -> IndexPair | None:
    def merit(match: IndexPair) -> tuple[int, int]:
        a, b = match
        ahead = zip(old[a : a + _LOOKAHEAD], new[b : b + _LOOKAHEAD], strict=False)
        agreed = next((n for n, (x, y) in enumerate(ahead) if x != y), _LOOKAHEAD)
        return agreed - max(a - i, b - j), -abs((len(old) - a) - (len(new) - b))

    reach = 4
    while True:
        places: dict[Hashable, list[int]] = {}
        for b, item in enumerate(new[j : j + reach], j):
            places.setdefault(item, []).append(b)
        near = [(a, b) for a, item in enumerate(old[i : i + reach], i) for b in places.get(item, [])[:4]]
        if near or reach >= max(len(old) - i, len(new) - j):
            return max(near, key=merit, default=None)
        reach *= 2
