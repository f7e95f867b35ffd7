"""Look up edits by the text that they change."""

from bisect import bisect_left, bisect_right
from collections import defaultdict

from .edits import EditScript
from .text import Passage

# Ranges in one layer never overlap.
_OWN_TEXT, _UNIT, _MOVED = range(3)


class EditIndex:
    """An index of the edits that a script holds when the index is made."""

    def __init__(self, script: EditScript) -> None:
        self._layers: defaultdict[tuple[str, bool, int], list[tuple[int, int, int]]] = defaultdict(list)
        for number, edit in enumerate(script.edits):
            places = [(_MOVED if edit.kind == "move" else _OWN_TEXT, place) for place in edit.places]
            if edit.unit and edit.unit.edits[0] == number and not all(side.chars for side in edit.unit.place):
                places.append((_UNIT, edit.unit.place))
            for layer, place in places:
                for in_bad, passage in ((False, place.good), (True, place.bad)):
                    if passage.end > passage.start:
                        self._layers[edit.file, in_bad, layer].append((*passage.extent, number))
        for ranges in self._layers.values():
            ranges.sort()

    def at(self, file: str, in_bad: bool, offset: int) -> int | None:
        """Return the innermost edit that changes an offset."""
        for layer in (_OWN_TEXT, _UNIT, _MOVED):
            ranges = self._layers[file, in_bad, layer]
            index = bisect_right(ranges, (offset + 1,)) - 1
            if index >= 0 and offset < ranges[index][1]:
                return ranges[index][2]
        return None

    def within(self, file: str, in_bad: bool, passage: Passage) -> list[int]:
        """Return the edits that add or take away any of a passage."""
        ranges = self._layers[file, in_bad, _OWN_TEXT]
        start, end = passage.extent
        first = bisect_right(ranges, start, key=lambda each: each[1])
        return [number for _, _, number in ranges[first : bisect_left(ranges, (end,))]]
