"""Merging two changes to one prompt. The hunks say which sentence became which, so edits can share a line."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from ..errors import BisectError
from ..text_files import BOM, with_lf
from .hunks import split_change
from .hunks.formats import is_structured
from .hunks.matching import between, common, differing
from .hunks.text import length, pieces, words

# What stands between two sentences, in plain text or in a quoted string.
_BREAK = re.compile(r"((?:\n|\\n)+|(?<=[.!?]) +|(?<=[。！？]))")
_WHOLE = re.compile(r"\A(?:\n|\\n)|(?:\n|\\n|[.!?。！？] *)\Z")
_WHOLE_SENTENCES = ("insert", "delete", "move")
_LIST_NUMBER = re.compile(r"^( *)\d+(?=[.)] )", re.MULTILINE)
_LINE_END = re.compile(r"(\r\n|\r|\n)")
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
    _follow_moves(old, ours, theirs)
    _follow_moves(old, theirs, ours)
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
        if not left and _adds_sentences(added) and not is_structured(name):
            return texts.ancestor.replace(texts.ancestor.strip(), "\n".join(edit.text.strip() for edit in added), 1)
    return texts


def _edits(name: str, old: str, new: str) -> list[_Edit]:
    """Rewordings are traced first and the rest after, so that a new sentence is never taken for its neighbour."""
    change = split_change({name: old}, {name: new})
    in_place = [
        part.id
        for number, hunk in enumerate(change.hunks, 1)
        if hunk.kind not in _WHOLE_SENTENCES
        for part in change.parts(number) or [hunk]
        if part.kind not in _WHOLE_SENTENCES
    ]
    reworded = change.render(in_place)[name]
    units: list[_Splitter] = [lambda text: text.splitlines(keepends=True), _BREAK.split, pieces]
    origins = {now: was for was, now in _unchanged(old, reworded, units)}
    kept = [(origins[was], now) for was, now in _unchanged(reworded, new, units[:2]) if was in origins]
    return [_Edit(a.start, a.stop, new[b.start : b.stop]) for a, b in between(kept, len(old), len(new))]


def _unchanged(old: str, new: str, units: Sequence[_Splitter], i: int = 0, j: int = 0) -> Iterator[tuple[int, int]]:
    """Where each character that stays is in both texts. What differs in one unit is compared in the next."""
    before, after = (list(filter(None, units[0](text))) for text in (old, new))
    starts, new_starts = (list(accumulate(map(len, each), initial=0)) for each in (before, after))
    at = new_at = 0
    for a, b in [*differing(before, after), (range(len(before), len(before)), range(len(after), len(after)))]:
        start, new_start = starts[a.start], new_starts[b.start]
        yield from zip(range(i + at, i + start), range(j + new_at, j + new_start), strict=True)
        at, new_at = starts[a.stop], new_starts[b.stop]
        if a and b and units[1:]:
            yield from _unchanged(old[start:at], new[new_start:new_at], units[1:], i + start, j + new_start)


def _follow_moves(old: str, mover: list[_Edit], other: list[_Edit]) -> None:
    """Make the other side's edits to a moved passage in its new place. Failing that, the whole move conflicts."""
    for removal in [edit for edit in mover if not words(edit.text)]:
        inside = [edit for edit in other if edit.start < removal.end and removal.start < edit.end]
        passage = old[removal.start : removal.end]
        arrivals = (edit for edit in mover if _alike(passage, edit.text))
        if not inside or removal not in mover or not (arrival := next(arrivals, None)):
            continue
        if removal.start <= inside[0].start and inside[-1].end <= removal.end:
            edited = _apply(old, inside, removal.start, removal.end)
            merge = merge_texts("passage", passage.strip(), arrival.text.strip(), edited.strip())
            if not merge.conflicts:
                arrival.text = merge.text() and arrival.text.replace(arrival.text.strip(), merge.text(), 1)
                other[:] = [edit for edit in other if edit not in inside]
                continue
        first, last = sorted(map(mover.index, (removal, arrival)))
        start, end = mover[first].start, mover[last].end
        mover[first : last + 1] = [_Edit(start, end, _apply(old, mover[first : last + 1], start, end))]


def _groups(old: str, edits: list[_Edit]) -> Iterator[list[_Edit]]:
    """The edits that overlap, or that stand too close in one sentence to be read apart."""

    def clash(first: _Edit, second: _Edit) -> bool:
        if second.start < first.end or first.start == second.end:
            return True
        gap = old[first.end : second.start]
        left, right = (edit.text or old[edit.start : edit.end] for edit in (first, second))
        if not gap.strip() and _alike(first.text, second.text):
            return True
        seam = f"{left[-2:]}{gap}{right[:2]}"
        breaks = (found for found in _BREAK.finditer(seam) if found.end() >= len(left[-2:]))
        return length(gap) < _WORDS_APART and not any(found.start() <= len(left[-2:] + gap) for found in breaks)

    group: list[_Edit] = []
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        if group and not clash(max(reversed(group), key=lambda each: each.end), edit):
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
    fewer, more = sorted((set(words(one)), set(words(other))), key=len)
    return len(fewer & more) > max(_ALIKE * len(fewer), _WORDS_APART)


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
