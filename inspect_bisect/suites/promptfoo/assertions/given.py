"""What an assertion is given, and what it gives back."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ....errors import BisectError
from ..code import js
from ..config import Config
from ..models.embeddings import Tool
from ..models.graders import Graders


@dataclass(frozen=True)
class CellAttempt:
    """One sample's reply and how it came about. `response` is promptfoo's `providerResponse`, after the transforms."""

    response: dict[str, Any]
    prompt: str
    variables: dict[str, Any]
    test: dict[str, Any]
    config: Config
    graders: Graders
    provider: dict[str, str] = field(default_factory=dict)
    tools: dict[str, Any] = field(default_factory=dict)
    latency_ms: float = 0


@dataclass(frozen=True)
class Given:
    """An assertion as written, its value once loaded and rendered, and the output after its own transform."""

    assertion: dict[str, Any]
    value: Any
    output: Any
    attempt: CellAttempt

    @cached_property
    def text(self) -> str:
        return js.text_or_json(self.output)

    @property
    def threshold(self) -> float | None:
        return self.assertion.get("threshold")

    def text_value(self) -> str:
        """The value, which must be text and not empty."""
        if not isinstance(self.value, str) or not self.value:
            raise self.misuse("needs text as its value. If the value names a var, check its spelling")
        return self.value

    def text_values(self) -> list[str]:
        """The value, which must be text or a list of texts."""
        is_list = isinstance(self.value, list) and self.value and all(isinstance(each, str) for each in self.value)
        return self.value if is_list else [self.text_value()]

    def at_least(self, score: float, usual_threshold: float) -> "Grade":
        threshold = usual_threshold if self.threshold is None else self.threshold
        reason = f"The score is {score:.3g}; the threshold is {threshold}."
        # Equal texts must reach a threshold of 1, whatever the rounding.
        return Grade(score >= threshold - 1e-12, reason, float(score))

    def tool(self, purpose: str) -> Tool:
        return self.attempt.graders.tool(self.assertion, self.attempt.test, purpose)

    def misuse(self, complaint: str) -> BisectError:
        """The error for an assertion that is wrongly written."""
        return BisectError(f"The assertion {self.assertion['type']} {complaint}.")

    def script_context(self) -> dict[str, Any]:
        """The `context` that a script sees."""
        return {
            "vars": self.attempt.variables,
            "prompt": self.attempt.prompt,
            "test": self.attempt.test,
            "config": self.attempt.config.fill_secrets(self.assertion.get("config", {})),
            "provider": self.attempt.provider,
            "providerResponse": self.attempt.response,
        }


@dataclass(frozen=True)
class Grade:
    """How an assertion, a set of them or a whole test came out.

    Attributes:
        reason: A statement of fact, so that it reads as well under `not-`.
        score: None stands for 1 if it passed and 0 if it failed.
        undecided: The check could not be made, as when a script throws. It then fails under `not-` too.
        named_scores: Further scores that a script returned.
        parts: The assertions of a set or a test, each with its grade.
    """

    passed: bool
    reason: str
    score: float | None = None
    undecided: bool = False
    named_scores: dict[str, float] = field(default_factory=dict)
    parts: tuple[tuple[dict[str, Any], "Grade"], ...] = ()

    @property
    def value(self) -> float:
        return float(self.passed) if self.score is None else self.score

    def descendants(self, weight: float = 1) -> Iterator[tuple[dict[str, Any], "Grade", float]]:
        """Every assertion under this one, each set ahead of its members, with its weight in a named metric."""
        for assertion, grade in self.parts:
            # An assertion of weight 0 is there only for its metric.
            own = weight * (assertion.get("weight") or 1)
            yield assertion, grade, own
            yield from grade.descendants(own)


def undecided(reason: str) -> Grade:
    return Grade(False, reason, undecided=True)
