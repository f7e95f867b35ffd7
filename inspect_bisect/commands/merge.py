"""`merge`: gate a branch, merge it, and keep its scores."""

from typing import Any

from ..change.sources.git import git, resolve_commit
from ..config import require_project
from ..errors import BisectError
from ..report.wording import describe
from ..results import Command, MergeResult
from ..settings import Progress
from ..store.history import NOTES_REF
from ..store.requests import (
    REQUEST_NOTES_REF,
    ChangeRequest,
    Repository,
    bring_up_to_date,
    change_arguments,
    find_request,
    gate_digest,
    merge_request,
    settings_for,
)
from .compare import compare
from .record import record


def merge(
    branch: str, *, override: str | None = None, progress: Progress | None = None, **arguments: Any
) -> MergeResult:
    """Merge a branch into the base if the gate passes on it. The project's config names the prompts and the base.

    If the base has moved, it is first merged into the branch, so that the gate sees the text that would go live.

    Args:
        branch: A local branch, or one of the remote's.
        override: A reason to merge without running the gate. The merge commit records it.
        progress: Hears the plan and the progress.
        **arguments: The eval and the gate's limits, as for `compare`.

    Raises:
        BisectError: For bad input, a failed eval, a conflict, or uncommitted work that is in the way.
    """
    if override is not None and not override.strip():
        raise BisectError("--override needs the reason for merging without a pass. The merge commit records it.")
    arguments["progress"] = progress or Progress()
    repository, digest = require_project().repository(), gate_digest(arguments)
    request = find_request(repository, _local_branch(repository, branch))
    if request.state == "open" and request.tip != repository.tip(request.branch):
        raise BisectError(f"{repository.remote} has later commits on {request.branch}. Pull them, then try again.")
    if request.state != "open":
        raise BisectError(f"The change request of {request.branch} is {request.state}, so it cannot be merged.")
    if request.is_behind:
        bring_up_to_date(request)
        request = find_request(repository, request.branch)
    if not request.files:
        raise BisectError(f"{request.branch} has the same prompts as {repository.base}, so there is nothing to gate.")

    result = MergeResult(good=repository.base, bad=request.branch, status="merged")
    if not request.has_passed(digest) and not override:
        # The same gate always has the same folder, so running this command again resumes it.
        usual = f".bisect/merge-{request.base_tip[:7]}-{request.tip[:7]}-{digest[:4]}"
        in_folder: dict[str, Any] = {"dir": arguments.get("dir") or usual}
        change = change_arguments(repository, request.base_tip, request.tip)
        gate = compare(**(arguments | change | in_folder), record=True)
        verdict = {"status": gate.status, "text": describe(gate).headline, "dir": gate.dir or ""}
        request.add("gate", base=request.base_tip, gate_digest=digest, **verdict)
        result.gate, result.dir, result.calls = gate, gate.dir, gate.calls
        if gate.status != "passed":
            return result.model_copy(update={"status": gate.status, "commands": gate.commands})
        request = _unchanged(request)

    result.commit = merge_request(request, digest, override=override or "")
    if not request.has_passed(digest):
        result.override = override
        _score(request, result, arguments)
    if repository.remote:
        refs = [ref for ref in (NOTES_REF, REQUEST_NOTES_REF) if resolve_commit(ref, repository.root)]
        words = ["git", "push", repository.remote, repository.base, *refs]
        result.commands.append(Command(label="Publish the merge and its scores", words=words))
    return result


def _local_branch(repository: Repository, name: str) -> str:
    """A CI job often has the branch only as the remote's."""
    branch = name if repository.tip(name) else name.removeprefix(f"{repository.remote}/")
    remote_tip = repository.remote_tip(branch)
    if remote_tip and not repository.tip(branch):
        git("update-ref", f"refs/heads/{branch}", remote_tip, "", cwd=repository.root)
    if branch != name and remote_tip != repository.tip(branch):
        raise BisectError(f"{name} differs from the local branch {branch}. Make them equal, or name the local one.")
    return branch


def _unchanged(request: ChangeRequest) -> ChangeRequest:
    """The request with its new verdict."""
    now = find_request(request.repository, request.branch)
    if (now.tip, now.base_tip) != (request.tip, request.base_tip):
        raise BisectError("The gate passed, but the branch or its base moved meanwhile. Run this command again.")
    return now


def _score(request: ChangeRequest, result: MergeResult, arguments: dict[str, Any]) -> None:
    """Only a pass leaves a score behind, and the history needs an overridden change's most of all."""
    try:
        scored = record(f"{result.commit}:{request.files[0]}", **settings_for("record", arguments))
    except BisectError as error:
        result.notes.append(f"The merged prompt could not be scored. {error}")
    else:
        result.calls, result.cost, result.dir = scored.calls, scored.cost, scored.dir
        result.notes += scored.notes
