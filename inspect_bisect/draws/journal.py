"""The store of every draw that a run has paid for: one JSON object a line, only ever appended to."""

from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from ..store.redaction import Redactor
from .draw import CaseId, Draw, Key


class Lost(BaseModel, extra="forbid"):
    """Failed draws that were no part of an outage, and so are final. Any other is run again on a resume."""

    lost: list[Key]


class Bookmark(BaseModel, extra="forbid"):
    """The place where a command set the earlier draws aside."""

    bookmark: str


class Recalled(BaseModel, extra="forbid"):
    """The scores from elsewhere that the folder's commands steer by. A resume must steer by the very same."""

    recalled: dict[str, dict[str, dict[str, list[float]]]]
    """By measure, prompt and case."""
    dollars: float | None = None
    """What a draw has cost."""
    first_repeat: int = 0
    """A seeded model answers a draw by its key, so the folder's keys start after any that the store could know."""


REPLAYED = "the reply was a copy of an earlier one"

JournalEntry = Draw | Lost | Bookmark | Recalled
_ENTRY: TypeAdapter[JournalEntry] = TypeAdapter(JournalEntry)


class Journal:
    """A journal file and what it holds.

    Attributes:
        draws: Every attempt, in order, for the count of what was spent.
        found: How many of them the file held when it was opened.
        latest: Each key's last attempt.
        settled: The keys whose draws are final, each with its place in the order in which they became so.
        repeats: By variant and case, the first repeat that no draw has had.
        spent: The calls, and the gradings of stored outputs, which a budget counts alike.
        files: The project's files that the eval has read, each with its digest unless it is meant to vary.
        replayed: Whether a reply has come twice since the journal was opened.
        bookmarks: For each bookmark, the number of draws before it.
    """

    def __init__(self, path: Path, redact: Redactor) -> None:
        self.path, self.redact = path, redact
        self.draws: list[Draw] = []
        self.latest: dict[Key, Draw] = {}
        self.settled: dict[Key, int] = {}
        self.repeats: Counter[tuple[str, CaseId]] = Counter()
        self.bookmarks: dict[str, int] = {}
        self.calls = self.spent = self.tokens = 0
        self.dollars = 0.0
        self.recalled: Recalled | None = None
        self.files: dict[str, str | None] = {}
        self.has_scores = self.replayed = False
        self._replies: defaultdict[str | None, dict[str, set[tuple[str, CaseId, str]]]] = defaultdict(dict)
        for entry in read_entries(path.read_bytes() if path.exists() else b""):
            self._take(entry)
        self.found = len(self.draws)

    def append(self, entry: JournalEntry) -> None:
        if isinstance(entry, Draw):
            self.redact.within(entry, only=("error", "invalid", "output", "ending", "scores", "warnings", "doubts"))
            if self._is_replay(entry):
                entry.invalid, entry.scores, self.replayed = REPLAYED, {}, True
        append_entry(self.path, entry)
        self._take(entry)

    def _is_replay(self, draw: Draw) -> bool:
        """A gateway's cache gives a request's reply again under the same id. Some servers have one id for all."""
        replies = self._replies[draw.served]
        return len(replies) > 1 and (*draw.key[:2], draw.output) in replies.get(draw.reply_id or "", ())

    def _take(self, entry: JournalEntry) -> None:
        if isinstance(entry, Recalled):
            self.recalled = entry
        elif isinstance(entry, Bookmark):
            self.bookmarks[entry.bookmark] = len(self.draws)
        elif isinstance(entry, Lost):
            for key in entry.lost:
                self.settled.setdefault(key, len(self.settled))
        else:
            self.draws.append(entry)
            self.repeats[entry.key[:2]] = max(self.repeats[entry.key[:2]], entry.key.repeat + 1)
            self.calls += entry.is_call
            self.spent += entry.is_call or entry.grader_calls > 0
            self.tokens += entry.total_tokens or 0
            self.has_scores |= any(result.value is not None for result in entry.scores.values())
            self.dollars += entry.dollars or 0
            self.files |= entry.files
            if entry.reply_id:
                self._replies[entry.served].setdefault(entry.reply_id, set()).add((*entry.key[:2], entry.output))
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
