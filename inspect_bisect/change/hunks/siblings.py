"""The template of a node whose children can be inserted, deleted, moved and changed one by one."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import groupby, pairwise

from .align import NodePair, align
from .edits import EditScript, Place
from .numbering import counters, number_span, style
from .one_sided import LONG, OneSided, fallback_for, paragraphs
from .template import Either, Joined, Number, Presence, Slot, Template, concat
from .text import Passage
from .tree import Node

_GOOD, _BAD = 0, 1
_FINISHED = re.compile(r"[.!?。！？]\W*\Z")


class Siblings:
    """Compares the children of one node's two versions."""

    def __init__(self, script: EditScript, diff: Callable[[Node, Node], Template], good: Node, bad: Node) -> None:
        self._script = script
        self._diff = diff
        self._parents = good, bad
        self._rows, self._moves = align(good.children, bad.children)
        if script.split_moves:
            self._moves = {}
        self._counters = counters(self._rows)
        self._bodies: dict[Node, tuple[Template, Presence | None]] = {}
        self._edits: dict[Node, Sequence[int]] = {}
        # By old and new style: the edits of each changed marker, and the first edit of the line that it marks.
        self._restyled: defaultdict[tuple[str, ...], list[tuple[list[int], list[int]]]] = defaultdict(list)

    def template(self) -> Template:
        """Return the template of the node's body."""
        good, bad = self._parents
        first = self._script.next
        self._add_moves()
        self._add_one_sided(_GOOD)
        self._add_one_sided(_BAD)
        joined = Joined(self._slots())
        self._group_markers()
        self._keep_punctuation()
        if not (good.children and bad.children):
            full, empty = (good, bad) if good.children else (bad, good)
            shown = Presence(self._script.since(first), in_bad=full is bad)
            return Either(shown, [full.head.raw, joined, full.tail.raw], empty.body.raw)
        if bad.shape == "list" and not bad.head.chars and not any(all(row) for row in self._rows):
            # A list without brackets cannot be written empty.
            self._script.inseparable.append(
                [self._edits[node][0] for row in (self._rows[0], self._rows[-1]) for node in row if node]
            )
        head = self._edge(good.head, bad.head, self._rows[0])
        return concat(head, joined, self._edge(good.tail, bad.tail, self._rows[-1]))

    def _edge(self, good: Passage, bad: Passage, beside: NodePair) -> Template:
        """Return the head or the tail. A final newline that came with a new last line is part of that hunk."""
        first = self._script.next
        template = self._replace(good, bad, self._parents[_BAD])
        spaces = [edit for edit in self._script.since(first) if self._script.edits[edit].kind == "whitespace"]
        if not all(beside):
            self._script.groups += ([self._edits[node][-1], *spaces] for node in beside if node)
        return template

    def _replace(self, good: Passage, bad: Passage, near: Node) -> Template:
        return self._script.replace(good, bad, near.heading)

    def _add_moves(self) -> None:
        """Give each run of nodes that moved together one edit. Both of its places share one template."""
        if not self._moves:
            return
        surviving = [
            [row[side] for row in self._rows if all(row) or row[side] in self._moves] for side in (_GOOD, _BAD)
        ]
        order = {node: index for nodes in surviving for index, node in enumerate(nodes)}
        edit, last = 0, None
        for _, target in self._rows:
            if target not in self._moves or target is None:
                continue
            source = self._moves[target]
            if last != (order[source] - 1, order[target] - 1):
                edit = self._script.add("move", target.heading, [])
            last = order[source], order[target]
            self._script.edits[edit].places.append(Place(source.passage, target.passage))
            body = self._diff(source, target)
            for node in (source, target):
                self._bodies[node] = body, Presence((edit,), in_bad=node is target)
                self._edits[node] = (edit,)

    def _add_one_sided(self, side: int) -> None:
        other = self._parents[1 - side]
        lone = [index for index, row in enumerate(self._rows) if not row[1 - side] and row[side] not in self._moves]
        for _, entries in groupby(enumerate(lone), lambda entry: entry[1] - entry[0]):
            indices = [index for _, index in entries]
            following = (self._rows[index][1 - side] for index in range(indices[-1], len(self._rows)))
            neighbour = next(filter(None, following), None)
            at = neighbour.passage.start if neighbour else other.tail.start if other.children else other.body.end
            builder = OneSided(self._script, other.passage.at(at, at), in_bad=side == _BAD)
            for paragraph in paragraphs([node for index in indices if (node := self._rows[index][side])]):
                first = self._script.next
                for node in paragraph:
                    body, shown = builder.build(node, alone=len(paragraph) == 1)
                    self._bodies[node], self._edits[node] = (body, shown), shown.edits
                if not any(node.shape == "line" and len(node.children) > LONG for node in paragraph):
                    self._script.groups.append(self._script.since(first))

    def _slots(self) -> list[tuple[int, Slot]]:
        slots = []
        previous: list[tuple[int, Node] | None] = [None, None]
        renumbers: Sequence[int] = ()
        for index, row, last in self._runs():
            node = row.bad or row.good
            assert node
            counter = self._counters.get(index)
            if row.good and row.bad:
                body, shown = self._paired(row.good, row.bad, counter, renumbers), None
            else:
                body, shown = self._bodies[node]
                body = concat(_marker(node, counter), body)
                renumbers = self._edits[node] if number_span(node) else renumbers
            separators = self._separators(row, previous, node)
            if last > index:
                end = (self._rows[last].bad or node).passage.end
                body = concat(body, node.passage.at(node.passage.end, end).raw)
            slots.append((last, Slot(body, shown, *separators)))
            ends = zip(self._rows[last], previous, strict=True)
            previous = [(last, each) if each else before for each, before in ends]
        return slots

    def _runs(self) -> list[tuple[int, NodePair, int]]:
        """Return rows with their indices, and the index of the last of the unchanged rows that follow each."""
        starts = [index for index in range(len(self._rows)) if not self._follows_unchanged(index)]
        return [(start, self._rows[start], stop - 1) for start, stop in pairwise([*starts, len(self._rows)])]

    def _follows_unchanged(self, index: int) -> bool:
        """Say whether both versions have a row and the one before it, and the same text from that one's end."""
        (good_before, bad_before), (good, bad) = self._rows[index - 1], self._rows[index]
        if not (index and good and bad and good_before and bad_before) or index in self._counters:
            return False
        (old, old_start, old_end), (new, new_start, new_end) = good.passage, bad.passage
        old_from, new_from = good_before.passage.end, bad_before.passage.end
        return old_start - old_from == new_start - new_from and old.raw(old_from, old_end) == new.raw(new_from, new_end)

    def _separators(
        self, row: NodePair, previous: Sequence[tuple[int, Node] | None], near: Node
    ) -> tuple[dict[int, Template], tuple[int, str]]:
        found = [
            (before[0], node.passage.at(before[1].passage.end, node.passage.start))
            for node, before in zip(row, previous, strict=True)
            if node and before
        ]
        parent = self._parents[_BAD]
        fallback = max((fallback_for(parent, passage) for _, passage in found), default=fallback_for(parent, None))
        if len(found) == 2 and found[_GOOD][0] == found[_BAD][0]:
            return {found[_GOOD][0]: self._replace(found[_GOOD][1], found[_BAD][1], near)}, fallback
        return {index: passage.raw for index, passage in found}, fallback

    def _paired(self, good: Node, bad: Node, counter: Number | None, renumbers: Sequence[int]) -> Template:
        """Return the template of a child that both versions have. `renumbers` last added or took away a number."""
        if not counter and good.passage.raw == bad.passage.raw:
            return good.passage.raw
        first = self._script.next
        body = self._diff(good, bad)
        self._edits[bad] = inside = self._script.since(first)
        if counter:
            (good_lead, good_rest), (bad_lead, bad_rest) = _around_number(good), _around_number(bad)
            marker: Template = [
                self._replace(good_lead, bad_lead, bad),
                counter,
                self._replace(good_rest, bad_rest, bad),
            ]
        else:
            marker = self._replace(good.marker, bad.marker, bad)
        changed = [edit for edit in self._script.since(inside.stop) if self._script.edits[edit].kind != "whitespace"]
        for edit in changed:
            self._script.edits[edit].context = good.passage
        reworded = [edit for edit in inside if self._script.edits[edit].kind != "whitespace"]
        styles = style(good), style(bad)
        if changed and styles[_GOOD] == styles[_BAD] and renumbers:
            self._script.inseparable.append([renumbers[0], *changed])
        elif changed:
            self._restyled[styles].append((changed, reworded[:1]))
        return concat(marker, body)

    def _group_markers(self) -> None:
        """Make one hunk of a new style of bullet or heading. If one line alone has it, it joins that line's edit."""
        for lines in self._restyled.values():
            markers = [edit for changed, _ in lines for edit in changed]
            self._script.groups.append(markers if len(lines) > 1 else markers + lines[0][1])

    def _keep_punctuation(self) -> None:
        """Bind the full stop that a sentence gained or lost to the sentences that needed it."""
        for index, (good, bad) in enumerate(self._rows):
            if good and bad and bad.shape == "sentence" and self._edits.get(bad):
                finished = [bool(_FINISHED.search(node.passage.chars[-5:])) for node in (good, bad)]
                if finished[_GOOD] == finished[_BAD]:
                    continue
                together = [self._edits[bad][-1]]
                for row in self._rows[index + 1 :]:
                    if all(row):
                        break
                    together += [edit for node in row if node for edit in self._edits[node]]
                self._script.inseparable.append(together)


def _around_number(node: Node) -> tuple[Passage, Passage]:
    span, marker = number_span(node), node.marker
    assert span
    return marker.at(marker.start, span[0]), marker.at(span[1], marker.end)


def _marker(node: Node, counter: Number | None) -> Template:
    if not counter:
        return node.marker.raw
    lead, rest = _around_number(node)
    return [lead.raw, counter, rest.raw]
