"""The commits that lead to a prompt's latest version."""

from pathlib import Path
from typing import NamedTuple

from ...change.sources.git import git, git_text


class Commit(NamedTuple):
    """A commit by its full sha, with its date as YYYY-MM-DD."""

    sha: str
    date: str
    subject: str


def commits_up_to(repo: Path, tip: str) -> list[Commit]:
    """Every commit that `tip` descends from, and itself, each after its parents."""
    options = ["--topo-order", "--reverse", "--no-commit-header", "--format=%H %cs %s"]
    rows = git("rev-list", *options, tip, "--", cwd=repo).decode(errors="replace").split("\n")[:-1]
    return [Commit(*row.split(" ", 2)) for row in rows]


def changing(repo: Path, revisions: str, path: str) -> set[str]:
    """The commits of a range that changed a file or folder. A merge stands for all the commits that it brought."""
    return set(git_text("rev-list", "--first-parent", revisions, "--", f":(literal){path}", cwd=repo).split())


def descends_from(repo: Path, commit: str, ancestor: str) -> bool:
    return commit != ancestor and not git("rev-list", "--max-count=1", ancestor, f"^{commit}", "--", cwd=repo)


def changed_files(repo: Path, good: str, bad: str, path: str) -> list[str]:
    names = git_text("diff-tree", "-r", "-z", "--name-only", good, bad, "--", f":(literal){path}", cwd=repo)
    return names.split("\0")[:-1]
