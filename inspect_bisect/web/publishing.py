"""Pushing a request after the browser has its answer, since a remote may be slow or down."""

from pathlib import Path

from ..errors import BisectError
from ..store.redaction import Redactor
from ..store.requests import Repository, push

_failures: dict[tuple[Path, str], str] = {}


def publish(repository: Repository, branch: str) -> None:
    _failures.pop((repository.root, branch), None)
    try:
        push(repository, branch)
    except BisectError as error:
        _failures[repository.root, branch] = Redactor()(str(error))


def push_failure(repository: Repository, branch: str) -> str | None:
    return _failures.get((repository.root, branch))
