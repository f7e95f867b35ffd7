"""Every run folder, whether the browser or the command line made it."""

from datetime import datetime
from typing import NamedTuple

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import HTMLResponse

from ...errors import BisectError
from ...report import render_report
from ...report.blocks import Tag
from ..folders import RunFolder, run_folders
from ..forms import CurrentWorkspace, Form
from ..jobs import WebJob
from ..paging import Paging
from ..rendering import redirect, render
from ..transcripts import read_transcripts
from ..views import job_view
from ..wording import RUN_KINDS, case_rows, linked, report_of
from ..workspace import Workspace

router = APIRouter()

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
    report = report_of(result, name) if result else None
    obstacle = _obstacle(workspace, job) if job else ""
    return render(http, "run.html", row=_row(folder, job), folder=folder, view=view, report=report, obstacle=obstacle)


@router.get("/runs/{name}/transcripts")
def transcripts(http: Request, workspace: CurrentWorkspace, name: str, case: str) -> Response:
    folder = _folder(workspace, name)
    rows = case_rows(folder.result) if folder.result else []
    row = next((row for row in rows if str(row.id) == case), None)
    if row is None or row.transcripts is None:
        raise HTTPException(404, "This run has no transcripts of that case")
    sides = read_transcripts(row.transcripts, folder.path)
    return render(
        http, "transcripts.html", run=_row(folder, workspace.jobs.find(name)), folder=folder, case=row, sides=sides
    )


@router.get("/runs/{name}/report.html")
def whole_report(workspace: CurrentWorkspace, name: str) -> Response:
    result = _folder(workspace, name).result
    if result is None:
        raise HTTPException(404, "This run has no report yet")
    # The page brings a policy of its own, which allows just its own style and script.
    return HTMLResponse(
        render_report(linked(result, name), "html"), headers={"Content-Security-Policy": "frame-ancestors 'none'"}
    )


@router.post("/stop")
def stop(workspace: CurrentWorkspace, form: Form) -> Response:
    workspace.jobs.stop(_job(workspace, form["run"]))
    return Response(status_code=204)


@router.post("/resume")
def resume(workspace: CurrentWorkspace, form: Form) -> Response:
    job = _job(workspace, form["run"])
    if job.command == "list_cases":
        workspace.list_cases()
    else:
        workspace.start(job)
    return Response(status_code=204)


@router.post("/again")
def run_again(workspace: CurrentWorkspace, form: Form) -> Response:
    """With new calls, where resuming would give the same answer or meet the same error."""
    job = _job(workspace, form["run"]).again()
    if not workspace.jobs.current(job).started:  # It has after a second click.
        workspace.start(job)
    return redirect("runs") if "from_run" in form else Response(status_code=204)


def _obstacle(workspace: Workspace, job: WebJob) -> str:
    try:
        is_latest = workspace.jobs.latest(job).name == job.name
        return workspace.obstacle(job) or ("" if is_latest else "It has been run again since. See the list of runs.")
    except BisectError as error:  # Its branch is gone.
        return str(error)


def _row(folder: RunFolder, job: WebJob | None) -> RunRow:
    result = None if job and job.running else folder.result
    command = getattr(result, "command", None) or folder.command or ""
    kind = RUN_KINDS.get(command, "Run")
    subject = job.title if job else " → ".join(dict.fromkeys([result.good, result.bad])) if result else ""
    if result:
        report = report_of(result, folder.path.name)
        headline, tag = (
            report.headline,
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
