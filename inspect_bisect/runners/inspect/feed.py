"""Feeds draws to a running Inspect task, and records each as it ends."""

import contextlib
import copy
import os
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextvars import Context, copy_context
from itertools import chain
from pathlib import Path
from typing import Any

import anyio
import inspect_ai
from inspect_ai import SampleSource, Task, enqueue_sample, task_with
from inspect_ai.log import EvalSample

from ...change.quotes import Quotes
from ...change.sources.requests import request_texts, solving_calls
from ...draws.draw import CaseId, Draw
from ...draws.queue import DrawSource, PendingDraw
from ...errors import BisectError
from ...settings import RUN_OPTIONS, SAMPLE_LIMITS
from ..choice import EvalChoice
from .harness import DrawState, Lookout, fit
from .loading import LoadedEval, explained, model_of, open_roles
from .own_logs import log_dir_for
from .samples import read_draw

_MOST_CONNECTIONS = 100  # The most that Inspect opens by itself.
_LOG_BUFFER = 200  # Each flush copies the whole log, and the journal already keeps every draw.
BEFORE_A_SCORE = 2
"""Few samples start until one has a score, so that a bad set-up costs little."""


class Feed(SampleSource):
    """Runs the draws of one setup, each as its own sample: the case keeps its id, and the epoch tells its draws apart.

    Attributes:
        task: The user's task, with this feed as its dataset.
        peers: The feeds of the same eval, this one included. A score from one can bring work for another.
        complete: Adds to each draw what its sample does not show.
        failure: What stopped the feed, to be raised once Inspect has returned.
    """

    def __init__(
        self,
        loaded: LoadedEval,
        setup: str,
        source: DrawSource,
        log: str,
        lookout: Lookout | None,
        quotes: Quotes | None = None,
        is_rehearsal: bool = False,
    ) -> None:
        self._quotes, self._is_rehearsal, self._own_epochs = quotes, is_rehearsal, loaded.task.epochs or 1
        self.peers: Sequence[Feed] = [self]
        self.complete: Callable[[Draw], None] | None = None
        self.failure: Exception | None = None
        self.finished = False
        self._setup, self._source, self._log, self._lookout = setup, source, log, lookout
        self._samples = {sample.id: sample for sample in loaded.task.dataset}
        self._epochs: Counter[CaseId] = Counter()
        self._running: dict[tuple[CaseId, int], PendingDraw] = {}
        self._states: dict[tuple[CaseId, int], DrawState] = {}
        self._context: Context | None = None  # Tells `enqueue_sample` which task is meant.
        self.task = self._fit(loaded)

    def _fit(self, loaded: LoadedEval) -> Task:
        choice = loaded.choice
        task = task_with(copy.copy(loaded.task), dataset=self, **choice.options_in(SAMPLE_LIMITS))
        task.model = model_of(loaded.task, choice)
        roles = open_roles(choice.roles)
        task.model_roles = (task.model_roles or {}) | roles
        client = getattr(task.model.api, "client", None)
        if "max_retries" in choice.model.generate and client and hasattr(client, "max_retries"):
            client.max_retries = 0  # A provider's client would make each of Inspect's attempts three times.
        task.config = loaded.config
        for name in set(choice.unset).intersection(SAMPLE_LIMITS):
            setattr(task, name, None)
        task.epochs, task.epochs_reducer, task.early_stopping = 1, [], None
        task.fail_on_error, task.score_on_error = False, False
        scoring = loaded.scoring or loaded
        roles = (scoring.task.model_roles or {}) | roles
        grader = (model_of(scoring.task, scoring.choice), scoring.config, roles) if loaded.scoring else None
        task.scorer = scoring.task.scorer
        fit(task, self._state_for, self._lookout, scoring.scorers, choice.gradings, grader)
        return task

    async def next_samples(self) -> list[Any] | None:
        self._context = copy_context()
        self._source.starting()
        while True:
            self._start_more()
            if self._running:
                return []
            if not any(feed._running for feed in self.peers):
                self.finished = True
                return None
            await anyio.sleep(0.01)

    async def sample_complete(self, sample: EvalSample) -> None:
        if pending := self._running.pop((sample.id, sample.epoch), None):
            drawing = self._states.pop((sample.id, sample.epoch), None)
            draw = read_draw(pending.key, sample, drawing)
            if self._quotes:
                sent = (text for _, call in solving_calls(sample) for text in request_texts(call.input, call.tools))
                draw.quoted = self._quotes.first_found_in(chain(sent, drawing.rehearsed if drawing else ()))
            self._record(pending, draw)
        for feed in self.peers:
            feed._start_more()

    @property
    def _stopped(self) -> bool:
        return any(feed.failure for feed in self.peers)

    def _record(self, pending: PendingDraw, draw: Draw) -> None:
        draw.log = self._log
        try:
            if self.complete:
                self.complete(draw)
            self._source.record(pending, draw)
            if self._lookout and self._lookout.gave_up:
                raise BisectError(self._lookout.complaint())
        except Exception as failure:
            self.failure = self.failure or failure

    def _start_more(self) -> None:
        while self._context and not (self.finished or self._stopped) and self._has_room():
            if (pending := self._source.take(self._setup)) is None:
                return
            case = pending.key.case
            if case not in self._samples:
                self._record(pending, Draw(key=pending.key, invalid="the task has no such case with these settings"))
                continue
            self._epochs[case] += 1
            self._running[case, self._epochs[case]] = pending
            self._context.run(enqueue_sample, self._samples[case], epoch=self._epochs[case])

    def _has_room(self) -> bool:
        config = self.task.config
        if not self._source.has_scores:
            return len(self._running) < BEFORE_A_SCORE
        return bool(config.batch) or len(self._running) < 2 * (config.max_connections or _MOST_CONNECTIONS)

    def _state_for(self, case: CaseId, epoch: int) -> DrawState:
        key, variant = pending = self._running[case, epoch]
        if self._stopped or not self._source.confirm(pending):
            # Inspect has no way to withdraw a queued sample, so it ends here, before it calls a model.
            del self._running[case, epoch]
            raise BisectError("This sample was not run, since it was no longer needed.")
        self._states[case, epoch] = DrawState(
            variant,
            draw=repr(tuple(key)),
            epoch=key.repeat % self._own_epochs + 1,
            may_retry=lambda: self._source.may_retry(pending),
            on_retry=self._source.retrying,
            is_rehearsal=self._is_rehearsal,
        )
        return self._states[case, epoch]


