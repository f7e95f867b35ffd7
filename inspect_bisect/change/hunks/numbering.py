"""Numbered lists that count themselves, so that an item brings its own renumbering in every subset."""

import re
from collections import defaultdict
from collections.abc import Sequence

from .align import NodePair
from .partition import partition
from .template import Number
from .text import squeeze
from .tree import Node

_NUMBERED = re.compile(r"(.*?)((?<![0-9])(?:[1-9][0-9]*|0)|\b[a-z](?=[.)]))([^0-9]*)")


def number_span(node: Node) -> tuple[int, int] | None:
    """Return where in its text a list item's number is."""
    found = _NUMBERED.fullmatch(node.marker.chars) if node.marker_length else None
    return (node.passage.start + found.start(2), node.passage.start + found.end(2)) if found else None


def style(node: Node) -> str:
    """Return a node's marker without its numbers, letter and whitespace."""
    return re.sub(r"\b[a-z](?=[.)])", "a", re.sub(r"[0-9]+", "0", squeeze(node.marker.chars)))


def counters(rows: Sequence[NodePair]) -> dict[int, Number]:
    """Return the counter for each row of a list that runs 1, 2, 3 from the same start in both versions."""
    runs = [_runs([row.good for row in rows]), _runs([row.bad for row in rows])]
    found: dict[int, Number] = {}
    starts = [{members[0]: first for first, members in side} for side in runs]
    numbered = [{index for _, members in side for index in members} for side in runs]
    for members in partition(sorted(set().union(*numbered)), (members for side in runs for _, members in side)):
        firsts = [[side[index] for index in members if index in side] for side in starts]
        regular = max(map(len, firsts)) == 1 and len({*firsts[0], *firsts[1]}) == 1
        regular &= all(index in numbered[side] for index in members for side in (0, 1) if rows[index][side])
        if regular and not _are_names([rows[index] for index in members]):
            found |= dict.fromkeys(members, Number(max(firsts)[0]))
    return found


def _are_names(rows: Sequence[NodePair]) -> bool:
    """Say whether these are labels such as "Rule 7" that the change left alone. Other text may refer to them."""
    worded = any(re.search("[A-Za-z]{3}", node.marker.chars) for node in rows[0] if node)
    return worded and all(good.marker.chars == bad.marker.chars for good, bad in rows if good and bad)


def _runs(nodes: Sequence[Node | None]) -> list[tuple[str, list[int]]]:
    """Return the first number and the rows of each run of consecutive numbers."""
    by_level: defaultdict[tuple[str, bool], list[tuple[str, list[int]]]] = defaultdict(list)
    for index, node in enumerate(nodes):
        if node and node.marker_length and (found := _NUMBERED.fullmatch(node.marker.chars)):
            runs, number = by_level[found[1], found[2].isdigit()], found[2]
            if not runs or Number(runs[-1][0]).after(len(runs[-1][1])) != number:
                runs.append((number, []))
            runs[-1][1].append(index)
    return [run for runs in by_level.values() for run in runs]
