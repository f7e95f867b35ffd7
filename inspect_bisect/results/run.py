"""The result of `run`."""

from typing import Literal

from pydantic import BaseModel

from .common import CaseRow, Estimate, HunkRow, Result

Status = Literal["found", "no_regression", "inconclusive", "model_changed"]


class Cause(BaseModel):
    """Culprits that harm `alone`, only `together`, of which `either` is enough, or as one `block` of adjacent hunks."""

    kind: Literal["alone", "together", "either", "block"]
    hunks: list[int]


class TriedPrompt(BaseModel):
    """The good prompt with some hunks applied, and its mean on those of the broken cases that it was run on."""

    hunks: list[int]
    score: float
    calls: int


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
    """What breaks the broken cases, where that could be narrowed down: parts of a large hunk, or hunks of a block."""
    suspects: list[int] = []
    """Unconfirmed, the most suspect first."""
    likely: list[int] = []
    """The hunks that the search was about to prove when `quick` or the budget stopped it. They are unconfirmed."""
    likely_safe: bool = False
    """It was about to prove that there is no regression."""
    failing: list[int] = []
    """Suspects that seem to do harm, but whose calls fail often enough to explain that."""
    uneven_failures: bool = False
    """Calls failed so unevenly between two prompts that their scores cannot be compared."""
    repeats_agree: bool = False
    """Every repeat of a call gave the same score."""
    regressed_cases: list[str | int] = []
    """With `regressed`, the cases that were searched. The culprits are then confirmed on these alone."""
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
    tried: list[TriedPrompt] = []
    """Every prompt that got a score on a broken case."""

    @property
    def exit_code(self) -> int:
        return {"no_regression": 0, "found": 1, "model_changed": 1, "inconclusive": 3}[self.status]
