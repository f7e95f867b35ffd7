"""Merging two changes to one prompt. The hunks say which sentence became which, so edits can share a line."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from ..errors import BisectError
from ..text_files import BOM, with_lf
from .hunks import split_change
from .hunks.formats import is_structured
from .hunks.matching import between, common, differing
from .hunks.text import length, pieces, words

# What stands between two sentences, in plain text or in a quoted string.
_BREAK = re.compile(r"((?:\n|\\n)+|(?<=[.!?])(?<!\b\d\.) +|(?<=[。！？]))")
_FINISHED = re.compile(r"(?:\n|\\n|[.!?。！？] *)\Z")
_WHOLE = re.compile(rf"\A(?:\n|\\n)|{_FINISHED.pattern}")
_WHOLE_SENTENCES = ("insert", "delete", "move")
_LIST_NUMBER = re.compile(r"^( *)\d+(?=[.)] )", re.MULTILINE)
_LINE_END = re.compile(r"(\r\n|\r|\n)")
_MOST_STEPS = 16
_WORDS_APART = 2
_ALIKE = 0.7

_Splitter = Callable[[str], list[str]]


class Conflict(NamedTuple):
    """Sentences that both sides changed: as they were, and as each side has them."""

    ancestor: str
    ours: str
    theirs: str


class Merge(NamedTuple):
    """A merged text, with LF for its line ends, and with each conflict in its place."""

    pieces: list[str | Conflict]
    renumbers: bool = False

    @property
    def conflicts(self) -> list[Conflict]:
        return [piece for piece in self.pieces if isinstance(piece, Conflict)]

    def text(self, choices: Sequence[str] = ()) -> str:
        """The whole text, given one for each conflict."""
        chosen = iter(choices)
        text = "".join([piece if isinstance(piece, str) else next(chosen) for piece in self.pieces])
        return _numbered(text) if self.renumbers else text


@dataclass(eq=False)
class _Edit:
    """A range of the ancestor, and what one side has in its place."""

    start: int
    end: int
    text: str


def merge_texts(name: str, ancestor: str, ours: str, theirs: str) -> Merge:
    """Make both sides' edits to a file. Where both add a sentence in one place, ours comes first."""
    versions = ancestor, ours, theirs = [as_typed(text) for text in (ancestor, ours, theirs)]
    if ancestor in (ours, theirs) or ours == theirs:
        return Merge([theirs if ancestor == ours else ours])
    # A new item renumbers those after it, which is no edit of theirs.
    unnumbered = [_LIST_NUMBER.sub(r"\g<1>1", text) for text in versions]
    renumbers = list(map(_numbered, unnumbered)) == versions
    with suppress(BisectError):
        merge = Merge(_merge(name, *(unnumbered if renumbers else versions)), renumbers)
        if not merge.conflicts:
            split_change({name: ancestor}, {name: merge.text()})  # Two valid edits can make a file that is not.
        return merge
    return Merge([Conflict(*versions)])


def as_typed(saved: str) -> str:
    """A file's text as a text box holds it."""
    return with_lf(saved).removeprefix(BOM)


def as_saved(typed: str, original: str) -> str:
    """Give a text the original's byte order mark, and each of its lines the end that it had there."""
    old, new = _LINE_END.split(original.removeprefix(BOM)), as_typed(typed).split("\n")
    lines, ends = old[::2], [*old[1::2], ""]
    usual = Counter(ends[:-1] or "\n").most_common(1)[0][0]
    kept = {j: ends[i] for i, j in common(lines, new)}
    kept |= {j: ends[i] for before, after in differing(lines, new) for i, j in zip(before, after, strict=False)}
    saved, end = [BOM * original.startswith(BOM)], ""
    for number, line in enumerate(new[:-1]):
        # After a CR, the LF of an empty line would be read as the rest of a CRLF.
        end = "\r" if end == "\r" and not line and kept.get(number) != "\r\n" else kept.get(number) or usual
        saved += line, end
    return "".join([*saved, new[-1]])


