"""Finds out, with no model call, exactly what a task would send first."""

from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from ...change.quotes import Quotes
from ...change.variant import Variant
from ...draws.draw import CaseId, Draw, Key
from ...draws.queue import DrawsInOrder, PendingDraw
from .feed import Feed, run_feeds
from .loading import LoadedEval


def rehearse(
    loaded: LoadedEval, cases: Sequence[CaseId], quotes: Quotes | None, complete: Callable[[Draw], None]
) -> list[Draw]:
    """A draw for each case, ended at its first request, whose digest is in `invalid`. `complete` may add to it."""
    source = _OneByOne(cases)
    feed = Feed(loaded, "", source, "", None, quotes, is_rehearsal=True)
    feed.complete = complete
    with TemporaryDirectory() as logs:
        run_feeds([feed], loaded.choice, Path(logs))
    return source.draws


class _OneByOne(DrawsInOrder):
    """It stops at a sample that makes no request, since that one has run in full and may have cost something."""

    def __init__(self, cases: Sequence[CaseId]) -> None:
        super().__init__(PendingDraw(Key("", case, 0), Variant("")) for case in cases)
        self.draws: list[Draw] = []
        self._may_start = True

    def take(self, setup: str) -> PendingDraw | None:
        pending = super().take(setup) if self._may_start else None
        self._may_start = False
        return pending

    def record(self, pending: PendingDraw, draw: Draw) -> None:
        self.draws.append(draw)
        self._may_start = not draw.external
