"""The draws that wait to be made. The queue keeps to the budget, and tells an outage from a failed trial."""

import heapq
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple, Protocol

from ..change.hunks import HunkId, format_subset
from ..change.variant import Variant
from ..errors import BisectError
from .draw import Draw, Key
from .journal import Journal, Lost
from .waiting import Interruption

OUTAGE_STREAK = 10
"""After so many failures in a row nothing more is started, until a check shows that the provider works."""


class PendingDraw(NamedTuple):
    """A draw that has been asked for."""

    key: Key
    variant: Variant


class DrawSource(Protocol):
    """What a running eval takes its work from."""

    @property
    def has_scores(self) -> bool:
        """Whether any sample has had a score yet."""

    def take(self, setup: str) -> PendingDraw | None:
        """A draw to start for the variants of one setup, or None if there is none for now."""

    def confirm(self, pending: PendingDraw) -> bool:
        """Whether a draw that was taken should still run. If not, it counts as never taken."""

    def may_retry(self, pending: PendingDraw) -> bool:
        """Whether a request of the draw that has failed is worth sending again."""

    def starting(self) -> None:
        """Hear that the eval has begun."""

    def retrying(self, error: str) -> None:
        """Hear why a request is about to be sent again."""

    def record(self, pending: PendingDraw, draw: Draw) -> None:
        """Take a draw's outcome. It may raise an error, to stop the eval."""


class DrawsInOrder(DrawSource):
    """A source that hands out its draws as they came, and withdraws none."""

    has_scores = True

    def __init__(self, draws: Iterable[PendingDraw] = ()) -> None:
        self._waiting = deque(draws)

    def take(self, setup: str) -> PendingDraw | None:
        return self._waiting.popleft() if self._waiting else None

    def confirm(self, pending: PendingDraw) -> bool:
        return True

    def may_retry(self, pending: PendingDraw) -> bool:
        return True

    def starting(self) -> None:
        pass

    def retrying(self, error: str) -> None:
        pass


class Budget(NamedTuple):
    """The most that a folder may spend, over all resumes."""

    calls: int
    tokens: int | None = None
    dollars: float | None = None

    def allows(self, journal: Journal, running: int) -> bool:
        """Whether one more sample may start beside those that are running, if each costs as much as the mean so far."""
        if journal.spent + running >= self.calls:
            return False
        limits = [
            (used, most)
            for used, most in ((journal.tokens, self.tokens), (journal.dollars, self.dollars))
            if most is not None
        ]
        if limits and not journal.spent:
            return not running
        return all(used * (1 + (running + 1) / journal.spent) <= most for used, most in limits)


