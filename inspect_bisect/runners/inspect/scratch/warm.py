"""The warm process. It imports Inspect and none of the user's modules, and forks a child for each socket it is sent.

When its own socket closes, even because the command was killed, it stops its children and removes the scratch folder.
"""

import atexit
import gc
import os
import shutil
import signal
import socket
import sys
import time
import traceback
from contextlib import suppress
from importlib import import_module
from importlib.metadata import entry_points
from importlib.util import find_spec
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NoReturn

from inspect_ai.model import get_model_info

from ...reads import modules_in
from .. import private
from .child import serve

_SECONDS_TO_STOP = 60  # A child may have sandboxes to remove.


def main(control: socket.socket, folder: Path) -> None:
    children: set[int] = set()
    try:
        _import_ahead(folder)
        # The project may itself hold a library that is imported by now. Each child must then import its own copy.
        is_spoilt = bool(modules_in(folder))
        gc.freeze()  # The collector would make each child copy the memory that it shares.
        control.sendall(b".")
        while sockets := socket.recv_fds(control, 1, 1)[1]:
            if not (child := os.fork()):
                control.close()
                _be_child(sockets[0], is_spoilt)
            os.close(sockets[0])
            children = _living(children | {child})
    finally:
        for child in children:
            os.kill(child, signal.SIGINT)
        deadline = time.monotonic() + _SECONDS_TO_STOP
        while (children := _living(children)) and time.monotonic() < deadline:
            time.sleep(0.01)
        shutil.rmtree(folder, ignore_errors=True)
        os.killpg(os.getpid(), signal.SIGKILL)  # This takes with it whatever the children left running.


def _import_ahead(folder: Path) -> None:
    """Import what each child would otherwise import for itself. A failure is left for the child to meet."""
    gc.disable()
    for plugin in entry_points(group="inspect_ai"):
        with suppress(Exception):
            package = find_spec(plugin.module.partition(".")[0])
            if package and package.origin and not Path(package.origin).is_relative_to(folder):
                plugin.load()
    for name in private.LATE_IMPORTS:
        with suppress(Exception):
            import_module(name)
    get_model_info("openai/gpt-4o")  # It reads the whole table of models, which a first request needs.
    gc.enable()


def _be_child(descriptor: int, is_spoilt: bool) -> NoReturn:
    try:
        serve(Connection(descriptor), start_again=is_spoilt)
    except Exception:
        traceback.print_exc()
    finally:
        try:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            atexit._run_exitfuncs()
            sys.stdout.flush()
        finally:
            os._exit(0)  # An ordinary exit would take a second to free the shared modules.


def _living(children: set[int]) -> set[int]:
    return {child for child in children if not os.waitpid(child, os.WNOHANG)[0]}


if __name__ == "__main__":
    main(socket.socket(fileno=int(sys.argv[1])), Path(sys.argv[2]))
