"""Text that one version alone has: where its hunks begin, and what their parts are."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from . import prose
from .edits import EditScript, Place
from .hunk import Kind
from .syntax import block_depth, keep_valid
from .template import Indented, Joined, Presence, Slot, Template
from .text import Passage, length
from .tree import Node

_EXAMPLES = re.compile(r"\bexamples|示例|例子", re.IGNORECASE)
_EXAMPLE = re.compile(r"\bexample", re.IGNORECASE)
_UNFINISHED = re.compile(r"[^\n]{60}[\w,]\Z")
_SENTENCE_END = re.compile(r"[.!?:](?!\S)")
_LABEL = re.compile(r"[^\W\d][^\d\n:：]{0,20}[:：]")
_FIELDS = 5
# A section with more lines than this, or a paragraph with more sentences, is a list of edits.
LONG = 10


def paragraphs(nodes: Sequence[Node]) -> Iterator[list[Node]]:
    """Divide neighbouring new or deleted nodes into what a person would call one edit each."""
    for run in _runs(nodes):
        if len(run) > LONG + 1 and run[0].is_prose and not any(block_depth(node.passage.chars) for node in run):
            yield run[:1]
            yield from _runs(run[1:])
        else:
            yield run


def _runs(nodes: Sequence[Node]) -> Iterator[list[Node]]:
    current: list[Node] = []
    depth = 0
    for node in nodes:
        if current and depth <= 0 and not _continues(current, node):
            yield current
            current, depth = [], 0
        current.append(node)
        depth += block_depth(node.passage.chars) if node.shape == "line" else 0
    yield current


def _continues(current: Sequence[Node], node: Node) -> bool:
    leader, previous = current[0], current[-1]
    if not node.is_prose:
        return previous.passage.chars.startswith("#")
    if node.shape == "sentence":
        return length(node.passage.chars) < 2
    if previous.role == "example" or node.role == "heading":
        return False
    breaks = _between(previous, node).chars.count("\n")
    introduces = leader.role in ("heading", "opener") or (leader.role != "item" and _ends_in_colon(leader))
    if introduces and _EXAMPLES.search(leader.passage.chars):
        return previous is leader and node.role in ("plain", "item", "fence")
    if node.role == "example":
        return introduces and bool(_EXAMPLE.search(leader.passage.chars))
    if node.role == "closer":
        return sum((each.role == "opener") - (each.role == "closer") for each in current) > 0
    if leader.role == "heading":
        return True
    if node.role == "opener" or previous.role == "closer":
        return False
    if leader.role == "opener" or _ends_in_colon(previous) or (introduces and node.role == "item"):
        return True
    if breaks == 1 and _is_record([*current, node]):
        return True
    above, below = previous.passage.chars, node.passage.chars
    wrapped = "\n" in above + below or bool(_UNFINISHED.search(above[-61:]) and _SENTENCE_END.search(below))
    nested = _indentation(node) > _indentation(leader)
    return nested or (breaks == 1 and node.role != "item" and (wrapped or introduces))


def _is_record(nodes: Sequence[Node]) -> bool:
    """Say whether lines are one example in a form that the text repeats, such as "Review:" and then "Sentiment:"."""
    if len(nodes) > _FIELDS:
        return False
    chars = nodes[0].passage.text.chars
    labels = {"\n" + found[0] for node in nodes if (found := _LABEL.match(node.passage.chars))}
    return len(labels) == len(nodes) and all(chars.find(label) != chars.rfind(label) for label in labels)


def _ends_in_colon(node: Node) -> bool:
    return node.passage.chars.rstrip("*").endswith((":", "："))


def _between(left: Node, right: Node) -> Passage:
    return left.passage.at(left.passage.end, right.passage.start)


def _indentation(node: Node) -> int:
    return len(node.marker.chars) - len(node.marker.chars.lstrip())


class OneSided:
    """Builds templates for nodes that are inserted at one point of the other version, or deleted from there."""

    def __init__(self, script: EditScript, point: Passage, *, in_bad: bool) -> None:
        self._script = script
        self._point = point
        self._in_bad = in_bad

    def build(self, node: Node, *, alone: bool) -> tuple[Template, Presence]:
        """Return the template of a node's body, and when to show it.

        Args:
            node: What was inserted or deleted.
            alone: It is a hunk by itself, so if it is a single sentence, its parts are clauses.
        """
        first = self._script.next
        body, shown = self._item(node, alone)
        self._script.show_whole(self._place(node.passage), self._script.since(first))
        return body, shown

    def _item(self, node: Node, alone: bool = False) -> tuple[Template, Presence]:
        first = self._script.next
        body = self._divided(node, alone)
        if self._script.next == first:
            kind: Kind = "code" if node.role == "code" else "insert" if self._in_bad else "delete"
            self._script.add(kind, node.heading, [self._place(node.passage)])
        return body, Presence(self._script.since(first), self._in_bad)

    def _divided(self, node: Node, alone: bool) -> Template:
        """Give each piece that can be left out an edit. What holds the pieces stays for as long as any does."""
        if node.role in ("example", "fence", "code"):
            return node.body.raw
        if node.content:
            return self._string(node, node.content, alone)
        if node.shape == "sentence" and alone:
            node, alone = prose.clauses(node), False
        if not node.children:
            return node.body.raw
        if len(node.children) > 1 and node.shape != "fixed" and node.children[0].name is None:
            return [node.head.raw, self._joined(node), node.tail.raw]
        # A mapping needs all of its keys, so only its longest value is divided.
        longest = max(node.children, key=lambda child: len(child.passage.chars))
        head, tail = node.body.around(longest.body)
        return [head.raw, self._divided(longest, alone), tail.raw]

    def _joined(self, node: Node) -> Joined:
        slots = []
        separators = [None, *(_between(*neighbours) for neighbours in pairwise(node.children))]
        for index, (child, separator) in enumerate(zip(node.children, separators, strict=True)):
            body, shown = self._item(child)
            fallback = fallback_for(node, separator)
            slots.append(Slot([child.marker.raw, body], shown, {index - 1: fallback[1]}, fallback))
        return Joined(list(enumerate(slots)))

    def _string(self, node: Node, content: Passage, alone: bool) -> Template:
        first = self._script.next
        body = self._divided(prose.document(content, node.heading or ""), alone)
        keep_valid(self._script, body, first, node.heading, [(content, self._in_bad)])
        head, tail = node.passage.around(node.passage.at(*content.extent))
        return [head.raw, Indented(body, content.text.indent) if content.text.indent else body, tail.raw]

    def _place(self, passage: Passage) -> Place:
        return Place(self._point, passage) if self._in_bad else Place(passage, self._point)


def fallback_for(parent: Node, separator: Passage | None) -> tuple[int, str]:
    """Return the width and text of the break before a child, for when it follows a new neighbour."""
    if not parent.is_prose:
        # Indentation has meaning here, so each child keeps its own.
        return 0, separator.raw if separator else parent.joiner
    if separator is None:
        return -1, ""
    return 2 * separator.chars.count("\n") + bool(separator.chars), separator.raw
