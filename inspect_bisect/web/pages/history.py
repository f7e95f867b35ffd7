"""A prompt's versions, the origin of each line, and the culprits of the past."""

from contextlib import suppress
from itertools import groupby

from fastapi import APIRouter, BackgroundTasks, HTTPException, Request, Response

from ...change.hunks import TextChange, split_change
from ...errors import BisectError
from ...report.blocks import Cases
from ...results import HunkRow
from ...store.history.timeline import Version, line_origins, names_by_version, timeline
from ...store.requests import Repository, open_request
from ..changes import change_between, commit_each_hunk, hunk_rows
from ..culprits import past_culprits
from ..editable import check_edit, why_read_only
from ..forms import CurrentWorkspace, Form
from ..jobs import WebJob
from ..paging import Paging
from ..publishing import publish
from ..rendering import redirect, render
from ..scores import BaseScores
from ..views import EDIT_TAGS, MOST_CASES, edit_views, in_brief, job_view, measured_edits_by_commit
from ..workspace import Workspace

router = APIRouter()

_split_versions: dict[tuple[Repository, str], list[HunkRow]] = {}


@router.get("/history")
def first_history(workspace: CurrentWorkspace) -> Response:
    return redirect("history", workspace.prompts()[0])


@router.get("/history/{file:path}")
def history(http: Request, workspace: CurrentWorkspace, file: str, page: int = 1) -> Response:
    board = BaseScores(workspace.repository)
    paging = Paging(board.versions(workspace.prompt(file)), page)
    rows = [(version, board.of_version(version, file), _hunks(workspace, board, version)) for version in paging.items]
    chart = board.chart(file) if paging.number == 1 else None
    return render(http, "history.html", file=file, rows=rows, chart=chart, board=board, paging=paging)


@router.get("/versions/{sha}/{file:path}")
def version_page(http: Request, workspace: CurrentWorkspace, sha: str, file: str) -> Response:
    board = BaseScores(workspace.repository)
    version, versions = _version(workspace, sha, file), board.versions(file)
    score, position = board.of_version(version, file), versions.index(version)
    fallen = board.fallen_cases(score) if score and score.against else []
    search = job_view(workspace, job) if (job := _search_job(workspace, board, version, file)) else None
    report = in_brief(search.result) if search and search.result else None
    with_cases = (
        (each for each in report.sections if any(isinstance(block, Cases) for block in each.blocks))
        if report
        else iter(())
    )
    listed, text = workspace.cases(), _text_at(workspace, version, file)
    return render(
        http,
        "version.html",
        file=file,
        text=text,
        version=version,
        is_live=position == 0,
        earlier=versions[position + 1] if position + 1 < len(versions) else None,
        score=score,
        board=board,
        fallen=fallen[:MOST_CASES],
        n_fallen=len(fallen),
        inputs={case.id: case.input for case in listed.cases} if listed and fallen else {},
        edits=edit_views(workspace, _change_of(workspace, version), sha),
        search=search,
        report=report,
        broken=next(with_cases, None),
        read_only=why_read_only(file, text),
    )


@router.post("/bisect")
def bisect(workspace: CurrentWorkspace, form: Form) -> Response:
    version = _version(workspace, form["sha"], form["file"])
    job = _search_job(workspace, BaseScores(workspace.repository), version, form["file"])
    if job is None:
        raise BisectError("This version has no drop in its score to explain.")
    workspace.start(job)
    return redirect("versions", f"{version.sha}/{form['file']}")


@router.post("/score")
def score_live_version(workspace: CurrentWorkspace, form: Form) -> Response:
    file = workspace.prompt(form["file"])
    workspace.start(workspace.job("record", bad=workspace.repository.base_tip(), subject=file, title=file))
    return redirect("")


@router.post("/roll-back")
def roll_back(workspace: CurrentWorkspace, form: Form, later: BackgroundTasks) -> Response:
    repository, file = workspace.repository, form["file"]
    version, base = _version(workspace, form["sha"], file), repository.base_tip()
    live, old = repository.texts(base, [file]), _text_at(workspace, version, file)
    if old == live[file]:
        raise BisectError("The live prompt has exactly this text already, so there is nothing to roll back.")
    check_edit(file, old, [old, live[file]])
    title = f"Roll back to “{version.title}”"
    branch = open_request(repository, base, commit_each_hunk(live, {file: old}), title, form.author)
    later.add_task(publish, repository, branch)
    return redirect("requests", branch)


@router.get("/lines/{file:path}")
def lines(http: Request, workspace: CurrentWorkspace, file: str) -> Response:
    repository, board = workspace.repository, BaseScores(workspace.repository)
    text = repository.texts(board.tip, [workspace.prompt(file)])[file]
    origins = line_origins(repository.root, board.tip, file)
    numbered = list(enumerate(zip(origins, text.replace("\r\n", "\n").split("\n"), strict=False), 1))
    measured, groups = measured_edits_by_commit(workspace), []
    for sha, run in groupby(numbered, key=lambda row: row[1][0]):
        numbers, texts = zip(*((number, line) for number, (_, line) in run), strict=True)
        joined, version = "\n".join(texts), board.timeline[sha]
        edits = (edit for edit in measured[sha] if edit.file == file and edit.after.strip())
        own = next((edit for edit in edits if edit.after.strip() in joined), None)
        groups.append((numbers[0], texts, version, board.of_version(version, file), own))
    return render(http, "lines.html", file=file, groups=groups, board=board, edit_tags=EDIT_TAGS)


@router.get("/culprits")
def culprits(http: Request, workspace: CurrentWorkspace, search: str = "", page: int = 1) -> Response:
    words = search.casefold().split()
    found = [
        culprit
        for culprit in past_culprits(workspace)
        for text in [f"{culprit.edit.before} {culprit.edit.after} {culprit.edit.file} {culprit.title}".casefold()]
        if all(word in text for word in words)
    ]
    return render(http, "culprits.html", paging=Paging(found, page), search=search, file=workspace.prompts()[0])


def _version(workspace: Workspace, sha: str, file: str) -> Version:
    root, tip = workspace.repository.root, workspace.repository.base_tip()
    if sha not in names_by_version(root, tip, workspace.prompt(file)):
        raise HTTPException(404, "That is not a version of this prompt")
    return timeline(root, tip)[sha]


def _text_at(workspace: Workspace, version: Version, file: str) -> str:
    repository = workspace.repository
    return repository.text_at(version.sha, names_by_version(repository.root, repository.base_tip(), file)[version.sha])


def _change_of(workspace: Workspace, version: Version) -> TextChange:
    """A first version has no hunks, and neither has one that cannot be split."""
    if version.parent:
        with suppress(BisectError):
            return change_between(workspace.repository, version.parent, version.sha)
    return split_change({}, {})


def _hunks(workspace: Workspace, board: BaseScores, version: Version) -> list[HunkRow]:
    """Splitting a long prompt takes a while too, so it shares the page's time for reading."""
    key = workspace.repository, version.sha
    if key not in _split_versions and board.may_read():
        _split_versions[key] = hunk_rows(_change_of(workspace, version))
    return _split_versions.get(key, [])


def _search_job(workspace: Workspace, board: BaseScores, version: Version, file: str) -> WebJob | None:
    score = board.of_version(version, file)
    if score is None or score.tone != "bad":
        return None
    return workspace.job("run", score.against, version.sha, title=version.title)
