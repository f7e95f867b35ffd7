"""Gives each start of the command all the waiting draws of one variant, and keeps every score that it gives."""

from collections import Counter, defaultdict, deque
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

from ...change.variant import Variant
from ...draws.draw import CaseId, Draw, Key
from ...draws.queue import DrawQueue, PendingDraw
from ...draws.runner import Suite
from ...errors import BisectError
from ...trials import OutOfBudget
from .start import Command, Order, Reporting, Start

_CRASHES = 2  # Then a subset that has never worked is taken not to load, and is started no more.


class CommandRunner:
    """Runs as many variants at once as the command has trees.

    Args:
        command: What is run.
        suite: Its cases.
        known: Every id that it may give. A side may have cases that are not compared.
        reporting: How it gives its scores.
        patience: The seconds that it may take over one result, when no case is asked for twice.
        working: The variants that have been seen to run.
    """

    pieces: Sequence[str] = ()

    def __init__(
        self,
        command: Command,
        suite: Suite,
        known: Collection[CaseId],
        reporting: Reporting,
        patience: float,
        working: Collection[Variant],
    ) -> None:
        self.suite, self.root, self._command = suite, command.template.root, command
        self._ids, self._reporting, self._patience = {str(id): id for id in known}, reporting, patience
        self._working, self._crashes = set(working), defaultdict[Variant, list[str]](list)
        self._selects = reporting == "pytest"  # Whether it is known to run only the cases that it is given.

    def run(self, queue: DrawQueue, logs: Path) -> None:
        batches, starts = self._take_batches(queue), list[Start]()
        waiting = {variant: _by_case(batch) for variant, batch in batches.items()}
        try:
            for tree, (variant, batch) in zip(self._command.trees, batches.items(), strict=False):
                if len(self._crashes[variant]) < _CRASHES:
                    ids = [str(pending.key.case) for pending in batch]
                    order = Order(variant, ids, self._reporting, self._patience * max(Counter(ids).values()))
                    starts.append(Start(self._command, tree, order, logs))
            while running := [start for start in starts if not start.is_over]:
                running[0].pause()
                for start in running:
                    self._keep_news(start, waiting[start.order.variant], queue)
        except BaseException:
            queue.closed = True
            for start in starts:
                start.stop()
                self._keep_news(start, waiting[start.order.variant], queue)
            raise
        for start in starts:
            self._judge(start)
        for variant, unanswered in waiting.items():
            self._close(next((each for each in starts if each.order.variant == variant), None), unanswered, queue)

    def _take_batches(self, queue: DrawQueue) -> dict[Variant, list[PendingDraw]]:
        """The largest batches whose starts the budget is sure to cover. A small one may yet grow while it waits."""
        taken = [pending for setup in list(queue.setups) for pending in iter(partial(queue.take, setup), None)]
        batches, cost = dict[Variant, list[PendingDraw]](), 0
        for variant, _ in Counter(pending.variant for pending in taken).most_common(len(self._command.trees)):
            batch = [pending for pending in taken if pending.variant == variant]
            cost += len(batch) if self._selects else max(len(batch), len(self._ids))
            if cost <= queue.calls_left:
                batches[variant] = batch
        for pending in reversed([pending for pending in taken if pending.variant not in batches]):
            queue.give_back(pending)
        if not batches:
            raise OutOfBudget
        return batches

    def _keep_news(self, start: Start, waiting: dict[str, deque[PendingDraw]], queue: DrawQueue) -> None:
        variant, files = start.order.variant, None
        for result in start.news():
            if (id := str(result.id)) not in self._ids:
                start.stop()
                start.problem, start.has_crashed = f"gave the id {id!r}, which is none of its cases.", False
                continue
            draw = result.draw(Key(variant.key, self._ids[id], 0))
            if files is None:
                draw.files = files = self._command.digests(start.tree.new_reads())
            if waiting[id]:
                draw.key = (pending := waiting[id].popleft()).key
                queue.record(pending, draw)
            else:
                queue.bank(variant, draw)

    def _judge(self, start: Start) -> None:
        """A mix of the two sides' edits may not load, which need not end the run. Any other problem does."""
        variant, asked = start.order.variant, set(start.order.ids or ())
        if not start.problem:
            self._working.add(variant)
            self._selects |= {str(result.id) for result in start.results} <= asked < self._ids.keys()
        elif start.has_crashed and not start.results and variant not in self._working:
            self._crashes[variant].append(start.explained(start.problem))
        else:
            raise BisectError(start.explained(start.problem))

    def _close(self, start: Start | None, waiting: dict[str, deque[PendingDraw]], queue: DrawQueue) -> None:
        """A case that got no line has no score. One that got fewer than were asked for is asked for again."""
        results = start.results if start else []
        answered = {str(result.id) for result in results}
        for pending in reversed([pending for unanswered in waiting.values() for pending in unanswered]):
            if str(pending.key.case) in answered:
                queue.give_back(pending)
            elif start and not start.problem:
                queue.record(pending, Draw(key=pending.key, error=start.explained("gave no result for this case.")))
            else:
                queue.record(pending, Draw(key=pending.key, error=self._crashes[pending.variant][-1]))
        if start and not all(result.error for result in results):
            queue.settle_failures(start.order.variant.setup)
            queue.deliver()


def _by_case(batch: Sequence[PendingDraw]) -> dict[str, deque[PendingDraw]]:
    by_case = defaultdict[str, deque[PendingDraw]](deque)
    for pending in batch:
        by_case[str(pending.key.case)].append(pending)
    return by_case
