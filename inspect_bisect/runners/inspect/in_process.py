"""Runs draws in this process, swapping the prompt in each request."""

import contextlib
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import copy_context
from pathlib import Path

from ...change.change import Change
from ...change.quotes import Quotes
from ...change.sources.git import top_level
from ...change.variant import Variant
from ...draws.draw import Draw
from ...draws.queue import DrawQueue, DrawSource
from ...draws.runner import Case
from ..choice import EvalChoice
from ..reads import Reads
from .dry_run import DryRun
from .feed import Feed, run_feeds
from .harness import Lookout
from .loading import LoadedEval, describe, explained, load_eval, scorer_definitions
from .own_logs import scrub_logs
from .swap import SwapTarget
from .swap.pieces import strings_in


class SwapRunner:
    """Runs all variants interleaved in one eval, which has a task for each setup and lasts while there are draws."""

    def __init__(self, choice: EvalChoice, change: Change) -> None:
        self._choice, self._bad, self._quotes = choice, change.bad, Quotes(change)
        self._lookout = Lookout(SwapTarget.of(change))
        self._loaded: dict[str, LoadedEval] = {}
        sides = change.text.good, change.text.bad
        self._versions = {text.encode(): name for side in sides for name, text in side.items() if text}
        self.root = top_level(Path.cwd(), strict=False) or Path.cwd().resolve()
        self._reads = Reads(self.root)
        self._holds_a_version: dict[str, str | None] = {}
        self.suite = describe(self._load(change.bad))
        self.changed = self._lookout.prompt.changed
        self.pieces = self._lookout.prompt.pieces
        self.in_branches = frozenset(edit.name for edit in self._lookout.prompt.block_edits)

    @property
    def prompt_files(self) -> dict[str, str]:
        """Each file that the task has read and that holds a version of a changed file, with that one's name."""
        sizes = set(map(len, self._versions))
        for name in self._reads.names - self._holds_a_version.keys():
            path = self.root / name
            is_alike = path.is_file() and path.stat().st_size in sizes
            self._holds_a_version[name] = self._versions.get(path.read_bytes()) if is_alike else None
        return {path: name for path, name in self._holds_a_version.items() if name}

    @property
    def has_sandbox(self) -> bool:
        return self._load(self._bad).has_sandbox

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

    def run(self, queue: DrawQueue, logs: Path) -> None:
        def add_files(draw: Draw) -> None:
            draw.files = self._reads.news(self.prompt_files, apart_from=logs.resolve().parents[1])

        try:
            self._run(queue, queue.setups, self._lookout, logs, add_files)
        finally:
            scrub_logs(logs, queue.redact)

    def _run(
        self,
        source: DrawSource,
        setups: Mapping[str, Variant],
        lookout: Lookout,
        logs: Path,
        complete: Callable[[Draw], None] | None = None,
    ) -> None:
        quotes = self._quotes if complete else None
        with contextlib.redirect_stdout(sys.stderr), explained("The eval failed"):
            feeds = [
                Feed(self._to_run(each), setup, source, logs.name, lookout, quotes) for setup, each in setups.items()
            ]
        for feed in feeds:
            feed.peers, feed.complete = feeds, complete
            if isinstance(source, DryRun) and not lookout.in_grader:
                feed.task.scorer = None  # It would end each sample in an error, which Inspect is slow to format.
        with self._reads.listening():
            run_feeds(feeds, self._choice, logs)

    def _to_run(self, variant: Variant) -> LoadedEval:
        return self._load(variant).scored_as(self._load(self._bad)) if variant.setup else self._load(variant)

    def _load(self, variant: Variant) -> LoadedEval:
        if variant.setup not in self._loaded:
            with contextlib.redirect_stdout(sys.stderr), self._reads.listening():
                # Loading makes the model Inspect's active one, which must not outlast it.
                self._loaded[variant.setup] = copy_context().run(load_eval, self._choice.under(variant))
        return self._loaded[variant.setup]
