"""What a run folder says about its run."""

import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from ..commands.report import load_result
from ..errors import BisectError
from ..results import Result
from ..store.events import EVENTS, SPEC
from ..store.folder import RESULT, STATE

_TAIL_BYTES = 200_000
_ENDINGS = ("result", "error", "interrupted")


@dataclass(frozen=True)
class RunFolder:
    """A folder under `.bisect`, as it is when first read."""

    path: Path

    @cached_property
    def result(self) -> Result | None:
        file = self.path / RESULT
        return _load(self.path, file.stat().st_mtime_ns) if file.is_file() else None

    @property
    def command(self) -> str | None:
        """None for a folder from a release that did not write it down."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            return str(json.loads((self.path / SPEC).read_bytes())["command"])
        return None

    @cached_property
    def changed_at(self) -> datetime:
        return datetime.fromtimestamp(self.path.stat().st_mtime, UTC)

    @property
    def calls(self) -> int:
        """The calls that are paid for, over all resumes."""
        return max((int(event.get("calls") or 0) for event in self._events if event["event"] == "progress"), default=0)

    @property
    def ending(self) -> dict[str, Any]:
        """The event that ended the latest attempt. It is empty while that goes on, and after a crash."""
        return self._events[-1] if self._events and self._events[-1]["event"] in _ENDINGS else {}

    @property
    def suspects(self) -> list[int]:
        """The hunks that the search has confirmed, then those that it suspects, the most suspect first."""
        event = self._latest("suspects")
        return [*event.get("culprits", []), *(suspect["id"] for suspect in event.get("suspects", []))]

    @property
    def expected_calls(self) -> int:
        """What the run itself expects to have made when it ends, or 0 if it has not said."""
        return int(self._latest("estimate").get("calls", 0))

    @property
    def last_event_at(self) -> datetime | None:
        return datetime.fromtimestamp(self._events[-1]["time"], UTC) if self._events else None

    def _latest(self, kind: str) -> dict[str, Any]:
        return next((event for event in reversed(self._events) if event["event"] == kind), {})

    @cached_property
    def _events(self) -> list[dict[str, Any]]:
        events = []
        with suppress(FileNotFoundError), (self.path / EVENTS).open("rb") as file:
            file.seek(max(0, file.seek(0, 2) - _TAIL_BYTES))
            for line in file:
                with suppress(ValueError):  # The first line may be cut, and the last half written.
                    events.append(json.loads(line))
        return [event for event in events if isinstance(event, dict) and "event" in event]


def run_folders(parent: Path) -> dict[str, RunFolder]:
    """The run folders by name, the latest first."""
    folders = [RunFolder(file.parent) for file in parent.glob(f"*/{STATE}")]
    return {folder.path.name: folder for folder in sorted(folders, key=lambda each: each.changed_at, reverse=True)}


@lru_cache(maxsize=256)
def _load(folder: Path, modified: int) -> Result | None:
    try:
        return load_result(folder)
    except BisectError:
        return None
