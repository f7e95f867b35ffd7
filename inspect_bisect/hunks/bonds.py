"""Find the edits that need each other, from what they say."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from .files import File
from .formats import python_file
from .ledger import Ledger, Link
from .text import length, words
from .tree import Node

# A shorter sentence that leaves one place and turns up in another may be chance.
_MOVED_WORDS = 4


def find_bonds(ledger: Ledger, files: Sequence[File]) -> Iterator[Sequence[int]]:
    """Yield edits that must be applied together: both halves of a pair, or a name and its uses."""
    owners = _Owners(ledger)
    schema_links = (link for file in files for tree, in_bad in file.trees for link in _required(file, tree, in_bad))
    for file_name, in_bad, *offsets in (*ledger.links, *schema_links):
        found = [edit for offset in offsets if (edit := owners.at(file_name, in_bad, offset)) is not None]
        if len(set(found)) > 1:
            yield found
    yield from _python_names(ledger, files, owners)
    yield from _file_names(ledger, files)


def join_moves(ledger: Ledger, files: Sequence[File]) -> None:
    """Make one move of a sentence that was deleted from one paragraph, string or file and inserted in another."""
    whole_files = {file.name for file in files if file.presence}
    deleted = defaultdict(list)
    inserted = []
    for number, edit in enumerate(ledger.edits):
        if edit.kind in ("insert", "delete") and edit.file not in whole_files:
            text = edit.places[0].good.chars or edit.places[0].bad.chars
            if length(text) >= _MOVED_WORDS:
                key = " ".join(words(text))
                if edit.kind == "insert":
                    inserted.append((key, number))
                else:
                    deleted[key].append(number)
    moves = [(deleted[key].pop(0), target) for key, target in inserted if deleted[key]]
    moved = {number for move in moves for number in move}
    for number in moved:
        ledger.edits[number].kind = "move"
    groups = [[number for number in group if number not in moved] for group in ledger.groups]
    followers = set(moves)
    ledger.groups = groups + [(source, source + 1) for source, target in moves if (source + 1, target + 1) in followers]
    ledger.bonds += moves


class _Owners:
    """Finds the innermost edit that changes an offset."""

    def __init__(self, ledger: Ledger) -> None:
        # Ranges in one layer never overlap. An edit's own text is the first, then its unit, then moved text.
        self._layers: defaultdict[tuple[str, bool, int], list[tuple[int, int, int]]] = defaultdict(list)
        for number, edit in enumerate(ledger.edits):
            places = [(2 if edit.kind == "move" else 0, place) for place in edit.places]
            if edit.unit and edit.unit.edits[0] == number and not all(side.chars for side in edit.unit.place):
                places.append((1, edit.unit.place))
            for layer, place in places:
                for in_bad, passage in ((False, place.good), (True, place.bad)):
                    if passage.end > passage.start:
                        self._layers[edit.file, in_bad, layer].append((*passage.extent, number))
        for ranges in self._layers.values():
            ranges.sort()

    def at(self, file: str, in_bad: bool, offset: int) -> int | None:
        for layer in range(3):
            ranges = self._layers[file, in_bad, layer]
            index = bisect_right(ranges, (offset + 1,)) - 1
            if index >= 0 and offset < ranges[index][1]:
                return ranges[index][2]
        return None


def _required(file: File, tree: Node, in_bad: bool) -> Iterator[Link]:
    """Link each name that a tool schema requires with the property of that name."""
    for node in () if tree.is_prose else tree.walk():
        members = {child.name: child for child in node.children}
        if "required" in members and "properties" in members:
            properties = {each.name: each for value in members["properties"].children for each in value.children}
            for name in members["required"].strings():
                if name.content and (described := properties.get(name.content.chars)):
                    yield Link(file.name, in_bad, name.content.extent[0], described.passage.start)


def _python_names(ledger: Ledger, files: Sequence[File], owners: _Owners) -> Iterator[list[int]]:
    mentions: defaultdict[str, set[int]] = defaultdict(set)
    definitions: defaultdict[tuple[str, int], set[bool]] = defaultdict(set)
    for file in files:
        for tree, in_bad in file.trees if file.name.lower().endswith(".py") else ():
            for offset, name, defines in python_file.names(tree.passage.chars):
                if (edit := owners.at(file.name, in_bad, offset)) is not None:
                    mentions[name].add(edit)
                    if defines:
                        definitions[name, edit].add(in_bad)
    unsettled = {
        name for (name, edit), sides in definitions.items() if len(sides) == 1 or ledger.edits[edit].kind == "move"
    }
    yield from (sorted(mentions[name]) for name in unsettled)


def _file_names(ledger: Ledger, files: Sequence[File]) -> Iterator[list[int]]:
    """Bind an added or removed file to the edits that include or import it."""
    for file in files:
        if not file.presence:
            continue
        path = PurePosixPath(file.name)
        bond = [file.presence.edits[0]]
        for number, edit in enumerate(ledger.edits):
            name = path.stem if path.suffix == ".py" and edit.kind == "code" else path.name
            if edit.file != file.name and any(name in place[file.presence.in_bad].chars for place in edit.places):
                bond.append(number)
        yield bond
