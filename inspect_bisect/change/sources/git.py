"""Running git."""

import os
import re
import subprocess
from collections.abc import Container, Mapping, Sequence
from io import BytesIO
from pathlib import Path

from ...errors import BisectError

_OUTSIDE_GIT = ("not a git repository", "must be run in a work tree", "Cannot run git")
_BLAME_HEADER = re.compile(rb"^([0-9a-f]{40,64}) \d+ \d+(?: \d+)?$", re.MULTILINE)


class GitError(BisectError):
    """Git failed, or is not installed."""


def git(
    *args: str,
    cwd: Path,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    exit_codes: Container[int] = (0,),
    timeout: float | None = None,
) -> bytes:
    """Run git and return its exact output. `env` is added to the environment.

    With a `timeout`, git gets no terminal, so that ssh cannot wait there for an answer.
    Pass a user's revision through `resolve_commit` first, and put paths after `--`.
    """
    try:
        done = subprocess.run(
            ["git", *args],
            cwd=cwd,
            input=stdin,
            capture_output=True,
            env={**os.environ, "LANGUAGE": "en", **(env or {})},  # Some of its messages are told apart by their words.
            timeout=timeout,
            start_new_session=timeout is not None,
        )
    except OSError as error:
        raise GitError(f"Cannot run git in {cwd}: {error.strerror}. Check that git is installed.") from error
    except subprocess.TimeoutExpired:
        raise GitError(f"git {args[0]} got no answer in {timeout} seconds.") from None
    if done.returncode not in exit_codes:
        command = next(word for word in args if word[0] != "-" and "=" not in word)
        raise GitError(f"git {command} failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def git_text(*args: str, cwd: Path) -> str:
    """Run git and return its output as text, without the final newline."""
    return os.fsdecode(git(*args, cwd=cwd)).removesuffix("\n")


def top_level(folder: Path, *, strict: bool = True) -> Path | None:
    """The root of the work tree that holds a folder, or None outside git.

    Raises:
        GitError: If `strict`, and git refuses the repository, as it does one that belongs to another user.
    """
    try:
        return Path(git_text("rev-parse", "--show-toplevel", cwd=folder)).resolve()
    except GitError as error:
        if strict and not any(words in str(error) for words in _OUTSIDE_GIT):
            raise
        return None


def is_shallow(repo: Path) -> bool:
    return git_text("rev-parse", "--is-shallow-repository", cwd=repo) == "true"


def object_ids(repo: Path, names: Sequence[str]) -> list[str]:
    """Git's id for each name, such as `HEAD:prompt.md`. It is empty where this clone has no such object."""
    asked = os.fsencode("".join(f"{name}\n" for name in names))
    rows = git("cat-file", "--batch-check=%(objectname)", cwd=repo, stdin=asked).splitlines() if names else []
    return [row.decode() if row.isalnum() else "" for row in rows]


def read_blobs(repo: Path, blobs: Sequence[str]) -> list[bytes]:
    """The content of each blob, from one git process. That of a missing one is empty."""
    output = BytesIO(git("cat-file", "--batch", cwd=repo, stdin="".join(f"{blob}\n" for blob in blobs).encode()))
    sizes = (output.readline().split()[-1] for _ in blobs)
    return [output.read(int(size) + 1)[:-1] if size.isdigit() else b"" for size in sizes]


def blame(repo: Path, file: str, *revisions: str) -> list[str]:
    """For each line of a file, the commit that last changed it."""
    words = ["--porcelain", *revisions, "--", file]
    try:
        output = git("blame", *words, cwd=repo)
    except GitError:  # Many people set `blame.ignoreRevsFile` for all repositories, and most have no such file.
        output = git("blame", "--no-ignore-revs-file", *words, cwd=repo)
    return [sha.decode() for sha in _BLAME_HEADER.findall(output)]


def resolve_commit(revision: str, repo: Path) -> str | None:
    """The full sha of a revision, or None if git does not know it."""
    try:
        sha = git_text("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}", cwd=repo)
    except GitError:
        return None
    return sha if sha.isalnum() else None  # `^main` verifies too, as an exclusion.
