"""What happened to each request, as one line of JSON for each event, in a note on the commit that it concerns."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from ...change.sources.git import resolve_commit
from ..history.notes import edit_note, note_blobs, read_lines

REQUEST_NOTES_REF = "refs/notes/inspect-bisect-requests"

EventKind = Literal[
    "opened", "edited", "updated", "comment", "approved", "closed", "reopened", "gate", "measured", "merged"
]


class MeasuredEdit(BaseModel):
    """A hunk with what a run showed: `culprit`, `harms`, `helps` or `unclear`, and the figures in words."""

    file: str
    before: str
    after: str
    verdict: str
    evidence: str


class RequestEvent(BaseModel):
    """One thing that happened.

    Attributes:
        branch: The request's branch. Empty for edits that were measured in the history.
        commit: The branch's tip at the time.
        text: The title, the comment, the verdict in words, or the reason for an override.
        base: The base's tip at the time, for a gate or a merge.
        status: The gate's verdict.
        gate_digest: Names the eval and the limits that the gate applied.
        dir: The run's folder.
        merge: The merge commit.
    """

    kind: EventKind
    branch: str
    commit: str
    at: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))
    author: str = ""
    text: str = ""
    base: str = ""
    status: str = ""
    gate_digest: str = ""
    dir: str = ""
    merge: str = ""
    edits: list[MeasuredEdit] = []


def add_event(repo: Path, event: RequestEvent) -> None:
    line = event.model_dump_json(exclude_defaults=True).encode()
    edit_note(repo, REQUEST_NOTES_REF, event.commit, lambda lines: [*lines, line])


def read_events(repo: Path) -> tuple[RequestEvent, ...]:
    """The events of all requests, the oldest first."""
    return _events_at(repo, resolve_commit(REQUEST_NOTES_REF, repo))


@lru_cache(maxsize=1)
def _events_at(repo: Path, notes_commit: str | None) -> tuple[RequestEvent, ...]:
    events = []
    for lines in read_lines(repo, list(note_blobs(repo, REQUEST_NOTES_REF).values())):
        for line in lines:
            with suppress(ValidationError):  # Anyone can write to a note, and so can a newer release.
                events.append(RequestEvent.model_validate_json(line))
    return tuple(sorted(events, key=lambda event: event.at))
