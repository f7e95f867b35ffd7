"""Find the edits that need each other, from what they say."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from .files import File
from .formats import python_file
from .ledger import Ledger, Link
from .owners import Owners
from .tree import Node


def find_bonds(ledger: Ledger, files: Sequence[File]) -> Iterator[Sequence[int]]:
    """Yield edits that must be applied together: both halves of a pair, or a name and its uses."""
    owners = Owners(ledger)
    schema_links = (link for file in files for tree, in_bad in file.trees for link in _required(file, tree, in_bad))
    for file_name, in_bad, *offsets in (*ledger.links, *schema_links):
        found = [edit for offset in offsets if (edit := owners.at(file_name, in_bad, offset)) is not None]
        if len(set(found)) > 1:
            yield found
    yield from _python_names(ledger, files, owners)
    yield from _file_names(ledger, files)


def _required(file: File, tree: Node, in_bad: bool) -> Iterator[Link]:
    """Link each name that a tool schema requires with the property of that name."""
    for node in () if tree.is_prose else tree.walk():
        members = {child.name: child for child in node.children}
        if "required" in members and "properties" in members:
            properties = {each.name: each for value in members["properties"].children for each in value.children}
            for name in members["required"].strings():
                if name.content and (described := properties.get(name.content.chars)):
                    yield Link(file.name, in_bad, name.content.extent[0], described.passage.start)


def _python_names(ledger: Ledger, files: Sequence[File], owners: Owners) -> Iterator[list[int]]:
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
