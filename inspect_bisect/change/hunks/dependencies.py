"""Find the edits that need each other, from what they say."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from .edit_index import EditIndex
from .edits import EditScript, Link
from .files import ChangedFile
from .formats import names_in
from .partials import includes
from .tree import Node

# These are imported without their suffix.
_MODULES = (".py", ".js", ".jsx", ".ts", ".tsx", ".rb", ".rs")


def find_dependencies(script: EditScript, files: Sequence[ChangedFile]) -> Iterator[Sequence[int]]:
    """Yield edits that must be applied together: both halves of a pair, or a name and its uses."""
    edit_index = EditIndex(script)
    schema_links = (link for file in files for tree, in_bad in file.trees for link in _required(file, tree, in_bad))
    for file_name, in_bad, *offsets in (*script.links, *schema_links):
        found = [edit for offset in offsets if (edit := edit_index.at(file_name, in_bad, offset)) is not None]
        if len(set(found)) > 1:
            yield found
    yield from _code_names(script, files, edit_index)
    yield from _file_names(script, files)


def _required(file: ChangedFile, tree: Node, in_bad: bool) -> Iterator[Link]:
    """Link each name that a tool schema requires with the property of that name."""
    for node in () if tree.is_prose else tree.walk():
        members = {child.name: child for child in node.children}
        if "required" in members and "properties" in members:
            properties = {each.name: each for value in members["properties"].children for each in value.children}
            for name in members["required"].strings():
                if name.content and (described := properties.get(name.content.chars)):
                    yield Link(file.name, in_bad, name.content.extent[0], described.passage.start)


def _code_names(script: EditScript, files: Sequence[ChangedFile], edit_index: EditIndex) -> Iterator[list[int]]:
    mentions: defaultdict[str, set[int]] = defaultdict(set)
    definitions: defaultdict[tuple[str, int], set[bool]] = defaultdict(set)
    for file in files:
        for tree, in_bad in file.trees:
            for offset, name, defines in () if tree.is_prose else names_in(file.name, tree.passage.chars):
                if (edit := edit_index.at(file.name, in_bad, offset)) is not None:
                    mentions[name].add(edit)
                    if defines:
                        definitions[name, edit].add(in_bad)
    unsettled = {
        name for (name, edit), sides in definitions.items() if len(sides) == 1 or script.edits[edit].kind == "move"
    }
    yield from (sorted(mentions[name]) for name in unsettled)


def _file_names(script: EditScript, files: Sequence[ChangedFile]) -> Iterator[list[int]]:
    """Bind an added or removed file to the edits that include or import it."""
    for file in files:
        if not file.presence:
            continue
        path = PurePosixPath(file.name)
        together = [file.presence.edits[0]]
        for number, edit in enumerate(script.edits):
            name = path.stem if path.suffix in _MODULES and edit.kind == "code" else path.name
            texts = (place[file.presence.in_bad].chars for place in edit.places)
            if edit.file != file.name and any(name in text or includes(text, file.name) for text in texts):
                together.append(number)
        yield together
