"""One kind of tree for every format, so that one differ serves them all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from .text import Passage, squeeze, words

# list: children come and go one by one. fixed: what surrounds the children changes all at once.
# string: quotes around prose. Prose is a block of lines, a line of sentences, or a sentence.
Shape = Literal["list", "fixed", "string", "block", "line", "sentence"]
Role = Literal["plain", "item", "heading", "opener", "closer", "example", "fence", "code"]

MAX_DEPTH = 50
_SPEAKERS = frozenset({"user", "assistant"})


@dataclass(eq=False)
class Node:
    """A piece of one version of a file.

    Attributes:
        passage: All of it.
        shape: How it may change.
        heading: The nearest heading, key path or variable name.
        children: Its pieces, in order. What lies between two of them is a separator.
        role: What a person would take it for.
        name: The key that identifies it among its siblings, if it has one.
        marker_length: How much of it is indentation and a bullet, number or heading sign.
        content: What a string holds.
        joiner: A separator that fits between any two children.
    """

    passage: Passage
    shape: Shape
    heading: str | None
    children: Sequence["Node"] = ()
    role: Role = "plain"
    name: str | None = None
    marker_length: int = 0
    content: Passage | None = None
    joiner: str = ""

    @property
    def is_prose(self) -> bool:
        return self.shape in ("block", "line", "sentence")

    @property
    def marker(self) -> Passage:
        return self.passage.at(self.passage.start, self.passage.start + self.marker_length)

    @property
    def body(self) -> Passage:
        return self.passage.at(self.passage.start + self.marker_length, self.passage.end)

    @property
    def head(self) -> Passage:
        """The body before the first child."""
        return self.passage.at(self.body.start, self.children[0].passage.start)

    @property
    def tail(self) -> Passage:
        """The body after the last child."""
        return self.passage.at(self.children[-1].passage.end, self.passage.end)

    @cached_property
    def key(self) -> str:
        """Equal for two nodes that are surely versions of each other."""
        return squeeze(self.body.chars) if self.name is None else self.name

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        """The words to judge likeness by. Keys and speakers are left out, since all siblings have them."""
        strings = [] if self.role == "code" else [node.content.chars for node in self.strings() if node.content]
        found = frozenset(words(" ".join(strings) or self.body.chars))
        return found - _SPEAKERS if self.role == "example" else found

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def strings(self) -> list["Node"]:
        return [] if self.is_prose else [node for node in self.walk() if node.shape == "string"]


def covering(nodes: Sequence[Node]) -> Passage:
    """Return the passage from the first of some siblings to the last."""
    return nodes[0].passage.at(nodes[0].passage.start, nodes[-1].passage.end)
