"""Pushing and fetching, which no page waits for, since a remote may be slow or down."""

from pathlib import Path

from ..change.sources.git import GitError
from ..errors import BisectError
from ..report.wording.findings import worded
from ..store.history.remote import fetch
from ..store.history.scores import follow_scores, publish_notes
from ..store.redaction import Redactor
from ..store.requests import Repository, note_outside_merges, push

_failures: dict[tuple[Path, str], str] = {}
_fetch_failures: dict[Path, str] = {}


def publish(repository: Repository, branch: str) -> None:
    _failures.pop((repository.root, branch), None)
    try:
        push(repository, branch)
    except BisectError as error:
        _failures[repository.root, branch] = Redactor()(str(error))
    else:
        if repository.remote:
            publish_notes(repository.root, repository.remote)


def push_failure(repository: Repository, branch: str) -> str | None:
    return _failures.get((repository.root, branch))


def look_for_pushed_branches(repository: Repository) -> None:
    """Fetch, take note of what has been merged elsewhere, and push the notes."""
    root, remote, problems = repository.root, repository.remote, []
    try:
        if remote:
            fetch(root, remote, branches=True)
    except GitError as error:
        problems.append(f"What others have pushed may be missing, because {remote} could not be read. {error}")
    try:
        note_outside_merges(repository)
        follow_scores(root, repository.base_tip())
        if remote and not problems:
            problems += map(worded, publish_notes(root, remote))
        repository.require_current_base()
    except BisectError as error:
        problems.append(str(error))
    _fetch_failures[root] = Redactor()("\n".join(problems))


def fetch_failure(repository: Repository) -> str | None:
    return _fetch_failures.get(repository.root) or None
