"""Prompt files, on disk or in a commit."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ...text_files import NotText, decode_text
from .git import git, git_text

MAX_FILE_BYTES = 2_000_000
_ORDINARY_FILE = "100644"


class SourceFile(NamedTuple):
    """A file that has not been read yet. `label` names it in messages, and `mode` and `sha` are git's."""

    label: str
    size: int
    read: Callable[[], bytes]
    mode: str = _ORDINARY_FILE
    sha: str | None = None


def prompt_text(file: SourceFile) -> str:
    """A file's text, unless it is too large or too unlike text to be a prompt."""
    if not file.mode.startswith("100"):
        raise NotText(file.label, "a symbolic link or submodule", "Name the file that it leads to.")
    if file.size > MAX_FILE_BYTES:
        cause = f"too large to be a prompt ({file.size:,} bytes; the limit is {MAX_FILE_BYTES:,})"
        raise NotText(file.label, cause, "Name only the prompt's own files.")
    if b"\0" in (content := file.read()):
        raise NotText(file.label, "binary", "It holds a NUL byte. Name only text files, saved as UTF-8.")
    return decode_text(content, file.label)


def same_content(a: SourceFile | None, b: SourceFile | None) -> bool:
    """Whether both files exist and are equal."""
    if a is None or b is None:
        return False
    if a.sha and b.sha:
        return a.sha == b.sha
    # Git's size is that before it converts line ends, so small files are compared whatever their sizes.
    return (a.size == b.size or max(a.size, b.size) <= MAX_FILE_BYTES) and a.read() == b.read()


def is_skipped(name: str) -> bool:
    """Whether a file or folder of this name is no part of a prompt folder."""
    return name.startswith(".") or name == "__pycache__"


def files_on_disk(start: Path) -> dict[str, SourceFile]:
    """A folder's files by relative path, without the skipped ones. A single file has the path "."."""
    paths = [start]
    for parent, folders, names in os.walk(start):
        folders[:] = [name for name in folders if not is_skipped(name)]
        paths += [Path(parent, name) for name in names if not is_skipped(name)]
    return {
        path.relative_to(start).as_posix(): SourceFile(str(path), path.stat().st_size, path.read_bytes)
        for path in paths
        if path.is_file()
    }


def files_in_commit(repo: Path, revision: str, commit: str, path: str = ".") -> dict[str, SourceFile]:
    """A commit's files at or under a path, by path from the top level. `revision` names it in messages."""
    files = {}
    for row in git_text("ls-tree", "-rlz", commit, "--", f":(literal){path}", cwd=repo).split("\0")[:-1]:
        details, name = row.split("\t", 1)
        mode, _, sha, size = details.split()
        # With its filters, a file has the line ends that a checkout would give it.
        read = partial(git, "cat-file", "--filters", f"--path={name}", sha, cwd=repo)
        files[name] = SourceFile(f"{revision}:{name}", int(size) if size.isdigit() else 0, read, mode, sha)
    return files
