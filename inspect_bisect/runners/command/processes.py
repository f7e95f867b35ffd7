"""Ends all that a command has started. Run as a program, it does so once its parent has gone, however that went."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import psutil

RESULTS_VARIABLE = "INSPECT_BISECT_RESULTS"
_SECONDS_TO_STOP = 5


def end_processes(sessions: Collection[int], folder: Path) -> None:
    """End those in these sessions, and any daemon that has left them but still has a results file in this folder."""
    for signal in (psutil.Process.terminate, psutil.Process.kill):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                is_ours = os.getsid(process.pid) in sessions or _results_file(process).is_relative_to(folder)
                if is_ours and _is_running(process):
                    signal(process)
                    found.append(process)
        if not found:
            return
        # An orphan stays a zombie where nothing reaps it, as in a container, so it cannot simply be waited for.
        deadline = time.monotonic() + _SECONDS_TO_STOP
        while any(map(_is_running, found)) and time.monotonic() < deadline:
            time.sleep(0.01)


def _results_file(process: psutil.Process) -> Path:
    return Path(process.environ().get(RESULTS_VARIABLE, ""))


def _is_running(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


class Guard:
    """A process that cleans up after a kill: it ends the commands that are running, and removes their folder."""

    def __init__(self, folder: Path) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", __file__, str(folder)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )

    def toggle(self, session: int) -> None:
        """Say that a session has begun, or that it has ended."""
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.write(b"%d\n" % session)

    def close(self) -> None:
        self._process.communicate()


if __name__ == "__main__":
    running: set[int] = set()
    for line in sys.stdin:
        running ^= {int(line)}
    end_processes(running, Path(sys.argv[1]))
    shutil.rmtree(sys.argv[1], ignore_errors=True)
