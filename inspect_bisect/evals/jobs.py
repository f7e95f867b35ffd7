"""The samples that wait to be run. The queue keeps to the budget, and tells an outage from a failed trial."""

import heapq
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

from ..change.hunks import HunkId
from ..change.variant import Variant
from ..errors import BisectError
from .draws import Draw, Key
from .journal import Journal, Lost

OUTAGE_STREAK = 10
"""After so many failures in a row nothing more is started, until a check shows that the provider works."""


class Job(NamedTuple):
    """One sample to run."""

    key: Key
    variant: Variant


class JobSource(Protocol):
    """What a running eval takes its samples from."""

    @property
    def has_scores(self) -> bool:
        """Whether any sample has had a score yet."""

    def take(self, setup: str) -> Job | None:
        """A job to start for the variants of one setup, or None if there is none for now."""

    def confirm(self, job: Job) -> bool:
        """Whether a job that was taken should still run. If not, it counts as never taken."""

    def may_retry(self, job: Job) -> bool:
        """Whether a request of the job that has failed is worth sending again."""

    def record(self, job: Job, draw: Draw) -> None:
        """Take a job's outcome. It may raise an error, to stop the eval."""


class JobsInOrder(JobSource):
    """A source that hands out its jobs as they came, and withdraws none."""

    has_scores = True

    def __init__(self, jobs: Iterable[Job] = ()) -> None:
        self._waiting = deque(jobs)

    def take(self, setup: str) -> Job | None:
        return self._waiting.popleft() if self._waiting else None

    def confirm(self, job: Job) -> bool:
        return True

    def may_retry(self, job: Job) -> bool:
        return True


class Budget(NamedTuple):
    """The most that a folder may spend, over all resumes."""

    calls: int
    tokens: int | None = None

    def allows(self, journal: Journal, running: int) -> bool:
        """Whether one more sample may start beside those that are running."""
        if journal.spent + running >= self.calls:
            return False
        if self.tokens is None:
            return True
        if not journal.calls:
            return not running
        return journal.tokens * (1 + (running + 1) / journal.calls) <= self.tokens


class JobQueue:
    """Gets each job's draw from the journal or from a runner, and delivers them in the order they became final.

    That order is the journal's, so a resumed command sees its draws in the order in which it first saw them.

    Attributes:
        setups: A variant of each setup that has had a job to run.
        closed: Set it to have nothing more started or delivered.
    """

    def __init__(
        self, journal: Journal, budget: Budget, variants: dict[str, Variant], deliver: Callable[[Job], None]
    ) -> None:
        """`variants` are those that the command has used, by key."""
        self.setups: dict[str, Variant] = {}
        self.closed = False
        self._journal, self._budget, self._variants, self._deliver = journal, budget, variants, deliver
        self._waiting: defaultdict[str, deque[Job]] = defaultdict(deque)
        self._running: Counter[str] = Counter()
        self._failed: defaultdict[str, list[Job]] = defaultdict(list)  # Since the setup's last success.
        self._final: list[tuple[int, Job]] = []
        self._retries: Counter[Variant] = Counter()

    @property
    def has_scores(self) -> bool:
        return self._journal.has_scores

    @property
    def pending(self) -> bool:
        """Whether there is more to run."""
        return not self.closed and any([*self._waiting.values(), *self._failed.values()])

    def add(self, job: Job) -> None:
        if job.key in self._journal.settled:
            heapq.heappush(self._final, (self._journal.settled[job.key], job))
        else:
            self.setups.setdefault(job.variant.setup, job.variant)
            self._waiting[job.variant.setup].append(job)

    def deliver(self) -> None:
        while self._final and not self.closed:
            self._deliver(heapq.heappop(self._final)[1])

    def take(self, setup: str) -> Job | None:
        waiting, failed = self._waiting[setup], self._failed[setup]
        if self.closed or not self._budget.allows(self._journal, self._running.total()):
            return None
        if waiting and len(failed) < OUTAGE_STREAK:
            job = waiting.popleft()
        elif failed and not self._running[setup]:
            # With none known to work, the last job is the least like those that failed.
            key, variant = self._one_that_worked(setup) or (waiting or failed)[-1]
            job = Job(key._replace(repeat=-len(self._journal.draws)), variant)
        else:
            return None
        self._running[setup] += 1
        return job

    def confirm(self, job: Job) -> bool:
        if self.closed or (len(self._failed[job.variant.setup]) >= OUTAGE_STREAK and not _is_check(job)):
            self.give_back(job)
            return False
        return True

    def may_retry(self, job: Job) -> bool:
        """Waiting is of no use where the provider answers, but never a request with certain hunks."""
        self._retries[job.variant] += 1
        unanswered = self._unanswered_hunks()
        if unanswered.isdisjoint(job.variant.hunks or ()):
            return True
        retries = sum(count for variant, count in self._retries.items() if unanswered & (variant.hunks or set()))
        return retries + sum(1 + draw.retries for _, draw in self._errors_with(unanswered)) < OUTAGE_STREAK

    def failing_hunks(self) -> tuple[set[HunkId], list[Draw]]:
        """The hunks with which every call has ended in an error while other calls were answered, and those draws."""
        unanswered = self._unanswered_hunks()
        errors = self._errors_with(unanswered)
        return unanswered.intersection(*(variant.hunks or () for variant, _ in errors)), [draw for _, draw in errors]

    def _unanswered_hunks(self) -> set[HunkId]:
        """The hunks that no answered request has had. It is empty until there is an answer."""
        keys = {draw.key.variant for draw in self._journal.draws if not draw.failed}
        answered = [variant for key, variant in self._variants.items() if key in keys]
        hunks = {hunk for variant in self._variants.values() for hunk in variant.hunks or ()}
        return hunks.difference(*(variant.hunks or () for variant in answered)) if answered else set()

    def _errors_with(self, hunks: set[HunkId]) -> list[tuple[Variant, Draw]]:
        errors = ((self._variants.get(draw.key.variant), draw) for draw in self._journal.draws if draw.error)
        return [(variant, draw) for variant, draw in errors if variant and not hunks.isdisjoint(variant.hunks or ())]

    def give_back(self, job: Job) -> None:
        self._running[job.variant.setup] -= 1
        if not _is_check(job):
            self._waiting[job.variant.setup].appendleft(job)

    def record(self, job: Job, draw: Draw) -> None:
        setup = job.variant.setup
        self._running[setup] -= 1
        self._journal.append(draw)
        if not draw.failed:
            if not _is_check(job):
                self.add(job)
            self._lose(self._failed.pop(setup, []))
        elif _is_check(job):
            raise BisectError(f"One sample after another failed. The last error was: {draw.error or draw.invalid}")
        elif draw.invalid and self._one_that_worked(setup):
            self._lose([job])
        else:
            self._failed[setup].append(job)
        self.deliver()

    def _lose(self, jobs: list[Job]) -> None:
        """Make failures final, now that the provider is known to work."""
        if jobs:
            self._journal.append(Lost(lost=[job.key for job in jobs]))
        for job in jobs:
            self.add(job)

    def _one_that_worked(self, setup: str) -> Job | None:
        for draw in reversed(self._journal.draws):
            variant = self._variants.get(draw.key.variant)
            if not draw.failed and variant and variant.setup == setup:
                return Job(draw.key, variant)
        return None


def _is_check(job: Job) -> bool:
    """A check of the provider has a negative repeat, so that it is never handed out as evidence."""
    return job.key.repeat < 0
