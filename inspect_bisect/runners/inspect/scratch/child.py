"""One variant's process. It loads the task from its scratch tree once, and then does what the command asks."""

import asyncio
import importlib
import os
import re
import signal
import sys
from collections.abc import Collection
from contextlib import chdir, suppress
from contextvars import copy_context
from importlib.metadata import distributions
from multiprocessing.connection import Connection
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from inspect_ai.dataset import Sample

from ....change.hunks import Subset
from ....change.quotes import Quotes
from ....change.scoring import OUTPUT_SHAPING
from ....change.variant import Variant
from ....digests import digest
from ....draws.draw import CaseId, Draw, Key
from ....draws.queue import DrawsInOrder, PendingDraw
from ....draws.runner import Suite
from ....errors import BisectError
from ...choice import EvalChoice
from .. import private
from ..feed import Feed, run_feeds
from ..loading import LoadedEval, describe, input_text, load_eval, model_of, scorer_state
from ..references import references
from ..rehearsal import rehearse
from .watch import TreeWatch

_WORD = re.compile(r"[A-Za-z0-9]+|\w")
_SHARED_STATE = (
    "The scorer changed, and it reads Python objects that the solver alters, so the new one cannot score the good "
    "side. Commit the change to the scoring by itself, or keep those objects in the sample's store."
)


class ProcessSetup(NamedTuple):
    """The first message: where to run. `paths` go before the rest of `sys.path`."""

    cwd: Path
    paths: list[str]
    environment: dict[str, str]
    output: Path


class Delivery(NamedTuple):
    """What all the processes of a run are told.

    Attributes:
        quotes: Finds the changed files' words in requests.
        must_be_quoted: The files that have not arrived until a request quotes them.
        hunk_text: The edits' words, which a task may build into its cases.
        grading_state: The bad side's. A variant with another loads the bad side's scorers. With None, none does.
    """

    quotes: Quotes | None = None
    must_be_quoted: Collection[str] = ()
    hunk_text: str = ""
    grading_state: str | None = None


class Order(NamedTuple):
    """The second message: what to load. A choice may have an API key in it, and so is never written to a file.

    Attributes:
        scoring: Where and how the bad side's eval is loaded, unless this is that side.
        has_setup: Whether the variant has a model or settings of its own, which no grader may get.
    """

    choice: EvalChoice
    repo: Path
    scratch: Path
    paths: dict[str, list[str]]
    delivery: Delivery
    scoring: tuple[ProcessSetup, Path, EvalChoice] | None
    has_setup: bool


class TaskInTree(NamedTuple):
    """The answer to `describe`.

    Attributes:
        identities: By id, what each case asks.
        at_once: How many samples Inspect would run at once at the start, and the most that it would go up to.
        solving: The values and the code that the solvers use, which show what they could read after a first request.
    """

    suite: Suite
    identities: dict[CaseId, str]
    has_sandbox: bool
    at_once: tuple[int, int]
    grading_state: str
    solving: str


class Rehearsal(NamedTuple):
    """The answer to `rehearse`.

    Attributes:
        draws: Each ended at its first request.
        read: The changed files that the process has read.
        scorer_files: Those that only its scorers have.
    """

    draws: list[Draw]
    read: set[str]
    scorer_files: set[str]


class Retry(NamedTuple):
    """Sent during an eval, when a request has failed and is to be sent again."""

    error: str