def run_feeds(feeds: Sequence[Feed], choice: EvalChoice, logs: Path) -> None:
    """Run one eval with a task for each feed, and raise whatever stopped it."""
    with (
        _private_cache(),
        log_dir_for(logs, choice) as log_dir,
        contextlib.redirect_stdout(sys.stderr),
        explained("The eval failed"),
    ):
        results = inspect_ai.eval(
            [feed.task for feed in feeds],
            model=None,
            max_tasks=len(feeds),
            log_dir=log_dir,
            log_format="eval",
            log_buffer=_LOG_BUFFER,
            display="none",
            log_level="error",
            log_realtime=False,
            score_display=False,
            ctl_server=False,
            **choice.options_in(RUN_OPTIONS),
        )
    # Inspect swallows Ctrl-C.
    if not results or any(log.status == "cancelled" for log in results):
        raise KeyboardInterrupt
    for feed in feeds:
        if feed.failure:
            raise feed.failure
    for feed, log in zip(feeds, results, strict=True):
        # The task's metrics may well fail on a mix of variants. That matters only if samples were lost.
        if log.error and not feed.finished:
            raise BisectError(f"The eval failed: {log.error.message}")


@contextlib.contextmanager
def _private_cache() -> Iterator[None]:
    """Keep entries that can never be hit again out of the user's cache."""
    before = os.environ.get("INSPECT_CACHE_DIR")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["INSPECT_CACHE_DIR"] = folder
        try:
            yield
        finally:
            del os.environ["INSPECT_CACHE_DIR"]
            if before is not None:
                os.environ["INSPECT_CACHE_DIR"] = before
