"""Runs rounds in this process, swapping the prompt in each request."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextvars import copy_context
from pathlib import Path

import inspect_ai

from ..change.hunks import Change
from ..errors import BisectError
from .feed import Feed, Round
from .harness import Lookout
from .records import Draw, EvalChoice
from .suite import describe, explained, load_eval
from .swap import SwapTarget

_LOG_BUFFER = 200  # Each flush copies the whole log, and the journal already keeps every draw.


class SwapRunner:
    """Runs every variant of a round interleaved in one eval."""

    def __init__(self, choice: EvalChoice, change: Change, unchanged: dict[str, str]) -> None:
        self._choice, self._change = choice, change
        self._lookout = Lookout(SwapTarget(change, unchanged))
        with contextlib.redirect_stdout(sys.stderr):
            # Loading makes the model Inspect's active one, which must not outlast it.
            self._task = copy_context().run(load_eval, choice)
        self.suite = describe(self._task, choice)
        self.pieces = [piece.name for piece in self._lookout.prompt.changed]

    def run(self, round: Round, logs: Path, record: Callable[[Draw], None]) -> None:
        models = sorted({key.old_model for key in round.keys})
        tokens = None if round.tokens_left is None else round.tokens_left // len(models)
        feeds = []
        for old_model in models:
            keys = [key for key in round.keys if key.old_model == old_model]
            part = round.model_copy(update={"keys": keys, "tokens_left": tokens})
            feeds.append(Feed(part, self._task, self._change.parse_subset, record))
        with _private_cache(), contextlib.redirect_stdout(sys.stderr), explained("The eval failed"):
            results = inspect_ai.eval(
                [feed.task(self._choice, old, self._lookout) for feed, old in zip(feeds, models, strict=True)],
                model=None,
                max_tasks=len(feeds),
                log_dir=str(logs / round.log),
                log_format="eval",
                log_buffer=_LOG_BUFFER,
                display="none",
                log_level="error",
                log_realtime=False,
                score_display=False,
                ctl_server=False,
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
