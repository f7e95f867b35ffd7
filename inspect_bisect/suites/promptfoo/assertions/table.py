"""Every assertion type, by name."""

from collections.abc import Awaitable, Callable
from difflib import get_close_matches
from functools import partial
from typing import Any

from ....errors import BisectError
from ..problems import Unsupported
from . import graded, markup, meaning, overlap, scripted, sql, structured, text
from .given import Given, Grade

# These run none of the user's code and call no model, so they are also tried before the run, to find mistakes early.
PLAIN: dict[str, Callable[[Given], Grade]] = {
    "bleu": overlap.bleu,
    "contains": partial(text.contains, ignore_case=False),
    "contains-all": partial(text.contains_several, ignore_case=False, enough=all),
    "contains-any": partial(text.contains_several, ignore_case=False, enough=any),
    "contains-html": markup.contains_html,
    "contains-json": structured.contains_json,
    "contains-sql": sql.contains_sql,
    "contains-xml": markup.contains_xml,
    "cost": text.cost,
    "equals": text.equals,
    "finish-reason": text.finish_reason,
    "gleu": overlap.gleu,
    "icontains": partial(text.contains, ignore_case=True),
    "icontains-all": partial(text.contains_several, ignore_case=True, enough=all),
    "icontains-any": partial(text.contains_several, ignore_case=True, enough=any),
    "is-html": markup.is_html,
    "is-json": structured.is_json,
    "is-refusal": text.is_refusal,
    "is-sql": sql.is_sql,
    "is-valid-function-call": structured.valid_function_call,
    "is-valid-openai-function-call": structured.valid_function_call,
    "is-valid-openai-tools-call": structured.valid_tool_calls,
    "is-xml": markup.is_xml,
    "latency": text.latency,
    "levenshtein": text.levenshtein,
    "regex": text.regex,
    "rouge-n": overlap.rouge_n,
    "starts-with": text.starts_with,
    "word-count": text.word_count,
}
CODE: dict[str, Callable[[Given], Grade]] = {"javascript": scripted.javascript, "python": scripted.python}
# These call a grader, with the config's `rubricPrompt` if it has one.
WITH_RUBRIC: dict[str, Callable[[Given], Awaitable[Grade]]] = {
    "answer-relevance": meaning.answer_relevance,
    "factuality": graded.factuality,
    "llm-rubric": graded.llm_rubric,
    "model-graded-closedqa": graded.closed_qa,
    "model-graded-factuality": graded.factuality,
}
# These ask the grader for a reply in a form of our own, which a `rubricPrompt` would not ask for.
GRADED = WITH_RUBRIC | {
    "context-faithfulness": meaning.context_faithfulness,
    "context-recall": meaning.context_recall,
    "context-relevance": meaning.context_relevance,
    "conversation-relevance": graded.conversation_relevance,
    "g-eval": graded.g_eval,
}
SIMILAR = {"similar": meaning.similar} | {
    f"similar:{metric}": partial(meaning.similar, metric=metric) for metric in ("cosine", "dot", "euclidean")
}
CALLING: dict[str, Callable[[Given], Awaitable[Grade]]] = {**GRADED, **SIMILAR, "moderation": graded.moderation}
# Under `not-`, these score one minus their score.
FRACTIONAL = {*CALLING, "bleu", "gleu", "rouge-n"}

# Valid in promptfoo 0.126, as are all `trajectory:` and `promptfoo:redteam:` types.
_LACKING = """
    agent-rubric classifier guardrails human max-score meteor perplexity perplexity-score pi rouge-l rouge-s ruby
    search-rubric select-best skill-used tool-call-f1 trace-error-spans trace-span-count trace-span-duration webhook
"""
_SUPPORTED = frozenset([*PLAIN, *CODE, *CALLING])
PROMPTFOO_TYPES = _SUPPORTED | frozenset(_LACKING.split())


def base_type(written: str) -> str:
    """A type without its `not-`. Raises unless we have it."""
    base = written.removeprefix("not-")
    if base in _SUPPORTED:
        return base
    if base in PROMPTFOO_TYPES or base.startswith(("trajectory:", "promptfoo:redteam:")):
        raise Unsupported(f"The assertion type {written} is not supported.")
    hint = "".join(
        f" Did you mean {close}?" for close in get_close_matches(base, sorted(PROMPTFOO_TYPES), n=1, cutoff=0.8)
    )
    raise BisectError(f"There is no assertion type {written}.{hint}")


def all_assertions(group: dict[str, Any]) -> list[dict[str, Any]]:
    """The assertions of a test, with the members of its sets."""
    return [each for member in group.get("assert", []) for each in (member, *all_assertions(member))]
