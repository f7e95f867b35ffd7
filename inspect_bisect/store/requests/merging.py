"""Merging a request into the base."""

from ...errors import BisectError
from ..history.branches import commit_tree
from ..history.snapshots import move_snapshots
from .request import ChangeRequest


def merge_request(request: ChangeRequest, gate_digest: str, author: str = "", override: str = "") -> str:
    """Make the merge commit, give it the scores that the gate recorded, and return it.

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
    override = "" if request.has_passed(gate_digest) else " ".join(override.split())
    if not (request.has_passed(gate_digest) or override):
        raise BisectError("The gate has not passed on this text. Run it, or give a reason to merge without a pass.")

    trailers = [
        ("Change-request", request.branch),
        ("Gate", verdict.status if verdict else "not run"),
        ("Gate-override", override),
        *(("Approved-by", name) for name in request.approvers),
        ("Merged-by", author),
    ]
    message = f"{request.title}\n\n" + "".join(f"{name}: {value}\n" for name, value in trailers if value)
    # The base is an ancestor of the tip, so the merged tree is the very one that the gate saw.
    parents = [request.base_tip, request.tip]
    commit = commit_tree(repository.root, f"{request.tip}^{{tree}}", parents, message, request.author)
    repository.advance(repository.base, request.base_tip, commit)
    request.keep_title()
    request.add("merged", author=author, text=override, base=request.base_tip, merge=commit)
    move_snapshots(repository.root, request.tip, commit)
    return commit
