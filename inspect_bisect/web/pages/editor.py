"""Editing a prompt: its live hunks, a try on one case, and the submission."""

from dataclasses import dataclass

from fastapi import APIRouter, BackgroundTasks, HTTPException, Request, Response

from ...change.hunks import split_change
from ...errors import BisectError
from ...store.history import CommitDraft
from ...store.history.branches import write_commits
from ...store.history.timeline import timeline
from ...store.requests import ChangeRequest, open_request, revise
from ..changes import commit_each_hunk
from ..editable import check_edit, why_read_only, with_line_ends
from ..forms import CurrentWorkspace, Fields, Form
from ..publishing import publish
from ..rendering import redirect, render
from ..views import edit_views, job_view
from ..workspace import Workspace

router = APIRouter()

_OFFERED_CASES = 20


@dataclass(frozen=True)
class Draft:
    """A text from the editor.

    Attributes:
        start: The commit that it was started from.
        saved: The file's text there.
        request: The change request that it revises, if any.
    """

    file: str
    text: str
    start: str
    saved: str
    request: ChangeRequest | None

    def check(self) -> None:
        if self.text == self.saved:
            raise BisectError("Nothing has changed yet. Edit the text first.")
        check_edit(self.file, self.text, [self.saved])


@router.get("/edit/{file:path}")
def editor(http: Request, workspace: CurrentWorkspace, file: str, branch: str = "") -> Response:
    request = workspace.request(branch) if branch else None
    start = request.tip if request else workspace.repository.base_tip()
    text = _saved_text(workspace, start, file)
    values = {"file": file, "text": text, "start": start, "request": request}
    return render(http, "editor.html", **values, read_only=why_read_only(file, text))


@router.post("/edits")
def live_edits(http: Request, workspace: CurrentWorkspace, form: Form) -> Response:
    draft, problem = _draft(workspace, form), ""
    if draft.text == draft.saved:
        return render(http, "parts/edits.html", edits=[], problem="", warnings=[], is_stale=False)
    try:
        draft.check()
    except BisectError as error:
        problem = str(error)
    try:
        change = split_change({draft.file: draft.saved}, {draft.file: draft.text})
    except BisectError as error:
        raise BisectError(problem or str(error)) from None
    now = draft.request.tip if draft.request else workspace.repository.base_tip()
    is_stale = workspace.repository.texts(now, [draft.file]) != {draft.file: draft.saved}
    edits = edit_views(workspace, change, warn=True)
    warnings = [
        each.replace("the bad version", "your draft").replace("the good version", "the saved text")
        for each in change.warnings
    ]
    return render(http, "parts/edits.html", edits=edits, problem=problem, warnings=warnings, is_stale=is_stale)


@router.get("/cases")
def matching_cases(http: Request, workspace: CurrentWorkspace, search: str = "") -> Response:
    listed = workspace.cases()
    wanted = search.casefold()
    cases = [case for case in listed.cases if wanted in f"{case.id} {case.input}".casefold()] if listed else []
    return render(http, "parts/cases.html", cases=cases[:_OFFERED_CASES], n_matches=len(cases), is_loaded=bool(listed))


@router.post("/try")
def try_draft(workspace: CurrentWorkspace, form: Form) -> Response:
    draft, listed = _draft(workspace, form), workspace.cases()
    draft.check()
    if listed is None or form["case"] not in {str(case.id) for case in listed.cases}:
        raise BisectError("Choose a test case from the list first.")
    # No branch leads to this commit, so git removes it in time.
    base = workspace.repository.base_tip()
    [commit] = write_commits(workspace.repository.root, base, [CommitDraft("Try a draft\n", {draft.file: draft.text})])
    job = workspace.job("preview", base, commit, subject=form["case"])
    workspace.start(job)
    return redirect("tries", job.name)


@router.get("/tries/{name}")
def tried(http: Request, workspace: CurrentWorkspace, name: str) -> Response:
    job = workspace.jobs.find(name)
    if job is None or job.command != "preview":
        raise HTTPException(404)
    return render(http, "parts/tried.html", view=job_view(workspace, job))


@router.post("/submit")
def submit(workspace: CurrentWorkspace, form: Form, later: BackgroundTasks) -> Response:
    draft = _draft(workspace, form)
    draft.check()
    title, author = form.line("title", "Give the change a title that says what it is for."), form.author
    steps = commit_each_hunk({draft.file: draft.saved}, {draft.file: draft.text})
    if draft.request:
        branch = revise(draft.request, draft.start, steps, title, author)
        workspace.stop_runs_of(branch)
    else:
        branch = open_request(workspace.repository, draft.start, steps, title, author)
    later.add_task(publish, workspace.repository, branch)
    return redirect("requests", branch)


def _draft(workspace: Workspace, form: Fields) -> Draft:
    repository, start = workspace.repository, form["start"]
    request = workspace.request(form["branch"]) if form["branch"] else None
    if start not in timeline(repository.root, request.tip if request else repository.base_tip()):
        raise BisectError(
            "The version that this draft was started from is no longer in the history. Copy your text, discard the "
            "draft, and paste it in again."
        )
    saved = _saved_text(workspace, start, form["file"])
    return Draft(form["file"], with_line_ends(form["text"], saved), start, saved, request)


def _saved_text(workspace: Workspace, commit: str, file: str) -> str:
    texts = workspace.repository.texts(commit, [file])
    if file not in texts:
        raise HTTPException(404, "That is not one of this project's prompts")
    return texts[file]
