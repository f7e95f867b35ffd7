"""Follows the runs and the remote, whether or not a browser is open."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from ..change.sources.git import is_shallow
from .outcomes import act_on
from .publishing import look_for_pushed_branches
from .workspace import Workspace

_PAUSE_SECONDS, _PAUSE_AFTER_AN_ERROR = 0.5, 10
_SECONDS_BETWEEN_FETCHES = 60


def catch_up(workspace: Workspace) -> None:
    """Act on the runs that have ended, and on a move of the base."""
    workspace.jobs.collect(lambda job: act_on(workspace, job))
    if workspace.cases_listed_at != workspace.repository.base_tip():
        workspace.follow_base()


@contextmanager
def watching(workspace: Workspace) -> Iterator[None]:
    stop = Event()

    def watch() -> None:
        while not stop.wait(_PAUSE_SECONDS):
            try:
                catch_up(workspace)
            except Exception:
                logging.getLogger("uvicorn.error").exception("Could not follow the runs.")
                stop.wait(_PAUSE_AFTER_AN_ERROR)

    def keep_fetching() -> None:
        while not stop.is_set():
            look_for_pushed_branches(workspace.repository)
            stop.wait(_SECONDS_BETWEEN_FETCHES)

    if is_shallow(workspace.repository.root):  # No page may read, and keep, a history that is cut short.
        look_for_pushed_branches(workspace.repository)
    catch_up(workspace)
    Thread(target=keep_fetching, daemon=True).start()
    watcher = Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        stop.set()
        watcher.join()
