"""Where in a copy of the project the two versions' files belong."""

import os
from collections.abc import Sequence
from pathlib import Path

from ..change.change import Change
from ..change.sources.git import top_level
from ..change.sources.places import locate
from ..errors import BisectError
from ..runners.tree import Places, ScratchTree


def tree_for(change: Change, known: Sequence[str] = ()) -> tuple[ScratchTree, Places]:
    """The bad revision, or else the project on disk, in which a version belongs wherever either of the two lies.

    `known` are some of those places. It can name the ones in ignored folders, which are not searched.
    """
    good, bad = change.text.good, change.text.bad
    if history := change.versions.history:
        return ScratchTree(history.repo, history.bad), {name: [name] for name in {*good, *bad}}
    tree = ScratchTree(top_level(Path.cwd(), strict=False) or Path.cwd().resolve(), None)
    versions = {name: {side[name].encode() for side in (good, bad) if side.get(name)} for name in {*good, *bad}}
    sizes = {len(content) for contents in versions.values() for content in contents}
    paths = {Path(parent, name) for parent, _, names in os.walk(tree.root) for name in names}
    paths |= {tree.root / name for name in known}
    contents = {
        path.relative_to(tree.root).as_posix(): path.read_bytes()
        for path in sorted(paths)
        if path.is_file() and path.stat().st_size in sizes
    }
    places = {name: [path for path in contents if contents[path] in versions[name]] for name in versions}
    if not any(places.values()):
        raise BisectError(
            f"No file in {tree.repo} holds {change.names[0]} or {change.names[1]}, so it is not known where the eval "
            "looks for the prompt. Put one of the two versions where the eval reads it."
        )
    if (folder := locate(change.names[1])).is_file:
        return tree, places
    # A file that one version lacks belongs beside the others.
    inner = {name: Path(name).relative_to(folder.path).as_posix() for name in versions}
    homes = {
        path.removesuffix(inner[name])
        for name in places
        for path in places[name]
        if f"/{path}".endswith(f"/{inner[name]}")
    }
    return tree, {name: [home + inner[name] for home in sorted(homes)] for name in versions} if homes else places
