"""The list of change requests, and the page of one."""

from typing import Any, Literal

from fastapi import APIRouter, Request, Response

from ...errors import BisectError
from ...report.wording.cases import case_section
from ...report.wording.phrases import Units
from ...results import CompareResult
from ...store.requests import ChangeRequest, RequestEvent, conflicts, is_pushed, list_requests, pull_request_url
from ..choices import choices_in
from ..editable import why_read_only
from ..fixes import proposed_fix
from ..folders import RunFolder
from ..forms import CurrentWorkspace
from ..paging import Paging
from ..publishing import fetch_failure, push_failure
from ..rendering import render
from ..trust import why_unsafe
from ..views import edit_views, job_view, request_tag
from ..wording import in_brief, linked, report_of, section_in_app
from ..workspace import Workspace

router = APIRouter()

_SIDES = ("Live version", "With this change")


@router.get("/requests")
def request_list(
    http: Request, workspace: CurrentWorkspace, state: Literal["open", "merged", "closed"] = "open", page: int = 1
) -> Response:
    every = list_requests(workspace.repository)
    paging = Paging([request for request in every if request.state == state], page)
    rows = [(request, request_tag(workspace, request)) for request in paging.items]
    counts = {name: sum(request.state == name for request in every) for name in ("open", "merged", "closed")}
    return render(
        http,
        "requests.html",
        rows=rows,
        paging=paging,
        state=state,
        counts=counts,
        fetch_failure=fetch_failure(workspace.repository),
    )


@router.get("/requests/{branch:path}")
def request_page(http: Request, workspace: CurrentWorkspace, branch: str) -> Response:
    request, repository = workspace.request(branch), workspace.repository
    try:
        change = request.change
    except BisectError as error:  # An engineer's branch may hold a prompt that does not parse.
        return render(http, "unreadable_request.html", request=request, problem=str(error))
    verdict = request.gate(workspace.gate_digest) if request.state == "open" else _last_verdict(request)
    jobs = {
        command: job_view(workspace, workspace.request_job(command, request))
        for command in ("compare", "run", "blame", "fix")
    }
    pushed = bool(repository.remote) and is_pushed(repository, branch, request.tip)
    gate = _gate_evidence(workspace, verdict)
    running = [job for job in workspace.jobs.running() if job.branch == branch]
    return render(
        http,
        "request.html",
        request=request,
        tag=request_tag(workspace, request),
        verdict=verdict,
        jobs=jobs,
        reports={
            name: in_brief(view.result, view.job.name, gate["lost"]) for name, view in jobs.items() if view.result
        },
        outdated=[job for job in running if workspace.obstacle(job)],
        unsafe=why_unsafe(repository, request.fork, request.tip),
        earlier=[each.status for each in request.events if (each.kind, each.commit) == ("gate", request.tip)][:-1],
        fix=proposed_fix(workspace, request),
        scoring=job_view(workspace, workspace.job("record", bad=request.tip)),
        edits=edit_views(
            workspace,
            change,
            request.tip,
            warn=request.state == "open" and not request.has_passed(workspace.gate_digest),
        ),
        editable=[name for name, text in change.bad.items() if not why_read_only(name, text)],
        pushed=pushed,
        push_failure=push_failure(repository, branch),
        pull_request=pull_request_url(repository, branch) if pushed else None,
        **gate,
        **_conflicts(request),
    )


def _last_verdict(request: ChangeRequest) -> RequestEvent | None:
    verdict = request.latest("gate")
    return verdict if verdict and verdict.commit == request.tip else None


def _gate_evidence(workspace: Workspace, verdict: RequestEvent | None) -> dict[str, Any]:
    """The note holds the verdict. Its cases are in the run's folder, which may have been cleared."""
    name = verdict.dir.rpartition("/")[2] if verdict else ""
    result = RunFolder(workspace.jobs.runs / name).result if name.strip(".") else None
    if not isinstance(result, CompareResult) or not verdict or not result.bad.startswith(verdict.commit):
        return {"gate_run": "", "gate_report": None, "case_sections": {}, "lost": []}
    units, rows_of = Units(result.scale, result.alpha), linked(result, name)
    sections = {
        kind: section_in_app(section)
        for kind, rows in {"broke": rows_of.cases, "improved": rows_of.improved}.items()
        if (section := case_section(f"Cases that {kind}", rows, units, _SIDES))
    }
    moved = [move for move in result.moved if not move.measure.endswith("_tokens")]  # They have a figure already.
    report = report_of(result.model_copy(update={"recorded": None, "moved": moved}), name)
    return {"gate_run": name, "gate_report": report, "case_sections": sections, "lost": result.regressed_cases}


def _conflicts(request: ChangeRequest) -> dict[str, Any]:
    try:
        found = conflicts(request) if request.state == "open" and request.is_behind else {}
    except BisectError as error:
        return {"conflicts": [], "stuck": str(error)}
    return {"conflicts": choices_in(found), "stuck": ""}
