"""What a job will cost, before it is started."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..commands import record
from ..commands.shared.epochs import choose_epochs
from ..engine.blame import blame_calls
from ..engine.gate import GateRules, likely_gate_calls
from ..engine.search import likely_search_calls
from ..results import CasesResult
from ..settings import Limits
from ..store.requests import Repository
from .changes import change_between
from .jobs import WebJob

_HEADROOM = 8  # Flaky cases, or a small drop, can take several times the likely figure.
_LIMITS_ON_SCORES = ("alpha", "min_drop", "min_change", "max_regression_rate", "require_improvement", "quick")


class CallEstimate(NamedTuple):
    """The calls that a job is `likely` to take, and the `most` that one start of it may take."""

    likely: int
    most: int


def estimate_calls(
    job: WebJob, repository: Repository, cases: CasesResult, arguments: Mapping[str, Any]
) -> CallEstimate:
    if job.command == "preview":
        return CallEstimate(2, 2)
    likely = _likely_calls(job, repository, cases, arguments)
    return CallEstimate(likely, arguments.get("max_calls") or _HEADROOM * likely)


def _likely_calls(job: WebJob, repository: Repository, cases: CasesResult, arguments: Mapping[str, Any]) -> int:
    n_cases = cases.n_cases
    limits = {name: arguments.get(name, getattr(Limits, name)) for name in _LIMITS_ON_SCORES}
    slices = set(arguments.get("must_hold", ()))
    must_hold = [index for index, case in enumerate(cases.cases) if slices.intersection(case.slices)]
    gate = likely_gate_calls(GateRules(n_cases, must_hold=must_hold, **limits))
    if job.command == "compare":
        return gate
    if job.command == "record":
        return n_cases * choose_epochs(None, n_cases, record.MOST_EPOCHS)
    n_hunks = max(1, len(change_between(repository, job.good, job.bad).hunks))
    if job.command == "blame":
        return blame_calls(n_hunks, n_cases)
    search = n_cases + likely_search_calls(n_hunks, n_cases, limits["min_drop"], limits["alpha"])
    # A fix is found after the cause, and must then pass a gate.
    return search + gate if job.command == "fix" else search
