"""The result of `fix`."""

from typing import Literal

from pydantic import BaseModel

from ..scale import Scale
from .common import CaseRow, HunkRow, Result
from .compare import Tokens
from .run import Cause, RunResult

FixStatus = Literal["fixed", "no_regression", "revert_only", "inconclusive"]
CandidateOutcome = Literal["verified", "refused", "dropped", "unproven", "undecided"]
"""`refused` cost no call. `dropped` lost the race, and `unproven` got to verification and no further. `undecided`
was still in the race when another won or the budget ended."""


class CandidateRow(BaseModel):
    """A candidate fix and what became of it."""

    source: str
    """The path of a user's file, or a name such as `writer 1.2` (the round and the place in it) or `revert of 3.1`."""
    outcome: CandidateOutcome
    reason: str = ""
    size: int | None = None
    """The words that it removes from the bad prompt and adds to it."""
    patch: str = ""
    edits: list[HunkRow] = []
    """The same as hunks. Empty if the candidate does not parse."""


class PromptFigures(BaseModel):
    """What was observed under one prompt. These figures describe, and the verification decides."""

    scores: dict[str, float | None]
    """The suite's mean on each scorer. Every case weighs the same, however often it was run."""
    still_broken: int
    """How many of the broken cases score nearer to the bad prompt than to the revert."""
    shown_score: float | None
    """The main scorer's mean on the broken cases that the writer may see."""
    held_out_score: float | None
    """The same on those that it never sees."""
    gains_kept: float | None
    """The share of the bad prompt's gains. None if it has none."""
    tokens: Tokens | None


class GateOutcome(BaseModel):
    """The gate's verdict on a patched prompt, against the good one."""

    status: Literal["passed", "failed", "inconclusive"]
    scorer: str = ""
    """The score or the amount on which it did not pass."""
    regressed_cases: list[str | int] = []


class FixResult(Result):
    """A small edit that mends a regression and keeps what the change gained."""

    command: Literal["fix"] = "fix"
    status: FixStatus
    min_drop: float
    """In the main scorer's units."""
    allowed_losses: int = 0
    """How many cases the gate lets a fix lose against the good prompt."""
    must_hold: list[str] = []
    max_growth: dict[str, float] = {}
    """By amount, output tokens too, the share by which it may grow from the good prompt's."""
    require_improvement: bool = False
    scales: dict[str, Scale] = {}
    """The range and direction of each score that candidates were tested on."""
    culprits: list[HunkRow] = []
    causes: list[Cause] = []
    parts: list[HunkRow] = []
    revert: list[int] = []
    broken_cases: list[str | int] = []
    """The cases that the culprits break, on any scorer."""
    held_out_cases: list[str | int] = []
    """The broken cases that the writer never sees."""
    improved_cases: list[str | int] = []
    """The other cases that the bad prompt improves, on any scorer."""
    sees_purpose: bool | None = None
    """Whether the culprits improve anything. If they do not, the suite cannot tell a fix from the revert."""
    candidates: list[CandidateRow] = []
    edits: list[HunkRow] = []
    """What the verified fix changes in the bad prompt."""
    prompts: dict[Literal["good", "bad", "revert", "fix"], PromptFigures] = {}
    cases: list[CaseRow] = []
    """The broken cases: `before` is under the bad prompt, and `after` under the fix or else the revert."""
    writer: str | None = None
    """The writer model, if it was asked."""
    writer_calls: int = 0
    """Its replies, which `calls` leaves out."""
    writer_error: str = ""
    """Why its last failed call failed."""
    gate: GateOutcome | None = None
    """Whether the prompt would pass the gate with `fix.patch`. None if the search ended before that was checked."""
    applied: bool = False

    @property
    def exit_code(self) -> int:
        if self.status == "fixed" and "gate" in self.model_fields_set:  # In the first results, a fix has passed it.
            return {"passed": 0, "failed": 1, "inconclusive": 3}[self.gate.status if self.gate else "inconclusive"]
        return {"fixed": 0, "no_regression": 0, "revert_only": 1, "inconclusive": 3}[self.status]


class DemoResult(RunResult):
    """The demo's run, and the fix that it goes on to."""

    fix: FixResult
