"""`merge`: gate a branch, merge it, and keep its scores."""

import os
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..change.sources.git import GitError, git
from ..config import require_project
from ..digests import digest as digest_of
from ..errors import BisectError
from ..findings import Finding
from ..report.wording import describe
from ..report.wording.findings import add_findings
from ..results import Command, CompareResult, MergeResult
from ..settings import Progress
from ..store.history.remote import fetch
from ..store.history.scores import publish_notes
from ..store.redaction import Redactor
from ..store.requests import (
    ChangeRequest,
    Repository,
    bring_up_to_date,
    change_arguments,
    find_request,
    gate_digest,
    merge_request,
    note_outside_merges,
    settings_for,
)
from .compare import ACCEPT, compare
from .record import record
from .report import load_result


def merge(
    branch: str, *, override: str | None = None, push: bool = False, progress: Progress | None = None, **arguments: Any
) -> MergeResult:
    """Merge a branch into the base if the gate passes on it. The project's config names the prompts and the base.

    The remote is fetched. If the base has moved, it is then merged into the branch, so that the gate sees the text
    that would go live. The verdict and the scores are pushed as notes.

    Args:
        branch: A local branch, or one of the remote's.
        override: A reason to merge without running the gate. The merge commit records it.
        push: Push the merge too, as `push = true` in the config does.
        progress: Hears the plan and the progress.
        **arguments: The eval and the gate's limits, as for `compare`.

    Raises:
        BisectError: For bad input, a failed eval, a conflict, or uncommitted work that is in the way.
    """
    if override is not None and not override.strip():
        raise BisectError("--override needs the reason for merging without a pass. The merge commit records it.")
    arguments["progress"] = progress or Progress()
    repository, problems = _fetched(push)
    repository.require_current_base()
    request = _open_request(repository, branch)
    try:
        result = _gate_and_merge(request, override, arguments)
    finally:  # A verdict was paid for even if the merge then fails.
        if repository.remote and not problems:
            problems = publish_notes(repository.root, repository.remote)
    add_findings(result, [problem for problem in problems if not result.gate or problem not in result.gate.findings])
    if repository.remote and result.commit:
        if repository.pushes_base:
            add_findings(result, [Finding.of("merge_pushed", remote=repository.remote)])
        else:
            words = ["git", "push", repository.remote, repository.base]
            result.commands.append(Command(label="Publish the merge", words=words))
    return result


def _fetched(push: bool) -> tuple[Repository, list[Finding]]:
    """The repository, and why it could not be fetched. A merge that is not pushed can do without."""
    project = require_project()
    project, problems = replace(project, push=push or project.push), []
    repository = project.repository()
    if push and not repository.remote:
        raise BisectError(f"--push needs a remote. Add one named origin, or set `remote` in {project.file}.")
    try:
        if repository.remote:
            fetch(repository.root, repository.remote, branches=True)
    except GitError as error:
        if repository.pushes_base:
            raise
        problems.append(Finding.of("not_fetched", remote=repository.remote, why=Redactor()(str(error))))
    return project.repository(), problems  # Only now may a CI job's clone show which branch is the base.


def _open_request(repository: Repository, name: str) -> ChangeRequest:
    """A branch's request, brought up to date."""
    branch = _local_branch(repository, name)
    note_outside_merges(repository, branch)
    request = find_request(repository, branch)
    if request.state == "open" and request.tip != repository.tip(request.branch):
        raise BisectError(f"{repository.remote} has later commits on {request.branch}. Pull them, then try again.")
    if request.state != "open":
        raise BisectError(f"The change request of {request.branch} is {request.state}, so it cannot be merged.")
    if request.is_behind:
        bring_up_to_date(request)
        request = find_request(repository, request.branch)
    if not request.files:
        raise BisectError(f"{request.branch} has the same prompts as {repository.base}, so there is nothing to gate.")
    return request


def _gate_and_merge(request: ChangeRequest, override: str | None, arguments: dict[str, Any]) -> MergeResult:
    repository, digest = request.repository, gate_digest(arguments)
    result = MergeResult(good=repository.base, bad=request.branch, status="merged")
    if not (override or _has_passed_here(request, digest)):
        # The same gate always has the same folder, so running this command again resumes it.
        # Losses are accepted after a look at the draws, so those draws are no evidence for what is left.
        name = digest_of([digest, sorted(accepted)]) if (accepted := list(arguments.get("accept", ()))) else digest
        usual = f".bisect/merge-{request.base_tip[:7]}-{request.tip[:7]}-{name[:4]}"
        in_folder: dict[str, Any] = {"dir": arguments.get("dir") or usual}
        change = change_arguments(repository, request.base_tip, request.tip)
        gate = compare(**(arguments | change | in_folder), record=True)
        folder = os.path.relpath(gate.dir or usual, repository.root)
        verdict = {"status": gate.status, "text": describe(gate).headline, "dir": folder}
        request.add(
            "gate", base=request.base_tip, gate_digest=digest, accepted=list(map(str, gate.accepted_cases)), **verdict
        )
        result.gate, result.dir, result.calls = gate, gate.dir, gate.calls
        if gate.status != "passed":
            gate.commands = [_for_merge(each, request) if each.label == ACCEPT else each for each in gate.commands]
            return result.model_copy(update={"status": gate.status, "commands": gate.commands})
        request = _unchanged(request)

    result.commit = merge_request(request, digest, override=override or "")
    if not request.has_passed(digest):
        result.override = override
        _score(request, result, arguments)
    return result


def _for_merge(accept: Command, request: ChangeRequest) -> Command:
    """`merge` takes the gate's options, but no others that say what is compared."""
    options = accept.words[4:]
    kept = [word for word, before in zip(options, ["", *options], strict=False) if "--prompt" not in (word, before)]
    return Command(label=accept.label, words=["inspect-bisect", "merge", request.branch, *kept])


def _has_passed_here(request: ChangeRequest, digest: str) -> bool:
    """Whoever can push can write a note, so a pass counts only with its run's folder."""
    if request.has_passed(digest) and (verdict := request.gate(digest)):
        with suppress(BisectError):
            gate = load_result(request.repository.root / verdict.dir)
            return isinstance(gate, CompareResult) and gate.passed and gate.bad.startswith(verdict.commit)
    return False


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
        add_findings(result, [Finding.of("not_scored", name="The merged prompt", why=str(error))])
    else:
        result.calls, result.cost, result.dir = scored.calls, scored.cost, scored.dir
        add_findings(result, scored.findings)
