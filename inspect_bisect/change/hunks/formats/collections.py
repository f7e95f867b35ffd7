"""What the lists and mappings of JSON, YAML and Python have in common."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from ..text import Passage
from ..tree import Node, Role, covering
from ..validity import Faults

_SPEAKER = re.compile(r"""\brole["']?\s*[:=]\s*["']?(\w+)|^ChatMessage(\w+)\(""")
_COMMENT = re.compile(r"#[^\r\n]*")


def key_path(parent: str | None, key: str) -> str:
    """Return the path of a mapping's member."""
    return f"{parent}.{key}" if parent else key


def duplicate_keys(members: Sequence[tuple[str, object]]) -> Faults:
    """Return a fault for each repeated key. Parsers keep the last value and say nothing."""
    if len(dict(members)) == len(members):
        return {}
    repeated = (key for key, count in Counter(key for key, _ in members).items() if count > 1)
    return {f"duplicate {key}": f"it has the key {key!r} twice" for key in repeated}


def collection(passage: Passage, path: str | None, items: Sequence[Node], joiner: str, role: Role = "plain") -> Node:
    """Return a list or mapping whose items can come and go, unless more than a separator stands between them."""
    if "\n" in joiner:
        items = _with_comments(items)
    separators = (passage.at(left.passage.end, right.passage.start).chars for left, right in pairwise(items))
    if any(separator.strip() != joiner.strip() for separator in separators):
        return Node(passage, "fixed", path, items, role)
    return Node(passage, "list", path, _with_examples(items, joiner), role, joiner=joiner)


def _with_comments(items: Sequence[Node]) -> list[Node]:
    """Add a comment that ends an item's line to that item, and make one on its own line an item."""
    found = list(items[:1])
    for left, right in pairwise(items):
        gap = left.passage.at(left.passage.end, right.passage.start)
        for comment in gap.find(_COMMENT):
            if "\n" in gap.at(gap.start, comment.start()).chars:
                found.append(Node(gap.at(*comment.span()), "fixed", right.heading, role=right.role))
            else:
                left.passage = gap.at(left.passage.start, comment.end())
        found.append(right)
    return found


def _with_examples(items: Sequence[Node], joiner: str) -> list[Node]:
    """Make one item of each user message and the replies to it."""
    runs: list[list[Node]] = []
    in_example = False
    for item in items:
        found = _SPEAKER.search(item.passage.chars) if item.name is None else None
        speaker = (found[1] or found[2]).lower() if found else None
        if in_example and speaker in ("assistant", "model", "tool"):
            runs[-1].append(item)
        else:
            runs.append([item])
            in_example = speaker == "user"
    return [
        Node(covering(run), "list", run[0].heading, run, "example", joiner=joiner) if run[1:] else run[0]
        for run in runs
    ]
