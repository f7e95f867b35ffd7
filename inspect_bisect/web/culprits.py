"""The edits that were shown to cause a regression, and whether a draft brings one back."""

from datetime import datetime
from difflib import SequenceMatcher
from typing import NamedTuple

from ..change.hunks import Hunk
from ..store.requests import MeasuredEdit, read_events
from .folders import run_folders
from .outcomes import measured_edits
from .workspace import Workspace

_RUNS_SEARCHED = 200
_ALIKE = 0.8


class PastCulprit(NamedTuple):
    """A culprit, with the change request and the run in which it was found. Either name may be empty."""

    edit: MeasuredEdit
    found_at: datetime
    title: str
    branch: str
    run: str


def past_culprits(workspace: Workspace) -> list[PastCulprit]:
    """Those in git's notes, and those that the command line has found. The latest first."""
    folders = run_folders(workspace.jobs.runs)
    found = [
        PastCulprit(edit, event.at, event.text, event.branch, run if run in folders else "")
        for event in reversed(read_events(workspace.repository.root))
        for run in [event.dir.rpartition("/")[2]]
        for edit in event.edits
    ]
    for name, folder in list(folders.items())[:_RUNS_SEARCHED]:
        if folder.command in ("run", "fix", None) and folder.result:
            found += [PastCulprit(edit, folder.changed_at, "", "", name) for edit in measured_edits(folder.result)]
    distinct: dict[tuple[str, str], PastCulprit] = {}
    for culprit in found:
        if culprit.edit.verdict in ("culprit", "harms"):
            distinct.setdefault((culprit.edit.before, culprit.edit.after), culprit)
    return sorted(distinct.values(), key=lambda culprit: culprit.found_at, reverse=True)


def brought_back(hunk: Hunk, culprits: list[PastCulprit]) -> PastCulprit | None:
    """The past culprit that a hunk repeats, in the same words or nearly."""
    return next((culprit for culprit in culprits if _repeats(hunk, culprit.edit)), None)


def _repeats(hunk: Hunk, edit: MeasuredEdit) -> bool:
    if not edit.after.strip():
        return _likeness(hunk.before, edit.before) >= _ALIKE > _likeness(hunk.after, edit.before)
    # Nearer to the harmful wording than the text was, and than it is to the wording that was fine.
    likeness = _likeness(hunk.after, edit.after)
    if likeness < _ALIKE or likeness <= _likeness(hunk.before, edit.after):
        return False
    return likeness == 1 or likeness > _likeness(hunk.after, edit.before)


def _likeness(text: str, wording: str) -> float:
    """The share of a wording's words that a text holds, in order."""
    words, wanted = ([word.strip(".,;:!?") for word in each.casefold().split()] for each in (text, wording))
    blocks = SequenceMatcher(None, words, wanted).get_matching_blocks()
    return sum(block.size for block in blocks) / max(len(wanted), 1)
