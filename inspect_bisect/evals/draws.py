"""One outcome of a variant on a case, and the ways to turn it into a number."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, BeforeValidator

from ..scale import Scale

CaseId = str | int


def encodable(text: str) -> str:
    """The text with a replacement character for any half of a surrogate pair, which cannot be stored or printed."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


class Key(NamedTuple):
    """Names one draw: the `repeat`-th time that a variant is run on a case."""

    variant: str
    case: CaseId
    repeat: int


def _read_key(key: Any) -> Any:
    """The first journals have a fourth item in each key, which is true for a draw on the old model."""
    if not isinstance(key, list) or len(key) != 4:
        return key
    subset, case, repeat, on_old_model = key
    return [f"{subset} without model" if on_old_model else subset, case, repeat]


StoredKey = Annotated[Key, BeforeValidator(_read_key)]


class Draw(BaseModel):
    """What became of one sample. Tokens, cost, time and counts are those of the model under test."""

    key: StoredKey
    value: Any = None
    """The main scorer's value. It is None when the draw does not count."""
    other_values: dict[str, Any] = {}
    """The values of the task's other scorers, by name, if the command ran them."""
    regrades: list[Any] = []
    """The values from scoring the same output again."""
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
    reason: str = ""
    assertions: dict[str, bool] = {}
    pieces: list[str] = []
    """The changed pieces of the prompt that were sent."""
    doubts: list[str] = []
    """The ways in which the request may not have been what the task would send for this variant."""
    served: str | None = None
    """The model that answered, as the provider named it."""
    requests: int = 0
    """The requests that the model answered, which are an agent's turns."""
    retries: int = 0
    grader_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    """In dollars, if Inspect knows the price. The first journals have no cost, time or tool calls."""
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
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def amount(self, name: str) -> float | None:
        """One of the `AMOUNTS`, if it is known. A sample that failed did not finish, so only its errors are."""
        if name == "errors":
            return None if self.invalid else bool(self.error) + self.tool_errors
        return None if self.failed else getattr(self, "requests" if name == "turns" else name)


@dataclass(frozen=True)
class Measure:
    """From a draw to a number in 0..1, higher being better. A draw with no value gives NaN, unless it ended early.

    Attributes:
        scale: The range and the direction of the value.
        read: Takes the value from a draw. By default it is the main scorer's.
    """

    scale: Scale
    name: str = "score"
    read: Callable[[Draw], Any] = lambda draw: draw.value

    @classmethod
    def of_amount(cls, scale: Scale) -> "Measure":
        name = scale.amount
        assert name
        return cls(scale, name, lambda draw: draw.amount(name))

    def __call__(self, draw: Draw) -> float:
        score = self.scale.score(self.read(draw))
        return 0.0 if math.isnan(score) and draw.ended_early and not self.scale.amount else score
