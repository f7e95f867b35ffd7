"""The command's handles on the warm process and on its children."""

import os
import socket
import subprocess
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from ...errors import BisectError
from ..records import EvalChoice
from .child import Order, ProcessSetup
from .tree import ScratchTree


class WarmProcess:
    """Starts `warm.py` in the background. Closing it ends every child, and removes the tree's folder."""

    def __init__(self, tree: ScratchTree, files: list[str], runs_evals: bool) -> None:
        self._control, theirs = socket.socketpair()
        self._is_ready = False
        arguments = [str(theirs.fileno()), str(tree.folder), str(runs_evals)]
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

    def __init__(
        self, warm: WarmProcess, tree: ScratchTree, choice: EvalChoice, files: list[str], hunk_text: str = ""
    ) -> None:
        self.tree, self.connection = tree, warm.fork()
        self._output = tree.root.with_name(f"{tree.root.name}.output")
        environment = _environment(tree, files)
        arguments = {name: tree.translate(value) for name, value in choice.task_args.items()}
        choice = choice.model_copy(update={"task": tree.translate(choice.task), "task_args": arguments})
        paths = [str(tree.cwd / path) for path in environment["PYTHONPATH"].split(os.pathsep) if path]
        self.send(ProcessSetup(tree.cwd, paths, environment, self._output))
        self.send(Order(choice, tree.repo, tree.root, files, hunk_text))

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


def _environment(tree: ScratchTree, files: list[str]) -> dict[str, str]:
    paths = [*tree.import_paths(files), *filter(None, [os.environ.get("PYTHONPATH")])]
    return {
        "PYTHONPATH": os.pathsep.join(paths),
        # Bytecode is trusted by size and time, which two subsets can share.
        "PYTHONDONTWRITEBYTECODE": "1",
        "INSPECT_ASYNC_BACKEND": "asyncio",  # A child listens to the command through asyncio's loop.
    }
