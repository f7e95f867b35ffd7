"""The record of every draw that a run has paid for: one JSON object a line, only ever appended to."""

from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from ..store.redaction import Redactor
from .records import Draw, Key


class Lost(BaseModel, extra="forbid"):
    """Failed draws that a command has been given as NaN. Any other failed draw is tried again on a resume."""

    lost: list[Key]


_LINE: TypeAdapter[Draw | Lost] = TypeAdapter(Draw | Lost)


class Journal:
    """A journal file and what it holds."""

    def __init__(self, path: Path, redact: Redactor) -> None:
        self.path, self.redact = path, redact
        self.draws: list[Draw] = []
        """Every attempt, in order, for the count of what was spent."""
        self.calls = self.tokens = 0
        self.latest: dict[Key, Draw] = {}
        self.lost: set[Key] = set()
        for entry in read_entries(path.read_bytes() if path.exists() else b""):
            self._take(entry)

    @property
    def has_scores(self) -> bool:
        return any(draw.value is not None for draw in self.draws)

    def settled(self, key: Key) -> bool:
        return key in self.lost or (key in self.latest and not self.latest[key].failed)

    def append(self, entry: Draw | Lost) -> None:
        if isinstance(entry, Draw):
            texts = {name: getattr(entry, name) for name in ("error", "invalid", "output", "reason")}
            entry = entry.model_copy(update={name: self.redact(text) for name, text in texts.items() if text})
        append_entry(self.path, entry)
        self._take(entry)

    def _take(self, entry: Draw | Lost) -> None:
        if isinstance(entry, Lost):
            self.lost.update(entry.lost)
            return
        self.draws.append(entry)
        self.calls += entry.requests > 0
        self.tokens += entry.input_tokens + entry.output_tokens
        if not self.settled(entry.key):
            self.latest[entry.key] = entry


def append_entry(path: Path, entry: Draw | Lost) -> None:
    # The newline comes first, so that a line torn by a full disk or a kill cannot spoil the next.
    with path.open("ab") as file:
        file.write(b"\n" + entry.model_dump_json(exclude_defaults=True).encode())


def read_entries(data: bytes) -> list[Draw | Lost]:
    entries = []
    for line in data.splitlines():
        try:
            entries.append(_LINE.validate_json(line))
        except ValidationError:
            continue  # Torn, or still being written.
    return entries
