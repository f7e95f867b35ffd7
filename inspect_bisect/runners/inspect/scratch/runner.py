"""The command's side: a process for each variant, kept over rounds, and the draws shared out among them."""

import sys
from collections import deque
from collections.abc import Sequence
from itertools import count
from multiprocessing.connection import wait
from pathlib import Path

from ....change.change import Change
from ....change.hunks import Subset
from ....change.variant import Variant
from ....draws.draw import Draw, Key
from ....draws.queue import DrawQueue, PendingDraw
from ....errors import BisectError
from ..feed import BEFORE_A_SCORE
from ..loading import loads_weights
from ..own_logs import scrub_logs
from .child import Delivery, Retry, TaskInTree, WrongTree
from .processes import Child, Processes

MOST_PROCESSES = 12
"""A little more than the variants of one round of a search."""


class ScratchRunner:
    """Runs variants side by side, each from its own scratch tree.

    Attributes:
        description: The bad side's task.
        children: The live processes, with the one that was used longest ago first.
        at_once: How many samples may run now, in all processes together.
    """

    def __init__(self, processes: Processes, change: Change, delivery: Delivery, pieces: Sequence[str]) -> None:
        self._processes, self._change, self._delivery = processes, change, delivery
        self.root, self.pieces = processes.tree.root, pieces
        self.children: dict[Variant, Child] = {}
        self.description: TaskInTree = self.child_for(change.bad).ask("describe")
        self.suite, self.at_once = self.description.suite, self.description.at_once[0]
        self.most_processes = 1 if loads_weights(self.suite.model) else MOST_PROCESSES
        sys.stderr.write(self.children[change.bad].output)  # A task may warn as it loads.

    def child_for(self, variant: Variant) -> Child:
        child = self.children.pop(variant, None) or self._processes.start(self._change, variant, self._delivery)
        self.children[variant] = child
        return child

    def dismiss(self, variant: Variant) -> None:
        self._processes.dismiss(self.children.pop(variant))

    def run(self, queue: DrawQueue, logs: Path) -> None:
        dispatch = _Dispatch(self, queue, logs.resolve())
        try:
            dispatch.run()
        except BaseException:
            self._processes.close()  # The logs must be whole before their secrets are taken out.
            raise
        finally:
            scrub_logs(logs, queue.redact)
        if dispatch.failure:
            raise dispatch.failure


class _Dispatch:
    """One `run`. Jobs start in the queue's order, except that a variant waits while every process has work."""

    def __init__(self, runner: ScratchRunner, queue: DrawQueue, logs: Path) -> None:
        self.failure: BisectError | None = None
        self._runner, self._queue, self._logs = runner, queue, logs
        self._numbers = count()
        self._waiting: dict[Variant, deque[tuple[int, PendingDraw]]] = {}
        self._running: dict[Variant, dict[Key, PendingDraw]] = {}  # It has each variant whose process is in an eval.

    def run(self) -> None:
        children = self._runner.children
        self._queue.starting()
        while self._start_more():
            busy = {children[variant].connection: variant for variant, batch in self._running.items() if batch}
            ready = wait(list(busy))
            for variant in (busy[connection] for connection in busy if connection in ready):
                self._receive(variant)
        for _, pending in sorted((each for batch in self._waiting.values() for each in batch), reverse=True):
            self._queue.give_back(pending)
        self._end_evals(list(self._running))

    def _start_more(self) -> bool:
        """Returns whether any draw is running."""
        queue, runner, batches = self._queue, self._runner, dict[Variant, list[tuple[Key, Subset | None, str]]]()
        for setup in list(queue.setups):
            while not self.failure and (pending := queue.take(setup)):
                self._waiting.setdefault(pending.variant, deque()).append((next(self._numbers), pending))
        at_once = runner.at_once if queue.has_scores else min(runner.at_once, BEFORE_A_SCORE)
        refused = False
        while (
            not self.failure and sum(map(len, self._running.values())) < at_once and (pending := self._next_pending())
        ):
            if queue.confirm(pending):
                self._begin_eval(pending.variant)
                self._running[pending.variant][pending.key] = pending
                identity = runner.description.identities[pending.key.case]
                batches.setdefault(pending.variant, []).append((pending.key, pending.variant.hunks, identity))
            else:
                refused = True
        for variant, batch in batches.items():
            runner.child_for(variant).send(batch)
        # Once the draws that an outage held back are returned, the queue may give a check of the provider.
        return any(self._running.values()) or (refused and self._start_more())

    def _next_pending(self) -> PendingDraw | None:
        has_room = len(self._running) < self._runner.most_processes or self._idle()
        startable = [variant for variant in self._waiting if has_room or variant in self._running]
        if not startable:
            return None
        variant = min(startable, key=lambda variant: self._waiting[variant][0][0])
        _, pending = self._waiting[variant].popleft()
        if not self._waiting[variant]:
            del self._waiting[variant]
        return pending

    def _idle(self) -> list[Variant]:
        """The variants that have a process and no work, with the one that was used longest ago first."""
        return [each for each in self._runner.children if not (self._running.get(each) or each in self._waiting)]

    def _begin_eval(self, variant: Variant) -> None:
        runner = self._runner
        if variant in self._running:
            return
        if variant not in runner.children and len(runner.children) >= runner.most_processes:
            leaving = next(iter(self._idle() or [each for each in runner.children if each not in self._running]))
            self._end_evals([leaving] if leaving in self._running else [])
            if leaving in runner.children:
                runner.dismiss(leaving)
        runner.child_for(variant).send(("run", self._logs))
        self._running[variant] = {}

    def _end_evals(self, variants: list[Variant]) -> None:
        for variant in variants:
            self._runner.children[variant].send([])
        for variant in variants:
            self._receive(variant)
            self._running.pop(variant, None)

    def _receive(self, variant: Variant) -> None:
        runner = self._runner
        try:
            answer = runner.children[variant].receive()
        except BisectError as error:
            runner.dismiss(variant)
            self.failure = self.failure or (error if isinstance(error, WrongTree) else None)
            # This subset does not load, or its process died. That is no score, and need not be the end of the run.
            for pending in self._running.pop(variant).values():
                self._record(pending, Draw(key=pending.key, error=str(error)))
            return
        if isinstance(answer, Retry):
            self._queue.retrying(answer.error)
        elif answer:
            draw = Draw.model_validate_json(answer)
            first, most = runner.description.at_once
            # As Inspect does within one process, open more connections until the provider turns some away.
            runner.at_once = max(runner.at_once // 2, first) if draw.retries else min(runner.at_once + 1, most)
            self._record(self._running[variant].pop(draw.key), draw)

    def _record(self, pending: PendingDraw, draw: Draw) -> None:
        try:
            self._queue.record(pending, draw)
        except BisectError as error:
            self.failure = self.failure or error
