"""The runs that the browser starts. Each is a process of its own, which outlives the server."""

import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import psutil
from filelock import FileLock
from pydantic import BaseModel

from ..draws.journal import Journal
from ..errors import BisectError
from ..spec import RunSpec
from ..store.events import EVENTS
from ..store.folder import STATE, write_whole
from ..store.redaction import Redactor
from .folders import RunFolder

BUDGET_PERIOD = timedelta(hours=24)

_JOURNAL = "journal.jsonl"
_MOST_AT_ONCE = 4
_UNLISTED = ("preview", "list_cases")
_TIME_TO_STOP = timedelta(seconds=20)

JobState = Literal["new", "running", "stopped", "failed", "finished"]


class Acceptance(BaseModel):
    """The lost cases that a reviewer accepts, and why."""

    cases: list[str] = []
    author: str = ""
    reason: str = ""


class WebJob(BaseModel):
    """A command on two commits. The same job always has the same folder, so starting it again resumes it.

    Attributes:
        subject: The case that a preview runs, or the prompt that `record` scores.
        branch: The change request that it is for, if any.
        gate_digest: Names the eval and the limits that it runs with.
        acceptance: For a gate, the losses that it lets through.
        attempt: Counts the times that it was run again from the start. Each has a folder of its own.
        draft: For a preview, the draft's id and a digest of what was tried.
        stopped: When it was asked to stop.
        process: Its process id, and when that process was created, since ids are used again.
        running: Whether it has yet to be seen to end.
        calls_before: The calls in its folder that were spent before the current budget period.
        most_calls: The most that its folder may come to hold.
        calls: The calls in its folder when it last ended.
        problem: Why its result could not be acted on, as when a merge was refused.
    """

    command: str
    good: str
    bad: str
    subject: str = ""
    gate_digest: str = ""
    branch: str = ""
    title: str = ""
    acceptance: Acceptance = Acceptance()
    attempt: int = 0
    draft: tuple[str, str] = ("", "")
    started: datetime | None = None
    stopped: datetime | None = None
    process: tuple[int, float] | None = None
    running: bool = False
    calls_before: int = 0
    most_calls: int = 0
    calls: int = 0
    problem: str = ""

    @property
    def name(self) -> str:
        identity = json.dumps([self.good, self.bad, self.subject, self.gate_digest, self.branch])
        name = f"{self.command}-{hashlib.sha256(identity.encode()).hexdigest()[:10]}"
        return f"{name}-{self.attempt + 1}" if self.attempt else name

    def again(self) -> "WebJob":
        """The same job with none of its calls."""
        about = self.model_dump(
            include={"command", "good", "bad", "subject", "gate_digest", "branch", "title", "draft", "acceptance"}
        )
        return WebJob(**about, attempt=self.attempt + 1)

    @property
    def is_recent(self) -> bool:
        return self.started is not None and datetime.now(UTC) - self.started < BUDGET_PERIOD

    @property
    def budget_used(self) -> int:
        """A running job counts with all that it may spend, so that jobs at once cannot overspend together."""
        if self.running:
            return self.most_calls - self.calls_before
        return self.calls - self.calls_before if self.is_recent else 0


