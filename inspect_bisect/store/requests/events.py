"""What happened to each request, as one line of JSON for each event, in a note on the commit that it concerns."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from ...change.sources.git import object_ids, resolve_commit
from ..history.notes import edit_note, note_blobs, read_lines
from ..history.texts import CommittedText, committed_text

REQUEST_NOTES_REF = "refs/notes/inspect-bisect-requests"

Sha = Annotated[str, Field(pattern=r"^[0-9a-f]*$")]
"""Notes come from the remote, and these reach git's command line."""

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
        accepted: The cases whose loss the gate accepted.
        reason: Why `author` accepted it.
        dir: The run's folder.
        merge: The commit that brought the change to the base.
        prompts: The prompts of `commit`, by which a squash is known. The first events have none.
        trees: For a gate, the files of `base` and of `commit`. The first events have none.
    """

    kind: EventKind
    branch: str
    commit: Sha
    at: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))
    author: str = ""
    text: str = ""
    base: Sha = ""
    status: str = ""
    gate_digest: str = ""
    accepted: list[str] = []
    reason: str = ""
    dir: str = ""
    merge: Sha = ""
    edits: list[MeasuredEdit] = []
    prompts: CommittedText | None = None
    trees: tuple[str, ...] = ()


def add_event(repo: Path, event: RequestEvent) -> None:
    trees = trees_of(repo, event.base, event.commit) if event.kind == "gate" else ()
    whole = event.model_copy(update={"prompts": committed_text(repo, event.commit), "trees": trees})
    line = whole.model_dump_json(exclude_defaults=True).encode()
    edit_note(repo, REQUEST_NOTES_REF, event.commit, lambda lines: [*lines, line])


@lru_cache(maxsize=256)
def trees_of(repo: Path, *commits: str) -> tuple[str, ...]:
    return tuple(object_ids(repo, [f"{commit}^{{tree}}" for commit in commits]))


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
