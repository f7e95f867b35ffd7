"""The tree that a command runs in. It may write there, and must find no way back into the user's own."""

import ctypes
import os
import re
import shutil
import struct
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

from ...change.sources.git import git
from ...change.sources.working_tree import NOBODY
from ...change.variant import Variant
from ..tree import Places, ScratchTree

_MOST_COPIED_FILES, _MOST_COPIED_BYTES = 5_000, 100_000_000
_IN_ACCESS = 1


def isolate(tree: ScratchTree, run_folder: Path) -> None:
    """Copy the ignored files that a command may rebuild, such as `dist/`, unless they are large or installed."""
    for name in tree.linked:
        link, source = tree.root / name, tree.repo / name
        if not link.is_symlink() or source.is_symlink() or (source / "pyvenv.cfg").exists():
            continue
        if source.name == "node_modules":
            link.unlink()
            _link_packages(source, link)
        elif run_folder.resolve().is_relative_to(source):
            link.unlink()
        elif _is_small(source):
            link.unlink()
            (partial(shutil.copytree, symlinks=True) if source.is_dir() else shutil.copy2)(source, link)
    for folder in (tree.cwd, *tree.cwd.parents):
        if folder.is_relative_to(tree.root) and (env := tree.repo / folder.relative_to(tree.root) / ".env").is_file():
            with suppress(FileExistsError):
                (folder / ".env").symlink_to(env)
    if (tree.repo / ".git").exists():  # Scripts ask git for the top level, and some agents insist on a repository.
        own = NOBODY | {"GIT_DIR": str(tree.root / ".git")}
        git("init", "-q", "--template=", "-b", "scratch", cwd=tree.root, env=own | {"GIT_WORK_TREE": "."})
        git("config", "--unset-all", "core.worktree", cwd=tree.root, env=own, exit_codes=(0, 5))
        empty = git("mktree", cwd=tree.root, env=own).decode().strip()
        commit = git("commit-tree", "--no-gpg-sign", "-m", "Scratch", empty, cwd=tree.root, env=own).decode().strip()
        (tree.root / ".git/refs/heads/scratch").write_text(f"{commit}\n")


def _link_packages(source: Path, target: Path) -> None:
    """A workspace's package is a relative link into the project, which must lead into this copy of it."""
    target.mkdir()
    for entry in source.iterdir():
        if entry.name.startswith("@") and entry.is_dir() and not entry.is_symlink():
            _link_packages(entry, target / entry.name)
        elif entry.name != ".cache":
            (target / entry.name).symlink_to(entry.readlink() if entry.is_symlink() else entry)


def _is_small(source: Path) -> bool:
    paths = [source, *islice(source.rglob("*"), _MOST_COPIED_FILES)]
    is_plain = all(path.is_symlink() or path.is_file() or path.is_dir() for path in paths)
    return is_plain and len(paths) <= _MOST_COPIED_FILES and sum(p.lstat().st_size for p in paths) < _MOST_COPIED_BYTES


def editable_paths(repo: Path) -> list[str]:
    """The project's folders from which an editable install imports, in any Python that a command is likely to use."""
    python = Path(shutil.which("python3") or sys.executable)
    homes = {Path(sys.prefix), python.parent.parent, *(file.parent for file in repo.glob("*/pyvenv.cfg"))}
    paths: list[str] = []
    for packages in (folder for home in sorted(homes) for folder in home.glob("lib/*/site-packages")):
        for file in (*packages.glob("*.pth"), *packages.glob("__editable__*.py")):
            found = re.findall(
                rf"""{re.escape(str(repo))}(?:/[^'"\n]*)?(?![^'"\n])""", file.read_text(errors="replace")
            )
            paths += found if file.suffix == ".pth" else [str(Path(package).parent) for package in found]
    return [path for path in dict.fromkeys(paths) if Path(path).is_relative_to(repo)]


