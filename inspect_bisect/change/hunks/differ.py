"""Compare two trees, giving a template and entering its edits in the edit script."""

import re
from collections.abc import Sequence
from itertools import accumulate

from . import prose
from .align import align, likeness
from .edits import EditScript, Place, switch
from .hunk import Kind
from .matching import differing
from .one_sided import LONG
from .sentence import diff_words
from .siblings import Siblings
from .syntax import keep_valid
from .template import Indented, Template
from .text import Passage, pieces, squeeze
from .tree import Node

_REWRITTEN = 0.5
_FEW = 3
_QUOTING_MATTERS = re.compile(r"[\\'\"#:{}\n]")


class Differ:
    """Compares nodes that are versions of each other."""

    def __init__(self, script: EditScript) -> None:
        self._script = script

    def diff(self, good: Node, bad: Node) -> Template:
        """Return the template of the nodes' body."""
        if good.body.raw == bad.body.raw:
            return good.body.raw
        first = self._script.next
        template = self._by_shape(good, bad)
        edits = self._script.since(first)
        if good.role == bad.role == "example":
            self._keep_example_whole(good, bad, edits)
        elif bad.shape == "line" and _rewritten(good, bad):
            self._script.groups.append(edits)
        return template

    def _by_shape(self, good: Node, bad: Node) -> Template:
        if good.shape == "sentence":
            return diff_words(self._script, good, bad)
        if good.is_prose and good.shape != bad.shape:
            good, bad = (prose.Line(node.body, node.heading, marked=False) for node in (good, bad))
        if good.is_prose or (good.shape == bad.shape == "list" and good.joiner == bad.joiner):
            if good.children or bad.children:
                return Siblings(self._script, self.diff, good, bad).template()
            return self._script.replace(good.body, bad.body, bad.heading)
        return self._fixed(good, bad)

    def _keep_example_whole(self, good: Node, bad: Node, edits: range) -> None:
        """Make an example one hunk. A new question with the old answer would be an example that nobody wrote."""
        script = self._script
        worded = [edit for edit in edits if script.edits[edit].kind != "whitespace"]
        if worded:
            turns = [[squeeze(turn.passage.chars) for turn in node.children] for node in (good, bad)]
            one_turn = len(turns[0]) == len(turns[1]) and sum(a != b for a, b in zip(*turns, strict=True)) == 1
            (script.groups if one_turn else script.inseparable).append(worded)
            script.show_whole(Place(good.passage, bad.passage), worded)

    def _fixed(self, good: Node, bad: Node) -> Template:
        """Compare the children that both have. Everything around them, the frame, changes in one edit."""
        pairs = _shared_children(good, bad)
        frames = [
            Place(*sides)
            for sides in zip(_frame(good, [a for a, _ in pairs]), _frame(bad, [b for _, b in pairs]), strict=True)
        ]
        changed = [frame for frame in frames if frame.good.raw != frame.bad.raw]
        frame_edit = self._add_frame_edit(changed, bad) if changed else None

        def either(old: str, new: str) -> Template:
            return old if old == new or frame_edit is None else switch(frame_edit, old, new)

        template = [either(frames[0].good.raw, frames[0].bad.raw)]
        for (old, new), frame in zip(pairs, frames[1:], strict=True):
            if old.content and new.content:
                body = self._string(old.content, new.content, new.heading, frame_edit)
                indents = old.content.text.indent, new.content.text.indent
                template.append(Indented(body, either(*indents)) if any(indents) else body)
            else:
                template.append(self.diff(old, new))
            template.append(either(frame.good.raw, frame.bad.raw))
        return template

    def _add_frame_edit(self, changed: Sequence[Place], node: Node) -> int:
        kind: Kind = "code" if node.role == "code" else "reword"
        if all(squeeze(old.chars) == squeeze(new.chars) for old, new in changed):
            kind = "whitespace"
        places = [place for frame in changed for place in _differences(frame)]
        return self._script.add(kind, node.heading, places, changed[0].good.text.whole())

    def _string(self, good: Passage, bad: Passage, key_path: str | None, frame_edit: int | None) -> Template:
        if good.raw == bad.raw:
            return good.raw
        script = self._script
        first = script.next
        body = self.diff(prose.document(good, key_path or ""), prose.document(bad, key_path or ""))
        keep_valid(script, body, first, key_path, [(good, False), (bad, True)])
        if frame_edit is not None and good.text.quoting != bad.text.quoting:
            # Plain words mean the same in any quotes. Escapes, line breaks and placeholders do not.
            script.inseparable.append([frame_edit, *filter(self._depends_on_quoting, script.since(first))])
        return body

    def _depends_on_quoting(self, number: int) -> bool:
        edit = self._script.edits[number]
        passages = [passage for place in edit.places for passage in place]
        if edit.kind != "reword" and "\n" in passages[0].text.chars + passages[1].text.chars:
            return True
        return any(_QUOTING_MATTERS.search(passage.raw) for passage in passages)


def _rewritten(good: Node, bad: Node) -> bool:
    """Say whether a line of a few sentences was written anew. A single sentence is judged by its words."""
    unchanged = {child.key for child in good.children} & {child.key for child in bad.children}
    return not unchanged and 1 < max(len(good.children), len(bad.children)) <= LONG and likeness(good, bad) < _REWRITTEN


def _shared_children(good: Node, bad: Node) -> list[tuple[Node, Node]]:
    if good.shape == bad.shape == "fixed" and _outline(good) == _outline(bad):
        return list(zip(good.children, bad.children, strict=True))
    rows, _ = align(good.strings(), bad.strings())
    pairs = [(old, new) for old, new in rows if old and new and old.content and new.content]
    # In a frame that changed, place alone does not make two strings versions of each other.
    return [pair for pair in pairs if len(rows) == 1 or likeness(*pair) >= _REWRITTEN]


def _outline(node: Node) -> list[object]:
    """Two fixed nodes with the same outline have their children in the same order."""
    outline: list[object] = [(child.shape, child.joiner) for child in node.children]
    if len(node.children) > _FEW:
        outline += (squeeze(piece.chars) for piece in _frame(node, node.children))
    return outline


def _frame(node: Node, holes: Sequence[Node]) -> list[Passage]:
    """Return the node's text around the holes. A string's quotes are part of it."""
    edges = [node.passage.start, *(edge for hole in holes for edge in (hole.content or hole.passage).extent)]
    edges.append(node.passage.end)
    return [node.passage.at(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True)]


def _differences(frame: Place) -> list[Place]:
    """Narrow a changed piece of frame to the words and spaces that differ."""
    old_pieces, new_pieces = pieces(frame.good.chars), pieces(frame.bad.chars)
    old = list(accumulate(map(len, old_pieces), initial=frame.good.start))
    new = list(accumulate(map(len, new_pieces), initial=frame.bad.start))
    return [
        Place(frame.good.at(old[left.start], old[left.stop]), frame.bad.at(new[right.start], new[right.stop]))
        for left, right in differing(old_pieces, new_pieces)
    ]
