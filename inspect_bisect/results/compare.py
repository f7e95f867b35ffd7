"""The result of `compare`."""

from typing import Literal

from pydantic import BaseModel

from ..scale import Scale
from .common import CaseRow, Estimate, Result

ReasonCode = Literal[
    "mean_dropped",
    "regression_rate",
    "must_hold",
    "token_growth",
    "growth",
    "missing_cases",
    "unresolved_cases",
    "drop_not_ruled_out",
    "gain_not_confirmed",
    "token_growth_not_ruled_out",
    "growth_not_ruled_out",
    "fewer_scores",
    "blind_spot",
    "out_of_budget",
]
FAILURES = ("mean_dropped", "regression_rate", "must_hold", "token_growth", "growth")
"""The reasons that fail the gate. The others leave it inconclusive."""

_MOST_TO_ACCEPT = 10  # A person must read each.


class Reason(BaseModel):
    """Why the gate did not pass: a code for scripts, and a whole sentence for people."""

    code: ReasonCode
    text: str


class Tokens(BaseModel):
    """The mean tokens of a call, each case weighing the same."""

    input: float
    output: float


class SliceRow(BaseModel):
    """The cases that share a value in their metadata. A case passes if its mean score is in the better half."""

    name: str
    """As `key=value`."""
    cases: int
    passes: int
    verdict: Literal["PASS", "FAIL", "OPEN"]
    """In `record`, FAIL if a case does not pass. In `compare`, FAIL if a case is confirmed lost. OPEN if that is not
    known, as when a case has no score."""


class ComparedSlice(SliceRow):
    """A slice under both prompts. `passes` counts under the bad one."""

    passes_before: int
    wins: int
    losses: int
    must_hold: bool


class CheckedScore(BaseModel):
    """The gate's verdict on one scorer, or on one entry of its dictionary."""

    name: str
    status: Literal["passed", "failed", "inconclusive"]
    scale: Scale
    delta: Estimate
    losses: int


class CompareResult(Result):
    """Whether the bad prompt may replace the good one. The figures are those of the score with the worst verdict."""

    command: Literal["compare"] = "compare"
    status: Literal["passed", "failed", "inconclusive"]
    passed: bool
    reasons: list[Reason] = []
    """Empty on a pass."""
    scores: list[CheckedScore] = []
    """Every score that was checked."""
    rerun: bool = True
    """False if two logs were compared as they stand, with no model call."""
    delta: Estimate
    """The mean score, bad minus good."""
    levels: dict[str, Estimate] = {}
    """The suite's score under the `good` and the `bad` prompt. A quick gate has only the second."""
    wins: int
    losses: int
    ties: int
    """With the missing cases, these three add up to `n_cases`."""
    win_rate: float
    regression_rate: float
    """Both rates are over all cases."""
    regressed_cases: list[str | int] = []
    improved_cases: list[str | int] = []
    unconfirmed_cases: list[str | int] = []
    """The regressed and improved cases that may be noise. Empty unless `rerun` is false."""
    accepted_cases: list[str | int] = []
    """The cases whose loss was accepted. They count towards no limit and no mean."""
    borderline_cases: list[str | int] = []
    """The regressed cases that have failed under other versions of the prompt too."""
    unresolved_cases: list[str | int] = []
    """Neither confirmed lost nor shown to hold."""
    missing_cases: list[str | int] = []
    """Without a score under one of the prompts."""
    cases: list[CaseRow] = []
    """The regressed cases, the largest fall first: `before` is under the good prompt, `after` under the bad one."""
    improved: list[CaseRow] = []
    """The improved cases, in the same form."""
    slices: list[ComparedSlice] = []
    tokens: dict[Literal["good", "bad"], Tokens]
    output_growth: Estimate | None = None
    """How many more output tokens the bad prompt uses, as a share: 0.25 is 25% more. None if it cannot be measured."""
    growth: dict[str, Estimate] = {}
    """The same for each measure in `max_growth` that could be measured."""
    min_drop: float
    """In the scorer's units. A pass rules out a drop of this size."""
    min_change: float
    """In the scorer's units. The least change of a win or a loss."""
    max_regression_rate: float
    allowed_losses: int
    """The most losses that `max_regression_rate` permits on this suite."""
    must_hold: list[str] = []
    max_token_growth: float | None = None
    max_growth: dict[str, float] = {}
    """The limits on the measures other than output tokens."""
    require_improvement: bool = False
    growth_caps: dict[str, float] = {}
    """By amount with a limit, the most that one call counted as."""
    quick: bool = False
    could_have_missed: float | None = None
    """After a quick pass, the largest drop that may have gone unseen, in the scorer's units."""
    calls_to_settle: int | None = None
    """If inconclusive, roughly how many more calls would decide. None if more calls would not."""
    recorded: str | None = None
    """The commit that `--record` attached the bad prompt's scores to. The notes say why, if it could not."""

    @property
    def has_acceptable_losses(self) -> bool:
        """Whether it failed for a few lost cases, of which none must hold."""
        codes = {reason.code for reason in self.reasons}
        is_few = self.losses <= _MOST_TO_ACCEPT and self.losses + len(self.accepted_cases) < self.n_cases
        return is_few and "regression_rate" in codes and codes <= {"regression_rate", "mean_dropped"}

    @property
    def exit_code(self) -> int:
        return {"passed": 0, "failed": 1, "inconclusive": 3}[self.status]
