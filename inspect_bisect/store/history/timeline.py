"""The versions of a prompt file on a branch, where a merged request counts as one version."""

from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ...change.sources.git import blame, git, git_text

_FIELDS = [
    "%H",
    "%P",
    "%aI",
    "%an",
    "%s",
    *(f"%(trailers:key={key},valueonly)" for key in ("Change-request", "Gate-override")),
]


class Version(NamedTuple):
    """A commit of the branch itself.

    Attributes:
        parent: The commit before it on the branch, or an empty string.
        request: The branch of the change request that it merged, if it did.
        override: Why that was merged without a pass, if it was.
    """

    sha: str
    parent: str
    date: datetime
    author: str
    title: str
    request: str
    override: str


@lru_cache(maxsize=2)
def timeline(repo: Path, tip: str) -> dict[str, Version]:
    """Every commit of a branch by its sha, the latest first."""
    options = ["--first-parent", "--no-commit-header", f"--format={'%x00'.join(_FIELDS)}%x00%x00"]
    fields = git("rev-list", *options, tip, "--", cwd=repo).decode(errors="replace").split("\0")
    versions = {}
    for start in range(0, len(fields) - 1, len(_FIELDS) + 1):
        sha, parents, date, *words = (field.strip() for field in fields[start : start + len(_FIELDS)])
        versions[sha] = Version(sha, parents.partition(" ")[0], datetime.fromisoformat(date), *words)
    return versions


@lru_cache(maxsize=2)
def ancestors(repo: Path, tip: str) -> set[str]:
    """The commits of a branch and of all that were merged into it."""
    return set(git_text("rev-list", tip, "--", cwd=repo).split())


@lru_cache(maxsize=256)
def names_by_version(repo: Path, tip: str, file: str) -> dict[str, str]:
    """The commits of the timeline that changed a file, the latest first, each with the name that the file had."""
    options = ["--first-parent", "--follow", "--no-show-signature", "--format=%x01%H", "--name-only", "-z"]
    rows = git("log", *options, tip, "--", f":(literal){file}", cwd=repo).decode(errors="replace").split("\1")[1:]
    return {sha: name.lstrip("\n") for sha, name, *_ in (row.split("\0") for row in rows)}


@lru_cache(maxsize=16)
def line_origins(repo: Path, tip: str, file: str) -> list[str]:
    """For each line of a file, the commit of the timeline that brought it."""
    return blame(repo, file, "--first-parent", tip)
