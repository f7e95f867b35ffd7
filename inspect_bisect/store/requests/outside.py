"""Requests that were merged on the forge or by hand: with a merge commit, a squash or a rebase."""

from collections.abc import Sequence
from datetime import timedelta
from functools import lru_cache
from pathlib import Path

from ...change.sources.git import git, git_text, object_ids, read_blobs
from ..history.timeline import Version, ancestors, timeline
from .events import RequestEvent, add_event
from .repository import Repository
from .request import changed_files, list_requests, unmerged_events

_MERGER = "Someone outside this app"


def note_outside_merges(repository: Repository, only: str | None = None) -> None:
    """Mark each request, or that of `only` one branch, as merged if its change has reached the base."""
    root, base_tip = repository.root, repository.base_tip()
    listed = {request.branch: request for request in list_requests(repository) if request.state != "merged"}
    histories = unmerged_events(repository) | {branch: request.events for branch, request in listed.items()}
    for branch, events in histories.items():
        if only not in (None, branch):
            continue
        # A branch that is merged or deleted is known only by its events, and a fresh clone may lack its commits.
        tips = [listed[branch].tip] if branch in listed else [event.commit for event in reversed(events)]
        tip = next(filter(None, object_ids(root, tips)), "")
        version = _landing(repository, base_tip, branch, tip, events)
        if version and version.parent:
            add_event(root, _merge_event(branch, tip or tips[0], version, events))


def _landing(
    repository: Repository, base_tip: str, branch: str, tip: str, events: Sequence[RequestEvent]
) -> Version | None:
    """The first commit of the base that holds a request's whole change."""
    repo = repository.root
    versions = timeline(repo, base_tip)
    if tip in ancestors(repo, base_tip):
        later = {tip, *git_text("rev-list", "--ancestry-path", f"{tip}..{base_tip}", "--", cwd=repo).split()}
        return next(versions[sha] for sha in reversed(versions) if sha in later)
    if tip:
        sha = _rewritten_as(repository, base_tip, tip)
    else:
        sha = events[-1].prompts.landing(repo, base_tip) if events[-1].prompts else None
    # Another request may have made the same edit.
    return versions[sha] if sha and versions[sha].request in ("", branch) else None


@lru_cache(maxsize=4096)
def _rewritten_as(repository: Repository, base_tip: str, tip: str) -> str | None:
    repo, files = repository.root, changed_files(repository.root, "--merge-base", base_tip, tip)
    if not (prompts := tuple(filter(repository.is_prompt, files))):
        return None
    old, new = (_lines(repo, sha, prompts) for sha in (git_text("merge-base", base_tip, tip, cwd=repo), tip))
    words = ["--literal-pathspecs", "rev-list", "--first-parent", "--reverse", f"{tip}..{base_tip}", "--", *files]
    for sha in git_text(*words, cwd=repo).split():
        # Stale branches are many, so a trial merge is kept for a commit that has the branch's lines.
        lines = _lines(repo, sha, prompts)
        if new - old <= lines and not (old - new) & lines and _adds_nothing(repo, sha, tip):
            return sha
    return None


@lru_cache(maxsize=4096)
def _lines(repo: Path, commit: str, files: tuple[str, ...]) -> set[int]:
    texts = read_blobs(repo, [f"{commit}:{name}" for name in files])
    return {hash(line) for text in texts for line in text.splitlines() if line.strip()}


def _adds_nothing(repo: Path, commit: str, tip: str) -> bool:
    """Whether merging `tip` leaves a commit's files as they are. After the tree, git lists any conflicts."""
    merged = git("merge-tree", "--write-tree", commit, tip, cwd=repo, exit_codes=(0, 1))
    return merged.decode(errors="replace").split() == object_ids(repo, [f"{commit}^{{tree}}"])


def _merge_event(branch: str, tip: str, version: Version, events: Sequence[RequestEvent]) -> RequestEvent:
    verdicts = [event.status for event in events if event.kind == "gate" and event.commit == tip]
    # After a fast-forward, the commit before the tip may be the request's own.
    bases = [event.base for event in events if event.base and version.sha == tip]
    return RequestEvent(
        kind="merged",
        branch=branch,
        commit=tip,
        at=max([version.date, *(event.at + timedelta(microseconds=1) for event in events)]),
        author=_MERGER,
        text="None was given." if verdicts and verdicts[-1] != "passed" else "",
        base=bases[-1] if bases else version.parent,
        merge=version.sha,
    )
