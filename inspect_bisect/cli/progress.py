"""Progress on stderr."""

import sys
import time

import click

from ..report import printable
from ..settings import Progress

_SECONDS_BETWEEN_LINES = 15
_SECONDS_BETWEEN_REDRAWS = 0.1
_BAR = 24


class TerminalProgress(Progress):
    """One line that is redrawn in a terminal. In a file or a CI log, a line as each round ends and while it is slow."""

    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._shown_at = time.monotonic()
        click.get_current_context().call_on_close(self.clear)

    def say(self, text: str) -> None:
        self.clear()
        click.echo(printable(text), err=True)

    def update(self, round: int, done: int, total: int, calls: int) -> None:
        pause = _SECONDS_BETWEEN_REDRAWS if self._live else _SECONDS_BETWEEN_LINES
        if done < total and time.monotonic() - self._shown_at < pause:
            return
        self._shown_at = time.monotonic()
        counts = f"{done:,}/{total:,} trials, {calls:,} calls in all"
        if self._live:
            bar = ("━" * (_BAR * done // total)).ljust(_BAR, "·")
            click.echo(f"\r\x1b[KRound {round} {bar} {counts}", err=True, nl=False)
        else:
            click.echo(f"Round {round}: {counts}", err=True)

    def clear(self) -> None:
        if self._live:
            click.echo("\r\x1b[K", err=True, nl=False)
