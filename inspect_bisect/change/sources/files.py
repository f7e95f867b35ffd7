"""Prompt files, on disk or in a commit."""

import filecmp
import os
from dataclasses import dataclass
from pathlib import Path

from ...text_files import NotText, decode_text
from .git import git, git_text

MAX_FILE_BYTES = 2_000_000
"""The largest file that is read as a prompt."""


@dataclass(frozen=True)
class DiskFile:
    """A file on disk."""

    path: Path

    def __str__(self) -> str:
        return str(self.path)

    @property
    def size(self) -> int:
        """Its length in bytes."""
        return self.path.stat().st_size

    def read(self) -> bytes:
        """Its content."""
        return self.path.read_bytes()


@dataclass(frozen=True)
class GitFile:
    """An entry of a commit's tree."""

    repo: Path
    revision: str
    path: str
    mode: str
    sha: str
    size: int

    def __str__(self) -> str:
        return f"{self.revision}:{self.path}"

    def read(self) -> bytes:
        """Its content as a checkout would write it, so that line endings match the work tree's."""
        if not self.mode.startswith("100"):
            raise NotText(self, "a symbolic link or submodule", "Name the file that it leads to.")
        return git("cat-file", "--filters", f"--path={self.path}", self.sha, cwd=self.repo)


File = DiskFile | GitFile


def prompt_text(file: File) -> str:
    """A file's text, unless it is too large or too unlike text to be a prompt."""
    if file.size > MAX_FILE_BYTES:
        cause = f"too large to be a prompt ({file.size:,} bytes; the limit is {MAX_FILE_BYTES:,})"
        raise NotText(file, cause, "Name only the prompt's own files.")
    content = file.read()
    if b"\0" in content:
        raise NotText(file, "binary", "Name only text files, saved as UTF-8.")
    return decode_text(content, file)


def same_content(a: File | None, b: File | None) -> bool:
    """Whether both files exist and are equal."""
    if a is None or b is None:
        return False
    if isinstance(a, GitFile) and isinstance(b, GitFile):
        return a.sha == b.sha
    if isinstance(a, DiskFile) and isinstance(b, DiskFile):
        return filecmp.cmp(a.path, b.path, shallow=False)
    if a.size != b.size and max(a.size, b.size) > MAX_FILE_BYTES:
        return False
    return a.read() == b.read()


def is_skipped(name: str) -> bool:
    """Whether a file or folder of this name is no part of a prompt folder."""
    return name.startswith(".") or name == "__pycache__"


def files_on_disk(folder: Path) -> dict[str, File]:
    """A folder's files by relative path, without the skipped ones."""
    files: dict[str, File] = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not is_skipped(name)]
        for path in (Path(parent, name) for name in names if not is_skipped(name)):
            if path.is_file():
                files[path.relative_to(folder).as_posix()] = DiskFile(path)
    return files


def files_in_commit(repo: Path, revision: str, commit: str, path: str = ".") -> dict[str, GitFile]:
    """A commit's files at or under a path, by path from the top level. `revision` names it in messages."""
    files = {}
    for row in git_text("ls-tree", "-rlz", commit, "--", f":(literal){path}", cwd=repo).split("\0")[:-1]:
        details, name = row.split("\t", 1)
        mode, _, sha, size = details.split()
        files[name] = GitFile(repo, revision, name, mode, sha, int(size) if size.isdigit() else 0)
    return files
