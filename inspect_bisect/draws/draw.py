"""One outcome of a variant on a case."""

from typing import Any, NamedTuple

from pydantic import BaseModel

CaseId = str | int


def encodable(text: str) -> str:
    """The text with a replacement character for any half of a surrogate pair, which cannot be stored or printed."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


class Key(NamedTuple):
    """Names one draw: the `repeat`-th time that a variant is run on a case."""

    variant: str
    case: CaseId
    repeat: int


class ScorerResult(BaseModel):
    """What one scorer made of a sample."""

    value: Any = None
    reason: str = ""
    assertions: dict[str, bool] = {}


class Draw(BaseModel):
    """What became of one sample. Tokens, cost, time and counts are those of the model under test."""

    key: Key
    hunks: str | None = None
    """The subset that the variant stood for, such as `1-3,7`. It helps a later command to steer by this draw."""
    scores: dict[str, ScorerResult] = {}
    """By scorer. It is empty when the draw does not count."""
    regrades: list[Any] = []
    """The main scorer's values from scoring the same output again."""
    error: str | None = None
    """Why the provider, a solver or the scorer failed."""
    invalid: str | None = None
    """Why the sample is no evidence about its variant, though nothing failed."""
    cut_short: bool = False
    """Whether a token, message or time limit ended it. The score counts all the same."""
    turned_away: str | None = None
    """`model_length` or `content_filter`, if a request was too long or was blocked. The score counts all the same."""
    warnings: list[str] = []
    """The warnings that were logged, such as that of a setting which the provider dropped."""
    output: str = ""
    ending: str = ""
    """The error in which a limit or a refusal ended, if no scorer could then give a reason."""
    pieces: list[str] = []
    """The changed pieces of the prompt that were sent."""
    quoted: list[str] = []
    """The changed files whose words a request held, if no earlier draw of its process has named them."""
    files: dict[str, str | None] = {}
    """Likewise the project's files that were read, each with a digest. One that is meant to vary has none."""
    scorer_files: list[str] = []
    """The changed files that a scorer read from the variant's own tree."""
    called_out: bool = False
    """Whether the sample connected to anything but its model."""
    doubts: list[str] = []
    """The ways in which the request may not have been what the task would send for this variant."""
    served: str | None = None
    """The model that answered, as the provider named it."""
    reply_id: str | None = None
    """The provider's id for its first reply."""
    external: bool = False
    """Whether it was answered without a request that the runner could see. It counts as a call all the same."""
    requests: int = 0
    """The requests that the model answered, which are an agent's turns."""
    retries: int = 0
    grader_calls: int = 0
    input_tokens: int | None = None
    output_tokens: int | None = None
    """Both are None if a reply did not say."""
    cached_tokens: int = 0
    """Those of the input tokens that the provider read from its cache."""
    other_tokens: int = 0
    """The tokens of graders, and of models in other roles."""
    cost: float | None = None
    """In dollars, as if no token were cached. The first journals have no cost, time or tool calls."""
    dollars: float | None = None
    """What all its requests were billed, those of graders too, if every price is known."""
    time: float | None = None
    """Seconds in requests and tools, without waits for a connection or a rate limit."""
    tool_calls: int | None = None
    tool_errors: int = 0
    log: str = ""
    """The folder under `logs/` that holds the sample."""
    epoch: int = 0
    uuid: str | None = None
    """Tells which of that folder's logs holds the sample. The first journals have none."""

    @property
    def failed(self) -> bool:
        return bool(self.error or self.invalid)

    @property
    def ended_early(self) -> bool:
        """Whether a limit or a refusal was its outcome. If the scorer then gives no score, it counts as the worst.

        That does not hold once a grader was called, since the missing score is then the grader's fault.
        """
        return bool(self.cut_short or self.turned_away) and not (self.failed or self.grader_calls)

    @property
    def is_call(self) -> bool:
        return self.requests > 0 or self.external

    @property
    def total_tokens(self) -> int | None:
        return None if self.output_tokens is None else (self.input_tokens or 0) + self.output_tokens

    def amount(self, name: str) -> float | None:
        """One of the `AMOUNTS`, if it is known. A sample that failed did not finish, so only its errors are."""
        if name == "errors":
            return None if self.invalid else bool(self.error) + self.tool_errors
        if self.failed or (name == "turns" and self.external):
            return None
        amount: float | None = getattr(self, "requests" if name == "turns" else name)
        return amount