def _merge(name: str, old: str, *versions: str) -> list[str | Conflict]:
    ours, theirs = (_edits(name, old, version) for version in versions)
    moves = _moves(old, ours), _moves(old, theirs)
    moving = {edit for side in moves for move in side for edit in move}
    for own, other, side in ((ours, theirs, moves[0]), (theirs, ours, moves[1])):
        for removal, arrival in side:
            if not (removal in own and arrival in own and _follow(old, removal, arrival, other, moving)):
                _fuse(old, own, removal, arrival)
    sides = set(ours), set(theirs)

    def merged(group: list[_Edit]) -> str | Conflict:
        start, end = group[0].start, max(edit.end for edit in group)
        own, other = ([edit for edit in group if edit in side] for side in sides)
        texts = Conflict(old[start:end], _apply(old, own, start, end), _apply(old, other, start, end))
        return _settle(name, texts, own, other)

    # Nobody can choose between two halves of a sentence, so a conflict takes in the rest of it.
    disputed = [_sentences(old, group) for group in _groups(old, ours + theirs) if isinstance(merged(group), Conflict)]
    parts: list[str | Conflict] = []
    position = 0
    for group in _groups(old, ours + theirs + disputed):
        parts += old[position : group[0].start], merged(group)
        position = max(edit.end for edit in group)
    return [*parts, old[position:]]


def _settle(name: str, texts: Conflict, ours: list[_Edit], theirs: list[_Edit]) -> str | Conflict:
    """The one text that a place should get, if there is one."""
    if texts.ancestor in texts[1:] or texts.ours == texts.theirs:
        return texts.theirs if texts.ours == texts.ancestor else texts.ours
    if not texts.ancestor and _adds_sentences(ours + theirs) and not _alike(texts.ours, texts.theirs):
        return texts.ours + texts.theirs
    for left, added in ((texts.ours, theirs), (texts.theirs, ours)):
        # What one side has added inside a passage stays when the other removes that passage.
        if not left and _adds_sentences(added) and _FINISHED.search(texts.ancestor) and not is_structured(name):
            return texts.ancestor.replace(texts.ancestor.strip(), "".join(edit.text for edit in added).strip(), 1)
    return texts


def _edits(name: str, old: str, new: str) -> list[_Edit]:
    """Neighbouring hunks are applied in different steps, so that no sentence is taken for the one beside it."""
    change = split_change({name: old}, {name: new})
    in_place = [
        part.id
        for number, hunk in enumerate(change.hunks, 1)
        if hunk.kind not in _WHOLE_SENTENCES
        for part in change.parts(number) or [hunk]
        if part.kind not in _WHOLE_SENTENCES
    ]
    steps = min(len(in_place), _MOST_STEPS)
    texts = [change.render(id for n, id in enumerate(in_place) if n % steps <= step)[name] for step in range(steps)]
    units: list[_Splitter] = [lambda text: text.splitlines(keepends=True), _BREAK.split, pieces]
    origins = list(range(len(old)))
    for step, (before, after) in enumerate(pairwise([old, *texts, new])):
        traced = [-1] * len(after)
        # The last step adds, removes and moves whole sentences, whose words are no sign of anything.
        for was, now, size in _unchanged(before, after, units if step < steps else units[:2]):
            traced[now : now + size] = origins[was : was + size]
        origins = traced
    kept = [(was, now) for now, was in enumerate(origins) if was >= 0]
    return [_Edit(a.start, a.stop, new[b.start : b.stop]) for a, b in between(kept, len(old), len(new))]


def _unchanged(
    old: str, new: str, units: Sequence[_Splitter], i: int = 0, j: int = 0
) -> Iterator[tuple[int, int, int]]:
    """Each run that stays, by its two starts and its size. What differs in one unit is compared in the next."""
    before, after = (list(filter(None, units[0](text))) for text in (old, new))
    starts, new_starts = (list(accumulate(map(len, each), initial=0)) for each in (before, after))
    at = new_at = 0
    for a, b in differing(before, after):
        start, new_start = starts[a.start], new_starts[b.start]
        yield i + at, j + new_at, start - at
        at, new_at = starts[a.stop], new_starts[b.stop]
        if a and b and units[1:]:
            yield from _unchanged(old[start:at], new[new_start:new_at], units[1:], i + start, j + new_start)
    yield i + at, j + new_at, len(old) - at


def _moves(old: str, edits: list[_Edit]) -> list[tuple[_Edit, _Edit]]:
    """Each edit that takes a passage away, with one that brings it back elsewhere."""
    removals = ((edit, old[edit.start : edit.end]) for edit in edits if not words(edit.text))
    return [(removal, edit) for removal, passage in removals for edit in edits if _alike(passage, edit.text)]


