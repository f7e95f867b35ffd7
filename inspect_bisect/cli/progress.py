"""Progress on stderr."""

import shutil
import sys
import textwrap
import time

import click

from ..report import printable
from ..settings import Progress

VERBOSE = "inspect_bisect.verbose"

_SECONDS_BETWEEN_LINES, _MOST_SECONDS_BETWEEN_LINES = 30, 300
_SECONDS_BETWEEN_REDRAWS = 0.1
_BAR = 24


def is_verbose() -> bool:
    return bool(click.get_current_context().meta.get(VERBOSE))


class TerminalProgress(Progress):
    """In a terminal, a bar that is redrawn. In a file or a CI log, a line at ever longer intervals.

    A warning is left on the screen once. If the result is read and so will say it, it stands above the bar only until
    then, and is printed if the command ends without a result.
    """

    def __init__(self, result_is_read: bool) -> None:
        self._live, self._verbose, self._result_is_read = sys.stderr.isatty(), is_verbose(), result_is_read
        self._pause = _SECONDS_BETWEEN_REDRAWS if self._live else _SECONDS_BETWEEN_LINES
        self._shown_at, self._drawn = time.monotonic(), 0
        self._warnings: list[str] = []

    def __enter__(self) -> "TerminalProgress":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._clear()
        for text in self._warnings if failure else ():
            self.say(text)

    def say(self, text: str) -> None:
        self._clear()
        click.echo(printable(text), err=True)

    def detail(self, text: str) -> None:
        if self._verbose:
            self.say(text)

    def warn(self, text: str) -> None:
        if not self._result_is_read:
            self.say(text)
        elif text not in self._warnings:
            self._warnings.append(text)

    def update(self, round: int, done: int, total: int, calls: int) -> None:
        is_due = time.monotonic() - self._shown_at >= self._pause
        if not (is_due or (done == total and (self._live or self._verbose))):
            return
        self._shown_at, counts = time.monotonic(), f"{done:,}/{total:,} trials, {calls:,} calls in all"
        if not self._live:
            self._pause = min(self._pause * (1 + is_due), _MOST_SECONDS_BETWEEN_LINES)
            self.say(f"Round {round}: {counts}")
            return
        self._clear()
        width, height = shutil.get_terminal_size()
        lines = [line for text in self._warnings for line in textwrap.wrap(printable(text), width - 1)][: height // 2]
        lines.append(f"Round {round} {('━' * (_BAR * done // total)).ljust(_BAR, '·')} {counts}")
        self._drawn = len(lines)
        # With the terminal's own wrapping off, each line takes one row, so the rows to clear are known.
        click.echo("\x1b[?7l" + "\n".join(lines) + "\x1b[?7h", err=True, nl=False)

    def _clear(self) -> None:
        if self._drawn:
            click.echo("\r\x1b[K" + "\x1b[A\x1b[K" * (self._drawn - 1), err=True, nl=False)
        self._drawn = 0
