"""The command's side: a process for each variant, kept over rounds, and the jobs shared out among them."""

import sys
import time
from collections import deque
from contextlib import closing
from functools import cached_property
from itertools import count
from multiprocessing.connection import wait
from pathlib import Path

from ...change.change import Change
from ...change.scoring import scored_alike
from ...change.sources import Revisions
from ...change.variant import Variant
from ...errors import BisectError
from ..draws import Draw, Key
from ..feed import BEFORE_A_SCORE
from ..jobs import Job, JobQueue
from ..records import EvalChoice, TaskOutline
from .child import TaskInTree, WrongTree
from .processes import Child, WarmProcess
from .tree import ScratchTree

MOST_PROCESSES = 12
"""A little more than the variants of one round of a search."""


def loads_weights(suite: TaskOutline) -> bool:
    """Whether each process would hold a copy of the model."""
    return suite.model.partition("/")[0] in {"hf", "vllm", "vllm-completions", "sglang", "transformer_lens", "nnterp"}


class CheckoutRunner:
    """Runs variants side by side, each from its own scratch tree. It must be closed.

    Attributes:
        tree: The bad revision. The variants' trees are copies of it.
        children: The live processes, with the one that was used longest ago first.
        at_once: How many samples may run now, in all processes together.
        seconds_to_start: How long the bad variant's process took to load the task.
    """

    def __init__(self, choice: EvalChoice, change: Change, history: Revisions) -> None:
        self.choice, self._bad = choice, change.bad
        self.files = sorted({*change.good.files, *change.bad.files})
        self.tree = ScratchTree(history.repo, history.bad)
        self.warm = WarmProcess(self.tree, self.files, runs_evals=True)
        self.pieces: list[str] = []
        self.seconds_to_start = 0.0
        self._hunk_text = " ".join(f"{hunk.before} {hunk.after}" for hunk in change.text.hunks)
        self.children: dict[Variant, Child] = {}
        self._spare_trees: list[ScratchTree] = []
        self.at_once = 0

    @cached_property
    def description(self) -> TaskInTree:
        self.warm.wait_until_ready()
        start = time.monotonic()
        child = self.children[self._bad] = self._start(self._bad)
        description: TaskInTree = child.ask("describe")
        self.seconds_to_start, self.at_once = time.monotonic() - start, description.at_once[0]
        sys.stderr.write(child.output)  # A task may warn as it loads.
        return description

    @property
    def suite(self) -> TaskOutline:
        return self.description.suite

    @property
    def most_processes(self) -> int:
        return 1 if loads_weights(self.suite) else MOST_PROCESSES

    def child_for(self, variant: Variant) -> Child:
        self.children[variant] = self.children.pop(variant) if variant in self.children else self._start(variant)
        return self.children[variant]

    def dismiss(self, variant: Variant) -> None:
        child = self.children.pop(variant)
        child.connection.close()
        self._spare_trees.append(child.tree)

    def dismiss_all(self) -> None:
        for variant in list(self.children):
            self.dismiss(variant)

    def run(self, queue: JobQueue, logs: Path) -> None:
        dispatch = _Dispatch(self, queue, logs.resolve())
        try:
            dispatch.run()
        except BaseException:
            self.close()  # The logs must be whole before their secrets are taken out.
            raise
        if dispatch.failure:
            raise dispatch.failure

    def close(self) -> None:
        self.warm.close()
        self.dismiss_all()

    def _start(self, variant: Variant) -> Child:
        tree = self._spare_trees.pop() if self._spare_trees else self.tree.copy()
        tree.write(self.files, variant.files)
        return Child(self.warm, tree, self.choice.under(variant), self.files, self._hunk_text)


