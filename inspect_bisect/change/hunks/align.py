"""Decide which children of a node are versions of each other, which moved, and which came or went."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise, takewhile
from typing import NamedTuple

from . import prose
from .matching import IndexPair, between, common, in_order
from .syntax import block_depth
from .text import length
from .tree import Node, covering

# The share of their words that two nodes must have in common to be taken for versions of each other.
_ALIKE_IN_PLACE = 0.6
_ALIKE_ELSEWHERE = 0.7
_FAINTLY_ALIKE = 0.3
# Less than this in common is chance.
_PHRASE = 3
_SLIDE = 12


class NodePair(NamedTuple):
    """A node in both versions, or in one."""

    good: Node | None
    bad: Node | None


class _Gap(NamedTuple):
    """Neighbouring nodes that have no partner yet."""

    good: Sequence[Node]
    bad: Sequence[Node]


_Pairs = list[tuple[range, range]]
# Each end of a move, by its other end.
Moves = dict[Node, Node]


def align(good: Sequence[Node], bad: Sequence[Node]) -> tuple[list[NodePair], Moves]:
    """Return the rows that hold both sequences in order, and the moves among the one-sided rows.

    The surest evidence goes first. Nodes that were split or joined come back fused into one.
    """
    moves: Moves = {}
    rows = _same_keys(good, bad)
    counts = Counter(node.key for node in (*good, *bad))

    def distinctive(node: Node) -> bool:
        """Say whether a node that left one place and turned up in another is likely to be the same one."""
        return not node.is_prose or len(node.vocabulary) >= _PHRASE or counts[node.key] <= 2

    _find_moves(rows, moves, distinctive, _twins)
    rows = _refine(rows, lambda gap: (_reflowed if gap.good[0].is_prose else _renested)(gap, moves))
    rows = _refine(rows, lambda gap: _alike(gap, moves, _ALIKE_IN_PLACE))
    _find_moves(rows, moves, distinctive, lambda old, new: _likeliest(old, new, _ALIKE_ELSEWHERE))
    _extend_moves(rows, moves)
    rows = _refine(rows, lambda gap: _alike(gap, moves, _FAINTLY_ALIKE))
    rows = _refine(rows, lambda gap: _replaced(gap, moves))
    flat: list[NodePair] = []
    for row in rows:
        if isinstance(row, NodePair):
            flat.append(row)
        else:
            flat += [*(NodePair(node, None) for node in row.good), *(NodePair(None, node) for node in row.bad)]
    return flat, moves


def likeness(old: Node, new: Node) -> float:
    """Return from 0 to 1 how much vocabulary two nodes share. One that only grew or shrank scores about a half."""
    shared = len(old.vocabulary & new.vocabulary)
    sizes = len(old.vocabulary), len(new.vocabulary)
    return max(2 * shared / (sum(sizes) or 1), shared / min(sizes) / 2 - 0.05 if shared > _PHRASE else 0)


def _refine(rows: Sequence[NodePair | _Gap], pair_up: Callable[[_Gap], _Pairs]) -> list[NodePair | _Gap]:
    refined: list[NodePair | _Gap] = []
    for row in rows:
        if isinstance(row, NodePair) or not (row.good and row.bad):
            refined.append(row)
            continue
        i = j = 0
        for left, right in pair_up(row):
            if left.start > i or right.start > j:
                refined.append(_Gap(row.good[i : left.start], row.bad[j : right.start]))
            i, j = left.stop, right.stop
            refined.append(NodePair(_fuse(row.good[left.start : i]), _fuse(row.bad[right.start : j])))
        refined.append(_Gap(row.good[i:], row.bad[j:]))
    return refined


def _fuse(nodes: Sequence[Node]) -> Node:
    first = nodes[0]
    if len(nodes) == 1:
        return first
    if first.shape == "sentence":
        return Node(covering(nodes), "sentence", first.heading)
    if first.is_prose:
        return prose.Line(covering(nodes), first.heading)
    strings = [string for node in nodes for string in node.strings()]
    return Node(covering(nodes), "fixed", first.heading, strings, "code" if first.role == "code" else "plain")


def _one_to_one(matches: Sequence[IndexPair]) -> _Pairs:
    return [(range(i, i + 1), range(j, j + 1)) for i, j in matches]


def _same_keys(good: Sequence[Node], bad: Sequence[Node]) -> list[NodePair | _Gap]:
    matches = common([node.key for node in good], [node.key for node in bad])
    if any(node.marker_length for node in bad):
        # Items that read the same may be told apart by their numbers alone.
        marked = ([(node.marker.chars, node.key) for node in side] for side in (good, bad))
        matches = max(common(*marked), matches, key=len)
    matches = _slide(_slide(matches, len(good), bad), len(bad), good)
    rows: list[NodePair | _Gap] = []
    i = j = 0
    for next_i, next_j in matches:
        if next_i > i or next_j > j:
            rows.append(_Gap(good[i:next_i], bad[j:next_j]))
        rows.append(NodePair(good[next_i], bad[next_j]))
        i, j = next_i + 1, next_j + 1
    return [*rows, _Gap(good[i:], bad[j:])]


def _slide(matches: list[IndexPair], other_length: int, nodes: Sequence[Node]) -> list[IndexPair]:
    """Where a run of unmatched nodes could as well start earlier or later, start it where a person would have.

    `nodes` is the second side of the matches. They come back with their sides exchanged.
    """

    def opens(j: int) -> int:
        if not 0 < j < len(nodes):
            return 1
        before, node = nodes[j - 1].passage, nodes[j]
        spaced = before.at(before.end, node.passage.start).chars.count("\n") > 1
        depth = block_depth(node.passage.chars) if node.shape == "line" else 0
        titled = node.is_prose and not node.key
        return spaced + depth + (titled or node.role in ("heading", "opener")) - (node.role == "closer")

    partner = {j: i for i, j in matches}

    def swaps(outside: int, inside: int, step: int) -> list[tuple[int, int]]:
        """Return each matched node beside the run, with the unmatched one that could take its partner."""
        pairs = ((outside + n, inside + n) for n in range(0, _SLIDE * step, step))
        return list(takewhile(lambda pair: pair[0] in partner and _interchangeable(*(nodes[j] for j in pair)), pairs))

    for left, run in between(matches, other_length, len(nodes)):
        # The run before may have slid up to this one.
        if left or (run.start and run.start - 1 not in partner):
            continue
        earlier, later = swaps(run.start - 1, run.stop - 1, -1), swaps(run.stop, run.start, 1)
        shifts = [*range(0, -len(earlier) - 1, -1), *range(1, len(later) + 1)]
        shift = max(shifts, key=lambda n: opens(run.start + n) + opens(run.stop + n))
        for outside, inside in earlier[:-shift] if shift < 0 else later[:shift]:
            partner[inside] = partner.pop(outside)
    return sorted(partner.items())


def _interchangeable(one: Node, other: Node) -> bool:
    return one.key == other.key and (not one.key or one.marker.chars == other.marker.chars)


def _find_moves(
    rows: Sequence[NodePair | _Gap],
    moves: Moves,
    distinctive: Callable[[Node], bool],
    pair_up: Callable[[Sequence[Node], Sequence[Node]], list[IndexPair]],
) -> None:
    gaps = [row for row in rows if isinstance(row, _Gap)]
    old = [node for gap in gaps for node in gap.good if node not in moves]
    new = [node for gap in gaps for node in gap.bad if node not in moves]
    for i, j in pair_up(old, new):
        if distinctive(old[i]):
            moves |= {old[i]: new[j], new[j]: old[i]}


def _extend_moves(rows: Sequence[NodePair | _Gap], moves: Moves) -> None:
    """Let the neighbours of a moved node move with it, even if they are short or were reworded on the way."""
    sides = [side for row in rows if isinstance(row, _Gap) for side in row]
    for step in (1, -1):
        following = {node: after for side in sides for node, after in pairwise(side[::step])}
        for start in list(moves):
            old, new = following.get(start), following.get(moves[start])
            while old and new and old not in moves and new not in moves:
                enclosed = old in following and moves.get(following[old], old) is following.get(new)
                if old.key != new.key and (
                    _sort(old) != _sort(new) or not (enclosed or likeness(old, new) >= _FAINTLY_ALIKE)
                ):
                    break
                moves |= {old: new, new: old}
                old, new = following.get(old), following.get(new)


def _twins(old: Sequence[Node], new: Sequence[Node]) -> list[IndexPair]:
    places: defaultdict[str, list[int]] = defaultdict(list)
    for j in reversed(range(len(new))):
        places[new[j].key].append(j)
    return [(i, places[node.key].pop()) for i, node in enumerate(old) if places[node.key]]


def _likeliest(old: Sequence[Node], new: Sequence[Node], least: float) -> list[IndexPair]:
    """Pair nodes off, the most alike first and then the nearest."""
    scored = []
    for i, j in _candidates(old, new):
        score = likeness(old[i], new[j])
        if score >= (least if _sort(old[i]) == _sort(new[j]) else max(least, _ALIKE_IN_PLACE)):
            scored.append((-score, abs(i - j), i, j))
    partner: dict[int, int] = {}
    taken = set()
    for _, _, i, j in sorted(scored):
        if i not in partner and j not in taken:
            partner[i] = j
            taken.add(j)
    return sorted(partner.items())


def _candidates(old: Sequence[Node], new: Sequence[Node]) -> Iterator[IndexPair]:
    """Yield the pairs worth scoring: those that share the most rare words, and those in the same position."""
    having = defaultdict(list)
    for j, node in enumerate(new):
        for word in node.vocabulary:
            having[word].append(j)
    for i, node in enumerate(old):
        shared = Counter(j for word in node.vocabulary if len(having[word]) <= 16 for j in having[word])
        best = sorted(shared, key=lambda j: (-shared[j], abs(i - j), j))[:8]
        yield from ((i, j) for j in {*best, i, i + len(new) - len(old)} if 0 <= j < len(new))


def _unmoved(nodes: Sequence[Node], moves: Moves) -> list[int]:
    return [index for index, node in enumerate(nodes) if node not in moves]


def _alike(gap: _Gap, moves: Moves, least: float) -> _Pairs:
    left, right = _unmoved(gap.good, moves), _unmoved(gap.bad, moves)
    matches = _likeliest([gap.good[i] for i in left], [gap.bad[j] for j in right], least)
    return _one_to_one([(left[i], right[j]) for i, j in in_order(matches)])


def _replaced(gap: _Gap, moves: Moves) -> _Pairs:
    """Pair nodes that have nothing in common but their place."""
    left, right = _unmoved(gap.good, moves), _unmoved(gap.bad, moves)
    if len(left) != len(right) and gap.good[0].shape != "sentence":
        return []
    return _one_to_one([(i, j) for i, j in zip(left, right, strict=False) if _sort(gap.good[i]) == _sort(gap.bad[j])])


def _sort(node: Node) -> tuple[str | None, str | None]:
    """Nodes that differ in this are versions of each other only on strong evidence."""
    return node.name, node.role if node.role in ("example", "fence", "opener", "closer") else None


def _reflowed(gap: _Gap, moves: Moves) -> _Pairs:
    """Find prose that was split, joined or wrapped anew, by following its phrases across the breaks."""
    if len(gap.good) + len(gap.bad) < 3:
        return []
    old, new = (
        [
            (token[0].lower(), n)
            for n in _unmoved(side, moves)
            if side[n].role != "example"
            for token in side[n].body.tokens()
        ]
        for side in gap
    )
    matches = common([word for word, _ in old], [word for word, _ in new])
    shared: Counter[IndexPair] = Counter()
    for _, run in groupby(enumerate(matches), lambda each: (each[1][0] - each[0], each[1][1] - each[0])):
        phrase = [(old[a][1], new[b][1]) for _, (a, b) in run]
        if len(phrase) >= _PHRASE:
            shared.update(phrase)
    old_sizes, new_sizes = (Counter(n for _, n in side) for side in (old, new))
    pairs: _Pairs = []
    for (i, j), count in shared.items():
        if count < _ALIKE_IN_PLACE * min(old_sizes[i], new_sizes[j]):
            continue
        left, right = pairs.pop() if pairs and (i in pairs[-1][0] or j in pairs[-1][1]) else (range(i, i), range(j, j))
        pairs.append((range(left.start, i + 1), range(right.start, j + 1)))
    return [(left, right) for left, right in pairs if len(left) + len(right) > 2 and _stays(gap, left, right, moves)]


def _renested(gap: _Gap, moves: Moves) -> _Pairs:
    """Take the whole gap as one pair when the same long strings sit in a different structure."""
    old, new = ([(string, node) for node in side for string in node.strings()] for side in gap)
    sizes = [length(string.passage.chars) for string, _ in old]
    matches = _likeliest([string for string, _ in old], [string for string, _ in new], _ALIKE_IN_PLACE)
    matches = [(i, j) for i, j in in_order(matches) if sizes[i] > 2 * _PHRASE]
    holders = {(old[i][1], new[j][1]) for i, j in matches}
    one_to_one = 2 * len(holders) == len({node for pair in holders for node in pair})
    if one_to_one and all(likeness(*pair) >= _ALIKE_IN_PLACE for pair in holders):
        return []
    kept = sum(sizes[i] for i, _ in matches)
    everything = range(len(gap.good)), range(len(gap.bad))
    return [everything] if 2 * kept > sum(sizes) and _stays(gap, *everything, moves) else []


def _stays(gap: _Gap, left: range, right: range, moves: Moves) -> bool:
    return not any(node in moves for node in (*gap.good[left.start : left.stop], *gap.bad[right.start : right.stop]))
