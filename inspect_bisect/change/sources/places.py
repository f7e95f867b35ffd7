"""What one argument names: a file or a folder, on disk, as `REV:path` or in a registry."""

import posixpath
import re
from dataclasses import dataclass
from itertools import chain
from pathlib import Path, PurePosixPath

from ...errors import BisectError
from ..registries import RegisteredPrompt, fetch, parse_reference
from .files import SourceFile, files_in_commit, files_on_disk, is_skipped
from .git import resolve_commit, top_level
from .logs import is_url
from .renames import earlier_names

# A colon inside braces belongs to the revision, as in `main@{yesterday 10:00}:prompt.md`.
_REVISION_AND_PATH = re.compile(r"((?:[^:{]|\{[^}]*\})+):(.*)", re.DOTALL)


@dataclass(frozen=True)
class Location:
    """A file or a folder.

    Attributes:
        root: Where a patch to it would be applied.
        path: Its path from `root`.
        files: Its files, by path from itself.
        commit: The commit that it is read from, or None on disk.
        old_path: Its path in that commit, if it has been renamed since.
        registered: The version that it is, if it comes from a registry. There is then no such file on disk.
    """

    root: Path
    path: PurePosixPath
    files: dict[str, SourceFile]
    commit: str | None = None
    old_path: str | None = None
    registered: RegisteredPrompt | None = None

    @property
    def is_file(self) -> bool:
        """Whether it is one file and not a folder."""
        return "." in self.files

    def name_of(self, file: str) -> str:
        """The path from `root` of a key of `files`."""
        return str(self.path / file)


def locate(spec: str) -> Location:
    """Find a path, a prompt in a registry or a `REV:path`. A path that exists wins."""
    if spec and Path(spec).exists():
        return _on_disk(Path(spec))
    if reference := parse_reference(spec):
        return _in_registry(fetch(reference))
    if is_url(spec):
        raise BisectError(f"{spec} is a URL, and only Inspect logs are read from one. Save the prompt to a file.")
    if match := _REVISION_AND_PATH.fullmatch(spec):
        return _in_commit(*match.groups())
    raise BisectError(f"There is no file or folder {spec!r}. Check the path, or write REV:path for a file in git.")


def _on_disk(given: Path) -> Location:
    path = given.resolve()  # `git apply` does not follow links.
    if not (path.is_file() or path.is_dir()):
        raise BisectError(f"{given} is a pipe or a device. Save the prompt to a file and name that.")
    here = Path.cwd().resolve()
    repo = top_level(path if path.is_dir() else path.parent, strict=False)  # Files can be compared without git.
    root = repo or (here if path.is_relative_to(here) else path.parent)
    return Location(root, PurePosixPath(path.relative_to(root).as_posix()), files_on_disk(given))


def _in_registry(prompt: RegisteredPrompt) -> Location:
    content = prompt.text.encode(errors="replace")
    file = SourceFile(str(prompt.reference), len(content), lambda: content)
    return Location(Path.cwd(), PurePosixPath(prompt.file), {".": file}, registered=prompt)


def _in_commit(revision: str, given: str) -> Location:
    here = Path.cwd().resolve()
    repo = top_level(here)
    if repo is None:
        raise BisectError(
            f"There is no file '{revision}:{given}', and {here} is not in a git repository. "
            "Check the path, or run from the repository."
        )
    commit = resolve_commit(revision, repo)
    if commit is None:
        raise BisectError(f"Unknown git revision {revision!r} in '{revision}:{given}'. Check it, or fetch it first.")

    start = here.relative_to(repo).as_posix() if given.split("/")[0] in (".", "..") else ""
    path = PurePosixPath(posixpath.normpath(posixpath.join(start, given)))
    outside = path.is_absolute() or ".." in path.parts
    found: dict[str, SourceFile] = {}
    for then in () if outside else chain([str(path)], (name for name, _ in earlier_names(repo, "HEAD", str(path)))):
        if found := files_in_commit(repo, revision, commit, then):
            break
    if not found:
        raise BisectError(
            f"{given} does not exist in revision {revision}. "
            "As in git, the path starts at the repository's top level unless it begins with ./"
        )
    files = {PurePosixPath(name).relative_to(then): file for name, file in found.items()}
    kept = {str(name): file for name, file in files.items() if not any(map(is_skipped, name.parts))}
    return Location(repo, path, kept, commit, then if then != str(path) else None)
