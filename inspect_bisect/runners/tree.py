"""A scratch copy of the project, in which a variant's files are put in place."""

import copy
import os
import shutil
import stat
import sys
from collections.abc import Iterable, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

from ..change.sources import Revisions
from ..change.sources.files import MAX_FILE_BYTES, files_in_commit
from ..change.sources.git import git_text, top_level
from ..change.variant import Variant
from ..errors import BisectError

_LEFT_BEHIND = {"__pycache__", ".bisect", ".env"}
_MOST_FILES = 20_000
_SUBMODULE = "160000"

Places = Mapping[str, Sequence[str]]
"""For each changed text file, the paths in the project at which the eval may look for it."""


class ScratchTree:
    """A commit's files, or else those on disk, in a temporary folder. The user's untracked files are beside them.

    Attributes:
        linked: The ignored files and folders, which are links into the user's tree.
    """

    def __init__(self, repo: Path, commit: str | None) -> None:
        if sys.platform == "win32":
            raise BisectError(
                "This needs a scratch copy of the repository, which works on Linux and macOS but not on Windows. "
                "Run the command in WSL, or give two files that hold the prompt's text, or two Inspect logs."
            )
        self._folder = TemporaryDirectory(prefix="inspect-bisect-")
        self.folder = Path(self._folder.name).resolve()
        self.repo, self.root = repo, self.folder / "tree" / repo.name
        if commit:
            Revisions(repo, commit, commit).export(self.root)
            for name, file in files_in_commit(repo, commit, commit).items():
                if file.mode == _SUBMODULE:
                    (self.root / name).rmdir()
                    self._bring(name, copy=False)
        own, self.linked = (
            self._in_git(with_tracked=not commit) if top_level(repo, strict=False) else self._outside_git()
        )
        # Code must be a copy, or it would find its neighbours in the user's tree.
        for name in own:
            self._bring(name, copy=os.path.lexists(repo / name) and (repo / name).lstat().st_size <= MAX_FILE_BYTES)
        for name in self.linked:
            self._bring(name, copy=False)
        self.cwd = Path(self.translate(str(Path.cwd().resolve())))
        self.cwd.mkdir(parents=True, exist_ok=True)

    def copy(self) -> "ScratchTree":
        """Another tree in the same folder. Its files are hard links, so it takes little time or space."""
        other = self.at(Path(mkdtemp(dir=self.folder), self.repo.name))
        shutil.copytree(self.root, other.root, symlinks=True, copy_function=os.link)
        return other

    def at(self, root: Path) -> "ScratchTree":
        """Another tree, whose files are yet to be put in `root`."""
        other = copy.copy(self)
        other.root, other.cwd = root, root / self.cwd.relative_to(self.root)
        return other

    def write(self, places: Places, variant: Variant) -> None:
        """Make the changed files be as a variant has them. Those that are whole hunks must be the bad side's so far."""
        for name, paths in places.items():
            for path in paths:
                mode = (self.root / path).stat().st_mode if (self.root / path).exists() else 0o644
                self._put(path, variant.files[name].encode() if name in variant.files else None, mode)
        for name, file in variant.reverted_files.items():
            if not (file and file.mode == _SUBMODULE):
                self._put(name, file.read() if file else None, int(file.mode, 8) if file else 0)

    def forget_reads(self, names: Iterable[str]) -> None:
        """Set back the files' access times, which then show a read by any program, unless the disk keeps none."""
        for path in (self.root / name for name in names):
            if path.is_file() and not path.is_symlink():
                os.utime(path, ns=(0, path.stat().st_mtime_ns))

    def _put(self, name: str, content: bytes | None, mode: int) -> None:
        path = self.root / name
        for folder in (self.root / each for each in reversed(Path(name).parents)):
            if folder.is_symlink():  # It leads into the user's tree, which must stay as it is.
                entries = list(folder.resolve().iterdir())
                folder.unlink()
                folder.mkdir()
                for entry in entries:
                    (folder / entry.name).symlink_to(entry)
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)  # It may be a link into another tree.
        if content is None:
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        if stat.S_ISLNK(mode):
            path.symlink_to(os.fsdecode(content))
        else:
            path.write_bytes(content)
            path.chmod(stat.S_IMODE(mode))
            self.forget_reads([name])

    def translate(self, value: Any) -> Any:
        """An absolute path into the user's tree becomes the same path here. Anything else stays."""
        if isinstance(value, str) and Path(value).is_relative_to(self.repo):
            return str(self.root / Path(value).relative_to(self.repo))
        return value

    def import_paths(self, names: Iterable[str]) -> list[str]:
        """What must lead `sys.path` for imports to come from here, even when the project is installed."""
        folders = {*self.cwd.iterdir(), *(folder for name in names for folder in (self.root / name).parents)}
        paths = [str(folder.parent) for folder in sorted(folders) if self._is_installed_package(folder)]
        own = [path for path in map(os.path.realpath, sys.path) if not Path(path).is_relative_to(sys.prefix)]
        paths += [self.translate(path) for path in own if self.translate(path) != path]
        return list(dict.fromkeys(paths))

    def _is_installed_package(self, folder: Path) -> bool:
        """Whether an import of this folder's name would find the user's own folder, or an installed copy."""
        is_outermost = (folder / "__init__.py").exists() and not folder.with_name("__init__.py").exists()
        spec = find_spec(folder.name) if is_outermost and folder.name.isidentifier() else None
        origin = Path(self.translate(os.path.realpath(spec.origin))) if spec and spec.origin else Path()
        twins = [(folder / file.name).exists() for file in origin.parent.glob("*.py")]
        return origin.parent == folder or ("site-packages" in origin.parts and 2 * sum(twins) > len(twins))

    def _in_git(self, with_tracked: bool) -> tuple[list[str], list[str]]:
        """The project's own files, and the ignored files and folders."""

        def listed(*options: str) -> list[str]:
            names = git_text("ls-files", "-z", "--others", "--exclude-standard", *options, cwd=self.repo).split("\0")
            return [name for name in names if name and not _LEFT_BEHIND & set(Path(name).parts)]

        return listed(*["--cached"] * with_tracked), listed("--ignored", "--directory")

    def _outside_git(self) -> tuple[list[str], list[str]]:
        """Likewise. Hidden folders and installed packages stand in for what git would ignore."""
        own, linked = list[Path](), list[Path]()
        for parent, folders, files in os.walk(self.repo):
            paths = [Path(parent, name) for name in folders if name not in _LEFT_BEHIND]
            linked += [path for path in paths if path.is_symlink() or is_installed_or_hidden(path)]
            folders[:] = [path.name for path in paths if not (path.is_symlink() or is_installed_or_hidden(path))]
            own += [Path(parent, name) for name in files if name not in _LEFT_BEHIND]
            if len(own) > _MOST_FILES:
                raise BisectError(
                    f"This needs a scratch copy of {self.repo}, which holds over {_MOST_FILES:,} files. Run the "
                    "command in your project's own folder, or in a git repository."
                )
        return [os.path.relpath(path, self.repo) for path in own], [os.path.relpath(path, self.repo) for path in linked]

    def _bring(self, name: str, copy: bool) -> None:
        source, target = self.repo / name, self.root / name
        if os.path.lexists(source) and not os.path.lexists(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            if copy and (source.is_file() or source.is_symlink()):
                shutil.copy(source, target, follow_symlinks=False)
            else:
                target.symlink_to(source)


def submodule_complaint(repo: Path, read: Iterable[str]) -> str | None:
    """Why the sides cannot be run, if one of the changed paths that the eval has read is a submodule."""
    if folders := sorted(name for name in read if (repo / name / ".git").exists()):
        return (
            f"The eval reads the submodule {folders[0]}, which changed, and a scratch tree has only your own checkout "
            "of it. Give its two versions as folders, or leave it out of the question with --path."
        )
    return None


def is_installed_or_hidden(folder: Path) -> bool:
    return folder.name.startswith(".") or folder.name == "node_modules" or (folder / "pyvenv.cfg").exists()


def was_read(path: Path) -> bool:
    """Whether any program has read a file since `forget_reads`."""
    return path.is_file() and not path.is_symlink() and path.stat().st_atime_ns > 0
