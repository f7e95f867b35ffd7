"""The command's handles on the warm process and on its children."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from ....change.change import Change
from ....change.variant import Variant
from ....errors import BisectError
from ...choice import EvalChoice
from ...tree import Places, ScratchTree
from .child import Delivery, Order, ProcessSetup


class WarmProcess:
    """Starts `warm.py` in the background. Closing it ends every child, and removes the tree's folder."""

    def __init__(self, tree: ScratchTree, files: list[str]) -> None:
        self._control, theirs = socket.socketpair()
        self._is_ready = False
        arguments = [str(theirs.fileno()), str(tree.folder)]
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.warm", *arguments],
                cwd=tree.cwd,
                env=os.environ | _environment(tree, files),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # A child must get Ctrl-C only once, or it would not clean up.
            )

    def wait_until_ready(self) -> None:
        if not (self._is_ready or self._control.recv(1)):
            raise BisectError(
                "Inspect could not be imported in the scratch tree. Check that no file of the bad revision has the "
                "name of a library, and that `python -c 'import inspect_bisect'` works in another folder."
            )
        self._is_ready = True

    def fork(self) -> Connection:
        self.wait_until_ready()
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self._control, [b"."], [theirs.fileno()])
        return Connection(ours.detach())

    def close(self) -> None:
        with suppress(OSError), self._control:
            self._control.shutdown(socket.SHUT_RDWR)  # A process that the user's code forked may hold a copy.
        if not self._is_ready:
            self._process.kill()
        self._process.wait()


class Child:
    """A process that has the task loaded from one tree. See `child.py` for what it can be asked."""

    def __init__(self, warm: WarmProcess, tree: ScratchTree, setup: ProcessSetup, order: Order) -> None:
        self.tree, self.connection, self._output = tree, warm.fork(), setup.output
        self.send(setup)
        self.send(order)

    @property
    def output(self) -> str:
        """What it has printed."""
        return self._output.read_text(errors="replace") if self._output.exists() else ""

    def send(self, message: Any) -> None:
        with suppress(ConnectionError):  # `receive` tells why it has gone.
            self.connection.send(message)

    def receive(self) -> Any:
        try:
            answer = self.connection.recv()
        except (EOFError, ConnectionError):
            answer = BisectError(f"The task's process ended unexpectedly. {self.output.strip()[-600:]}".strip())
        if isinstance(answer, BisectError):
            raise answer
        return answer

    def ask(self, method: str, *arguments: Any) -> Any:
        self.send((method, *arguments))
        return self.receive()


class Processes:
    """Starts a process for any variant of a change, each in a copy of one tree. It must be closed.

    Attributes:
        tree: The bad side's files.
        paths: The places of every changed file in a tree.
    """

    def __init__(self, choice: EvalChoice, tree: ScratchTree, places: Places, change: Change) -> None:
        self.tree, self._choice = tree, choice
        versions = change.versions
        moved = [*versions.renamed, *versions.renamed.values(), *versions.unchanged] * versions.is_whole_revisions
        self.paths = {name: list(places.get(name, [name])) for name in (*change.file_names, *moved)}
        self._files = [path for paths in self.paths.values() for path in paths]
        self._warm = WarmProcess(tree, self._files)
        tree.write(places, change.bad)
        tree.forget_reads(self._files)
        self._bad_setup = self._setup(tree)

    def start(self, change: Change, variant: Variant, delivery: Delivery) -> Child:
        text_files = {*change.text.good, *change.text.bad}
        tree = self.tree.copy()
        tree.write({name: self.paths[name] for name in text_files}, variant)
        choice, scoring = self._in(tree, self._choice.under(variant)), None
        if variant != change.bad:
            choice = choice.model_copy(update={"is_scored_elsewhere": True})
            scoring = self._bad_setup, self.tree.root, self._in(self.tree, self._choice)
        order = Order(choice, tree.repo, tree.root, self.paths, delivery, scoring, bool(variant.setup))
        return Child(self._warm, tree, self._setup(tree), order)

    def dismiss(self, child: Child) -> None:
        child.connection.close()
        shutil.rmtree(child.tree.root.parent, ignore_errors=True)

    def close(self) -> None:
        self._warm.close()

    def _setup(self, tree: ScratchTree) -> ProcessSetup:
        environment = _environment(tree, self._files)
        paths = [str(tree.cwd / path) for path in environment["PYTHONPATH"].split(os.pathsep) if path]
        return ProcessSetup(tree.cwd, paths, environment, tree.root.with_name(f"{tree.root.name}.output"))

    def _in(self, tree: ScratchTree, choice: EvalChoice) -> EvalChoice:
        arguments = {name: tree.translate(value) for name, value in choice.task_args.items()}
        return choice.model_copy(update={"task": tree.translate(choice.task), "task_args": arguments})


def _environment(tree: ScratchTree, files: list[str]) -> dict[str, str]:
    paths = [*tree.import_paths(files), *filter(None, [os.environ.get("PYTHONPATH")])]
    return {
        "PYTHONPATH": os.pathsep.join(paths),
        # Bytecode is trusted by size and time, which two subsets can share.
        "PYTHONDONTWRITEBYTECODE": "1",
        "INSPECT_ASYNC_BACKEND": "asyncio",  # A child listens to the command through asyncio's loop.
    }
