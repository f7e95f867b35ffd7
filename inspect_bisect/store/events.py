"""`spec.json` and `events.jsonl`, through which another program can follow a command in its folder."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, Literal

from ..errors import BisectError

SPEC, EVENTS = "spec.json", "events.jsonl"

EventName = Literal["note", "progress", "suspects", "estimate", "result", "error", "interrupted"]


class EventLog:
    """One command's events. They wait in memory until the command has a folder.

    Attributes:
        spec: The command and its arguments, without secrets.
    """

    def __init__(self, spec: dict[str, Any]) -> None:
        self.spec = spec
        self.file: Path | None = None
        self._lines: list[str] = []

    def start_in(self, folder: Path) -> None:
        """Write to a folder from now on, in place of the events of any earlier command there."""
        if self.file != folder / EVENTS:
            self.file = folder / EVENTS
            self.file.write_text("".join(self._lines), encoding="utf-8")

    def add(self, event: EventName, **details: Any) -> None:
        line = json.dumps({"event": event, "time": round(time.time(), 3), **details}) + "\n"
        if self.file is None:
            self._lines.append(line)
            return
        # A full disk is reported by the journal, with how to resume.
        with suppress(OSError), self.file.open("a", encoding="utf-8") as file:
            file.write(line)


current: ContextVar[EventLog | None] = ContextVar("inspect_bisect_events", default=None)


def emit(event: EventName, **details: Any) -> None:
    """Add an event to the running command's log."""
    if log := current.get():
        log.add(event, **details)


@contextmanager
def logging_events(spec: dict[str, Any]) -> Iterator[EventLog]:
    """Give a command an event log, which ends with the error or the interruption that stops it."""
    log = EventLog(spec)
    token = current.set(log)
    try:
        yield log
    except KeyboardInterrupt as interrupt:
        log.add("interrupted", text=str(interrupt), exit_code=130)
        raise
    except Exception as error:
        known = isinstance(error, BisectError | OSError)
        log.add("error", text=str(error) if known else f"inspect-bisect crashed: {type(error).__name__}", exit_code=2)
        raise
    finally:
        current.reset(token)
