"""The subprocess's side. Run as a module it describes the suite; as the task `inspect_bisect/probe` it runs trials."""

import os
import re
import sys
from collections import deque
from pathlib import Path

from inspect_ai import Task
from inspect_ai.dataset import Sample
from pydantic import BaseModel

from ...change.variant import Variant
from ...errors import BisectError
from ..draws import Draw, Key
from ..feed import Feed
from ..jobs import OUTAGE_STREAK, Job
from ..journal import append_entry
from ..records import EvalChoice, TaskOutline
from ..suite import describe, digest, input_text, load_eval
from .tree import Watch

CHOICE_VARIABLE = "INSPECT_BISECT_EVAL"
"""Holds the `EvalChoice`, which may have an API key in it and so is never written to a file."""

_WORD = re.compile(r"[A-Za-z0-9]+|\w")


class Order(BaseModel):
    """What the subprocess is to do. It answers in files beside the order."""

    parent: int
    repo: Path
    scratch: Path
    files: list[str]
    hunk_text: str
    identities: dict[str, str] = {}
    keys: list[Key] = []
    log: str = ""
    has_scores: bool = False


class Description(BaseModel):
    suite: TaskOutline
    identities: dict[str, str]


class _OrderedJobs:
    """The jobs of an order. Their draws go to a file, which the parent reads as it grows."""

    def __init__(self, order: Order, folder: Path, watch: Watch) -> None:
        self.has_scores = order.has_scores
        self.waiting = deque(Job(key, Variant(key.variant)) for key in order.keys)
        self._parent, self._folder, self._watch = order.parent, folder, watch
        self._copies = Watch(order.scratch, order.files)
        self._streak = 0

    def take(self, setup: str) -> Job | None:
        return self.waiting.popleft() if self.waiting and self._streak < OUTAGE_STREAK else None

    def confirm(self, job: Job) -> bool:
        return self._streak < OUTAGE_STREAK

    def may_retry(self, job: Job) -> bool:
        return True

    def record(self, job: Job, draw: Draw) -> None:
        if complaint := None if draw.failed else self._watch.complaint():
            (self._folder / "failure").write_text(complaint, encoding="utf-8")
            draw.invalid, draw.value = complaint, None
        draw.pieces = self._copies.files_read()
        append_entry(self._folder / "draws", draw)
        self.has_scores |= draw.value is not None
        self._streak = self._streak + 1 if draw.error else 0
        if complaint or os.getppid() != self._parent:
            raise BisectError(complaint)


def probe_task(order_file: Path) -> Task:
    order, choice = _read(order_file)
    jobs = _OrderedJobs(order, order_file.parent, Watch(order.repo, order.files))
    loaded = load_eval(choice)
    identities = _identities(loaded.task, order)
    for job in list(jobs.waiting):
        if identities.get(str(job.key.case)) != order.identities[str(job.key.case)]:
            jobs.waiting.remove(job)
            jobs.record(job, Draw(key=job.key, invalid="with these hunks, the case's id belongs to another input"))
    return Feed(loaded, "", jobs, order.log, lookout=None).task


def _describe(order_file: Path) -> None:
    order, choice = _read(order_file)
    watch = Watch(order.repo, order.files)
    loaded = load_eval(choice)
    if complaint := watch.complaint():
        raise BisectError(complaint)
    description = Description(suite=describe(loaded), identities=_identities(loaded.task, order))
    order_file.with_name("description").write_text(description.model_dump_json(), encoding="utf-8")


def _read(order_file: Path) -> tuple[Order, EvalChoice]:
    order = Order.model_validate_json(order_file.read_bytes())
    return order, EvalChoice.model_validate_json(os.environ[CHOICE_VARIABLE])


def _identities(task: Task, order: Order) -> dict[str, str]:
    """What each id names. Many tasks build the prompt into the input, so words of the hunks are left out."""
    ignored = set(_WORD.findall(order.hunk_text))

    def identity(sample: Sample) -> str:
        return digest(sorted({*_WORD.findall(input_text(sample))} - ignored))

    return {str(sample.id): identity(sample) for sample in task.dataset}


if __name__ == "__main__":
    try:
        _describe(Path(sys.argv[1]))
    except BisectError as error:
        Path(sys.argv[1]).with_name("failure").write_text(str(error), encoding="utf-8")
