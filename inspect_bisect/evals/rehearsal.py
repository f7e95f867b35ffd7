"""Finds out, with no model call, exactly what a task would send first."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from ..change.variant import Variant
from .draws import CaseId, Draw, Key
from .feed import Feed, run_feeds
from .harness import REHEARSED, Lookout
from .jobs import Job, JobsInOrder
from .suite import LoadedEval


def first_requests(
    loaded: LoadedEval, trials: Sequence[tuple[Variant, CaseId]], lookout: Lookout | None
) -> list[str | None]:
    """A digest of each trial's first request. It is None if there was none, or if the swap had a doubt about it."""
    jobs = _Jobs(trials)
    feed = Feed(loaded, "", jobs, "", lookout, is_rehearsal=True)
    feed.task.scorer = None
    with TemporaryDirectory() as logs:
        run_feeds([feed], loaded.choice, Path(logs))
    return jobs.requests


class _Jobs(JobsInOrder):
    def __init__(self, trials: Sequence[tuple[Variant, CaseId]]) -> None:
        self.requests: list[str | None] = [None] * len(trials)
        super().__init__(Job(Key("", case, number), variant) for number, (variant, case) in enumerate(trials))

    def record(self, job: Job, draw: Draw) -> None:
        if draw.invalid and draw.invalid.startswith(REHEARSED) and not draw.doubts:
            self.requests[job.key.repeat] = draw.invalid
