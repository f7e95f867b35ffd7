"""The results of `merge`, and of the two commands behind the web app's editor."""

from typing import Literal

from pydantic import BaseModel

from .common import CaseRow, Price, Result
from .compare import CompareResult


class MergeResult(Result):
    """Whether a branch was merged. `good` names the base, and `bad` the branch."""

    command: Literal["merge"] = "merge"
    status: Literal["merged", "failed", "inconclusive"]
    """If it was not merged, the gate's verdict."""
    commit: str | None = None
    """The full sha of the merge commit."""
    override: str | None = None
    """The reason for merging without a pass."""
    gate: CompareResult | None = None
    """None if the gate had passed on this text already, or was overridden."""

    @property
    def exit_code(self) -> int:
        return {"merged": 0, "failed": 1, "inconclusive": 3}[self.status]


class ListedCase(BaseModel):
    """A case, with the start of its input."""

    id: str | int
    input: str
    slices: list[str]


class CasesResult(Result):
    """The cases of a suite."""

    command: Literal["list_cases"] = "list_cases"
    cases: list[ListedCase]


class PreviewResult(Result):
    """One case, answered once under each of two prompts."""

    command: Literal["preview"] = "preview"
    case: CaseRow


class PlanResult(Result):
    """What a command is likely to cost. No model was called."""

    command: Literal["plan"] = "plan"
    price: Price
    alternatives: dict[str, Price] = {}
    """The price with other options, such as `--quick`."""
    has_earlier_scores: bool
    """Without them the price is a rough guess, since it depends on how flaky the cases are."""
