"""A scratch copy of a revision, and the check that an eval really ran from it."""

import copy
import os
import shutil
import sys
import sysconfig
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

from ...change.sources import Revisions
from ...change.sources.git import git_text
from ...errors import BisectError

_LEFT_BEHIND = {"__pycache__", ".bisect", ".env"}
_INSTALLED = tuple(sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib", "platlib"))


class ScratchTree:
    """One commit's files in a temporary folder, with the user's untracked files beside them."""

    def __init__(self, repo: Path, commit: str) -> None:
        if sys.platform == "win32":
            raise BisectError(
                "This needs a scratch copy of the repository, which works on Linux and macOS but not on Windows. "
                "Run the command in WSL, or give two files that hold the prompt's text, or two Inspect logs."
            )
        self._folder = TemporaryDirectory(prefix="inspect-bisect-")
        self.folder = Path(self._folder.name).resolve()
        self.repo, self.root = repo, self.folder / "tree" / repo.name
        Revisions(repo, commit, commit).export(self.root)
        # A task that was never committed must be a copy, or it would find its neighbours in the user's tree.
        for name in self._untracked():
            self._bring(name, copy=name.endswith(".py"))
        for name in self._untracked("--ignored", "--directory"):
            self._bring(name, copy=False)
        self.cwd = Path(self.translate(str(Path.cwd().resolve())))
        self.cwd.mkdir(parents=True, exist_ok=True)

    def copy(self) -> "ScratchTree":
        """Another tree in the same folder. Its files are hard links, so it takes little time or space."""
        other = copy.copy(self)
        other.root = Path(mkdtemp(dir=self.folder), self.repo.name)
        other.cwd = Path(other.translate(str(Path.cwd().resolve())))
        shutil.copytree(self.root, other.root, symlinks=True, copy_function=os.link)
        return other

    def write(self, names: Iterable[str], files: Mapping[str, str]) -> None:
        """Make each named file hold its text in `files`, or not exist."""
        for name in names:
            path = self.root / name
            path.unlink(missing_ok=True)  # It may be a link into another tree.
            if name in files:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(files[name].encode())

    def translate(self, value: Any) -> Any:
        """An absolute path into the user's tree becomes the same path here. Anything else stays."""
        if isinstance(value, str) and Path(value).is_relative_to(self.repo):
            return str(self.root / Path(value).relative_to(self.repo))
        return value

    def import_paths(self, names: Iterable[str]) -> list[str]:
        """What must lead `sys.path` for imports to come from here, even when the project is installed."""
        paths = []
        for name in (name for name in names if name.endswith(".py")):
            packages = [folder for folder in (self.root / name).parents if (folder / "__init__.py").exists()]
            paths += [str(packages[-1].parent)] if packages else []
        own = [path for path in map(os.path.realpath, sys.path) if not Path(path).is_relative_to(sys.prefix)]
        paths += [self.translate(path) for path in own if self.translate(path) != path]
        return list(dict.fromkeys(paths))

    def _untracked(self, *options: str) -> list[str]:
        listed = git_text("ls-files", "-z", "--others", "--exclude-standard", *options, cwd=self.repo)
        return [name for name in listed.split("\0") if name and not _LEFT_BEHIND & set(Path(name).parts)]

    def _bring(self, name: str, copy: bool) -> None:
        source, target = self.repo / name, self.root / name
        if not os.path.lexists(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            if copy:
                shutil.copy(source, target)
            else:
                target.symlink_to(source)


def modules_in(folder: Path) -> set[str]:
    """The files in a folder that this process has imported, apart from its script and its virtual environment."""
    files = (_file_of(module) for name, module in list(sys.modules.items()) if name not in ("__main__", "__mp_main__"))
    paths = [Path(file) for file in files if file and not file.startswith(_INSTALLED)]
    return {str(path.relative_to(folder)) for path in paths if path.is_relative_to(folder)}


def _file_of(module: object) -> str | None:
    file = getattr(module, "__dict__", {}).get("__file__")
    return file if isinstance(file, str) else None


class Watch:
    """Notices which changed files of a tree this process reads. In a scratch tree, it must read none of the user's."""

    def __init__(self, repo: Path, names: Iterable[str]) -> None:
        self._originals = {str(repo / name): name for name in names}
        self._base_names = {Path(path).name for path in self._originals}
        self._read: set[str] = set()
        self._modules_seen = 0
        sys.addaudithook(self._hear)

    def files_read(self) -> list[str]:
        return sorted(self._originals[path] for path in self._read)

    def complaint(self) -> str | None:
        # An import from cached bytecode opens no source file.
        if len(sys.modules) != self._modules_seen:
            self._modules_seen = len(sys.modules)
            for module in list(sys.modules.values()):
                self._hear("open", (_file_of(module),))
        if not self._read:
            return None
        return (
            f"The task read {min(self._read)} from your own tree and not from the scratch copy, so it did not run the "
            "version under test. Make it find that file by a relative path or an ordinary import."
        )

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(file := arguments[0], str | Path) and Path(file).name in self._base_names:
            self._read |= {os.path.realpath(file)} & self._originals.keys()
