"""One project as the app serves it."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from threading import Lock
from typing import Any

from fastapi import HTTPException

from ..change.sources.files import prompt_text
from ..change.sources.git import git
from ..config import Project
from ..errors import BisectError
from ..results import CasesResult, CompareResult
from ..store.drafts import Drafts
from ..store.folder import write_whole
from ..store.history.timeline import timeline
from ..store.requests import ChangeRequest, Repository, change_arguments, find_request, gate_digest, settings_for
from ..text_files import NotText
from .aiming import aim_at_failure
from .changes import change_between
from .estimates import CallEstimate, estimate_calls
from .jobs import WebJob, WebJobs
from .trust import why_unsafe


class Workspace:
    """The repository, and the one eval that runs on its prompts.

    Args:
        project: The config.
        arguments: `compare`'s keyword arguments: the task, the model and the gate's limits. Nothing that the browser
            sends is ever added to them, but for commits and cases that the server itself has looked up.
        is_demo: Whether to say that the model is simulated.

    Attributes:
        writing: Held while a change is submitted, so that a second click or a second person sees the first.
    """

    def __init__(self, project: Project, arguments: Mapping[str, Any], is_demo: bool = False) -> None:
        self.project, self.arguments, self.is_demo = project, dict(arguments), is_demo
        self.repository = project.repository()
        if not self.prompts():
            raise BisectError(
                f"The branch {self.repository.base} holds none of the prompts that {project.file} names. "
                "Commit them to it, or correct `prompts`."
            )
        if not (arguments.get("task") or arguments.get("command")):
            raise BisectError(f'{project.file} names no eval. Add a line such as task = "evals/support.py".')
        self.name = self.repository.root.name
        self.key = hashlib.sha256(bytes(self.repository.root)).hexdigest()[:12]
        self.gate_digest = gate_digest(arguments)
        self.jobs = WebJobs(project.folder / ".bisect", project.ui_budget)
        self.drafts = Drafts(self.repository.root)
        self.writing = Lock()
        self.cases_listed_at = ""

    def prompts(self) -> list[str]:
        return _text_files(self.repository, self.repository.base_tip())

    def prompt(self, name: str) -> str:
        """A name from the browser, if it is one of the prompts."""
        if name not in self.prompts():
            raise HTTPException(404, "That is not one of this project's prompts")
        return name

    def request(self, branch: str, tip: str | None = None) -> ChangeRequest:
        """A request by its branch. With `tip`, it must be open and still as the browser showed it."""
        request = find_request(self.repository, branch)
        if tip is not None and request.state != "open":
            raise BisectError(f"This change request has been {request.state}. Reload the page to see it.")
        if tip is not None and request.tip != tip:
            raise BisectError("Someone has changed this request since you opened the page. Reload it, then try again.")
        return request

    def job(self, command: str, good: str = "", bad: str = "", **details: str) -> WebJob:
        job = WebJob.model_validate({"command": command, "good": good, "bad": bad, **details})
        return self.jobs.latest(job.model_copy(update={"gate_digest": self.gate_digest}))

    def request_job(self, command: str, request: ChangeRequest) -> WebJob:
        return self.job(command, request.fork, request.tip, branch=request.branch, title=request.title)

    def cases(self) -> CasesResult | None:
        """The suite's cases, once a subprocess has loaded the task."""
        result = self.jobs.folder(self.job("list_cases")).result
        return result if isinstance(result, CasesResult) else None

    def estimate(self, job: WebJob) -> CallEstimate | None:
        cases = self.cases()
        return estimate_calls(job, self.repository, cases, self.arguments) if cases else None

    def obstacle(self, job: WebJob) -> str:
        """Why a job may not be started, if it may not. Every run from the browser is checked here."""
        if job.gate_digest != self.gate_digest:
            return "The project's settings have changed since this run. Start a new one from its page."
        if job.branch:
            request = self.request(job.branch)
            if request.state != "open":
                return f"Its change request is {request.state}, so there is nothing left to test."
            if (request.base_tip, request.tip) != (job.good, job.bad):
                return "The change request or the live version has changed since. Go on from the request's page."
        live = timeline(self.repository.root, self.repository.base_tip())
        if (job.good or job.bad) not in live:
            return "That version is no longer in the history."
        cause = job.bad not in live and why_unsafe(self.repository, job.good, job.bad)
        return f"Only an engineer can test this change. {cause}" if cause else ""

    def start(self, job: WebJob) -> None:
        if obstacle := self.obstacle(job):
            raise BisectError(obstacle)
        estimate = self.estimate(job)
        if estimate is None:
            raise BisectError("The test cases are not loaded yet. Wait a moment, then try again.")
        # A writer among the shared roles is part of a `run`'s eval but not of a `fix`'s, so their calls do not mix.
        if job.command == "fix" and "writer" not in self.arguments.get("model_roles", {}):
            self.jobs.carry_over(self.job("run", job.good, job.bad, branch=job.branch), job)
        # A run holds all that it may spend, so one with a wide estimate must leave some of the budget to others.
        share = max(self.jobs.calls_left() // 2, estimate.likely)
        self.jobs.start(job, self._arguments_of(job), min(estimate.most, share))

    def stop_runs_of(self, branch: str) -> None:
        """Once a request has changed or ended, what its runs would find no longer counts."""
        for job in self.jobs.running():
            if job.branch == branch:
                self.jobs.stop(job)

    def follow_base(self) -> None:
        """Once the base has moved, a gate's verdict no longer counts, unless a pass sets off the next gate."""
        for job in self.jobs.running():
            if job.command == "compare" and job.good != self.repository.base_tip() and not self.project.auto_merge:
                self.jobs.stop(job)
        self.list_cases()

    def list_cases(self) -> None:
        job, self.cases_listed_at = self.job("list_cases"), self.repository.base_tip()
        # Only a paid run shows a command's cases, so they are listed once.
        is_paid = bool(self.arguments.get("command"))
        if self.prompts() and not (is_paid and self.cases()):
            self.jobs.start(job, self._arguments_of(job), is_paid * self.jobs.calls_left() // 2)

    def _arguments_of(self, job: WebJob) -> dict[str, Any]:
        shared = settings_for(job.command, self.arguments)
        if job.command == "list_cases":
            return shared | {"prompt": str(self.repository.root / self.prompts()[0])}
        if job.command == "record":
            return shared | {"prompt": f"{job.bad}:{job.subject}"}
        if job.command == "preview":
            # Someone is waiting for the answer, and would rather hear that the provider is down.
            return shared | self._sides_of_try(job) | {"generate": {"max_retries": 1, **shared.get("generate", {})}}
        arguments = shared | change_arguments(self.repository, job.good, job.bad)
        if job.command == "compare":
            return arguments | {"record": True, "accept": job.acceptance.cases}
        gate = self.jobs.folder(self.job("compare", job.good, job.bad, branch=job.branch)).result
        if isinstance(gate, CompareResult):
            arguments |= aim_at_failure(job.command, gate, self.arguments)
        if job.command == "fix":
            roles = self.project.options.get("fix", {}).get("model-role")
            arguments["model_roles"] = {
                **arguments.get("model_roles", {}),
                **(roles if isinstance(roles, dict) else {}),
            }
            arguments["intent"] = job.title
        return arguments

    def _sides_of_try(self, job: WebJob) -> dict[str, Any]:
        """Two folders start seconds sooner than two commits, but they run the task of the working copy."""
        if job.attempt or git("--no-optional-locks", "diff", "--name-only", job.good, "--", cwd=self.repository.root):
            return change_arguments(self.repository, job.good, job.bad) | {"case": job.subject}
        change, folder = change_between(self.repository, job.good, job.bad), self.jobs.folder(job).path
        sides = {side: folder.with_name(f"{folder.name}-{side}") for side in ("good", "bad")}
        for side, texts in zip(sides.values(), (change.good, change.bad), strict=True):
            for name, text in texts.items():
                write_whole(side / name, text)
        return {side: str(path) for side, path in sides.items()} | {"case": job.subject}


@lru_cache(maxsize=2)
def _text_files(repository: Repository, commit: str) -> list[str]:
    """A prompt folder may hold images too."""
    names = []
    for name, file in sorted(repository.prompt_files(commit).items()):
        with suppress(NotText):
            prompt_text(file)
            names.append(name)
    return names
