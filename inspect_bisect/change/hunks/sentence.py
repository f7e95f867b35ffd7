"""The edits inside one sentence."""

from itertools import pairwise

from .edits import EditScript
from .matching import common
from .template import Template
from .text import length
from .tree import Node

# With fewer unchanged words than this between them, two edits are one hunk, or one part.
_HUNKS_APART = 4
_PARTS_APART = 2
# A sentence that keeps less than this share of its words was rewritten. The more edits, the less it takes.
_KEPT_BY_TWO_EDITS, _KEPT_BY_MORE = 0.6, 0.75


def diff_words(script: EditScript, good: Node, bad: Node) -> Template:
    """Return the template of a sentence that both versions have.

    An edit runs from one unchanged token to the next, whitespace included, so it can neither glue words nor part them.
    """
    old, new = good.passage, bad.passage
    old_tokens, new_tokens = old.tokens(), new.tokens()
    matches = common([token[0] for token in old_tokens], [token[0] for token in new_tokens])
    spans = [(old.at(*old_tokens[i].span()), new.at(*new_tokens[j].span())) for i, j in matches]
    kept = [(a, b) for a, b in spans if a.raw == b.raw]
    start = old.at(old.start, old.start), new.at(new.start, new.start)
    end = old.at(old.end, old.end), new.at(new.end, new.end)

    pieces: list[Template] = []
    first = script.next
    unchanged_from = old.start
    for (a, b), (next_a, next_b) in pairwise([start, *kept, end]):
        removed = old.at(a.end, next_a.start)
        piece = script.replace(removed, new.at(b.end, next_b.start), bad.heading, old)
        if not isinstance(piece, str):
            pieces += old.at(unchanged_from, removed.start).raw, piece
            unchanged_from = removed.end
    pieces.append(old.at(unchanged_from, old.end).raw)

    share_kept = length(" ".join(a.chars for a, _ in kept)) / (min(length(old.chars), length(new.chars)) or 1)
    edits = [edit for edit in script.since(first) if script.edits[edit].kind != "whitespace"]
    _gather(script, edits, rewritten=share_kept < (_KEPT_BY_MORE if len(edits) > 2 else _KEPT_BY_TWO_EDITS))
    return pieces


def _gather(script: EditScript, edits: list[int], rewritten: bool) -> None:
    for neighbours in pairwise(edits):
        left, right = (script.edits[edit].places[0].good for edit in neighbours)
        unchanged = left.at(left.end, right.start).chars
        distance = length(unchanged)
        if distance < _PARTS_APART:
            script.inseparable.append(neighbours)
        elif rewritten or distance + any(mark in unchanged for mark in ",;:，；：。") < _HUNKS_APART:
            script.groups.append(neighbours)