def serve(parent: Connection, start_again: bool = False) -> None:
    """Answer each message, which names a method of `_Variant` and its arguments. An error is an answer too."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with suppress(EOFError, ConnectionError, KeyboardInterrupt):
        _move_to(parent.recv())
        if start_again:
            os.set_inheritable(parent.fileno(), True)
            options = ["-P", "-Wignore::RuntimeWarning:runpy", "-m", __name__]
            os.execv(sys.executable, [sys.executable, *options, str(parent.fileno())])
        _answer(parent)


def _move_to(setup: ProcessSetup) -> None:
    with setup.output.open("wb") as output:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
    os.chdir(setup.cwd)
    inherited = os.environ["PYTHONPATH"].split(os.pathsep)
    os.environ.update(setup.environment)
    sys.path[:] = [*setup.paths, *(path for path in sys.path if path not in inherited)]
    importlib.invalidate_caches()
    np.random.seed()  # Unlike `random`, it would give every fork the same numbers.


def _answer(parent: Connection) -> None:
    os.set_inheritable(parent.fileno(), False)
    order = parent.recv()
    try:
        variant = _Variant(order, parent)
        while True:
            method, *arguments = parent.recv()
            parent.send(getattr(variant, method)(*arguments))
    except BisectError as error:
        parent.send(error)


class WrongTree(BisectError):
    """The task read a changed file from the user's own tree."""


class _Variant(DrawsInOrder):
    """A loaded task, and the source of the draws of its eval. The command decides how many run at once."""

    def __init__(self, order: Order, parent: Connection) -> None:
        super().__init__()
        self._parent, self._delivery, self._root = parent, order.delivery, order.scratch
        self._watch = TreeWatch(order.repo, order.scratch, order.paths)
        # Inspect puts a package's name before its tasks only if it is installed, which a copy does not seem to be.
        private.package.package_is_installed_editable = lambda package: any(distributions(name=package))
        self._loaded = load_eval(order.choice)
        grades_otherwise = order.has_setup or order.delivery.grading_state not in (None, self._loaded.grading_state)
        if order.scoring and grades_otherwise:
            other = _load_elsewhere(order.scratch, *order.scoring)
            self._loaded = self._loaded.scored_as(other, models_only=order.delivery.grading_state is None)
        self._require_own_tree()
        self._samples = {sample.id: sample for sample in self._loaded.task.dataset}
        self._hunk_words = set(_WORD.findall(order.delivery.hunk_text))

    def describe(self) -> TaskInTree:
        sys.stdout.flush()
        identities = {case: self._identity(sample) for case, sample in self._samples.items() if case is not None}
        loaded, task = self._loaded, self._loaded.task
        parts = [part for name, part in vars(task).items() if not re.search("dataset|score|metric", name)]
        solving = (task.metadata or {}).get(OUTPUT_SHAPING) or "\n".join(references(parts))
        solving = solving.replace(str(self._root), "")
        return TaskInTree(
            describe(loaded), identities, loaded.has_sandbox, _at_once(loaded), loaded.grading_state, solving
        )

    def rehearse(self, cases: list[CaseId]) -> Rehearsal:
        draws = rehearse(self._loaded, cases, self._delivery.quotes, self._watch.complete) if cases else []
        self._require_own_tree()
        return Rehearsal(draws, self._watch.read, self._watch.read_by_scorers_alone)

    def run(self, logs: Path) -> None:
        """Run an eval. Each message during it is a list of draws, and an empty one ends it. Draws are sent as JSON."""
        run_feeds(
            [_WaitingFeed(self._loaded, self, logs.name, self._parent, self._delivery.quotes)],
            self._loaded.choice,
            logs,
        )

    def add(self, key: Key, hunks: Subset | None, identity: str) -> None:
        pending = PendingDraw(key, Variant(key.variant, hunks=hunks))
        if key.case in self._samples and self._identity(self._samples[key.case]) == identity:
            self._waiting.append(pending)
        else:
            self.record(pending, Draw(key=key, invalid="with these hunks, the case's id belongs to another input"))

    def record(self, pending: PendingDraw, draw: Draw) -> None:
        complaint = None if draw.failed else self._watch.complaint()
        if complaint:
            draw.invalid, draw.scores = complaint, {}
        self._watch.complete(draw, self._delivery.must_be_quoted)
        own, used = self._loaded, self._loaded.scoring
        if used and used.scorer_state != own.scorer_state != scorer_state(own.task):
            draw.doubts.append(_SHARED_STATE)
        self._parent.send(draw.model_dump_json())
        if complaint:
            raise WrongTree(complaint)

    def retrying(self, error: str) -> None:
        self._parent.send(Retry(error))

    def _require_own_tree(self) -> None:
        if complaint := self._watch.complaint():
            raise WrongTree(complaint)

    def _identity(self, sample: Sample) -> str:
        """What an id names. Many tasks build the prompt into the input, so words of the hunks are left out."""
        return digest(sorted({*_WORD.findall(input_text(sample))} - self._hunk_words))


