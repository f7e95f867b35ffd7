"""What several pages show in the same way."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import dropwhile, takewhile
from typing import NamedTuple

from ..change.hunks import TextChange
from ..report.blocks import Diff, Tag
from ..report.wording.hunks import diff
from ..results import HunkRow, Result
from ..store.history.timeline import timeline
from ..store.requests import ChangeRequest, MeasuredEdit, read_events
from .changes import change_between, hunk_rows
from .culprits import PastCulprit, brought_back, past_culprits
from .estimates import CallEstimate
from .folders import RunFolder
from .jobs import JobState, WebJob
from .trust import why_unsafe
from .wording import writer_failures
from .workspace import Workspace

MOST_EDITS = 200
_FEW_SUSPECTS = 4
_LONG_SILENCE = timedelta(minutes=1)

EDIT_TAGS = {
    "culprit": Tag("caused the drop", "bad"),
    "harms": Tag("lowers the score", "bad"),
    "helps": Tag("raises the score", "good"),
    "unclear": Tag("no clear effect", "plain"),
}
_GATE_TAGS = {
    "passed": Tag("Passed", "good"),
    "failed": Tag("Failed", "bad"),
    "inconclusive": Tag("Undecided", "unsure"),
}


@dataclass(frozen=True)
class JobView:
    """A job, with all that a page says about it."""

    job: WebJob
    state: JobState
    folder: RunFolder
    estimate: CallEstimate | None
    calls_left: int
    leading_suspect: Diff | None

    @property
    def result(self) -> Result | None:
        return self.folder.result if self.state == "finished" else None

    @property
    def calls(self) -> int:
        return max(self.job.calls, self.folder.calls)

    @property
    def ran_out(self) -> bool:
        """Whether it ended on its budget, so that resuming may settle it."""
        return self.result is not None and self.result.exit_code == 3 and self.job.calls >= self.job.most_calls - 1

    @property
    def can_resume(self) -> bool:
        return self.state in ("stopped", "failed") or self.ran_out or bool(writer_failures(self.result))

    @property
    def silent_since(self) -> datetime | None:
        """When a running job was last heard of, if that is long ago."""
        heard = self.folder.last_event_at or self.job.started
        return heard if heard and datetime.now(UTC) - heard > _LONG_SILENCE else None


class EditView(NamedTuple):
    """A hunk with what is known about it."""

    row: HunkRow
    diff: Diff
    culprit: PastCulprit | None


def job_view(workspace: Workspace, job: WebJob) -> JobView:
    state, folder = workspace.jobs.state(job), workspace.jobs.folder(job)
    suspect = None
    # While many hunks are suspected, their order is mostly chance.
    if state in ("running", "stopped") and 0 < len(folder.suspects) <= _FEW_SUSPECTS:
        edits = edit_views(workspace, change_between(workspace.repository, job.good, job.bad))
        suspect = next((edit.diff for edit in edits if edit.row.id == folder.suspects[0]), None)
    return JobView(job, state, folder, workspace.estimate(job), workspace.jobs.calls_left(), suspect)


def edit_views(workspace: Workspace, change: TextChange, commit: str = "", warn: bool = False) -> list[EditView]:
    """A change's hunks with what was measured at a commit. With `warn`, past culprits are pointed out."""
    measured = measured_edits_by_commit(workspace)[commit]
    repeats = brought_back(change, past_culprits(workspace)) if warn else {}
    views = []
    for row in hunk_rows(change)[:MOST_EDITS]:
        known = [edit for edit in measured if (edit.file, edit.before, edit.after) == (row.file, row.before, row.after)]
        # A confirmed culprit says more than a measured effect.
        verdict = next((edit.verdict for edit in known if edit.verdict == "culprit"), known[0].verdict if known else "")
        evidence = "; ".join(dict.fromkeys(edit.evidence for edit in known if edit.evidence))
        shown = diff(row, EDIT_TAGS.get(verdict), evidence)._replace(title=f"Edit {row.id}")
        if len({*change.good, *change.bad}) == 1:
            shown = shown._replace(place=shown.place.replace(f"{row.file}:", "line "))
        views.append(EditView(row, shown, None if verdict == "culprit" else repeats.get(row.id)))
    return views


def measured_edits_by_commit(workspace: Workspace) -> dict[str, list[MeasuredEdit]]:
    """The latest first. A merge has those of its request's tip, and a version those of a range that it lies in."""
    repository = workspace.repository
    events, versions = read_events(repository.root), timeline(repository.root, repository.base_tip())
    merges = {event.commit: event.merge for event in events if event.merge}
    measured: dict[str, list[MeasuredEdit]] = defaultdict(list)
    for event in (event for event in reversed(events) if event.edits):
        in_range = () if event.branch else takewhile(event.base.__ne__, dropwhile(event.commit.__ne__, versions))
        for commit in {event.commit, merges.get(event.commit, event.commit), *in_range}:
            measured[commit] += event.edits
    return measured


def request_tag(workspace: Workspace, request: ChangeRequest) -> Tag:
    """Where a request stands, in a word or two."""
    if request.state != "open":
        return Tag("Merged", "good") if request.state == "merged" else Tag("Closed", "plain")
    if workspace.request_job("compare", request).running:
        return Tag("Testing", "unsure")
    if request.is_behind:
        return Tag("Out of date", "unsure")
    verdict = request.gate(workspace.gate_digest)
    if not verdict and why_unsafe(workspace.repository, request.fork, request.tip):
        return Tag("Needs an engineer", "unsure")
    return _GATE_TAGS.get(verdict.status if verdict else "", Tag("Not tested", "plain"))
