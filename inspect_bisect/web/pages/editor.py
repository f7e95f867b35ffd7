"""Editing a prompt: its live hunks, a try on one case, and the submission."""

from contextlib import suppress

from fastapi import APIRouter, BackgroundTasks, HTTPException, Request, Response
from fastapi.responses import PlainTextResponse

from ...change.merging import as_typed
from ...errors import BisectError
from ...store.drafts import Draft
from ...store.requests import open_request, revise
from ..changes import change_between, commit_each_hunk, typed_change
from ..chat import Message, read_messages, write_messages
from ..choices import PREFIX, choices_in
from ..drafting import RebasedDraft
from ..editable import why_read_only
from ..forms import CurrentWorkspace, Fields, Form
from ..jobs import WebJob
from ..publishing import publish
from ..rendering import redirect, render
from ..views import EditView, edit_views, job_view
from ..wording import error_text
from ..workspace import Workspace

router = APIRouter()

_OFFERED_CASES = 20
_FIELDS = ("id", "page", "revision", "file", "branch", "title", "author")


@router.get("/edit/{file:path}")
def editor(
    http: Request, workspace: CurrentWorkspace, file: str, branch: str = "", draft: str = "", as_text: bool = False
) -> Response:
    stored = workspace.drafts.find(draft)
    opened = stored.for_a_new_page() if stored else Draft(file=file, branch=branch, original="", text="")
    rebased = RebasedDraft.of(workspace.repository, opened)
    if not stored:
        if rebased.current is None:
            raise HTTPException(404, "That is not one of this project's prompts")
        opened.file, opened.original, opened.text = rebased.file, *[as_typed(rebased.current)] * 2
    return render(
        http,
        "editor.html",
        draft=opened,
        file=rebased.file,
        request=rebased.request,
        messages=[] if as_text else read_messages(rebased.file, opened.text),
        read_only=None if stored else why_read_only(rebased.file, opened.original),
        others=[each for each in workspace.drafts.all() if each.file == opened.file and each.id != opened.id],
    )


@router.post("/drafts")
def save_draft(workspace: CurrentWorkspace, form: Form) -> Response:
    saved = workspace.drafts.save(_draft(form))
    return PlainTextResponse(saved.id if saved else "")


@router.post("/discard")
def discard_draft(workspace: CurrentWorkspace, form: Form) -> Response:
    workspace.drafts.discard(_draft(form))
    return redirect("")


@router.post("/edits")
def live_edits(http: Request, workspace: CurrentWorkspace, form: Form) -> Response:
    rebased = RebasedDraft.of(workspace.repository, _draft(form))
    draft, problem, warnings = rebased.draft, "", []
    edits: list[EditView] = []
    if draft.text != draft.original:
        try:
            rebased.check()
        except BisectError as error:
            problem = error_text(error)
        with suppress(BisectError):  # A text that cannot be split cannot be submitted either, which will say why.
            change = typed_change({rebased.file: rebased.current or draft.original}, {rebased.file: rebased.text})
            edits = edit_views(workspace, change, warn=True)
            warnings = [
                each.replace("the bad version", "your draft").replace("the good version", "the saved text")
                for each in change.warnings
            ]
    job = max(_tries(workspace, draft), key=lambda job: str(job.started), default=None)
    return render(
        http,
        "parts/draft.html",
        rebased=rebased,
        choices=choices_in({rebased.file: rebased.merge}),
        edits=edits,
        problem=problem,
        warnings=warnings,
        tried=job and job_view(workspace, job),
    )


@router.get("/cases")
def matching_cases(http: Request, workspace: CurrentWorkspace, search: str = "") -> Response:
    listed = workspace.cases()
    wanted = search.casefold()
    cases = [case for case in listed.cases if wanted in f"{case.id} {case.input}".casefold()] if listed else []
    return render(http, "parts/cases.html", cases=cases[:_OFFERED_CASES], n_matches=len(cases), is_loaded=bool(listed))


@router.post("/try")
def try_draft(workspace: CurrentWorkspace, form: Form) -> Response:
    rebased, listed = RebasedDraft.of(workspace.repository, _draft(form)), workspace.cases()
    rebased.check()
    if listed is None or form["case"] not in {str(case.id) for case in listed.cases}:
        raise BisectError("Choose a test case from the list first.")
    base, commit = workspace.repository.base_tip(), rebased.commit_on_base()
    if not change_between(workspace.repository, base, commit).hunks:
        raise BisectError("This is the same as the live version, so there is nothing to compare.")
    job = workspace.job("preview", base, commit, subject=form["case"], title=f"{rebased.file}, on {form['case']}")
    for earlier in _tries(workspace, rebased.draft):
        if earlier.name != job.name:
            workspace.jobs.stop(earlier)
    workspace.start(job.model_copy(update={"draft": (rebased.draft.id, rebased.digest)}))
    return Response(status_code=204)


@router.post("/submit")
def submit(workspace: CurrentWorkspace, form: Form, later: BackgroundTasks) -> Response:
    repository, draft = workspace.repository, _draft(form)
    title, author = form.line("title", "Give the change a title that says what it is for."), form.author
    with workspace.writing:
        rebased = RebasedDraft.of(repository, draft)
        steps = commit_each_hunk({rebased.file: rebased.check()}, {rebased.file: rebased.text}, title)
        if rebased.request:
            branch = rebased.request.branch
            if steps:  # There are none after a second click.
                revise(rebased.request, steps, title, author)
                workspace.stop_runs_of(branch)
        elif steps:
            branch = open_request(repository, rebased.start, steps, title, author)
        else:
            raise BisectError("The live version has these edits already, so there is nothing to submit.")
    workspace.drafts.discard(draft)
    later.add_task(publish, repository, branch)
    return redirect("requests", branch)


def _draft(form: Fields) -> Draft:
    """Nothing in it is trusted. Its text is checked against what is in git when it is tried or submitted."""
    text = as_typed(form["text"])
    with suppress(ValueError):
        if "role" in form:
            rows = zip(form.every("role"), form.every("content"), form.every("origin"), strict=True)
            messages = [Message(role, content, int(origin) if origin else None) for role, content, origin in rows]
            text = write_messages(form["chat"], text, messages)
        choices = {name: value for name, value in form.items() if name.startswith(PREFIX)}
        about = {name: form[name] for name in _FIELDS}
        return Draft.model_validate({**about, "original": as_typed(form["original"]), "text": text, "choices": choices})
    raise BisectError("This page is out of date. Copy your text, reload the page, and paste it in again.")


def _tries(workspace: Workspace, draft: Draft) -> list[WebJob]:
    return [job for job in workspace.jobs.all() if job.draft[0] == draft.id]
