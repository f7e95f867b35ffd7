"""The result of `run`."""

from typing import Literal

from pydantic import BaseModel

from .common import CaseRow, Estimate, HunkRow, Result

Status = Literal["found", "no_regression", "inconclusive", "model_changed"]


class Cause(BaseModel):
    """Culprits that harm `alone`, only `together`, of which `either` is enough, or as one `block` of adjacent hunks."""

    kind: Literal["alone", "together", "either", "block"]
    hunks: list[int]


class Step(BaseModel):
    """The suspects that were left after so many calls."""

    calls: int
    suspects: list[int]


class RunResult(Result):
    """Which hunks caused a regression."""

    command: Literal["run"] = "run"
    status: Status
    strategy: Literal["adaptive", "midpoint"] = "adaptive"
    min_drop: float
    """In the scorer's units. `no_regression` rules out a drop of this size."""
    hunks: list[HunkRow]
    culprits: list[HunkRow] = []
    causes: list[Cause] = []
    revert: list[int] = []
    """The fewest culprits to take out."""
    parts: list[HunkRow] = []
    """The parts at fault, for each large culprit that could be narrowed down."""
    suspects: list[int] = []
    """Unconfirmed, the most suspect first."""
    spread: bool = False
    """The drop is real, but no single hunk explains it."""
    harm: dict[int, float] = {}
    """Each hunk's estimated harm. It steered the search, and is no claim."""
    levels: dict[str, Estimate] = {}
    """The suite's score under the `good`, the `bad` and the `repaired` prompt."""
    drop: Estimate | None = None
    recovered: Estimate | None = None
    """The whole suite's gain from the revert."""
    recovered_new_cases: Estimate | None = None
    """The same for new cases like these."""
    remaining: Estimate | None = None
    broken_cases: list[str | int] = []
    cases: list[CaseRow] = []
    """The broken cases: `before` is under the repaired prompt, `after` under the bad one."""
    calls_to_settle: int | None = None
    trace: list[Step] = []

    @property
    def exit_code(self) -> int:
        return {"no_regression": 0, "found": 1, "model_changed": 1, "inconclusive": 3}[self.status]
