"""Undoing edits of the past, and going back to an older text. Each shows what it will do before it does it."""

from typing import NamedTuple

from fastapi import APIRouter, BackgroundTasks, HTTPException, Request, Response

from ...change.merging import Merge, merge_texts
from ...errors import BisectError
from ...store.history.timeline import Version, names_by_version, timeline
from ...store.requests import changed_files, open_request
from ...store.requests.editing import name_now
from ..changes import change_between, commit_each_hunk, typed_change
from ..choices import choices_in, chosen_text
from ..editable import check_edit, why_read_only
from ..forms import CurrentWorkspace, Fields, Form
from ..publishing import publish
from ..rendering import redirect, render
from ..views import edit_views
from ..workspace import Workspace

router = APIRouter()

_LONGEST_TITLE = 150


class Undoing(NamedTuple):
    """What would be done to the base's tip.

    Attributes:
        live: The files that it concerns, as they are there.
        older: Their texts in the past. One that did not exist is absent.
        merges: Their new texts.
        n_edits: How many edits are undone.
        lost: The later versions whose edits would go too.
        others: The version's files that are no prompts, and so stay as they are.
    """

    title: str
    live: dict[str, str]
    older: dict[str, str]
    merges: dict[str, Merge]
    n_edits: int = 0
    lost: tuple[Version, ...] = ()
    others: tuple[str, ...] = ()

    def texts(self, answers: Fields) -> dict[str, str]:
        """A file that the version added goes, unless something has been added to it since."""
        texts = {name: chosen_text(name, merge, answers) for name, merge in self.merges.items()}
        return {name: text for name, text in texts.items() if name in self.older or text.strip()}


@router.get("/undo")
def preview(http: Request, workspace: CurrentWorkspace) -> Response:
    fields = Fields([(name, http.query_params.get(name, "")) for name in ("sha", "since", "edits", "restore")])
    fields["base"] = workspace.repository.base_tip()
    undoing = _plan(workspace, fields)
    choices = choices_in(undoing.merges)
    # Until the conflicts are settled, the list holds the edits that have none.
    change = typed_change(undoing.live, undoing.texts(Fields([(choice.field, "ours") for choice in choices])))
    edits = edit_views(workspace, change, warn=True)
    return render(http, "undo.html", undoing=undoing, fields=fields, choices=choices, edits=edits)


@router.post("/undo")
def undo(workspace: CurrentWorkspace, form: Form, later: BackgroundTasks) -> Response:
    repository, title = workspace.repository, form.line("title", "Give the change a title that says what it is for.")
    with workspace.writing:
        if form["base"] != repository.base_tip():
            raise BisectError("The live version has changed since you opened the page. Reload it, then try again.")
        undoing = _plan(workspace, form)
        texts = undoing.texts(form)
        for name, text in texts.items():
            check_edit(name, text, [each[name] for each in (undoing.live, undoing.older) if name in each])
        if not (steps := commit_each_hunk(undoing.live, texts, title)):
            raise BisectError("That leaves the live version as it is, so there is nothing to undo.")
        branch = open_request(repository, form["base"], steps, title, form.author)
    later.add_task(publish, repository, branch)
    return redirect("requests", branch)


def _plan(workspace: Workspace, fields: Fields) -> Undoing:
    versions = timeline(workspace.repository.root, fields["base"])
    version = versions.get(fields["sha"])
    if version and fields["restore"]:
        undoing = _restoring(workspace, fields["base"], version, workspace.prompt(fields["restore"]))
    elif version and (since := fields["since"] or version.parent) in versions:
        undoing = _undoing(workspace, fields["base"], version, since, fields["edits"])
    else:
        raise HTTPException(404, "That is not a version that can be undone")
    for name, text in (undoing.older | undoing.live).items():
        if refusal := why_read_only(name, text):
            raise BisectError(f"{refusal.cause} Only an engineer can undo an edit of that file.")
    return undoing


def _undoing(workspace: Workspace, base: str, version: Version, since: str, numbers: str) -> Undoing:
    """Some or all of the edits between two commits, merged with all that came after."""
    repository = workspace.repository
    change = change_between(repository, since, version.sha)
    undone = {number for number in change.all if not numbers or str(number) in numbers.split(",")}
    if problem := change.problem(change.all - undone):
        raise BisectError(f"The prompt would not be valid without that edit: {problem}. Undo the whole version.")
    older = change.render(change.all - undone)
    names = sorted(name for name in {*older, *change.bad} if older.get(name) != change.bad.get(name))
    live = repository.texts(base, names)
    merges = {
        name: merge_texts(name, *(texts.get(name, "") for texts in (change.bad, live, older)))
        for name in names
        if name in live or name not in change.bad
    }
    what = "" if not numbers else "an edit of " if len(undone) == 1 else f"{len(undone)} edits of "
    whose = f"“{version.title[:_LONGEST_TITLE]}”" if since == version.parent else "the versions with the drop"
    files = () if numbers else changed_files(repository.root, since, version.sha)
    others = tuple(name for name in files if not repository.is_prompt(name_now(repository, base, name)))
    older = {name: older[name] for name in merges if name in older}
    return Undoing(f"Undo {what}{whose}", live, older, merges, len(undone), others=others)


def _restoring(workspace: Workspace, base: str, version: Version, file: str) -> Undoing:
    repository = workspace.repository
    names, versions = names_by_version(repository.root, base, file), timeline(repository.root, base)
    if version.sha not in names:
        raise HTTPException(404, "That is not a version of this prompt")
    text, later = repository.text_at(version.sha, names[version.sha]), list(names)[: list(names).index(version.sha)]
    title = f"Go back to the text of “{version.title[:_LONGEST_TITLE]}”"
    lost = tuple(versions[sha] for sha in later)
    return Undoing(title, repository.texts(base, [file]), {file: text}, {file: Merge([text])}, lost=lost)
