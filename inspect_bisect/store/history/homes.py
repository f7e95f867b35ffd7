"""Which commit holds a prompt."""

import posixpath
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ...change.registries import RegisteredPrompt
from ...change.sources import Revisions
from ...change.sources.files import files_in_commit, is_skipped, same_content
from ...change.sources.git import resolve_commit, top_level
from ...change.sources.places import Location, locate


class Home(NamedTuple):
    """A prompt's place in a repository, or in a registry.

    Attributes:
        repo: The top level of the work tree. For a registry outside git, the current folder.
        path: The prompt's file or folder, from there.
        commit: The commit that holds this very version, or None if it is not committed.
        digest: Set for a registry's version. `path` is then like `mlflow:support`, and `commit` like `v3`.
    """

    repo: Path
    path: str
    commit: str | None
    digest: str | None = None

    @property
    def registry_key(self) -> str:
        return f"{self.path} {self.commit} {self.digest}"


def find_home(spec: str) -> Home | None:
    """The home of a file, a folder, a `REV:path` or a registry's version. None for a file outside git."""
    place = locate(spec)
    if place.registered:
        return registry_home(place.registered)
    if top_level(place.root) is None:
        return None
    return Home(place.root, str(place.path), place.commit or _head_if_unchanged(place))


def registry_home(prompt: RegisteredPrompt) -> Home:
    reference, here = prompt.reference, Path.cwd().resolve()
    return Home(top_level(here) or here, reference.prompt, f"v{reference.number}{reference.pins}", prompt.digest)


def home_of_change(history: Revisions, names: Sequence[str]) -> Home:
    """The smallest file or folder of the bad commit that covers the changed files."""
    return Home(history.repo, posixpath.commonpath(names or [""]) or ".", history.bad)


def _head_if_unchanged(place: Location) -> str | None:
    head = resolve_commit("HEAD", place.root)
    committed = files_in_commit(place.root, "HEAD", head, str(place.path)) if head else {}
    on_disk = {place.name_of(name): file for name, file in place.files.items()}
    names = {name for name in committed if not any(map(is_skipped, PurePosixPath(name).relative_to(place.path).parts))}
    unchanged = all(same_content(committed.get(name), on_disk.get(name)) for name in {*names, *on_disk})
    return head if unchanged else None
