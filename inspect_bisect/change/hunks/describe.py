"""Turn a set of edits into the hunk that users see."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from .edits import Edit, Place
from .files import ChangedFile, FileVersion
from .hunk import Hunk, HunkId, Kind
from .text import Passage, unescape

# How many characters of context are shown on each side of an edit, at most.
_CONTEXT = 150
_WHITESPACE_CONTEXT = 20
_SEPARATOR = re.compile(r"[\s,]*")


def describe(hunk_id: HunkId, edits: Sequence[Edit], files: Mapping[str, ChangedFile]) -> Hunk:
    """Return the hunk, or the part of one, that consists of these edits."""
    kinds = {edit.kind for edit in edits} - {"whitespace"} or {"whitespace"}
    kind: Kind = "code" if "code" in kinds else kinds.pop() if len(kinds) == 1 else "reword"
    edits = sorted(edits, key=_order)
    lead = _lead(edits)
    file = files[lead.file]
    whole = _whole_units(edits)
    places = [place for edit in edits if edit.file == lead.file for place in _owned(edit, whole)]
    excerpts = _excerpts([edit for edit in edits if edit.kind != "whitespace"] or edits, whole)
    before = _join((each.place.good, each.before) for each in excerpts)
    after = _join((each.place.bad, each.after) for each in excerpts)
    return Hunk(
        id=hunk_id,
        kind="move" if kind == "reword" and before == after else kind,
        file=lead.file,
        line=file.bad.line(min(lead.places[0].bad.extent[0], max(len(file.bad.text) - 1, 0))),
        heading=lead.heading or None,
        before=before,
        after=after,
        good_lines=_lines(file.good, (place.good for place in places)),
        bad_lines=_lines(file.bad, (place.bad for place in places)),
    )


def describe_endings(hunk_id: HunkId, file: ChangedFile) -> Hunk:
    """Return the hunk that changes the line endings or BOM of this file, and of any later ones."""
    good, bad = file.good, file.bad
    sample = good.text.partition("\n")[0][:_WHITESPACE_CONTEXT] + "\n"
    heading = " and ".join(
        ["line endings"] * (good.newline != bad.newline) + ["byte order mark"] * (good.bom != bad.bom)
    )
    shown = good.restore(sample), bad.restore(sample)
    return Hunk(hunk_id, "whitespace", file.name, 1, heading, *shown, (1,), (1,))


def position(edits: Sequence[Edit]) -> tuple[str, int, int, int]:
    """Return a key that sorts hunks as they come in the bad version."""
    return _order(_lead(edits))


def _lead(edits: Sequence[Edit]) -> Edit:
    """Return the edit that gives a hunk its place: the first that is neither whitespace nor where a move started."""
    return min(edits, key=lambda e: (e.kind == "whitespace", e.kind == "move" and not e.places[0].bad.chars, _order(e)))


def _order(edit: Edit) -> tuple[str, int, int, int]:
    good, bad = edit.places[0]
    return edit.file, bad.extent[0], edit.kind not in ("delete", "move"), good.extent[0]


def _whole_units(edits: Sequence[Edit]) -> dict[Edit, Place | None]:
    """For each unit that is here entirely, give its first edit the unit's place and its other edits None."""
    counts = Counter(id(edit.unit) for edit in edits)
    whole: dict[Edit, Place | None] = {}
    seen = set()
    for edit in edits:
        if edit.unit and counts[id(edit.unit)] == len(edit.unit.edits):
            whole[edit] = None if id(edit.unit) in seen else edit.unit.place
            seen.add(id(edit.unit))
    return whole


def _owned(edit: Edit, whole: Mapping[Edit, Place | None]) -> list[Place]:
    if edit not in whole or (edit.unit and all(side.end > side.start for side in edit.unit.place)):
        return edit.places
    return [place] if (place := whole[edit]) else []


def _lines(version: FileVersion, passages: Iterable[Passage]) -> tuple[int, ...]:
    lines: set[int] = set()
    for passage in passages:
        start, end = passage.extent
        if end > start:
            lines.update(range(version.line(start), version.line(end - 1) + 1))
    return tuple(sorted(lines))


@dataclass
class _Excerpt:
    place: Place
    before: str
    after: str


def _excerpts(edits: Sequence[Edit], whole: Mapping[Edit, Place | None]) -> list[_Excerpt]:
    excerpts = []
    windows: list[tuple[Passage, list[Place]]] = []
    for edit in edits:
        if edit in whole or not edit.context:
            for place in filter(None, [whole[edit]] if edit in whole else edit.places):
                # A move is shown as it was. Whatever was reworded in it is another hunk.
                after = place.good if edit.kind == "move" and all(side.chars for side in place) else place.bad
                excerpts.append(_Excerpt(place, _readable(place.good), _readable(after)))
            continue
        for place in edit.places:
            window = _window(place.good, edit.context, _WHITESPACE_CONTEXT if edit.kind == "whitespace" else _CONTEXT)
            last, inside = windows[-1] if windows else (None, [])
            if (
                last
                and last.text is window.text
                and window.start <= last.end
                and inside[-1].good.end <= place.good.start
            ):
                inside.append(place)
                windows[-1] = last.at(last.start, max(last.end, window.end)), inside
            else:
                windows.append((window, [place]))
    excerpts += (_in_context(*each) for each in windows)
    files = [edit.places[0].bad.text.source for edit in edits]
    return sorted(excerpts, key=lambda each: each.place.bad.extent[0]) if len(set(files)) == 1 else excerpts


def _window(passage: Passage, context: Passage, reach: int) -> Passage:
    """Widen a passage within its context, by whole words. In a whole file or string it stays within its lines."""
    chars = passage.text.chars
    low, high = max(context.start, passage.start - reach), min(context.end, passage.end + reach)
    if context == passage.text.whole():
        low = max(low, chars.rfind("\n", low, passage.start) + 1)
        high = end if (end := chars.find("\n", passage.end, high)) >= 0 else high
    if low == passage.start - reach > context.start:
        low = max(low, chars.find(" ", low, passage.start - 1) + 1)
    if high == passage.end + reach < context.end:
        high = end if (end := chars.rfind(" ", passage.end + 1, high)) >= 0 else high
    return passage.at(low, high)


def _in_context(window: Passage, places: Sequence[Place]) -> _Excerpt:
    pieces: list[str] = []
    at = window.start
    for good, bad in places:
        pieces += _readable(window.at(at, good.start)), _readable(bad)
        at = good.end
    after = "".join(pieces) + _readable(window.at(at, window.end))
    first, last = places[0], places[-1]
    start, end = first.bad.start - (first.good.start - window.start), last.bad.end + (window.end - at)
    bad = first.bad.at(max(start, 0), min(max(start, end), len(first.bad.text.chars)))
    return _Excerpt(Place(window, bad), _readable(window), after)


def _readable(passage: Passage) -> str:
    return unescape(passage.chars) if passage.text.holds_strings else passage.chars


def _join(excerpts: Iterable[tuple[Passage, str]]) -> str:
    """Put excerpts together as the file does where they are neighbours, and else on lines of their own."""
    pieces = []
    previous = None
    for passage, text in excerpts:
        if not text:
            continue
        if previous:
            gap = previous.at(previous.end, passage.start).chars
            neighbours = previous.text is passage.text and previous.end <= passage.start and _SEPARATOR.fullmatch(gap)
            pieces.append(gap if neighbours else "\n")
        pieces.append(text)
        previous = passage
    return "".join(pieces)
