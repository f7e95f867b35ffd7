"""Running git."""

import os
import subprocess
from collections.abc import Container, Mapping
from pathlib import Path

from ...errors import BisectError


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

    Pass a user's revision through `resolve_commit` first, and put paths after `--`.
    """
    try:
        done = subprocess.run(
            ["git", *args],
            cwd=cwd,
            input=stdin,
            capture_output=True,
            env={**os.environ, **(env or {})},
            timeout=timeout,
        )
    except OSError as error:
        raise GitError(f"Cannot run git in {cwd}: {error.strerror}. Check that git is installed.") from error
    except subprocess.TimeoutExpired:
        raise GitError(f"git {args[0]} got no answer in {timeout} seconds.") from None
    if done.returncode not in exit_codes:
        raise GitError(f"git {args[0]} failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def git_text(*args: str, cwd: Path) -> str:
    """Run git and return its output as text, without the final newline."""
    return os.fsdecode(git(*args, cwd=cwd)).removesuffix("\n")


def top_level(folder: Path) -> Path | None:
    """The root of the work tree that holds a folder, or None outside git."""
    try:
        return Path(git_text("rev-parse", "--show-toplevel", cwd=folder)).resolve()
    except GitError:
        return None


def resolve_commit(revision: str, repo: Path) -> str | None:
    """The full sha of a revision, or None if git does not know it."""
    try:
        sha = git_text("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}", cwd=repo)
    except GitError:
        return None
    return sha if sha.isalnum() else None  # `^main` verifies too, as an exclusion.
