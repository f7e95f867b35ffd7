"""While a runner works: says what it is waiting for, and lets the calls under way end after a first Ctrl-C."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from types import FrameType

SECONDS_OF_SILENCE = 20.0
SECONDS_TO_FINISH = 8.0


@contextmanager
def reporting_silence(progress: Callable[[], object], report: Callable[[float], None]) -> Iterator[None]:
    """Call `report` with the seconds for which `progress` has not changed, each time that they have tripled."""
    ended = threading.Event()

    def watch() -> None:
        state, since, patience = progress(), time.monotonic(), SECONDS_OF_SILENCE
        while not ended.wait(SECONDS_OF_SILENCE / 20):
            if progress() != state:
                state, since = progress(), time.monotonic()
            elif time.monotonic() - since >= patience:
                report(patience)
                patience *= 3

    watcher = threading.Thread(target=copy_context().run, args=(watch,), daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()


class Interruption:
    """Turns a first Ctrl-C into a call of `stop`, and holds it back until the block ends, for a few seconds."""

    def __init__(self, stop: Callable[[], None]) -> None:
        self._stop, self._original = stop, signal.getsignal(signal.SIGINT)
        self._timer: threading.Timer | None = None
        self._is_listening = False

    def listen(self) -> None:
        """An event loop sets up its own handler as it starts, so a runner that has one calls this from inside it."""
        handler, main = signal.getsignal(signal.SIGINT), threading.main_thread()
        if self._is_listening or not callable(handler) or threading.current_thread() is not main:
            return

        def hear(number: int, frame: FrameType | None) -> None:
            if self._timer:
                self._timer.cancel()
                handler(number, frame)
                return
            self._stop()
            self._timer = threading.Timer(SECONDS_TO_FINISH, signal.pthread_kill, (main.ident, signal.SIGINT))
            self._timer.start()

        self._is_listening = True
        signal.signal(signal.SIGINT, hear)

    def __enter__(self) -> "Interruption":
        return self

    def __exit__(self, *exception: object) -> None:
        if self._is_listening:
            signal.signal(signal.SIGINT, self._original)
            self._is_listening = False
        if self._timer:
            self._timer.cancel()
            raise KeyboardInterrupt
