"""Merging a request into the base."""

from contextlib import suppress

from ...change.sources.git import GitError
from ...errors import BisectError
from ..history.branches import commit_tree
from ..history.remote import fetch, push_notes
from ..history.scores import copy_scores
from .events import RequestEvent
from .repository import BranchMoved, Repository
from .request import ChangeRequest


def merge_request(request: ChangeRequest, gate_digest: str, author: str = "", override: str = "") -> str:
    """Make the merge commit, give it the gate's scores, push it if the config says so, and return it.

    Args:
        request: An open request that is up to date.
        gate_digest: Names the eval and the limits that it must have passed.
        author: Who merges it.
        override: Why it is merged without a pass.

    Raises:
        BisectError: If it may not be merged, or the base has moved since it was read.
    """
    repository, verdict = request.repository, request.gate(gate_digest)
    if request.state != "open":
        raise BisectError(f"This change request is {request.state}, so it cannot be merged.")
    if not request.files:
        raise BisectError("This change request has no edit left, so there is nothing to merge.")
    if request.is_behind:
        raise BisectError(f"{repository.base} has changed. Bring the request up to date, then run the gate again.")
    repository.require_current_base()
    override = "" if request.has_passed(gate_digest) else " ".join(override.split())
    if not (request.has_passed(gate_digest) or override):
        raise BisectError("The gate has not passed on this text. Run it, or give a reason to merge without a pass.")

    trailers = [
        ("Change-request", request.branch),
        ("Gate", verdict.status if verdict else "not run"),
        *(_acceptance(verdict) if verdict and not override else ()),
        ("Gate-override", override),
        *(("Approved-by", name) for name in request.approvers),
        ("Merged-by", author),
    ]
    message = f"{request.title}\n\n" + "".join(f"{name}: {value}\n" for name, value in trailers if value)
    # The base is an ancestor of the tip, so the merged tree is the very one that the gate saw.
    parents = [request.base_tip, request.tip]
    commit = commit_tree(repository.root, f"{request.tip}^{{tree}}", parents, message, request.author)
    # The notes come first, to be pushed with the commit. They count only once the base holds it.
    request.keep_title()
    request.add("merged", author=author, text=override, base=request.base_tip, merge=commit)
    copy_scores(repository.root, verdict.commit if verdict else request.tip, commit)
    if repository.remote and repository.pushes_base:
        _push(repository, repository.remote, request.base_tip, commit)
    else:
        repository.advance(repository.base, request.base_tip, commit)
    return commit


def _acceptance(verdict: RequestEvent) -> list[tuple[str, str]]:
    trailers = [("Accepted-loss", case) for case in verdict.accepted]
    trailers += [("Accepted-by", verdict.author), ("Accepted-because", verdict.reason)] if trailers else []
    return [(name, " ".join(value.split())) for name, value in trailers]


def _push(repository: Repository, remote: str, old: str, new: str) -> None:
    """The remote decides between two merges, so the local base moves only afterwards."""
    root, base = repository.root, repository.base
    try:
        push_notes(root, remote, base, new)
    except GitError as error:
        fetch(root, remote, branches=True)
        tip = repository.remote_tip(base)
        if tip == old:
            raise BisectError(f"Nothing was merged, because {remote} refused the push to {base}. {error}") from error
        if not (tip and repository.holds(tip, new)):  # If it does, only the reply was lost.
            raise BranchMoved(f"Nothing was merged, because {base} has just moved on {remote}. Try again.") from error
    with suppress(BisectError):  # It is then merely behind, as after a merge on the forge.
        repository.advance(base, old, new)
