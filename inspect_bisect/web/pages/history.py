"""A prompt's versions, the origin of each line, and the culprits of the past."""

from contextlib import suppress
from itertools import groupby

from fastapi import APIRouter, HTTPException, Request, Response

from ...change.hunks import TextChange, split_change
from ...errors import BisectError
from ...report.blocks import Cases
from ...results import HunkRow, RunResult
from ...store.history.authorship import origins
from ...store.history.timeline import Version, names_by_version, timeline
from ...store.requests import Repository
from ..changes import change_between, hunk_rows
from ..culprits import past_culprits
from ..editable import why_read_only
from ..forms import CurrentWorkspace, Form
from ..jobs import WebJob
from ..paging import Paging
from ..rendering import redirect, render
from ..scores import BaseScores, Score
from ..views import EDIT_TAGS, JobView, edit_views, job_view, measured_edits_by_commit
from ..wording import MOST_CASES, in_brief
from ..workspace import Workspace

router = APIRouter()

_LISTED_VERSIONS = 10
_split_versions: dict[tuple[Repository, str], list[HunkRow]] = {}


@router.get("/history")
def first_history(workspace: CurrentWorkspace) -> Response:
    return redirect("history", workspace.prompts()[0]) if workspace.prompts() else redirect("")


@router.get("/history/{file:path}")
def history(http: Request, workspace: CurrentWorkspace, file: str, page: int = 1) -> Response:
    board = BaseScores(workspace.repository)
    paging = Paging(board.versions(workspace.prompt(file)), page)
    rows = [(version, board.of_version(version, file), _hunks(workspace, board, version)) for version in paging.items]
    chart = board.chart(file) if paging.number == 1 else None
    return render(http, "history.html", file=file, rows=rows, chart=chart, board=board, paging=paging)


@router.get("/versions/{sha}/{file:path}")
def version_page(http: Request, workspace: CurrentWorkspace, sha: str, file: str) -> Response:
    board, version = BaseScores(workspace.repository), _version(workspace, sha, file)
    own = board.of_version(version, file)
    score = own or board.spanning(version, file)
    fallen = board.fallen_cases(score) if score and score.against else []
    search = job_view(workspace, job) if (job := _search_job(workspace, score)) else None
    result = search.result if search else None
    report = in_brief(result, job.name, [case.id for case in fallen]) if job and result else None
    sections = (each for each in report.sections if any(isinstance(b, Cases) for b in each.blocks)) if report else ()
    confirmed = set(result.broken_cases) if isinstance(result, RunResult) else set()
    others = [case for case in fallen if case.id not in confirmed]
    listed, change = workspace.cases(), _change_of(workspace, version)
    text = workspace.repository.text_at(sha, names_by_version(workspace.repository.root, board.tip, file)[sha])
    return render(
        http,
        "version.html",
        file=file,
        text=text,
        version=version,
        is_live=version == board.versions(file)[0],
        own=own,
        score=score,
        span=[_spanned(workspace, each, score, file) for each in score.span[:_LISTED_VERSIONS]] if score else [],
        scoring=job_view(workspace, _record_job(workspace, version, file)),
        board=board,
        fallen=others[:MOST_CASES],
        n_fallen=len(others),
        inputs={case.id: case.input for case in listed.cases} if listed and fallen else {},
        edits=edit_views(workspace, change, sha),
        files=sorted({hunk.file for hunk in change.hunks}),
        search=search,
        report=report,
        at_fault=_at_fault(workspace, job, result) if job and isinstance(result, RunResult) else [],
        broken=next(iter(sections), None),
        read_only=why_read_only(file, text),
    )


@router.post("/bisect")
def bisect(workspace: CurrentWorkspace, form: Form) -> Response:
    board, file = BaseScores(workspace.repository), form["file"]
    version = _version(workspace, form["sha"], file)
    job = _search_job(workspace, board.of_version(version, file) or board.spanning(version, file))
    if job is None:
        raise BisectError("This version has no drop in its score to explain.")
    workspace.start(job)
    return Response(status_code=204)


