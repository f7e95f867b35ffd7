"""Shows a search while it runs: what it has confirmed, what it suspects, and what it expects to cost."""

import time
from collections.abc import Sequence

from ...change.change import Change
from ...change.hunks import Hunk, show_whitespace
from ...engine.search import CulpritSearch, Verdict
from ...english import count, named
from ...report.wording.hunks import gist
from ...results.rows import hunk_row
from ...store.events import emit
from ...trials import Trial
from ..shared.active_run import ActiveRun
from ..shared.numbering import Numbering, renumbered

_LEADERS = 3
_TEXT_CHARACTERS = 60
_NEWSWORTHY = 2.5  # The factor by which the estimate must move to be printed again.
_LONG_WAIT_SECONDS = 120


class LiveSearch:
    """A `CulpritSearch` that speaks of hunks by their own numbers, and reports its standing after each round.

    Args:
        search: The search to show.
        numbering: The hunks that it searches.
        active: Hears of it.
        calls_before: The calls that the command had used when the search began.
        calls_after: The calls that are expected for the steps after it.
    """

    def __init__(
        self, search: CulpritSearch, numbering: Numbering, active: ActiveRun, calls_before: int, calls_after: int
    ) -> None:
        self._search, self._active, self._before, self._after = search, active, calls_before, calls_after
        self._numbering = numbering
        self._stored = len(active.evaluator.journal.draws)
        self._initial = search.suspects, search.expected_calls
        self._emitted: object = self._initial
        self._said: set[str] = set()
        self._said_calls: int | None = None
        self._started = time.monotonic()

    @property
    def done(self) -> bool:
        return self._search.done

    def tell(self, number: int, score: float, failures: int = 0) -> None:
        self._search.tell(number, score, failures)

    def verdict(self) -> Verdict:
        return renumbered(self._search.verdict(), self._numbering.numbers)

    def ask(self) -> Sequence[Trial]:
        search = self._search
        trials, standing = search.ask(), (search.suspects, search.expected_calls)
        # Rounds that are replayed from the folder are old news.
        if not search.done and standing != self._emitted and len(self._active.evaluator.journal.draws) > self._stored:
            self._emitted = standing
            self._show_suspects()
            self._show_estimate()
        return [(self._numbering.subset(places), case) for places, case in trials]

    def say_standing(self) -> None:
        """Print what is confirmed and what is suspected, if the search has learnt anything."""
        search, change, say = self._search, self._active.change, self._active.progress.say
        for number in self._confirmed():
            say(f"Confirmed: {hunk_line(change, number).strip()}")
        if not search.done and (search.suspects, search.expected_calls) != self._initial and search.suspects:
            leader, *others = self._numbering.numbers(search.suspects)
            say(f"Leading suspect, unconfirmed: {hunk_line(change, leader).strip()}")
            if others:
                say(f"The search also suspects {named('hunk', others)}.")

    def _confirmed(self) -> list[int]:
        return [number for group in self._search.culprits for number in self._numbering.numbers(group.hunks)]

    def _show_suspects(self) -> None:
        suspects, confirmed = self._numbering.numbers(self._search.suspects), self._confirmed()
        change = self._active.change
        texts = [{"id": number, "text": _excerpt(change.hunks[number - 1])} for number in suspects]
        emit("suspects", suspects=texts, culprits=confirmed)
        news = [("Confirmed", number) for number in confirmed]
        # While many hunks are suspected, their order is mostly chance.
        if 0 < len(suspects) <= min(_LEADERS, len(self._numbering.hunks) / 2) and not confirmed:
            news.append(("Leading suspect, unconfirmed", suspects[0]))
        for line in (f"{label}: {hunk_line(change, number).strip()}" for label, number in news):
            if line not in self._said:
                self._said.add(line)
                self._active.progress.say(line)

    def _show_estimate(self) -> None:
        calls = self._before + (self._search.expected_calls or 0) + self._after
        price = self._active.expect(calls)
        if self._said_calls and self._said_calls / _NEWSWORTHY <= calls <= self._said_calls * _NEWSWORTHY:
            return
        journal, progress, self._said_calls = self._active.evaluator.journal, self._active.progress, calls
        pace = (time.monotonic() - self._started) / (len(journal.draws) - self._stored)
        wait = pace * max(calls - journal.spent, 1)
        say = progress.say if journal.dollars or wait > _LONG_WAIT_SECONDS else progress.detail
        say(f"Now expect about {price} in all. At this pace the rest takes about {_duration(wait)}.")


def _duration(seconds: float) -> str:
    unit, size = ("hour", 3600) if seconds > 7200 else ("minute", 60) if seconds > 120 else ("second", 1)
    return count(max(round(seconds / size), 1), unit)


def hunk_line(change: Change, number: int) -> str:
    """A hunk's number and text, on one line."""
    return f"  hunk {number}, {gist(hunk_row(change.hunks[number - 1], change))}"


def _excerpt(hunk: Hunk) -> str:
    if hunk.kind == "file":
        return hunk.file
    if hunk.kind == "setting":
        return f"{hunk.heading}: {hunk.before} -> {hunk.after}"
    text = hunk.after or hunk.before
    text = " ".join((show_whitespace(text) if hunk.kind == "whitespace" else text).split())
    return text[:_TEXT_CHARACTERS] + "…" * (len(text) > _TEXT_CHARACTERS)