def _follow(old: str, removal: _Edit, arrival: _Edit, other: list[_Edit], moving: set[_Edit]) -> bool:
    """Make the other side's edits to a moved passage in its new place, and say whether that is all there is to it."""
    inside = [edit for edit in other if edit.start < removal.end and removal.start < edit.end]
    # Who can say whether a new line at either end belongs to the passage or to the place?
    edges = (removal.start, removal.end, arrival.start)
    if any(edit.start <= edge <= edit.end and edit.text[-1:] == "\n" for edit in other for edge in edges):
        return False
    if any(edit.start < arrival.start < edit.end for edit in other) or moving.intersection(inside):
        return False
    if not inside:
        return True
    passage = old[removal.start : removal.end].strip()
    if passage != arrival.text.strip() or inside[0].start < removal.start or removal.end < inside[-1].end:
        return False
    edited = _apply(old, inside, removal.start, removal.end).strip()
    arrival.text = edited and arrival.text.replace(passage, edited)
    other[:] = [edit for edit in other if edit not in inside]
    return True


def _fuse(old: str, edits: list[_Edit], *ends: _Edit) -> None:
    """Make one edit of two and all that lies between them, so that it is taken or left as a whole."""
    start, end = min(edit.start for edit in ends), max(edit.end for edit in ends)
    fused = [edit for edit in edits if edit in ends or (edit.start < end and start < edit.end)]
    start, end = min(start, fused[0].start), max(end, fused[-1].end)
    edits[edits.index(fused[0]) : edits.index(fused[-1]) + 1] = [_Edit(start, end, _apply(old, fused, start, end))]


def _groups(old: str, edits: list[_Edit]) -> Iterator[list[_Edit]]:
    """The edits that overlap, or that stand too close in one sentence to be read apart."""

    def clash(first: _Edit, second: _Edit) -> bool:
        if second.start < first.end or first.start == second.end:
            return True
        gap = old[first.end : second.start]
        left, right = (edit.text or old[edit.start : edit.end] for edit in (first, second))
        if not gap.strip() and _alike(first.text, second.text):
            return True
        if not gap and old[: first.end][-1:] == "\n" and (old[: first.start] + first.text)[-1:] not in "\n":
            return True  # The second counts on a line end that the first takes away.
        seam = f"{left[-2:]}{gap}{right[:2]}"
        breaks = (found for found in _BREAK.finditer(seam) if found.end() >= len(left[-2:]))
        return length(gap) < _WORDS_APART and not any(found.start() <= len(left[-2:] + gap) for found in breaks)

    group: list[_Edit] = []
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        reach = max((each.end for each in group), default=0)
        if group and not any(clash(each, edit) for each in group if each.end == reach):
            yield group
            group = []
        group.append(edit)
    yield from filter(None, [group])


def _sentences(old: str, edits: list[_Edit]) -> _Edit:
    """The whole sentences that some edits lie in."""
    edges = [0, *(edge for found in _BREAK.finditer(old) for edge in found.span()), len(old)]
    reach = [edge for edit in edits for edge in (edit.start, edit.end)]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        for edit in edits:
            # Words that are added at a sentence's edge belong to that sentence.
            adds_words = start <= edit.start == edit.end <= end and not _adds_sentences([edit])
            reach += (start, end) if adds_words or (start < edit.end and edit.start < end) else ()
    return _Edit(min(reach), max(reach), "")


def _adds_sentences(edits: list[_Edit]) -> bool:
    return all(edit.start == edit.end and _WHOLE.search(edit.text) for edit in edits)


def _alike(one: str, other: str) -> bool:
    """Whether one text holds most of the other's words, and those are more than a few."""
    fewer, more = sorted(map(_vocabulary, (one, other)), key=len)
    return len(fewer & more) > max(_ALIKE * len(fewer), _WORDS_APART)


@lru_cache(maxsize=4096)
def _vocabulary(text: str) -> frozenset[str]:
    return frozenset(words(text))


def _apply(old: str, edits: list[_Edit], start: int, end: int) -> str:
    parts: list[str] = []
    for edit in edits:
        parts += old[start : edit.start], edit.text
        start = edit.end
    return "".join([*parts, old[start:end]])


def _numbered(text: str) -> str:
    """Count each list from 1. A line that is indented no further than a list's items ends that list."""
    counts: dict[int, int] = {}
    lines = []
    for line in text.split("\n"):
        depth, is_item = len(line) - len(line.lstrip(" ")), bool(_LIST_NUMBER.match(line))
        if line.strip():
            counts = {level: count for level, count in counts.items() if level < depth + is_item}
        if is_item:
            counts[depth] = counts.get(depth, 0) + 1
        lines.append(_LIST_NUMBER.sub(rf"\g<1>{counts.get(depth)}", line))
    return "\n".join(lines)
