"""Runs jobs in this process, swapping the prompt in each request."""

import contextlib
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextvars import copy_context
from pathlib import Path

from ..change.change import Change
from ..change.variant import Variant
from .draws import CaseId
from .dry_run import DryRun
from .feed import Feed, run_feeds
from .harness import Lookout
from .jobs import JobQueue, JobSource
from .records import Case, EvalChoice
from .rehearsal import first_requests
from .suite import LoadedEval, describe, explained, load_eval, scorer_definitions
from .swap import SwapTarget
from .swap.pieces import strings_in


class SwapRunner:
    """Runs all variants interleaved in one eval, which has a task for each setup and lasts while there are jobs."""

    def __init__(self, choice: EvalChoice, change: Change) -> None:
        self._choice, self._bad = choice, change.bad
        self._lookout = Lookout(SwapTarget.of(change))
        self._loaded: dict[str, LoadedEval] = {}
        self.suite = describe(self._load(change.bad))
        self.changed = self._lookout.prompt.changed
        self.pieces = self._lookout.prompt.pieces

    @property
    def has_sandbox(self) -> bool:
        task = self._load(self._bad).task
        return bool(task.sandbox or any(sample.sandbox for sample in task.dataset))

    def scorers_hold(self, texts: Sequence[str]) -> bool:
        """Whether one of these texts is among the scorers' arguments, files and constants."""
        held = [" ".join(text.split()) for text in strings_in(scorer_definitions(self._load(self._bad).task))]
        return any(text.strip() and " ".join(text.split()) in each for text in texts for each in held)

    @property
    def can_miss_a_piece(self) -> bool:
        """Whether a sample could count with a changed piece unsent. A prompt of one piece is checked in each sample."""
        prompt = self._lookout.prompt
        return len(self.pieces) > 1 or bool(prompt.constant_texts or prompt.constant_chats or prompt.needs_no_swap)

    def expect_later(self, first_requests: Iterable[str]) -> None:
        """Let a sample count though it is sent none of the prompt, since not every sample gets to a later turn."""
        self._lookout.prompt.needs_no_swap = True
        self._lookout.sent += sorted(first_requests)

    def complaint(self) -> str:
        """What to say if no sample is sent the prompt."""
        return self._lookout.complaint()

    def dry_run(self, cases: Sequence[Case]) -> DryRun:
        dry = DryRun(self._lookout.prompt, self._bad, cases)
        lookout = Lookout(
            self._lookout.prompt, found=True, before_sending=dry.stop_at, in_grader=self._lookout.in_grader
        )
        with tempfile.TemporaryDirectory() as logs:
            self._run(dry, {self._bad.setup: self._bad}, lookout, Path(logs))
        return dry

    def first_requests(self, trials: Sequence[tuple[Variant, CaseId]]) -> list[str | None]:
        return first_requests(self._load(self._bad), trials, Lookout(self._lookout.prompt, found=True))

    def run(self, queue: JobQueue, logs: Path) -> None:
        self._run(queue, queue.setups, self._lookout, logs)

    def _run(self, jobs: JobSource, setups: Mapping[str, Variant], lookout: Lookout, logs: Path) -> None:
        with contextlib.redirect_stdout(sys.stderr), explained("The eval failed"):
            feeds = [Feed(self._to_run(variant), setup, jobs, logs.name, lookout) for setup, variant in setups.items()]
        for feed in feeds:
            feed.peers = feeds
            if isinstance(jobs, DryRun) and not lookout.in_grader:
                feed.task.scorer = None  # It would end each sample in an error, which Inspect is slow to format.
        run_feeds(feeds, self._choice, logs)

    def _to_run(self, variant: Variant) -> LoadedEval:
        return self._load(variant)

    def _load(self, variant: Variant) -> LoadedEval:
        if variant.setup not in self._loaded:
            with contextlib.redirect_stdout(sys.stderr):
                # Loading makes the model Inspect's active one, which must not outlast it.
                self._loaded[variant.setup] = copy_context().run(load_eval, self._choice.under(variant))
        return self._loaded[variant.setup]