class WebJobs:
    """Starts, stops and counts jobs. All that it knows is on disk, so a restart loses nothing."""

    def __init__(self, runs: Path, budget: int) -> None:
        self.runs, self.budget = runs, budget
        self._home = runs / "ui"
        (self._home / "jobs").mkdir(parents=True, exist_ok=True)
        write_whole(self._home / ".gitignore", "*\n")
        self._lock = FileLock(self._home / "lock")
        self._children: list[subprocess.Popen[bytes]] = []

    def all(self) -> list[WebJob]:
        return [_read(file, file.stat().st_ino, file.stat().st_mtime_ns) for file in self._home.glob("jobs/*.json")]

    def running(self) -> list[WebJob]:
        """The oldest first."""
        return sorted((job for job in self.all() if job.running), key=lambda job: str(job.started))

    def find(self, name: str) -> WebJob | None:
        return next((job for job in self.all() if job.name == name), None)

    def current(self, job: WebJob) -> WebJob:
        """The job as it was last saved, or as given if it never ran."""
        file = self._file(job)
        return WebJob.model_validate_json(file.read_bytes()) if file.exists() else job

    def latest(self, job: WebJob) -> WebJob:
        """Its last attempt."""
        while self._file(job.again()).exists():
            job = job.again()
        return self.current(job)

    def folder(self, job: WebJob) -> RunFolder:
        return RunFolder((self._home if job.command in _UNLISTED else self.runs) / job.name)

    def state(self, job: WebJob) -> JobState:
        if job.running or not job.started:
            return "running" if job.running else "new"
        folder = self.folder(job)
        if folder.ending.get("event") == "result" and folder.result:
            return "finished"
        return "failed" if folder.ending.get("event") == "error" else "stopped"

    def calls_left(self) -> int:
        return max(0, self.budget - sum(job.budget_used for job in self.all()))

    def start(self, job: WebJob, arguments: Mapping[str, Any], most_calls: int) -> None:
        """Start or resume a job, unless it is running. It may make `most_calls` more calls, budget allowing."""
        with self._lock:
            job = self.current(job)
            if job.running:
                return
            allowed, folder = min(most_calls, self.calls_left()), self.folder(job)
            if most_calls and not allowed:
                raise BisectError(
                    f"The budget of {self.budget:,} model calls in 24 hours is spent, or is held by other runs. "
                    "Try again later, or ask an engineer to raise ui-budget in the config."
                )
            self._make_room_for(job)
            spent = job.calls
            # A folder cannot be claimed, and so cannot be told of an early error, unless it exists.
            folder.path.mkdir(exist_ok=True)
            (folder.path / EVENTS).unlink(missing_ok=True)
            limits = {"dir": str(folder.path), "max_calls": max(1, spent + allowed)}
            job.calls_before = job.calls_before if job.is_recent else spent
            job.most_calls, job.started, job.running, job.problem = spent + allowed, datetime.now(UTC), True, ""
            job.stopped = None
            job.process = self._spawn(job, RunSpec(command=job.command, arguments={**arguments, **limits}))
            self._save(job)

    def carry_over(self, earlier: WebJob, job: WebJob) -> None:
        """Give a new job the calls of a finished one on the same change, so that it does not pay for them again."""
        with self._lock:
            if self.current(job).started or self.state(earlier) != "finished":
                return
            source, target = self.folder(earlier).path, self.folder(job).path
            target.mkdir(exist_ok=True)
            for name in (".gitignore", STATE, _JOURNAL):
                shutil.copy(source / name, target)
            self._save(job.model_copy(update={"calls": earlier.calls}))

    def stop(self, job: WebJob) -> None:
        with self._lock:
            job = self.current(job)
            if job.running and not job.stopped:
                self._save(job.model_copy(update={"stopped": datetime.now(UTC)}))
                if process := _process(job):
                    with suppress(psutil.NoSuchProcess):
                        process.send_signal(signal.SIGTERM)

    def stop_all(self) -> None:
        """Stop every job, and wait for each to end."""
        for job in self.all():
            self.stop(job)
        for child in self._children:
            child.wait()

    def collect(self, on_end: Callable[[WebJob], None]) -> None:
        """Close the jobs whose process has ended, and hand each on. One that does not stop when asked is killed."""
        with self._lock:
            self._children = [child for child in self._children if child.poll() is None]
            for saved in self.running():
                if not (process := _process(saved)):
                    # The events may lag behind the journal, after a crash.
                    calls = Journal(self.folder(saved).path / _JOURNAL, Redactor()).calls
                    job = saved.model_copy(update={"running": False, "calls": calls})
                    try:
                        on_end(job)
                    except BisectError as error:
                        job.problem = str(error)
                    self._save(job)
                elif saved.stopped and datetime.now(UTC) - saved.stopped > _TIME_TO_STOP:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)

    def _make_room_for(self, job: WebJob) -> None:
        """A try is over in seconds unless it is stuck. So tries hold up nothing, and the oldest gives way."""
        running = [each for each in self.running() if not each.stopped]
        if job.command == "preview":
            for old in [each for each in running if each.command == "preview"][: 1 - _MOST_AT_ONCE]:
                self.stop(old)
        elif job.command not in _UNLISTED and sum(each.command not in _UNLISTED for each in running) >= _MOST_AT_ONCE:
            raise BisectError(
                f"{_MOST_AT_ONCE} runs are going on already. Wait for one to end, or stop one under Runs."
            )

    def _spawn(self, job: WebJob, spec: RunSpec) -> tuple[int, float] | None:
        with self._file(job).with_suffix(".log").open("ab") as log:
            words = [sys.executable, "-P", "-m", "inspect_bisect", "resume", "-"]
            child = subprocess.Popen(
                words, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=log, start_new_session=True
            )
        created = psutil.Process(child.pid).create_time()
        assert child.stdin
        # Through a pipe, since the arguments may hold an API key.
        with child.stdin:
            child.stdin.write(spec.model_dump_json().encode())
        self._children.append(child)
        return child.pid, created

    def _file(self, job: WebJob) -> Path:
        return self._home / "jobs" / f"{job.name}.json"

    def _save(self, job: WebJob) -> None:
        write_whole(self._file(job), job.model_dump_json())


def _process(job: WebJob) -> psutil.Process | None:
    """The job's process, while it lives."""
    if job.process:
        pid, created = job.process
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(pid)
            if abs(process.create_time() - created) < 2 and process.status() != psutil.STATUS_ZOMBIE:
                return process
    return None


@lru_cache(maxsize=8192)
def _read(file: Path, inode: int, modified: int) -> WebJob:
    return WebJob.model_validate_json(file.read_bytes())
