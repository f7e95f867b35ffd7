"""Git notes that hold one record a line."""

from collections.abc import Callable, Sequence
from io import BytesIO
from pathlib import Path

from filelock import FileLock

from ...change.sources.git import git, git_text
from .identity import identity


def note_blobs(repo: Path, ref: str) -> dict[str, str]:
    """The blob of each commit's note."""
    rows = git_text("notes", "--ref", ref, "list", cwd=repo).splitlines()
    return {commit: blob for blob, commit in map(str.split, rows)}


def read_lines(repo: Path, blobs: Sequence[str]) -> list[list[bytes]]:
    """The lines of each blob, from one git process."""
    output = BytesIO(git("cat-file", "--batch", cwd=repo, stdin="".join(f"{blob}\n" for blob in blobs).encode()))
    contents = [output.read(int(output.readline().split()[-1]) + 1) for _ in blobs]
    return [[line for line in content.split(b"\n") if line.strip()] for content in contents]


def edit_note(repo: Path, ref: str, commit: str, edit: Callable[[list[bytes]], list[bytes]]) -> None:
    """Replace the lines of a commit's note. With no line left, the note is removed."""
    # `git notes` moves its ref without checking the old value, so one of two writers at once would be lost.
    with FileLock(repo / git_text("rev-parse", "--git-common-dir", cwd=repo) / "inspect-bisect.lock"):
        blob = note_blobs(repo, ref).get(commit)
        note = b"\n".join(edit(read_lines(repo, [blob])[0] if blob else []))
        git("notes", "--ref", ref, "add", "--force", "--file", "-", commit, cwd=repo, stdin=note, env=identity(repo))
