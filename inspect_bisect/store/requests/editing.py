"""Opening a request, adding to it, and bringing it up to date."""

import re
import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ...change.sources.git import git
from ...errors import BisectError
from ..history.branches import CommitDraft, commit_tree, write_commits
from .events import RequestEvent, add_event
from .repository import BranchMoved, Repository
from .request import ChangeRequest, find_request

_MARKER_SIZE = 47  # Longer than any underline or rule that a prompt is likely to hold.
_CONFLICT = re.compile(r"^<{47} [^\n]*\n(.*?)^={47}\r?\n(.*?)^>{47} [^\n]*\n", re.DOTALL | re.MULTILINE)
_MOST_CONFLICTS = 127  # `git merge-file` exits with their number.


class Conflict(NamedTuple):
    """Lines that the base and a request both changed, as each has them."""

    base: str
    request: str


def open_request(repository: Repository, start: str, steps: Sequence[CommitDraft], title: str, author: str) -> str:
    """Write the steps to a new branch that starts at the commit `start`, and return its name."""
    tip = write_commits(repository.root, start, steps, author)[-1]
    words = re.findall(r"[a-z0-9]+", title.lower())
    branch = f"prompt/{'-'.join([*words[:6], secrets.token_hex(3)])[-60:].lstrip('-')}"
    # The empty old value makes git refuse a branch that exists.
    git("update-ref", "-m", "inspect-bisect", f"refs/heads/{branch}", tip, "", cwd=repository.root)
    add_event(repository.root, RequestEvent(kind="opened", branch=branch, commit=tip, author=author, text=title))
    return branch


def revise(request: ChangeRequest, start: str, steps: Sequence[CommitDraft], summary: str, author: str) -> str:
    """Add steps that were made from the commit `start`, and return the branch that holds them.

    If someone else has saved since, the two are merged. Where they cannot be, the steps get a request of their own.
    """
    repository, root = request.repository, request.repository.root
    own = write_commits(root, start, steps, author)[-1]
    request.keep_title()
    while request.state == "open":
        tip = own
        if request.tip != start:
            tree, conflicted = _merge_trees(root, request.tip, own)
            if conflicted:
                break
            tip = commit_tree(root, tree, [request.tip, own], f"Combine with: {summary}\n", author)
        try:
            repository.advance(request.branch, request.tip, tip)
        except BranchMoved:
            request = find_request(repository, request.branch)
        else:
            add_event(root, RequestEvent(kind="edited", branch=request.branch, commit=tip, author=author, text=summary))
            return request.branch
    return open_request(repository, start, steps, f"{request.title} (the version of {author})", author)


def conflicts(request: ChangeRequest) -> dict[str, list[str | Conflict]]:
    """For each prompt that cannot be merged with the base, its merged text with the conflicts in their places.

    Raises:
        BisectError: For a conflict that is not between two texts of a prompt.
    """
    repository = request.repository
    _, names = _merge_trees(repository.root, request.base_tip, request.tip)
    base, fork, own = (repository.texts(commit, names) for commit in (request.base_tip, request.fork, request.tip))
    if others := [name for name in names if name not in base or name not in own]:
        raise BisectError(
            f"{request.branch} conflicts with {repository.base} in {', '.join(others)}. Both versions are kept. "
            f"An engineer can resolve it with `git merge {repository.base}` on that branch."
        )
    return {name: _merge_texts(base[name], fork.get(name, ""), own[name]) for name in names}


def bring_up_to_date(request: ChangeRequest, author: str = "", resolved: Mapping[str, str] | None = None) -> None:
    """Merge the base into a request. `resolved` holds the text of each file that conflicts.

    Raises:
        BisectError: If a conflict is left. Neither branch is changed then.
    """
    repository, root = request.repository, request.repository.root
    tree, conflicted = _merge_trees(root, request.base_tip, request.tip)
    if left := [name for name in conflicted if name not in (resolved or {})]:
        raise BisectError(
            f"{request.branch} and {repository.base} have both changed the same lines of {', '.join(left)}. Neither "
            f"was altered. Choose between them in `inspect-bisect ui`, or run `git merge {repository.base}` on the "
            "branch. Then try again."
        )
    request.keep_title()
    message = f"Bring {request.branch} up to date with {repository.base}\n"
    if resolved:
        with_markers = commit_tree(root, tree, [], message)
        tree = f"{write_commits(root, with_markers, [CommitDraft(message, resolved)])[-1]}^{{tree}}"
    tip = commit_tree(root, tree, [request.tip, request.base_tip], message, author)
    repository.advance(request.branch, request.tip, tip)
    add_event(root, RequestEvent(kind="updated", branch=request.branch, commit=tip, author=author))


def _merge_trees(repo: Path, one: str, other: str) -> tuple[str, list[str]]:
    """The merged tree of two commits, and the files in it that conflict."""
    options = ["--write-tree", "--name-only", "--no-messages", "-z"]
    tree, *conflicted = git("merge-tree", *options, one, other, cwd=repo, exit_codes=(0, 1)).decode().split("\0")[:-1]
    return tree, conflicted


def _merge_texts(base: str, fork: str, request: str) -> list[str | Conflict]:
    with TemporaryDirectory() as folder:
        texts = {"base": base, "fork": fork, "request": request}
        for name, text in texts.items():
            Path(folder, name).write_bytes(text.encode())
        options = ["-c", "merge.conflictStyle=merge", "merge-file", "--stdout", f"--marker-size={_MARKER_SIZE}"]
        merged = git(*options, *texts, cwd=Path(folder), exit_codes=range(_MOST_CONFLICTS + 1)).decode()
    first, *rest = _CONFLICT.split(merged)
    pieces: list[str | Conflict] = [first]
    for in_base, in_request, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        pieces += [Conflict(in_base, in_request), after]
    return pieces
