"""Every assertion type, by name."""

from collections.abc import Awaitable, Callable
from difflib import get_close_matches
from functools import partial
from typing import Any

from ....errors import BisectError
from ..problems import Unsupported
from . import graded, scripted, structured, text
from .given import Given, Grade

# These run none of the user's code and call no model, so they are also tried before the run, to find mistakes early.
PLAIN: dict[str, Callable[[Given], Grade]] = {
    "contains": partial(text.contains, ignore_case=False),
    "contains-all": partial(text.contains_several, ignore_case=False, enough=all),
    "contains-any": partial(text.contains_several, ignore_case=False, enough=any),
    "contains-json": structured.contains_json,
    "cost": text.cost,
    "equals": text.equals,
    "finish-reason": text.finish_reason,
    "icontains": partial(text.contains, ignore_case=True),
    "icontains-all": partial(text.contains_several, ignore_case=True, enough=all),
    "icontains-any": partial(text.contains_several, ignore_case=True, enough=any),
    "is-json": structured.is_json,
    "is-refusal": text.is_refusal,
    "is-valid-openai-tools-call": structured.valid_tool_calls,
    "latency": text.latency,
    "levenshtein": text.levenshtein,
    "regex": text.regex,
    "starts-with": text.starts_with,
    "word-count": text.word_count,
}
CODE: dict[str, Callable[[Given], Grade]] = {"javascript": scripted.javascript, "python": scripted.python}
GRADED: dict[str, Callable[[Given], Awaitable[Grade]]] = {
    "factuality": graded.factuality,
    "llm-rubric": graded.llm_rubric,
    "model-graded-factuality": graded.factuality,
}

# Valid in promptfoo 0.126, as are all `similar:`, `trajectory:` and `promptfoo:redteam:` types.
_LACKING = """
    agent-rubric answer-relevance bleu classifier contains-html contains-sql contains-xml context-faithfulness
    context-recall context-relevance conversation-relevance g-eval gleu guardrails human is-html is-sql
    is-valid-function-call is-valid-openai-function-call is-xml max-score meteor model-graded-closedqa moderation
    perplexity perplexity-score pi rouge-l rouge-n rouge-s ruby search-rubric select-best similar skill-used
    tool-call-f1 trace-error-spans trace-span-count trace-span-duration webhook
"""
_SUPPORTED = frozenset([*PLAIN, *CODE, *GRADED])
PROMPTFOO_TYPES = _SUPPORTED | frozenset(_LACKING.split())


def base_type(written: str) -> str:
    """A type without its `not-`. Raises unless we have it."""
    base = written.removeprefix("not-")
    if base in _SUPPORTED:
        return base
    if base in PROMPTFOO_TYPES or base.startswith(("similar:", "trajectory:", "promptfoo:redteam:")):
        raise Unsupported(f"The assertion type {written} is not supported.")
    hint = "".join(
        f" Did you mean {close}?" for close in get_close_matches(base, sorted(PROMPTFOO_TYPES), n=1, cutoff=0.8)
    )
    raise BisectError(f"There is no assertion type {written}.{hint}")


def all_assertions(group: dict[str, Any]) -> list[dict[str, Any]]:
    """The assertions of a test, with the members of its sets."""
    return [each for member in group.get("assert", []) for each in (member, *all_assertions(member))]
