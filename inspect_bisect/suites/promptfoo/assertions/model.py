"""What an assertion is given, and what it gives back."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ....errors import BisectError
from ..code import js
from ..config import Config

if TYPE_CHECKING:
    from .graded import Graders


@dataclass(frozen=True)
class Answer:
    """One sample's reply, after the provider's and the test's transforms, and how it came about."""

    output: Any
    prompt: str
    variables: dict[str, Any]
    test: dict[str, Any]
    config: Config
    graders: Graders
    provider: dict[str, str] = field(default_factory=dict)
    tools: dict[str, Any] = field(default_factory=dict)
    cost: float | None = 0
    latency_ms: float = 0
    finish_reason: str | None = None
    tokens: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Given:
    """An assertion as written, its value once loaded and rendered, and the output after its own transform."""

    assertion: dict[str, Any]
    value: Any
    output: Any
    answer: Answer

    @cached_property
    def text(self) -> str:
        return js.text_or_json(self.output)

    @property
    def threshold(self) -> float | None:
        return self.assertion.get("threshold")

    def text_value(self) -> str:
        """The value, which must be text and not empty."""
        if not isinstance(self.value, str) or not self.value:
            raise self.misuse("needs text as its value, and got nothing or something else (is a var misspelt?)")
        return self.value

    def misuse(self, complaint: str) -> BisectError:
        """The error for an assertion that is wrongly written."""
        return BisectError(f"The assertion {self.assertion['type']} {complaint}.")

    def script_context(self) -> dict[str, Any]:
        """The `context` that a script sees."""
        answer = self.answer
        return {
            "vars": answer.variables,
            "prompt": answer.prompt,
            "test": answer.test,
            "config": answer.config.fill_secrets(self.assertion.get("config", {})),
            "provider": answer.provider,
            "providerResponse": {
                "output": answer.output,
                "cost": answer.cost,
                "finishReason": answer.finish_reason,
                "tokenUsage": answer.tokens,
            },
        }


@dataclass(frozen=True)
class Verdict:
    """What an assertion found, before any `not-`.

    Attributes:
        passed: Whether the output meets it.
        reason: A statement of fact, so that it reads as well under `not-`.
        score: None stands for 1 on a pass and 0 on a failure.
        undecided: The check could not be made, so it fails under `not-` too.
        named_scores: Further scores that a script returned.
    """

    passed: bool
    reason: str
    score: float | None = None
    undecided: bool = False
    named_scores: dict[str, float] = field(default_factory=dict)


def undecided(reason: str) -> Verdict:
    """The verdict when a script throws, a pattern is invalid or a grader gives no answer."""
    return Verdict(False, reason, undecided=True)