class _Dispatch:
    """One `run`. Jobs start in the queue's order, except that a variant waits while every process has work."""

    def __init__(self, runner: CheckoutRunner, queue: JobQueue, logs: Path) -> None:
        self.failure: BisectError | None = None
        self._runner, self._queue, self._logs = runner, queue, logs
        self._numbers = count()
        self._waiting: dict[Variant, deque[tuple[int, Job]]] = {}
        self._running: dict[Variant, dict[Key, Job]] = {}  # It has each variant whose process is in an eval.

    def run(self) -> None:
        children = self._runner.children
        while self._start_more():
            busy = {children[variant].connection: variant for variant, jobs in self._running.items() if jobs}
            ready = wait(list(busy))
            for variant in (busy[connection] for connection in busy if connection in ready):
                self._receive(variant)
        for _, job in sorted((each for jobs in self._waiting.values() for each in jobs), reverse=True):
            self._queue.give_back(job)
        self._end_evals(list(self._running))

    def _start_more(self) -> bool:
        """Returns whether any job is running."""
        queue, runner, batches = self._queue, self._runner, dict[Variant, list[tuple[Key, str]]]()
        for setup in list(queue.setups):
            while not self.failure and (job := queue.take(setup)):
                self._waiting.setdefault(job.variant, deque()).append((next(self._numbers), job))
        at_once = runner.at_once if queue.has_scores else min(runner.at_once, BEFORE_A_SCORE)
        refused = False
        while not self.failure and sum(map(len, self._running.values())) < at_once and (job := self._next_job()):
            if queue.confirm(job):
                self._begin_eval(job.variant)
                self._running[job.variant][job.key] = job
                batches.setdefault(job.variant, []).append((job.key, runner.description.identities[job.key.case]))
            else:
                refused = True
        for variant, jobs in batches.items():
            runner.child_for(variant).send(jobs)
        # Once the jobs that an outage held back are returned, the queue may give a check of the provider.
        return any(self._running.values()) or (refused and self._start_more())

    def _next_job(self) -> Job | None:
        has_room = len(self._running) < self._runner.most_processes or self._idle()
        startable = [variant for variant in self._waiting if has_room or variant in self._running]
        if not startable:
            return None
        variant = min(startable, key=lambda variant: self._waiting[variant][0][0])
        _, job = self._waiting[variant].popleft()
        if not self._waiting[variant]:
            del self._waiting[variant]
        return job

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
            for job in self._running.pop(variant).values():
                self._record(job, Draw(key=job.key, error=str(error)))
            return
        if answer:
            draw = Draw.model_validate_json(answer)
            first, most = runner.description.at_once
            # As Inspect does within one process, open more connections until the provider turns some away.
            runner.at_once = max(runner.at_once // 2, first) if draw.retries else min(runner.at_once + 1, most)
            self._record(self._running[variant].pop(draw.key), draw)

    def _record(self, job: Job, draw: Draw) -> None:
        try:
            self._queue.record(job, draw)
        except BisectError as error:
            self.failure = self.failure or error


def revision_notes(choice: EvalChoice, history: Revisions, runner: CheckoutRunner | None) -> list[str]:
    """Say whether the dataset or the scorer differ between the two revisions. A runner has the bad one loaded."""

    def outline(warm: WarmProcess, tree: ScratchTree) -> TaskOutline:
        child = Child(warm, tree, choice, [])
        with closing(child.connection):
            description: TaskInTree = child.ask("describe")
        return description.suite

    try:
        if runner:
            good, bad = outline(runner.warm, ScratchTree(history.repo, history.good)), runner.suite
        else:
            trees = [ScratchTree(history.repo, commit) for commit in (history.good, history.bad)]
            with closing(WarmProcess(trees[1], [], runs_evals=False)) as warm:
                good, bad = (outline(warm, tree) for tree in trees)
    except BisectError as error:
        return [f"The datasets and scorers of the two revisions could not be compared. {error}"]
    before, after = ({(case.id, case.content, case.details) for case in suite.cases} for suite in (good, bad))
    notes = []
    if before != after:
        notes.append(
            f"The dataset changed between the revisions too: {len(after - before)} of {len(after)} samples are new or "
            f"different, and {len(before - after)} are no longer as they were. That alone can move the score."
        )
    if good.scorer_digest != bad.scorer_digest and not scored_alike(good.scoring, bad.scoring):
        notes.append("The scorer changed between the revisions too. That alone can move the score.")
    return notes