class CommandTree:
    """A copy of the template that is put back in order for each start, so that no build or cache outlives one.

    Attributes:
        folder: Holds the tree, and beside it the files that are exchanged with the command.
        shows_reads: Whether the disk keeps access times. If not, every file counts as read.
    """

    def __init__(self, template: ScratchTree, places: Places, number: int) -> None:
        self.folder = template.folder / f"command-{number}"
        # pytest puts `folder` on its path, so nothing in it may have the name of a module.
        self.tree = template.at(self.folder / "scratch.d" / template.repo.name)
        self._template, self._places, self._unread = template, places, set[str]()
        self.tree.root.mkdir(parents=True)
        self.shows_reads = _keeps_access_times(self.folder)

    def prepare(self, variant: Variant, decoys: Iterable[str]) -> None:
        """Each decoy is a copy of a file under another name, which only a program that reads in bulk will open."""
        root, places = self.tree.root, {name: [name] for name in variant.files} | dict(self._places)
        files = {os.path.relpath(path, root) for path in _mirror(self._template.root, root)}
        self.tree.write(places, variant)
        changed = {*variant.reverted_files, *(path for paths in places.values() for path in paths)}
        for name in (name for name in decoys if (root / name).is_file()):
            changed.add(os.path.relpath(shutil.copyfile(root / name, root / decoy_of(name)), root))
        self._unread = {name for name in files | changed if os.path.lexists(root / name)}
        for name in self._unread:
            # A build must find a changed file newer than whatever was made from it.
            modified = time.time_ns() if name in changed else (root / name).lstat().st_mtime_ns
            os.utime(root / name, ns=(0, modified), follow_symlinks=False)

    def new_reads(self) -> set[str]:
        """The files that any program has read, and that no earlier call gave."""
        read = {name for name in self._unread if not self.shows_reads or self.was_read(name)}
        self._unread -= read
        return read

    def was_read(self, name: str) -> bool:
        with suppress(OSError):
            return self.shows_reads and os.lstat(f"{self.tree.root}/{name}").st_atime_ns > 0
        return False


def _keeps_access_times(folder: Path) -> bool:
    (probe := folder / "probe").write_text("read")
    os.utime(probe, (0, time.time()))
    return bool(probe.read_text() and probe.stat().st_atime_ns)


def decoy_of(name: str) -> str:
    return str(Path(name).with_name(f"inspect_bisect_decoy{Path(name).suffix}"))


def _mirror(source: Path, target: Path) -> Iterator[str]:
    """Make one folder like another, copying only what differs. Yields its files."""

    def state(entry: os.DirEntry[str]) -> object:
        stat = entry.stat(follow_symlinks=False)
        return entry.is_dir(follow_symlinks=False) or (stat.st_mode, stat.st_size, stat.st_mtime_ns)

    wanted, kept = {entry.name: entry for entry in os.scandir(source)}, set()
    for entry in list(os.scandir(target)):
        if entry.name in wanted and state(entry) == state(wanted[entry.name]):
            kept.add(entry.name)
        elif entry.is_dir(follow_symlinks=False):
            shutil.rmtree(entry)
        else:
            Path(entry).unlink()
    for name, entry in wanted.items():
        if entry.is_dir(follow_symlinks=False):
            (target / name).mkdir(exist_ok=True)
            yield from _mirror(source / name, target / name)
        else:
            yield f"{target}/{name}" if name in kept else str(shutil.copy2(entry, target / name, follow_symlinks=False))


class OriginalsWatch:
    """Hears which of some files in the user's own tree any program reads, without touching them. Only Linux can."""

    def __init__(self, repo: Path, names: Iterable[str]) -> None:
        libc = ctypes.CDLL(None)
        self._events = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC) if hasattr(libc, "inotify_init1") else -1
        names = names if self._events >= 0 else ()
        self._names = {libc.inotify_add_watch(self._events, bytes(repo / name), _IN_ACCESS): name for name in names}
        self._names.pop(-1, None)

    def close(self) -> set[str]:
        """Returns those that were read."""
        if self._events < 0:
            return set()
        with open(self._events, "rb", buffering=0) as events:  # noqa: PTH123
            heard = {watch for watch, *_ in struct.iter_unpack("iIII", events.readall() or b"")}
        return {name for watch, name in self._names.items() if watch in heard}
