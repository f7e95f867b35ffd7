"""The result of `blame`."""

from typing import Literal

from pydantic import BaseModel

from .common import Estimate, HunkRow, Result


class Effect(BaseModel):
    """What some edits do to the suite's mean. Tokens are a call's, and None if too few calls were made to tell."""

    score: Estimate
    verdict: Literal["harms", "helps", "unclear"]
    """`unclear` if the interval of `score` holds zero."""
    input_tokens: Estimate | None
    output_tokens: Estimate | None


class BlamedHunk(HunkRow):
    """A hunk with its effect: the bad prompt, minus the bad prompt with this hunk reverted."""

    effect: Effect | None
    """None if the prompt without it could not be run, or no request held it. The notes say which."""


class BlameResult(Result):
    """What each hunk adds or costs. The intervals of each measure hold for all hunks together."""

    command: Literal["blame"] = "blame"
    hunks: list[BlamedHunk]
    total: Effect
    """The bad prompt minus the good. Where hunks interact, it is not the sum of theirs."""
    epochs: int
    """The runs of the suite that every hunk has had."""
    finished: bool = True
    """False if the budget ended before the epochs did."""
    missing_cases: list[str | int] = []
    """Without a score under some prompt."""
    change_digest: str = ""
    """Names the change, so that `split` can tell that these effects are its own."""

    @property
    def exit_code(self) -> int:
        return 0 if self.finished else 3