class DrawQueue:
    """Gets each draw's draw from the journal or from a runner, and delivers them in the order they became final.

    That order is the journal's, so a resumed command sees its draws in the order in which it first saw them.

    Attributes:
        setups: A variant of each setup that has had a pending to run.
        redact: Hides the run's secrets, for whatever a runner stores.
        interruption: Closes the queue on a first Ctrl-C, once the runner has said that it is `starting`.
        last_error: Why a request was last retried, unless a draw has succeeded since.
        closed: Set it to have nothing more started or delivered.
    """

    def __init__(
        self, journal: Journal, budget: Budget, variants: dict[str, Variant], deliver: Callable[[PendingDraw], None]
    ) -> None:
        """`variants` are those that the command has used, by key."""
        self.setups: dict[str, Variant] = {}
        self.closed, self.redact = False, journal.redact
        self.interruption, self.last_error = Interruption(partial(setattr, self, "closed", True)), ""
        self._journal, self._budget, self._variants, self._deliver = journal, budget, variants, deliver
        self._waiting: defaultdict[str, deque[PendingDraw]] = defaultdict(deque)
        self._running: Counter[str] = Counter()
        self._failed: defaultdict[str, list[PendingDraw]] = defaultdict(list)  # Since the setup's last success.
        self._final: list[tuple[int, PendingDraw]] = []
        self._retries: Counter[Variant] = Counter()

    @property
    def has_scores(self) -> bool:
        return self._journal.has_scores

    @property
    def pending(self) -> bool:
        """Whether there is more to run."""
        return not self.closed and any([*self._waiting.values(), *self._failed.values()])

    @property
    def calls_left(self) -> int:
        return self._budget.calls - self._journal.spent

    def starting(self) -> None:
        self.interruption.listen()

    def retrying(self, error: str) -> None:
        self.last_error = error

    def add(self, pending: PendingDraw) -> None:
        if pending.key in self._journal.settled:
            heapq.heappush(self._final, (self._journal.settled[pending.key], pending))
        else:
            self.setups.setdefault(pending.variant.setup, pending.variant)
            self._waiting[pending.variant.setup].append(pending)

    def deliver(self) -> None:
        while self._final and not self.closed:
            self._deliver(heapq.heappop(self._final)[1])

    def take(self, setup: str) -> PendingDraw | None:
        waiting, failed = self._waiting[setup], self._failed[setup]
        if self.closed or self._journal.replayed or not self._budget.allows(self._journal, self._running.total()):
            return None
        if waiting and not self._is_an_outage(setup):
            pending = waiting.popleft()
        elif failed and not self._running[setup]:
            # With none known to work, the last draw is the least like those that failed.
            key, variant = self._one_that_worked(setup) or (waiting or failed)[-1]
            pending = PendingDraw(key._replace(repeat=-len(self._journal.draws)), variant)
        else:
            return None
        self._running[setup] += 1
        return pending

    def confirm(self, pending: PendingDraw) -> bool:
        if self.closed or (self._is_an_outage(pending.variant.setup) and not _is_check(pending)):
            self.give_back(pending)
            return False
        return True

    def may_retry(self, pending: PendingDraw) -> bool:
        """Waiting is of no use where the provider answers, but never a request with certain hunks."""
        self._retries[pending.variant] += 1
        unanswered = self._unanswered_hunks()
        if unanswered.isdisjoint(pending.variant.hunks or ()):
            return True
        retries = sum(count for variant, count in self._retries.items() if unanswered & (variant.hunks or set()))
        return retries + sum(1 + draw.retries for _, draw in self._errors_with(unanswered)) < OUTAGE_STREAK

    def failing_hunks(self) -> tuple[set[HunkId], list[Draw]]:
        """The hunks with which every call has ended in an error while other calls were answered, and those draws."""
        unanswered = self._unanswered_hunks()
        errors = self._errors_with(unanswered)
        return unanswered.intersection(*(variant.hunks or () for variant, _ in errors)), [draw for _, draw in errors]

    def _is_an_outage(self, setup: str) -> bool:
        """Each retry of a failed draw counts too, since it has taken as long as a failure or longer."""
        retries = (self._journal.latest[pending.key].retries for pending in self._failed[setup])
        return sum(1 + count for count in retries) >= OUTAGE_STREAK

    def _unanswered_hunks(self) -> set[HunkId]:
        """The hunks that no answered request has had. It is empty until there is an answer."""
        keys = {draw.key.variant for draw in self._journal.draws if not draw.failed}
        answered = [variant for key, variant in self._variants.items() if key in keys]
        hunks = {hunk for variant in self._variants.values() for hunk in variant.hunks or ()}
        return hunks.difference(*(variant.hunks or () for variant in answered)) if answered else set()

    def _errors_with(self, hunks: set[HunkId]) -> list[tuple[Variant, Draw]]:
        errors = ((self._variants.get(draw.key.variant), draw) for draw in self._journal.draws if draw.error)
        return [(variant, draw) for variant, draw in errors if variant and not hunks.isdisjoint(variant.hunks or ())]

    def give_back(self, pending: PendingDraw) -> None:
        self._running[pending.variant.setup] -= 1
        if not _is_check(pending):
            self._waiting[pending.variant.setup].appendleft(pending)

    def record(self, pending: PendingDraw, draw: Draw) -> None:
        setup = pending.variant.setup
        self._running[setup] -= 1
        draw.hunks = None if pending.variant.hunks is None else format_subset(pending.variant.hunks)
        self._journal.append(draw)
        self.last_error = draw.error or ""
        if (
            self._budget.dollars is not None
            and draw.is_call
            and not (draw.failed or self._journal.dollars or draw.dollars == 0)
        ):
            raise BisectError(
                "--max-cost needs a price for each model, and one is not known. Give it with --model-cost-config, or "
                "use --max-calls or --token-budget."
            )
        if not draw.failed:
            if not _is_check(pending):
                self.add(pending)
            self.settle_failures(setup)
        elif self._journal.replayed:
            self._waiting[setup].append(pending)
        elif _is_check(pending):
            raise BisectError(f"One sample after another failed. The last error was: {draw.error or draw.invalid}")
        elif draw.invalid and self._one_that_worked(setup):
            self._lose([pending])
        else:
            self._failed[setup].append(pending)
        self.deliver()

    def bank(self, variant: Variant, draw: Draw) -> None:
        """Keep a draw that was never taken. It goes to a trial that waits for it, or else to the next that asks."""
        waiting = self._waiting[variant.setup]
        if pending := next((each for each in waiting if each.key[:2] == draw.key[:2]), None):
            waiting.remove(pending)
            self._running[variant.setup] += 1
            draw.key = pending.key
            self.record(pending, draw)
            return
        draw.key = draw.key._replace(repeat=self._journal.repeats[draw.key[:2]])
        draw.hunks = None if variant.hunks is None else format_subset(variant.hunks)
        self._journal.append(draw)
        if draw.failed:
            self._journal.append(Lost(lost=[draw.key]))

    def settle_failures(self, setup: str) -> None:
        """Hear that the failures so far were no outage."""
        self._lose(self._failed.pop(setup, []))

    def _lose(self, failures: list[PendingDraw]) -> None:
        """Make failures final, now that the provider is known to work."""
        if failures:
            self._journal.append(Lost(lost=[pending.key for pending in failures]))
        for pending in failures:
            self.add(pending)

    def _one_that_worked(self, setup: str) -> PendingDraw | None:
        for draw in reversed(self._journal.draws):
            variant = self._variants.get(draw.key.variant)
            if not draw.failed and variant and variant.setup == setup:
                return PendingDraw(draw.key, variant)
        return None


def _is_check(pending: PendingDraw) -> bool:
    """A check of the provider has a negative repeat, so that it is never handed out as evidence."""
    return pending.key.repeat < 0