@router.post("/score")
def score_version(workspace: CurrentWorkspace, form: Form) -> Response:
    """Without a `sha`, the live one."""
    file = workspace.prompt(form["file"])
    live = workspace.job("record", bad=workspace.repository.base_tip(), subject=file, title=file)
    workspace.start(_record_job(workspace, _version(workspace, form["sha"], file), file) if form["sha"] else live)
    return Response(status_code=204)


@router.get("/lines/{file:path}")
def lines(http: Request, workspace: CurrentWorkspace, file: str) -> Response:
    repository, tip = workspace.repository, workspace.repository.base_tip()
    text = repository.texts(tip, [workspace.prompt(file)])[file]
    numbered = enumerate(origins(repository.root, tip, file, text), 1)
    measured, groups = measured_edits_by_commit(workspace), []
    for origin, run in groupby(numbered, key=lambda row: row[1][1]):
        numbers, texts = zip(*((number, line) for number, (line, _) in run), strict=True)
        edits = (edit for edit in measured[origin.version] if edit.file == file and edit.after.strip())
        groups.append(
            (numbers[0], texts, origin, next((e for e in edits if e.after.strip() in "\n".join(texts)), None))
        )
    # The scores are an aside here, so the page makes do with the latest ones that it has time for.
    board, shown = BaseScores(repository), {origin.version for _, _, origin, _ in groups}
    scores = {each.sha: board.of_version(each, file) for each in board.versions(file) if each.sha in shown}
    return render(http, "lines.html", file=file, groups=groups, scores=scores, board=board, edit_tags=EDIT_TAGS)


@router.get("/culprits")
def culprits(http: Request, workspace: CurrentWorkspace, search: str = "", page: int = 1) -> Response:
    words = search.casefold().split()
    found = [
        culprit
        for culprit in past_culprits(workspace)
        for text in [f"{culprit.edit.before} {culprit.edit.after} {culprit.edit.file} {culprit.title}".casefold()]
        if all(word in text for word in words)
    ]
    return render(
        http, "culprits.html", paging=Paging(found, page), search=search, file=min(workspace.prompts(), default="")
    )


def _version(workspace: Workspace, sha: str, file: str) -> Version:
    root, tip = workspace.repository.root, workspace.repository.base_tip()
    if sha not in names_by_version(root, tip, workspace.prompt(file)):
        raise HTTPException(404, "That is not a version of this prompt")
    return timeline(root, tip)[sha]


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


def _spanned(workspace: Workspace, version: Version, score: Score, file: str) -> tuple[Version, str, JobView | None]:
    """A version in a score's span, with a prompt that it changed, and with the job that would score it by itself."""
    repository, prompts = workspace.repository, workspace.prompts()
    tip = repository.base_tip()
    file = next((name for name in (file, *prompts) if version.sha in names_by_version(repository.root, tip, name)), "")
    is_unscored = file and version != score.span[0]
    return version, file, job_view(workspace, _record_job(workspace, version, file)) if is_unscored else None


def _record_job(workspace: Workspace, version: Version, file: str) -> WebJob:
    return workspace.job("record", bad=version.sha, subject=file, title=version.title)


def _search_job(workspace: Workspace, score: Score | None) -> WebJob | None:
    if score is None or score.tone != "bad" or not score.span:
        return None
    latest, *earlier = score.span
    title = f"{len(score.span)} versions, from “{earlier[-1].title}” on" if earlier else latest.title
    return workspace.job("run", score.against, latest.sha, title=title)


def _at_fault(workspace: Workspace, job: WebJob, result: RunResult) -> list[int | str]:
    """The edits to undo, by the app's numbers. A run numbers the other files that changed too."""
    wanted = {(hunk.file, hunk.line, hunk.before, hunk.after) for hunk in result.hunks if hunk.id in result.revert}
    hunks = change_between(workspace.repository, job.good, job.bad).hunks
    return [hunk.id for hunk in hunks if (hunk.file, hunk.line, hunk.before, hunk.after) in wanted]
