"""What can be done to a change request. Each form names the tip that its page showed."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Literal

from fastapi import APIRouter, BackgroundTasks, Depends, Response

from ...errors import BisectError
from ...report.wording.hunks import gist
from ...results import CompareResult
from ...store.history import CommitDraft
from ...store.requests import ChangeRequest, bring_up_to_date, conflicts, merge_request, revise
from ..changes import hunk_rows
from ..choices import chosen_text
from ..editable import check_edit
from ..fixes import proposed_fix
from ..forms import CurrentWorkspace, Fields, Form
from ..jobs import Acceptance
from ..publishing import publish
from ..rendering import redirect
from ..trust import why_unsafe
from ..workspace import Workspace

router = APIRouter(prefix="/actions")


def _as_shown(workspace: CurrentWorkspace, form: Form) -> ChangeRequest:
    return workspace.request(form["branch"], form["tip"])


OpenRequest = Annotated[ChangeRequest, Depends(_as_shown)]


@router.post("/start/{command}")
def start(
    command: Literal["compare", "run", "blame", "fix"], workspace: CurrentWorkspace, request: OpenRequest
) -> Response:
    if request.is_behind:
        raise BisectError("The live version has changed since you opened the page. Reload it, then try again.")
    if not request.files:
        raise BisectError("This change request has no edit left to test.")
    workspace.start(workspace.request_job(command, request))
    return redirect("requests", request.branch)


@router.post("/accept")
def accept(workspace: CurrentWorkspace, request: OpenRequest, form: Form) -> Response:
    """Run the gate again, on new calls, without the lost cases that a reviewer has named."""
    job = workspace.request_job("compare", request)
    if job.name != form["run"]:  # A second click.
        return redirect("requests", request.branch)
    gate = workspace.jobs.folder(job).result
    lost = gate.regressed_cases if isinstance(gate, CompareResult) and gate.has_acceptable_losses else []
    cases = [str(case) for number, case in enumerate(lost) if f"case-{number}" in form]
    if not cases:
        raise BisectError("Tick the cases whose loss you accept.")
    reason = form.line("reason", "Say why these cases may get worse. The history keeps the reason.")
    acceptance = Acceptance(cases=[*job.acceptance.cases, *cases], author=form.author, reason=reason)
    workspace.start(job.again().model_copy(update={"acceptance": acceptance}))
    return redirect("requests", request.branch)


@router.post("/update")
def update(workspace: CurrentWorkspace, request: OpenRequest, form: Form, later: BackgroundTasks) -> Response:
    if form["base"] != request.base_tip or not request.is_behind:
        raise BisectError("The live version has changed again since you opened the page. Reload it, then try again.")
    resolved = {name: chosen_text(name, merge, form) for name, merge in conflicts(request).items()}
    _check(request, resolved, request.base_tip)
    bring_up_to_date(request, form.author, resolved)
    workspace.stop_runs_of(request.branch)
    later.add_task(publish, workspace.repository, request.branch)
    updated = workspace.request(request.branch)
    # Someone who has just chosen between two texts will want to read the outcome before paying to test it.
    if updated.files and not resolved:
        with suppress(BisectError):  # The page then offers the gate, and says what is in the way.
            workspace.start(workspace.request_job("compare", updated))
    return redirect("requests", request.branch)


@router.post("/drop")
def drop_hunk(workspace: CurrentWorkspace, request: OpenRequest, form: Form, later: BackgroundTasks) -> Response:
    change = request.change
    rows = [row for row in hunk_rows(change) if str(row.id) in form["hunk"].split(",")]
    if not rows:
        raise BisectError("This change request has no such edit. Reload the page.")
    kept = change.all - {int(row.id) for row in rows}
    if problem := change.problem(kept):
        raise BisectError(f"The prompt would not be valid without that edit: {problem}. Edit the text instead.")
    texts = change.render(kept)
    if texts.keys() != change.bad.keys():
        raise BisectError("That edit adds or removes a whole file, so only an engineer can drop it.")
    changed = {name: text for name, text in texts.items() if text != change.bad[name]}
    summary = f"Drop the edit “{gist(rows[0])}”" if len(rows) == 1 else f"Drop {len(rows)} edits"
    return _save(workspace, request, changed, summary, form, later)


@router.post("/take-fix")
def take_fix(workspace: CurrentWorkspace, request: OpenRequest, form: Form, later: BackgroundTasks) -> Response:
    fix = proposed_fix(workspace, request)
    if not fix:
        raise BisectError("No fix has been proposed for this text. Reload the page.")
    return _save(workspace, request, fix, "Take the proposed text", form, later)


@router.post("/merge")
def merge(workspace: CurrentWorkspace, request: OpenRequest, form: Form) -> Response:
    if cause := why_unsafe(workspace.repository, request.fork, request.tip):
        raise BisectError(f"Only an engineer can merge this change. {cause}")
    reason = form.line("reason", "Say why this should go live without a pass.") if "override" in form else ""
    commit = merge_request(request, workspace.gate_digest, form.author, reason)
    workspace.stop_runs_of(request.branch)
    if not request.has_passed(workspace.gate_digest):
        # Only a pass leaves a score behind, and the history needs this one most of all.
        with suppress(BisectError):
            workspace.start(workspace.job("record", bad=commit, subject=request.files[0], title=request.title))
    return redirect("requests", request.branch)


@router.post("/approve")
def approve(request: OpenRequest, form: Form) -> Response:
    request.add("approved", author=form.author)
    return redirect("requests", request.branch)


@router.post("/close")
def close(workspace: CurrentWorkspace, request: OpenRequest, form: Form) -> Response:
    request.add("closed", author=form.author)
    workspace.stop_runs_of(request.branch)
    return redirect("requests", request.branch)


@router.post("/reopen")
def reopen(workspace: CurrentWorkspace, form: Form) -> Response:
    request = workspace.request(form["branch"])
    if request.state == "closed":
        request.add("reopened", author=form.author)
    return redirect("requests", request.branch)


@router.post("/comment")
def comment(workspace: CurrentWorkspace, form: Form) -> Response:
    request = workspace.request(form["branch"])
    request.add("comment", author=form.author, text=form.note("comment", "Write a comment first."))
    return redirect("requests", request.branch)


@router.post("/push")
def push(workspace: CurrentWorkspace, request: OpenRequest) -> Response:
    publish(workspace.repository, request.branch)
    return redirect("requests", request.branch)


def _check(request: ChangeRequest, texts: Mapping[str, str], other: str) -> None:
    """A mix of two versions is a new text, and is checked like a typed one."""
    versions = [request.repository.texts(commit, list(texts)) for commit in (other, request.tip)]
    for name, text in texts.items():
        check_edit(name, text, [version[name] for version in versions if name in version])


def _save(
    workspace: Workspace,
    request: ChangeRequest,
    texts: dict[str, str],
    summary: str,
    form: Fields,
    later: BackgroundTasks,
) -> Response:
    _check(request, texts, request.fork)
    revise(request, [CommitDraft(f"{summary}\n", texts)], summary, form.author)
    workspace.stop_runs_of(request.branch)
    later.add_task(publish, workspace.repository, request.branch)
    return redirect("requests", request.branch)
