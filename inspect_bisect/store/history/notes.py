"""Git notes that hold one record a line."""

from collections.abc import Callable, Sequence
from pathlib import Path

from filelock import BaseFileLock, FileLock

from ...change.sources.git import git, git_text, read_blobs
from .identity import identity


def note_blobs(repo: Path, ref: str) -> dict[str, str]:
    """The blob of each commit's note."""
    rows = git_text("notes", "--ref", ref, "list", cwd=repo).splitlines()
    return {commit: blob for blob, commit in map(str.split, rows)}


def read_lines(repo: Path, blobs: Sequence[str]) -> list[list[bytes]]:
    return [[line for line in content.split(b"\n") if line.strip()] for content in read_blobs(repo, blobs)]


def edit_note(repo: Path, ref: str, commit: str, edit: Callable[[list[bytes]], list[bytes]]) -> list[bytes]:
    """Replace the lines of a commit's note, and return the new ones."""
    with lock(repo):
        blob = note_blobs(repo, ref).get(commit)
        old = read_lines(repo, [blob])[0] if blob else []
        if set(new := edit(old)) != set(old):
            words = ["notes", "--ref", ref, "add", "--force", "--file", "-", commit]
            git(*words, cwd=repo, stdin=b"\n".join(new), env=identity(repo))
    return new


def join_notes(repo: Path, ref: str, theirs: str) -> None:
    """Merge someone else's commit of a notes ref into ours. A note that both have changed keeps the lines of both."""
    with lock(repo):
        git("notes", "--ref", ref, "merge", "--quiet", "--strategy=cat_sort_uniq", theirs, cwd=repo, env=identity(repo))


def lock(repo: Path, purpose: str = "") -> BaseFileLock:
    """`git notes` moves its ref without checking the old value, so one of two writers at once would be lost."""
    return FileLock(repo / git_text("rev-parse", "--git-common-dir", cwd=repo) / f"inspect-bisect{purpose}.lock")
