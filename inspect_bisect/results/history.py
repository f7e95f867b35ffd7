"""The results of `record`, `log` and `split`."""

from typing import Literal

from pydantic import BaseModel

from ..scale import Scale
from .blame import BlamedHunk
from .common import Estimate, HunkRow, Result, Side
from .compare import SliceRow, Tokens


class FailingCase(BaseModel):
    """A case that does not pass, with its mean score and a typical draw."""

    id: str | int
    input: str
    target: str
    slices: list[str]
    draw: Side


class RecordResult(Result):
    """One prompt's scores, and the commit that holds them. `good` and `bad` both name the prompt."""

    command: Literal["record"] = "record"
    status: Literal["recorded", "outside_git", "refused", "unfinished"]
    """`unfinished` if the budget ended first. The notes say why nothing was recorded."""
    commit: str | None = None
    """The full sha of the commit that got the note. For a version in a registry, its number, as in `v3`."""
    score: Estimate | None
    epochs: int
    passes: int
    """The cases whose mean score is in the better half of the range."""
    slices: list[SliceRow] = []
    failing_cases: list[FailingCase] = []
    missing_cases: list[str | int] = []
    fingerprint: str
    """Names the cases and the scorer. It does not depend on the prompt."""
    setup: str = ""
    """Names the model and its settings too. Scores with the same setup can be compared."""

    @property
    def exit_code(self) -> int:
        return {"recorded": 0, "outside_git": 0, "refused": 2, "unfinished": 3}[self.status]


class FlippedSlice(BaseModel):
    """A slice that went from PASS to FAIL, or back."""

    name: str
    cases: int
    passes_before: int
    passes: int
    verdict: Literal["PASS", "FAIL"]
    """What it is now."""


class LogEntry(BaseModel):
    """A version of the prompt. A commit has an entry for each of its scores, or one with no score."""

    commit: str
    """The full sha. For a version in a registry, its number, as in `v3`."""
    date: str
    """As YYYY-MM-DD."""
    subject: str
    score: Estimate | None = None
    """In its scorer's units."""
    scale: Scale = Scale()
    tokens: Tokens | None = None
    """None if the provider counted none, or the score was recorded before tokens were."""
    task: str = ""
    model: str = ""
    n_cases: int = 0
    missing: int = 0
    """The cases with no score, which `score` and `change` leave out."""
    fingerprint: str = ""
    series: int = 0
    """The same for scores that are compared with each other."""
    against: str | None = None
    """The commit with the latest earlier score that is comparable: of the same model, cases and scorer."""
    change: Estimate | None = None
    """The gain since then."""
    beyond_noise: bool = False
    flipped_slices: list[FlippedSlice] = []
    not_comparable: str | None = None
    """Why earlier scores exist but none is comparable, such as "the model changed"."""


class FallenCase(BaseModel):
    """A case whose recorded mean score fell by half the range or more. It was not run again, so that may be noise."""

    id: str | int
    slices: list[str]
    before: float
    after: float


class Drop(BaseModel):
    """A range of commits over which the score fell beyond noise, and that holds no narrower such range."""

    good: str
    bad: str
    change: Estimate
    scale: Scale
    versions: int
    """The commits in the range that changed the prompt."""
    hunks: list[HunkRow] = []
    """What changed in the prompt. Only the latest three drops have their hunks and cases."""
    cases: list[FallenCase] = []


class LogResult(Result):
    """How a prompt's score moved. `good` and `bad` both name the prompt, and `commands` find the cause of a drop."""

    command: Literal["log"] = "log"
    entries: list[LogEntry]
    """The oldest first."""
    drops: list[Drop] = []
    """The latest first."""
    left_unscored: list[str] = []
    """The versions that `record --since` or `--last` could not score. The notes say why."""

    @property
    def exit_code(self) -> int:
        return 3 if self.left_unscored else 0


class SplitCommit(BaseModel):
    """The commit of one hunk. The hunk's `effect` is None unless `blame` has measured it."""

    commit: str
    subject: str
    hunk: BlamedHunk


class SplitResult(Result):
    """A change written to a new branch, as one commit for each hunk."""

    command: Literal["split"] = "split"
    branch: str
    base: str
    """The full sha of the commit that holds the good prompt, where the hunks' commits start."""
    commits: list[SplitCommit]
    blame_dir: str | None = None
    """The run that the effects come from."""
