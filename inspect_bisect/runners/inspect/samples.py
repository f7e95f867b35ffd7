"""Reads a draw from one of Inspect's finished samples."""

import ast
import contextlib
import re
from collections.abc import Mapping, Sequence
from typing import Any

from inspect_ai.event import LoggerEvent, LoggingMessage, ModelEvent, SpanBeginEvent, ToolEvent
from inspect_ai.log import EvalSample
from inspect_ai.scorer import Score

from ...change.sources.differences import TURNED_AWAY
from ...draws.draw import Draw, Key, ScorerResult, encodable
from .harness import DrawState
from .prices import billed, price_without_cache, tokens_sent

_KEPT_CHARACTERS = 4000
_REQUEST = re.compile(r"^\w+: \nRequest:\n.*?\n\n", re.DOTALL)
_SAMPLE = re.compile(r"^(task=.* )?sample=.*\n")


def read_draw(key: Key, sample: EvalSample, drawing: DrawState | None) -> Draw:
    solving, grading = _model_events(sample)
    paid = [event for event in solving + grading if not event.error and not event.pending and event.cache != "read"]
    # A model in a role, such as a simulated user, is not the one under test, unless it is the only one.
    own = {id(event) for event in [event for event in solving if event.role is None] or solving}
    answered = [event for event in paid if id(event) in own]
    others = [event.output.usage for event in paid if id(event) not in own and event.output.usage]
    bills = [billed(event.model, event.output.usage) for event in paid if event.output.usage]
    is_counted = bool(answered) and all(event.output.usage for event in answered)
    usages = [event.output.usage for event in answered if event.output.usage]
    costs = [price_without_cache(e.model, tokens_sent(u), u.output_tokens) for e in answered if (u := e.output.usage)]
    # A tool that runs an agent takes as long as that agent's own requests, which are counted already.
    tools = [event for event in sample.events if isinstance(event, ToolEvent) and not event.agent]
    invalid = drawing.invalid if drawing else None
    stops = [choice.stop_reason for event in answered for choice in event.output.choices]
    served = [event.output for event in answered if event.output.choices]
    logged = [event.message for event in sample.events if isinstance(event, LoggerEvent)]
    draw = Draw(
        key=key,
        epoch=sample.epoch,
        uuid=sample.uuid,
        invalid=invalid,
        # The harness ends an invalid sample with a limit of its own.
        cut_short=bool(sample.limit and not invalid) or "max_tokens" in stops,
        turned_away=next((stop for stop in stops if stop in TURNED_AWAY), None),
        warnings=sorted(
            {encodable(_SAMPLE.sub("", each.message)[:_KEPT_CHARACTERS]) for each in logged if _is_warning(each)}
        ),
        output=encodable(sample.output.completion[:_KEPT_CHARACTERS]),
        pieces=sorted(drawing.swap.seen) if drawing and drawing.swap else [],
        doubts=sorted(drawing.context.doubts) if drawing else [],
        served=next((output.model for output in reversed(served) if output.stop_reason not in TURNED_AWAY), None),
        requests=len(answered),
        retries=_retries(solving) + _retries(grading),
        grader_calls=sum(not event.error and event.cache != "read" for event in grading),
        called_out=bool(drawing and drawing.called_out),
        reply_id=next((event.output.response_id for event in answered), None),
        external=not (solving or invalid or (drawing and drawing.grading)),
        input_tokens=sum(map(tokens_sent, usages)) if is_counted else None,
        output_tokens=sum(usage.output_tokens for usage in usages) if is_counted else None,
        cached_tokens=sum(usage.input_tokens_cache_read or 0 for usage in usages),
        other_tokens=sum(tokens_sent(usage) + usage.output_tokens for usage in others),
        cost=_total(costs) if is_counted else None,
        dollars=_total(bills),
        time=round(sum(event.working_time or 0 for events in (answered, tools) for event in events), 4),
        tool_calls=sum(len(choice.message.tool_calls or []) for event in answered for choice in event.output.choices),
        tool_errors=sum(bool(event.error) for event in tools),
    )
    if sample.limit and sample.limit.type in ("time", "working"):
        draw.time = sample.working_time  # The request that the limit cut off has no time of its own.
    if any(event.cache == "read" for event in solving):
        draw.invalid = "the answer was replayed from a cache"
    failed = [event.error for event in solving + grading if event.error]
    if drawing and drawing.gave_up and failed:
        draw.invalid, draw.error = None, readable_error(failed[-1])
    elif sample.error and not draw.invalid and _is_outcome(sample, stops, solving, grading):
        draw.ending = readable_error(sample.error.message)
    elif sample.error and not draw.invalid:
        retried_out = failed and sample.error.message.startswith("RetryError")
        draw.error = readable_error(failed[-1] if retried_out else sample.error.message)
    if drawing and not draw.failed:
        draw.scores, draw.regrades = scorer_results(drawing.scores), _storable(drawing.regrades)
    return draw


def scorer_results(scores: Mapping[str, Score]) -> dict[str, ScorerResult]:
    results = {}
    for name, score in scores.items():
        reason = encodable((score.explanation or "")[:_KEPT_CHARACTERS])
        results[name] = ScorerResult(value=_storable(score.value), reason=reason)
        assertions = (score.metadata or {}).get("assertions")
        if isinstance(assertions, list) and all(isinstance(item, dict) for item in assertions):
            results[name].assertions = {encodable(str(item.get("name"))): bool(item.get("pass")) for item in assertions}
    return results


def _total(prices: Sequence[float | None]) -> float | None:
    return None if None in prices or not prices else sum(filter(None, prices))


def _is_outcome(sample: EvalSample, stops: Sequence[str], solving: list[ModelEvent], grading: list[ModelEvent]) -> bool:
    """Whether an error only follows from a limit or a refusal, as when the scorer cannot read an empty answer."""
    refused = bool(stops) and stops[-1] == "content_filter" and not solving[-1].error
    return (refused or bool(sample.limit)) and not grading


def _model_events(sample: EvalSample) -> tuple[list[ModelEvent], list[ModelEvent]]:
    """The calls made to solve the sample, and those made to grade it."""
    grading_spans: set[str | None] = set()
    solving: list[ModelEvent] = []
    grading: list[ModelEvent] = []
    for event in sample.events:
        if isinstance(event, SpanBeginEvent) and (event.type == "scorer" or event.parent_id in grading_spans):
            grading_spans.add(event.id)
        elif isinstance(event, ModelEvent):
            (grading if event.span_id in grading_spans or event.role == "grader" else solving).append(event)
    return solving, grading


def readable_error(error: str) -> str:
    """Inspect logs an exception's repr, and puts the whole request before a provider's complaint."""
    kind, _, arguments = error.partition("(")
    with contextlib.suppress(ValueError, SyntaxError):
        error = f"{kind}: {ast.literal_eval('(' + arguments)}".removeprefix("BisectError: ")
    return encodable(_REQUEST.sub("", error)[-_KEPT_CHARACTERS:])


def _storable(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _storable(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_storable, value))
    return encodable(value) if isinstance(value, str) else value


def _retries(events: list[ModelEvent]) -> int:
    """An event counts the retries of the provider's client. One of Inspect's own is a new event."""
    return sum(event.retries or 0 for event in events) + sum(bool(event.error) for event in events[:-1])


def _is_warning(message: LoggingMessage) -> bool:
    """The notices of waits to retry and of failed samples are left out, since the draws count those."""
    return message.level == "warning" and not re.search(r"\(retrying in |Sample error \(id: ", message.message)
