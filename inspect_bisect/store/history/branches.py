"""Writes commits to a new branch, through an index of its own."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ...change.sources.files import SourceFile, files_in_commit
from ...change.sources.git import GitError, git, git_text, resolve_commit
from ...errors import BisectError
from .identity import identity


class CommitDraft(NamedTuple):
    """A commit's message, and the text that it gives each of some files. None removes a file."""

    message: str
    files: Mapping[str, str | None]


def write_branch(repo: Path, branch: str, base: str, steps: Sequence[CommitDraft]) -> list[str]:
    """Make a branch of one commit for each step on top of `base`, and return their shas.

    Raises:
        BisectError: If the name is taken or not valid.
    """
    _check_name(repo, branch)
    commits = write_commits(repo, base, steps)
    # The empty old value makes git refuse a branch that has appeared since the check.
    git("update-ref", "--no-deref", "-m", "inspect-bisect split", f"refs/heads/{branch}", commits[-1], "", cwd=repo)
    return commits


def write_commits(repo: Path, base: str, steps: Sequence[CommitDraft], author: str = "") -> list[str]:
    """Make one commit for each step on top of `base`, and return their shas. No branch leads to them yet."""
    files = {name: file for name, file in files_in_commit(repo, base, base).items() if file.mode[:3] == "100"}
    commits = [base]
    with TemporaryDirectory() as scratch:

        def run(*words: str, stdin: str = "") -> str:
            own_index = {"GIT_INDEX_FILE": str(Path(scratch, "index"))}
            return git(*words, cwd=repo, stdin=stdin.encode(), env=own_index).decode().strip()

        run("read-tree", "--no-sparse-checkout", base)
        for step in steps:
            for name, text in step.files.items():
                if text is None:
                    run("update-index", "--force-remove", "--", name)
                else:
                    old = files.get(name)
                    filters = "--no-filters" if old and _is_unconverted(repo, name, old) else f"--path={name}"
                    blob = run("hash-object", "-w", "--stdin", filters, stdin=text)
                    run("update-index", "--add", "--cacheinfo", old.mode if old else "100644", blob, name)
            commits.append(commit_tree(repo, run("write-tree"), commits[-1:], step.message, author))
    return commits[1:]


def commit_tree(
    repo: Path, tree: str, parents: Sequence[str], message: str, author: str = "", sign: bool = True
) -> str:
    """Make a commit. With `sign` it follows `commit.gpgSign`, which `git commit-tree` by itself ignores."""
    options = [word for parent in parents for word in ("-p", parent)]
    if sign and git_text("config", "--type=bool", "--default=false", "commit.gpgSign", cwd=repo) == "true":
        options.append("--gpg-sign")
    sha = git("commit-tree", *options, tree, cwd=repo, stdin=message.encode(), env=identity(repo, author))
    return sha.decode().strip()


def _is_unconverted(repo: Path, name: str, file: SourceFile) -> bool:
    """A file that was committed with CRLF before `text=auto` was set keeps it, as it does under `git add`."""
    return git("hash-object", "--stdin", f"--path={name}", cwd=repo, stdin=file.read()).decode().strip() != file.sha


def _check_name(repo: Path, branch: str) -> None:
    try:
        # Git expands a name such as @{-1}, which would then be another branch's.
        valid = git_text("check-ref-format", "--branch", branch, cwd=repo) == branch
    except GitError:
        valid = False
    if not valid:
        raise BisectError(f"{branch!r} is not a valid name for a branch. Choose another with --branch.")
    if resolve_commit(f"refs/heads/{branch}", repo) or git_text("branch", "--show-current", cwd=repo) == branch:
        raise BisectError(f"The branch {branch} exists already, and was left as it is. Name a new one with --branch.")
