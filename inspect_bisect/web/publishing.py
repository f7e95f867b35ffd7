"""Pushing and fetching, which no page waits for, since a remote may be slow or down."""

from pathlib import Path

from ..errors import BisectError
from ..store.redaction import Redactor
from ..store.requests import Repository, fetch, list_requests, push

_failures: dict[tuple[Path, str], str] = {}
_fetch_failures: dict[Path, str] = {}


def publish(repository: Repository, branch: str) -> None:
    _failures.pop((repository.root, branch), None)
    try:
        push(repository, branch)
    except BisectError as error:
        _failures[repository.root, branch] = Redactor()(str(error))


def push_failure(repository: Repository, branch: str) -> str | None:
    return _failures.get((repository.root, branch))


def look_for_pushed_branches(repository: Repository) -> None:
    try:
        fetch(repository)
        list_requests(repository)  # This keeps what each new branch changes, so that no page has to find out.
    except BisectError as error:
        _fetch_failures[repository.root] = Redactor()(str(error))
    else:
        _fetch_failures.pop(repository.root, None)


def fetch_failure(repository: Repository) -> str | None:
    return _fetch_failures.get(repository.root)
