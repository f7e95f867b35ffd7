"""One subset's process. It loads the task from its scratch tree once, and then does what the command asks."""

import asyncio
import importlib
import os
import re
import signal
import sys
from contextlib import suppress
from contextvars import copy_context
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from inspect_ai.dataset import Sample
from inspect_ai.model import GenerateConfig

from ...change.variant import Variant
from ...errors import BisectError
from .. import private
from ..draws import CaseId, Draw, Key
from ..feed import Feed, run_feeds
from ..jobs import Job, JobsInOrder
from ..records import EvalChoice, TaskOutline
from ..rehearsal import first_requests
from ..suite import LoadedEval, describe, digest, input_text, load_eval, model_of
from .tree import Watch, modules_in

_WORD = re.compile(r"[A-Za-z0-9]+|\w")


class ProcessSetup(NamedTuple):
    """The first message: where to run. `paths` go before the rest of `sys.path`."""

    cwd: Path
    paths: list[str]
    environment: dict[str, str]
    output: Path


class Order(NamedTuple):
    """The second message: what to load. The choice may have an API key in it, and so is never written to a file."""

    choice: EvalChoice
    repo: Path
    scratch: Path
    files: list[str]
    hunk_text: str


class TaskInTree(NamedTuple):
    """The answer to `describe`.

    Attributes:
        identities: By id, what each case asks.
        modules: The project's modules that loading the task imported.
        code: The project's Python files that it read, which includes the task's own.
        at_once: How many samples Inspect would run at once at the start, and the most that it would go up to.
    """

    suite: TaskOutline
    identities: dict[CaseId, str]
    modules: set[str]
    code: set[str]
    at_once: tuple[int, int]


def serve(parent: Connection, start_again: bool = False) -> None:
    """Answer each message, which names a method of `_Subset` and its arguments. An error is an answer too."""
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
        subset = _Subset(order, parent)
        while True:
            method, *arguments = parent.recv()
            parent.send(getattr(subset, method)(*arguments))
    except BisectError as error:
        parent.send(error)


class WrongTree(BisectError):
    """The task read a changed file from the user's own tree."""


class _Subset(JobsInOrder):
    """A loaded task, and the source of the jobs of its eval. The command decides how many run at once."""

    def __init__(self, order: Order, parent: Connection) -> None:
        super().__init__()
        self._parent, self._order = parent, order
        self._originals, self._copies = Watch(order.repo, order.files), Watch(order.scratch, order.files)
        self._opened: set[str] | None = set()
        sys.addaudithook(self._hear)
        self._loaded = load_eval(order.choice)
        self._code, self._opened = self._opened, None
        self._require_own_tree()
        self._samples = {sample.id: sample for sample in self._loaded.task.dataset}
        self._hunk_words = set(_WORD.findall(order.hunk_text))

    def describe(self) -> TaskInTree:
        task, root = self._loaded.task, self._order.scratch
        sys.stdout.flush()
        has_sandbox = bool(task.sandbox or any(sample.sandbox for sample in task.dataset))
        return TaskInTree(
            describe(self._loaded),
            {case: self._identity(sample) for case, sample in self._samples.items() if case is not None},
            modules_in(root),
            {str(Path(file).relative_to(root)) for file in self._code if Path(file).is_relative_to(root)},
            _at_once(self._loaded, has_sandbox),
        )

    def rehearse(self, cases: list[CaseId]) -> list[str | None]:
        return first_requests(self._loaded, [(Variant(""), case) for case in cases], lookout=None)

    def run(self, logs: Path) -> None:
        """Run an eval. Each message during it is a list of jobs, and an empty one ends it. Draws are sent as JSON."""
        run_feeds([_WaitingFeed(self._loaded, self, logs.name, self._parent)], self._loaded.choice, logs)

    def add(self, key: Key, identity: str) -> None:
        job = Job(key, Variant(key.variant))
        if key.case in self._samples and self._identity(self._samples[key.case]) == identity:
            self._waiting.append(job)
        else:
            self.record(job, Draw(key=key, invalid="with these hunks, the case's id belongs to another input"))

    def record(self, job: Job, draw: Draw) -> None:
        complaint = None if draw.failed else self._originals.complaint()
        if complaint:
            draw.invalid, draw.value = complaint, None
        draw.pieces = self._copies.files_read()
        self._parent.send(draw.model_dump_json())
        if complaint:
            raise WrongTree(complaint)

    def _require_own_tree(self) -> None:
        if complaint := self._originals.complaint():
            raise WrongTree(complaint)

    def _identity(self, sample: Sample) -> str:
        """What an id names. Many tasks build the prompt into the input, so words of the hunks are left out."""
        return digest(sorted({*_WORD.findall(input_text(sample))} - self._hunk_words))

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and self._opened is not None and str(arguments[0]).endswith(".py"):
            self._opened.add(str(Path(str(arguments[0])).absolute()))


class _WaitingFeed(Feed):
    """A feed that stays open while it has no job, until the command ends it."""

    def __init__(self, loaded: LoadedEval, subset: _Subset, log: str, parent: Connection) -> None:
        super().__init__(loaded, "", subset, log, lookout=None)
        self._subset, self._parent = subset, parent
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
            jobs = self._parent.recv()
        except (EOFError, ConnectionError):  # The command is gone, and the warm process is about to interrupt this.
            jobs = []
        for job in jobs:
            self._subset.add(*job)
        if not jobs:
            self._is_last = True
            asyncio.get_running_loop().remove_reader(self._parent)
        self._start_more()
        self._heard.set()


def _at_once(loaded: LoadedEval, has_sandbox: bool) -> tuple[int, int]:
    choice, model = loaded.choice, model_of(loaded.task, loaded.choice)
    config = model.config.merge(loaded.task.config).merge(GenerateConfig(**choice.model.generate))
    if config.max_connections or config.batch or config.adaptive_connections is False:
        first = most = config.max_connections or (sys.maxsize if config.batch else model.api.max_connections())
    else:
        adaptive = private.resolve_adaptive(config.adaptive_connections)
        first, most = adaptive.start, adaptive.max
    most = min(most, choice.options.get("max_samples") or most)
    if has_sandbox:  # The default is Inspect's for Docker.
        most = min(most, choice.options.get("max_sandboxes") or 2 * (os.cpu_count() or 1))
    return min(first, most), most


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError, KeyboardInterrupt):
        # Through the module's own name, since the command must find the classes that it is sent.
        importlib.import_module(f"{__package__}.child")._answer(Connection(int(sys.argv[1])))
