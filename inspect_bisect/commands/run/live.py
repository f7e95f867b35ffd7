"""Shows a search while it runs: what it has confirmed, what it suspects, and what it expects to cost."""

import time
from collections.abc import Sequence
from statistics import fmean

from ...change.change import Change
from ...change.hunks import Hunk, show_whitespace
from ...engine.search import CulpritSearch, Verdict
from ...english import count, named
from ...store.events import emit
from ...trials import Trial
from ..shared.active_run import ActiveRun
from ..shared.numbering import Numbering, renumbered

_LEADERS = 3
_TEXT_CHARACTERS = 60
_NEWSWORTHY = 2.0  # The factor by which an end of the estimate must move to be printed again.


class LiveSearch:
    """A `CulpritSearch` that speaks of hunks by their own numbers, and reports its standing after each round.

    Args:
        search: The search to show.
        numbering: The hunks that it searches.
        active: Hears of it.
        calls_before: The calls that the command had used when the search began.
        calls_after: The most calls that are expected for the steps after it.
    """

    def __init__(
        self, search: CulpritSearch, numbering: Numbering, active: ActiveRun, calls_before: int, calls_after: int
    ) -> None:
        self._search, self._active, self._before, self._after = search, active, calls_before, calls_after
        self._numbering = numbering
        self._stored = len(active.evaluator.journal.draws)
        self._initial = search.suspects, search.expected_calls
        self._emitted: object = self._initial
        self._said_leaders: dict[tuple[int, ...], set[int]] = {}  # By what was confirmed at the time.
        self._said_range = self._expected_calls()
        self._said_price = self._said_time = False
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
        if confirmed := self._confirmed():
            say("Confirmed to do harm:")
            for number in confirmed:
                say(hunk_line(change, number))
        if not search.done and (search.suspects, search.expected_calls) != self._initial and search.suspects:
            suspects = self._numbering.numbers(search.suspects)
            leaders, others = suspects[:_LEADERS], suspects[_LEADERS:]
            say(f"Leading suspect{'s' * (len(leaders) > 1)}, unconfirmed:")
            for number in leaders:
                say(hunk_line(change, number))
            if others:
                say(f"     The search also suspects {named('hunk', others)}.")

    def _confirmed(self) -> list[int]:
        return [number for group in self._search.culprits for number in self._numbering.numbers(group.hunks)]

    def _show_suspects(self) -> None:
        suspects, confirmed = self._numbering.numbers(self._search.suspects), self._confirmed()
        change = self._active.change
        texts = [{"id": number, "text": _excerpt(change.hunks[number - 1])} for number in suspects]
        emit("suspects", suspects=texts, culprits=confirmed)
        # While many hunks are suspected, their order is mostly chance.
        leader = suspects[0] if 0 < len(suspects) <= _LEADERS else None
        said = self._said_leaders.get(tuple(confirmed))
        if (confirmed and said is None) or (leader and leader not in (said or ())):
            self._said_leaders.setdefault(tuple(confirmed), set()).update(suspects[:_LEADERS] if leader else ())
            self.say_standing()

    def _expected_calls(self) -> tuple[int, int]:
        low, high = self._search.expected_calls
        return within_budget(self._active, self._before + low, self._before + high + self._after)

    def _show_estimate(self) -> None:
        low, high = calls = self._expected_calls()
        prices = [draw.dollars for draw in self._active.evaluator.journal.draws if draw.dollars is not None]
        dollars = [fmean(prices) * end for end in calls] if prices else None
        emit("estimate", low=low, high=high, dollars=dollars and {"low": dollars[0], "high": dollars[1]})
        moved = any(max(ends) > _NEWSWORTHY * min(ends) for ends in zip(calls, self._said_range, strict=True))
        if moved or low > self._said_range[1] or (dollars and not self._said_price):
            self._said_range, self._said_price = calls, bool(dollars)
            price = f", or ${dollars[0]:,.2f} to ${dollars[1]:,.2f}" if dollars else ""
            self._active.progress.say(f"Now expect about {low:,} to {high:,} calls in all{price}.")
            self._said_time = False
        if not self._said_time:
            self._said_time = True
            journal = self._active.evaluator.journal
            pace = (time.monotonic() - self._started) / (len(journal.draws) - self._stored)
            soonest, latest = (_duration(pace * max(end - journal.spent, 1)) for end in calls)
            self._active.progress.say(f"At the pace so far, the rest takes between {soonest} and {latest}.")


def _duration(seconds: float) -> str:
    unit, size = ("hour", 3600) if seconds > 7200 else ("minute", 60) if seconds > 120 else ("second", 1)
    return count(max(round(seconds / size), 1), unit)


def within_budget(active: ActiveRun, low: int, high: int) -> tuple[int, int]:
    """A range of calls, cut where the budget would end the run."""
    budget = active.evaluator.budget.calls
    return min(low, budget), min(high, budget)


def hunk_line(change: Change, number: int) -> str:
    """A hunk's number, place and text, on one line."""
    hunk = change.hunks[number - 1]
    file, line = change.place_of(hunk)
    place = "" if hunk.kind in ("setting", "file") else f"{file}:{line:<4} "
    return f"{number:>4} {hunk.kind:<10} {place}{_excerpt(hunk)}"


def _excerpt(hunk: Hunk) -> str:
    if hunk.kind == "file":
        return hunk.file
    if hunk.kind == "setting":
        return f"{hunk.heading}: {hunk.before} -> {hunk.after}"
    text = hunk.after or hunk.before
    text = " ".join((show_whitespace(text) if hunk.kind == "whitespace" else text).split())
    return text[:_TEXT_CHARACTERS] + "…" * (len(text) > _TEXT_CHARACTERS)
