"""Opening a request, adding to it, and bringing it up to date."""

import re
import secrets
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from ...change.merging import Merge, as_saved, merge_texts
from ...change.sources.git import git, git_text
from ...errors import BisectError
from ...text_files import NotText
from ..history.branches import CommitDraft, commit_tree, write_commits
from ..history.timeline import names_by_version
from .events import RequestEvent, add_event
from .repository import Repository
from .request import ChangeRequest, changed_files, list_requests


def open_request(repository: Repository, start: str, steps: Sequence[CommitDraft], title: str, author: str) -> str:
    """Write the steps to a new branch that starts at the commit `start`, and return its name.

    If an open request has that title and those files already, as after a second click, its name is returned.
    """
    tip = write_commits(repository.root, start, steps, author)[-1]
    for request in list_requests(repository):
        if (request.state, request.title) == ("open", title) and not changed_files(repository.root, request.tip, tip):
            return request.branch
    words = re.findall(r"[a-z0-9]+", title.lower())
    branch = f"prompt/{'-'.join([*words[:6], secrets.token_hex(3)])[-60:].lstrip('-')}"
    # The empty old value makes git refuse a branch that exists.
    git("update-ref", "-m", "inspect-bisect", f"refs/heads/{branch}", tip, "", cwd=repository.root)
    add_event(repository.root, RequestEvent(kind="opened", branch=branch, commit=tip, author=author, text=title))
    return branch


def revise(request: ChangeRequest, steps: Sequence[CommitDraft], summary: str, author: str) -> None:
    """Add steps to a request.

    Raises:
        BranchMoved: If someone else has changed the request since it was read.
    """
    repository = request.repository
    tip = write_commits(repository.root, request.tip, steps, author)[-1]
    request.keep_title()
    repository.advance(request.branch, request.tip, tip)
    add_event(
        repository.root, RequestEvent(kind="edited", branch=request.branch, commit=tip, author=author, text=summary)
    )


def conflicts(request: ChangeRequest) -> dict[str, Merge]:
    """The prompts in which a request and the base have changed the same words. The base's side is `ours`.

    Raises:
        BisectError: For a conflict that is not between two texts of a prompt.
    """
    return {name: merge for name, merge in _merges(request)[1].items() if merge.conflicts}


def merged_with_base(request: ChangeRequest, author: str = "", resolved: Mapping[str, str] | None = None) -> str:
    """A commit that merges the base into a request. `resolved` holds the text of each file that conflicts.

    Raises:
        BisectError: If a conflict is left.
    """
    repository, root = request.repository, request.repository.root
    tree, merges = _merges(request)
    texts = {name: merge.text() for name, merge in merges.items() if not merge.conflicts} | dict(resolved or {})
    if left := sorted(merges.keys() - texts.keys()):
        raise BisectError(
            f"{request.branch} and {repository.base} have both changed the same words of {', '.join(left)}. Neither "
            "was altered. Choose between them on the change request's page in the web app, or run "
            f"`git merge {repository.base}` on the branch. Then try again."
        )
    message = f"Bring {request.branch} up to date with {repository.base}\n"
    if texts:
        live = repository.texts(request.base_tip, list(texts))
        step = CommitDraft(message, {name: as_saved(text, live[name]) for name, text in texts.items()})
        tree = f"{write_commits(root, commit_tree(root, tree, [], message), [step])[-1]}^{{tree}}"
    return commit_tree(root, tree, [request.tip, request.base_tip], message, author)


def bring_up_to_date(request: ChangeRequest, author: str = "", resolved: Mapping[str, str] | None = None) -> None:
    """Move a request to `merged_with_base`."""
    repository, tip = request.repository, merged_with_base(request, author, resolved)
    request.keep_title()
    repository.advance(request.branch, request.tip, tip)
    add_event(repository.root, RequestEvent(kind="updated", branch=request.branch, commit=tip, author=author))


def name_now(repository: Repository, tip: str, name: str) -> str:
    """The name that a commit has for a file, which differs only if that is a prompt which has been renamed."""
    files = _file_names(repository.root, tip)
    prompts = () if name in files else filter(repository.is_prompt, files)
    return next((now for now in prompts if name in names_by_version(repository.root, tip, now).values()), name)


@lru_cache(maxsize=8)
def _file_names(repo: Path, commit: str) -> dict[str, None]:
    return dict.fromkeys(git_text("ls-tree", "-rz", "--name-only", commit, cwd=repo).split("\0")[:-1])


def _merges(request: ChangeRequest) -> tuple[str, dict[str, Merge]]:
    """Git's merged tree, and the prompts that both sides changed, which are merged by hunk in its place."""
    repository, root = request.repository, request.repository.root
    words = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", request.base_tip, request.tip]
    tree, *conflicted = git(*words, cwd=root, exit_codes=(0, 1)).decode().split("\0")[:-1]
    in_base, merges = changed_files(root, request.fork, request.base_tip), {}
    for name in set(changed_files(root, request.fork, request.tip)).intersection(in_base):
        now = name_now(repository, request.base_tip, name)
        with suppress(NotText):  # A prompt folder may hold images too.
            live = repository.texts(request.base_tip, [now]).get(now)
            if live and (own := repository.text_at(request.tip, name)):
                merge = merge_texts(now, repository.text_at(request.fork, name), live, own)
                # A file that cannot be split conflicts as a whole, where git may still merge its lines.
                if now in conflicted or merge.conflicts != merge.pieces:
                    merges[now] = merge
    if others := [name for name in conflicted if name not in merges]:
        raise BisectError(
            f"{request.branch} conflicts with {repository.base} in {', '.join(others)}. Both versions are kept. "
            f"An engineer must resolve it. To do that, run `git merge {repository.base}` on the branch."
        )
    return tree, merges