class _WaitingFeed(Feed):
    """A feed that stays open while it has no draw, until the command ends it."""

    def __init__(
        self, loaded: LoadedEval, source: _Variant, log: str, parent: Connection, quotes: Quotes | None
    ) -> None:
        super().__init__(loaded, "", source, log, None, quotes)
        self._variant, self._parent = source, parent
        self._heard, self._is_last = asyncio.Event(), False

    async def next_samples(self) -> list[Any] | None:
        if not self._context:
            self._context = copy_context()
            asyncio.get_running_loop().add_reader(self._parent, self._listen)
        while not (self._running or self._is_last or self.failure):
            self._heard.clear()
            await self._heard.wait()
        self.finished = not self._running
        return None if self.finished else []

    def _listen(self) -> None:
        try:
            batch = self._parent.recv()
        except (EOFError, ConnectionError):  # The command is gone, and the warm process is about to interrupt this.
            batch = []
        for pending in batch:
            self._variant.add(*pending)
        if not batch:
            self._is_last = True
            asyncio.get_running_loop().remove_reader(self._parent)
        self._start_more()
        self._heard.set()


def _load_elsewhere(own_root: Path, setup: ProcessSetup, root: Path, choice: EvalChoice) -> LoadedEval:
    """Load the eval of another tree, with that tree's modules in place of this one's for the while."""
    own, paths, environment = _forget_modules(own_root), sys.path.copy(), os.environ.copy()
    sys.path[:0] = setup.paths
    with chdir(setup.cwd):
        for name in own:  # A task that a package registers is looked up by name, and imports nothing itself.
            with suppress(Exception):
                importlib.import_module(name)
        loaded = load_eval(choice)
    _forget_modules(root)
    sys.modules.update(own)
    sys.path[:] = paths
    os.environ.clear()
    os.environ.update(environment)
    return loaded


def _forget_modules(root: Path) -> dict[str, ModuleType]:
    def is_inside(module: ModuleType) -> bool:
        details = getattr(module, "__dict__", {})
        places = [details.get("__file__"), *(details.get("__path__") or ())]
        return any(isinstance(place, str) and Path(place).is_relative_to(root) for place in places)

    names = [name for name, module in list(sys.modules.items()) if is_inside(module)]
    return {name: sys.modules.pop(name) for name in names}


def _at_once(loaded: LoadedEval) -> tuple[int, int]:
    choice, model = loaded.choice, model_of(loaded.task, loaded.choice)
    config = model.config.merge(loaded.config)
    if config.max_connections or config.batch or config.adaptive_connections is False:
        first = most = config.max_connections or (sys.maxsize if config.batch else model.api.max_connections())
    else:
        adaptive = private.resolve_adaptive(config.adaptive_connections)
        first, most = adaptive.start, adaptive.max
    most = min(most, choice.options.get("max_samples") or most)
    if loaded.has_sandbox:  # The default is Inspect's for Docker.
        most = min(most, choice.options.get("max_sandboxes") or 2 * (os.cpu_count() or 1))
    return min(first, most), most


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError, KeyboardInterrupt):
        # Through the module's own name, since the command must find the classes that it is sent.
        importlib.import_module(f"{__package__}.child")._answer(Connection(int(sys.argv[1])))
