"""What several pages show in the same way."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from ..change.hunks import TextChange
from ..report.blocks import Block, Cases, Diff, Hunks, KeyFigures, Report, Section, Table, Tag
from ..report.wording import describe
from ..report.wording.hunks import diff
from ..results import FixResult, HunkRow, Result
from ..store.requests import ChangeRequest, MeasuredEdit, read_events
from .changes import change_between, hunk_rows
from .culprits import PastCulprit, brought_back, past_culprits
from .estimates import CallEstimate
from .folders import RunFolder
from .jobs import JobState, WebJob
from .workspace import Workspace

MOST_CASES = 50
MOST_EDITS = 200
_FEW_SUSPECTS = 4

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
    culprits = past_culprits(workspace) if warn else []
    views = []
    for hunk, row in list(zip(change.hunks, hunk_rows(change), strict=True))[:MOST_EDITS]:
        known = [edit for edit in measured if (edit.file, edit.before, edit.after) == (row.file, row.before, row.after)]
        # A confirmed culprit says more than a measured effect.
        verdict = next((edit.verdict for edit in known if edit.verdict == "culprit"), known[0].verdict if known else "")
        evidence = "; ".join(dict.fromkeys(edit.evidence for edit in known if edit.evidence))
        shown = diff(row, EDIT_TAGS.get(verdict), evidence)._replace(title=f"Edit {row.id}")
        if len({*change.good, *change.bad}) == 1:
            shown = shown._replace(place=shown.place.replace(f"{row.file}:", "line "))
        views.append(EditView(row, shown, None if verdict == "culprit" else brought_back(hunk, culprits)))
    return views


def measured_edits_by_commit(workspace: Workspace) -> dict[str, list[MeasuredEdit]]:
    """The latest first. A merge has those of its request's tip too, which is where they were measured."""
    events = read_events(workspace.repository.root)
    merges = {event.commit: event.merge for event in events if event.merge}
    measured: dict[str, list[MeasuredEdit]] = defaultdict(list)
    for event in reversed(events):
        for commit in filter(None, (event.commit, merges.get(event.commit))) if event.edits else ():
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
    return _GATE_TAGS.get(verdict.status if verdict else "", Tag("Not tested", "plain"))


def in_brief(result: Result) -> Report:
    """A search's answer beside the change that it is about, which shows its own figures and numbers its edits."""
    report = describe(result.model_copy(update={"moved": []}))
    answer = [_as_edits(block) for block in report.answer if not isinstance(block, KeyFigures | Table)]
    if isinstance(result, FixResult) and result.status == "fixed":
        report = report._replace(headline="A fix was found, and it mends the broken cases.")
    return with_fewer_cases(report._replace(headline=say_edit(report.headline), answer=answer))


def _as_edits(block: Block) -> Block:
    if isinstance(block, Hunks):
        return Hunks(
            [
                each._replace(title=say_edit(each.title), place=each.place.partition(", from commit ")[0])
                for each in block.diffs
            ]
        )
    return say_edit(block) if isinstance(block, str) else block


def say_edit(text: str) -> str:
    """The app calls a hunk an edit."""
    text = re.sub(r"\b([Aa]) hunk", r"\1n hunk", text)
    return re.sub(r"\b([Hh])unk", lambda found: "Edit" if found[1] == "H" else "edit", text)


def with_fewer_cases(report: Report) -> Report:
    return report._replace(sections=[shortened(section) for section in report.sections])


def shortened(section: Section) -> Section:
    """A page stays quick however many cases broke. The stand-alone report has them all."""
    blocks = [
        block._replace(cases=block.cases[:MOST_CASES], caption=f"The first {MOST_CASES} of {len(block.cases):,}.")
        if isinstance(block, Cases) and len(block.cases) > MOST_CASES
        else block
        for block in section.blocks
    ]
    return section._replace(blocks=blocks)
