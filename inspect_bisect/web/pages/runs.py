"""Every run folder, whether the browser or the command line made it."""

from datetime import datetime
from typing import NamedTuple

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import HTMLResponse

from ...errors import BisectError
from ...report import render_report
from ...report.blocks import Tag
from ...report.wording import describe
from ..folders import RunFolder, run_folders
from ..forms import CurrentWorkspace, Form
from ..jobs import WebJob
from ..paging import Paging
from ..rendering import render
from ..views import job_view, say_edit, with_fewer_cases
from ..workspace import Workspace

router = APIRouter()

_KINDS = {
    "compare": "Gate",
    "run": "Search for the cause",
    "blame": "Effect of each edit",
    "fix": "Search for a fix",
    "record": "Score",
    "noise": "Noise of the suite",
    "log": "History",
}
_OUTCOMES = {"good": "All well", "bad": "Harm found", "unsure": "Undecided"}


class RunRow(NamedTuple):
    """A run as the list shows it."""

    name: str
    kind: str
    title: str
    headline: str
    tag: Tag
    calls: int
    changed_at: datetime
    from_browser: bool


@router.get("/runs")
def run_list(http: Request, workspace: CurrentWorkspace, page: int = 1) -> Response:
    paging = Paging(list(run_folders(workspace.jobs.runs).values()), page)
    jobs = {job.name: job for job in workspace.jobs.all()}
    rows = [_row(folder, jobs.get(folder.path.name)) for folder in paging.items]
    return render(http, "runs.html", rows=rows, paging=paging)


@router.get("/runs/{name}")
def run_page(http: Request, workspace: CurrentWorkspace, name: str) -> Response:
    folder, job = _folder(workspace, name), workspace.jobs.find(name)
    view = job_view(workspace, job) if job else None
    result = view.result if view else folder.result
    report = with_fewer_cases(describe(result)) if result else None
    return render(http, "run.html", row=_row(folder, job), folder=folder, view=view, report=report)


@router.get("/runs/{name}/report.html")
def whole_report(workspace: CurrentWorkspace, name: str) -> Response:
    result = _folder(workspace, name).result
    if result is None:
        raise HTTPException(404, "This run has no report yet")
    # The page brings a policy of its own, which allows just its own style and script.
    return HTMLResponse(render_report(result, "html"), headers={"Content-Security-Policy": "frame-ancestors 'none'"})


@router.post("/stop")
def stop(workspace: CurrentWorkspace, form: Form) -> Response:
    workspace.jobs.stop(_job(workspace, form["run"]))
    return Response(status_code=204)


@router.post("/resume")
def resume(workspace: CurrentWorkspace, form: Form) -> Response:
    job = _job(workspace, form["run"])
    if job.command == "list_cases":
        workspace.list_cases()
    elif job.gate_digest != workspace.gate_digest:
        raise BisectError("The project's settings have changed since this run. Start a new one from its page.")
    else:
        workspace.start(job)
    return Response(status_code=204)


def _row(folder: RunFolder, job: WebJob | None) -> RunRow:
    result = None if job and job.running else folder.result
    command = getattr(result, "command", None) or folder.command or ""
    kind = _KINDS.get(command, "Run")
    subject = job.title if job else " → ".join(dict.fromkeys([result.good, result.bad])) if result else ""
    if result:
        report = describe(result)
        headline, tag = (
            say_edit(report.headline),
            Tag("Finished", "plain") if report.tone == "plain" else Tag(_OUTCOMES[report.tone], report.tone),
        )
    elif job and job.running:
        headline, tag = "", Tag("Running", "unsure")
    else:
        headline, tag = "", Tag("Error", "bad") if folder.ending.get("event") == "error" else Tag("Unfinished", "plain")
    calls, title = result.calls if result else folder.calls, f"{kind}: {subject}" if subject else kind
    return RunRow(folder.path.name, kind, title, headline, tag, calls, folder.changed_at, job is not None)


def _folder(workspace: Workspace, name: str) -> RunFolder:
    if folder := run_folders(workspace.jobs.runs).get(name):
        return folder
    raise HTTPException(404, "There is no such run")


def _job(workspace: Workspace, name: str) -> WebJob:
    if job := workspace.jobs.find(name):
        return job
    raise HTTPException(404, "There is no such run")
