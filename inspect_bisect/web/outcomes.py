"""What follows from a finished run: its findings go into git, and a pass may merge."""

from ..english import count
from ..errors import BisectError
from ..report.wording import describe
from ..report.wording.phrases import Units
from ..results import BlameResult, CompareResult, FixResult, HunkRow, Result
from ..store.requests import MeasuredEdit, RequestEvent, add_event, bring_up_to_date, merge_request
from .jobs import WebJob
from .trust import why_unsafe
from .workspace import Workspace

_AUTO_MERGER = "inspect-bisect"


def act_on(workspace: Workspace, job: WebJob) -> None:
    folder, root = workspace.jobs.folder(job), workspace.repository.root
    state, result = workspace.jobs.state(job), folder.result
    if state == "failed" and job.command == "preview" and not job.attempt:
        workspace.start(job.again())  # Not every prompt can be tried from a folder.
    if state != "finished" or not result:
        return
    about = {"branch": job.branch, "commit": job.bad, "base": job.good, "dir": str(folder.path.relative_to(root))}
    if isinstance(result, CompareResult):
        verdict = {"status": result.status, "text": describe(result).headline, "gate_digest": job.gate_digest}
        accepted = {"accepted": job.acceptance.cases, "author": job.acceptance.author, "reason": job.acceptance.reason}
        add_event(root, RequestEvent.model_validate({"kind": "gate", **about, **verdict, **accepted}))
        if result.passed and workspace.project.auto_merge:
            _merge_unasked(workspace, job)
    elif edits := measured_edits(result):
        add_event(root, RequestEvent.model_validate({"kind": "measured", **about, "text": job.title, "edits": edits}))


def measured_edits(result: Result) -> list[MeasuredEdit]:
    """What a result says about single hunks."""

    def edit(hunk: HunkRow, verdict: str, evidence: str) -> MeasuredEdit:
        return MeasuredEdit(file=hunk.file, before=hunk.before, after=hunk.after, verdict=verdict, evidence=evidence)

    if isinstance(result, BlameResult):
        units = Units(result.scale, result.alpha)
        return [
            edit(hunk, hunk.effect.verdict, units.change(hunk.effect.score)) for hunk in result.hunks if hunk.effect
        ]
    broken = len(getattr(result, "broken_cases", []))
    evidence = f"{count(broken, 'case')} broke" if broken else ""
    fixes = [edit(hunk, "fix", "") for hunk in result.edits] if isinstance(result, FixResult) else []
    return [edit(hunk, "culprit", evidence) for hunk in getattr(result, "culprits", [])] + fixes


def _merge_unasked(workspace: Workspace, job: WebJob) -> None:
    request = workspace.request(job.branch)
    if request.state != "open" or request.tip != job.bad or why_unsafe(workspace.repository, request.fork, request.tip):
        return
    # Whoever runs a gate often enough gets a pass by chance.
    if any(each.kind == "gate" and each.commit == job.bad and each.status == "failed" for each in request.events):
        raise BisectError("The gate has also failed on this text, so a person must decide.")
    if request.is_behind:
        bring_up_to_date(request)
        workspace.start(workspace.request_job("compare", workspace.request(job.branch)))
    else:
        merge_request(request, workspace.gate_digest, _AUTO_MERGER)
