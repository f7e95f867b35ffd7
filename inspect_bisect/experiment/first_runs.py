"""A command's first run on a side, which shows its cases and what it reads. The run's folder keeps that."""

import math
from collections.abc import Collection, Sequence

from pydantic import BaseModel, TypeAdapter

from ..change.variant import Variant
from ..digests import digest
from ..draws.draw import Key
from ..draws.journal import Journal
from ..draws.runner import Case
from ..errors import BisectError
from ..runners.command.start import Command, Order, Reporting, Start
from ..runners.command.trees import OriginalsWatch, decoy_of
from ..runners.reads import file_digest
from ..settings import Progress, Settings
from ..store.folder import write_whole
from ..trials import OutOfBudget
from .file_roles import may_be_the_eval

_FIRST_PATIENCE = 1800


class FirstRun(BaseModel):
    """What one run showed. Its scores are in the journal. Files are named by their paths in the project."""

    reporting: Reporting
    cases: list[Case]
    unscored: set[str]
    """The ids of those that ended in an error."""
    read: set[str]
    """Those of the watched files that any program read in the scratch tree."""
    read_in_passing: set[str]
    """Those of them that may have been read only by a program that had no use for them."""
    originals: set[str]
    """Those that were read in the user's own tree meanwhile."""
    may_call_a_service: bool
    eval_digest: str
    """A digest of the files that it read and that may hold its cases or its scoring."""
    longest_wait: float
    last_output: str

    @property
    def ids(self) -> set[str]:
        return {str(case.id) for case in self.cases}


class DoesNotRun(BisectError):
    """The command ended before it gave any result."""


_STORED = TypeAdapter(dict[str, FirstRun])


class FirstRuns:
    """Runs a variant on all its cases, unless the folder has that run already.

    Args:
        command: What is run.
        journal: Gets every score.
        settings: Give the budget and the time limit.
        progress: Hears of each run.
        watched: The files whose reads matter.
        suspects: Those of them that must be read for their own sake.
    """

    def __init__(
        self,
        command: Command,
        journal: Journal,
        settings: Settings,
        progress: Progress,
        watched: Collection[str],
        suspects: Collection[str],
    ) -> None:
        self._command, self._journal, self._settings, self._progress = command, journal, settings, progress
        self._watched, self._decoys = sorted(watched), sorted(suspects)
        self._file = journal.path.with_name("logs") / "first-runs.json"
        self._stored = _STORED.validate_json(self._file.read_bytes()) if journal.draws and self._file.exists() else {}
        self._reads_in_bulk = not command.trees[0].shows_reads
        self.runs: dict[Variant, FirstRun] = {}

    def of(self, variant: Variant, side: str, ids: Sequence[str] | None, expected: int = 1) -> FirstRun:
        """`expected` is the least number of cases that it will run."""
        limit = self._settings.limit
        first = None if ids else limit[1] if isinstance(limit, tuple) else limit
        key = digest([variant.key, ids, first, self._watched])
        if key not in self._stored:
            self._progress.say(f"Running the command once on {side}, to see its cases and what it reads.")
            self._stored[key] = self._run(variant, ids, first, expected)
            write_whole(self._file, _STORED.dump_json(self._stored).decode())
        self.runs[variant] = self._stored[key]
        return self._stored[key]

    def _run(self, variant: Variant, ids: Sequence[str] | None, first: int | None, expected: int) -> FirstRun:
        # A budget of 0 asks only for the plan, and there is none without this run.
        command, journal, budget = self._command, self._journal, self._settings.max_calls or None
        left = math.inf if budget is None else budget - journal.spent
        if left < expected:
            raise OutOfBudget
        tree, decoys = command.trees[0], () if self._reads_in_bulk else self._decoys
        patience = self._settings.generate.get("timeout") or _FIRST_PATIENCE
        order = Order(variant, ids, None, patience, first, left, self._watched, decoys)
        originals, read = OriginalsWatch(command.template.repo, self._watched), set[str]()
        start = Start(command, tree, order, self._file.parent)

        def keep_news() -> None:
            for number, result in enumerate(start.news()):
                read.update(() if number else tree.new_reads())
                # A program that loads a whole folder may have sent a decoy. A negative repeat is never evidence.
                repeat = -1 - len(journal.draws) if took_decoy() else journal.repeats[variant.key, result.id]
                draw = result.draw(Key(variant.key, result.id, repeat))
                draw.files = command.digests(read)
                journal.append(draw)

        def took_decoy() -> bool:
            return any(tree.was_read(decoy_of(name)) for name in decoys)

        try:
            while not (start.is_over or took_decoy() or len(start.results) > left):
                start.pause()
                keep_news()
        finally:
            is_cut_short = not start.is_over
            start.stop()
            keep_news()
            read_from_originals = originals.close()
        if took_decoy():
            self._reads_in_bulk = True
            return self._run(variant, ids, first, expected)
        if is_cut_short or "too many" in start.notes:
            raise OutOfBudget
        if start.problem:
            raise (DoesNotRun if start.has_crashed and not start.results else BisectError)(
                start.explained(start.problem)
            )
        return self._observed(start, read | tree.new_reads(), read_from_originals)

    def _observed(self, start: Start, read: set[str], originals: set[str]) -> FirstRun:
        command, notes = self._command, start.notes
        assert start.reporting
        may_call = start.reporting != "pytest" or "service" in notes or ("outside" in notes and "model" not in notes)
        watched = read.intersection(self._watched)
        collected = {name for name in watched if f"collected {command.template.repo / name}" in notes}
        of_the_eval = sorted(name for name in read - {*self._decoys} if may_be_the_eval(name, command.line))
        run = FirstRun(
            reporting=start.reporting,
            cases=list({str(result.id): result.case() for result in start.results}.values()),
            unscored={str(result.id) for result in start.results if result.error},
            read=watched,
            read_in_passing=watched if self._reads_in_bulk else collected if may_call else set(),
            originals=originals,
            may_call_a_service=may_call,
            eval_digest=digest([file_digest(command.template.root / name) for name in of_the_eval]),
            longest_wait=start.longest_wait,
            last_output=start.last_output,
        )
        self._journal.redact.within(run, only=["cases"])
        return run
