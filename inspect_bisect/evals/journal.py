"""The store of every draw that a run has paid for: one JSON object a line, only ever appended to."""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from ..store.redaction import Redactor
from .draws import Draw, Key, StoredKey


class Lost(BaseModel, extra="forbid"):
    """Failed draws that were no part of an outage, and so are final. Any other is run again on a resume."""

    lost: list[StoredKey]


class Bookmark(BaseModel, extra="forbid"):
    """The place where a command set the earlier draws aside."""

    bookmark: str


JournalEntry = Draw | Lost | Bookmark
_ENTRY: TypeAdapter[JournalEntry] = TypeAdapter(JournalEntry)


class Journal:
    """A journal file and what it holds.

    Attributes:
        draws: Every attempt, in order, for the count of what was spent.
        latest: Each key's last attempt.
        settled: The keys whose draws are final, each with its place in the order in which they became so.
        spent: The calls, and the gradings of stored outputs, which a budget counts alike.
        bookmarks: For each bookmark, the number of draws before it.
    """

    def __init__(self, path: Path, redact: Redactor) -> None:
        self.path, self.redact = path, redact
        self.draws: list[Draw] = []
        self.latest: dict[Key, Draw] = {}
        self.settled: dict[Key, int] = {}
        self.bookmarks: dict[str, int] = {}
        self.calls = self.spent = self.tokens = 0
        self.has_scores = False
        for entry in read_entries(path.read_bytes() if path.exists() else b""):
            self._take(entry)

    def append(self, entry: JournalEntry) -> None:
        if isinstance(entry, Draw):
            self.redact.within(entry, only=("error", "invalid", "output", "reason", "warnings", "doubts", "assertions"))
        append_entry(self.path, entry)
        self._take(entry)

    def _take(self, entry: JournalEntry) -> None:
        if isinstance(entry, Bookmark):
            self.bookmarks[entry.bookmark] = len(self.draws)
        elif isinstance(entry, Lost):
            for key in entry.lost:
                self.settled.setdefault(key, len(self.settled))
        else:
            self.draws.append(entry)
            self.calls += entry.requests > 0
            self.spent += entry.requests + entry.grader_calls > 0
            self.tokens += entry.total_tokens
            self.has_scores |= entry.value is not None
            if entry.key not in self.settled:
                self.latest[entry.key] = entry
                if not entry.failed:
                    self.settled[entry.key] = len(self.settled)


def append_entry(path: Path, entry: JournalEntry) -> None:
    # The newline comes first, so that a line torn by a full disk or a kill cannot spoil the next.
    with path.open("ab") as file:
        file.write(b"\n" + entry.model_dump_json(exclude_defaults=True).encode())


def read_entries(data: bytes) -> list[JournalEntry]:
    entries = []
    for line in data.splitlines():
        with suppress(ValidationError):  # Torn, or still being written.
            entries.append(_ENTRY.validate_json(line))
    return entries
