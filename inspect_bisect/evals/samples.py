"""Reads a draw from one of Inspect's finished samples."""

import ast
import contextlib

from inspect_ai.event import ModelEvent, SpanBeginEvent, ToolEvent
from inspect_ai.log import EvalSample
from inspect_ai.scorer import Score

from .draws import Draw, Key
from .harness import Probe

_KEPT_CHARACTERS = 4000


def read_draw(key: Key, sample: EvalSample, probe: Probe | None) -> Draw:
    solving, grading = _model_events(sample)
    answered = [event for event in solving if not event.error and not event.pending and event.cache != "read"]
    usages = [event.output.usage for event in answered if event.output.usage]
    costs = [usage.total_cost for usage in usages if usage.total_cost is not None]
    # A tool that runs an agent takes as long as that agent's own requests, which are counted already.
    tools = [event for event in sample.events if isinstance(event, ToolEvent) and not event.agent]
    invalid = probe.invalid if probe else None
    draw = Draw(
        key=key,
        epoch=sample.epoch,
        invalid=invalid,
        # The harness ends an invalid sample with a limit of its own.
        cut_short=bool(sample.limit and not invalid) or any(_ran_out(event) for event in answered),
        output=sample.output.completion[:_KEPT_CHARACTERS],
        pieces=sorted(probe.swap.seen) if probe and probe.swap else [],
        doubts=sorted(probe.context.doubts) if probe else [],
        served=answered[-1].output.model if answered else None,
        requests=len(answered),
        retries=_retries(solving) + _retries(grading),
        grader_calls=sum(not event.error and event.cache != "read" for event in grading),
        input_tokens=sum(
            usage.input_tokens + (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)
            for usage in usages
        ),
        output_tokens=sum(usage.output_tokens for usage in usages),
        cost=sum(costs) if costs else None,
        time=round(sum(event.working_time or 0 for events in (answered, tools) for event in events), 4),
        tool_calls=sum(len(choice.message.tool_calls or []) for event in answered for choice in event.output.choices),
    )
    if any(event.cache == "read" for event in solving):
        draw.invalid = "the answer was replayed from a cache"
    if sample.error and not draw.invalid:
        failed = [event.error for event in solving + grading if event.error]
        retried_out = failed and sample.error.message.startswith("RetryError")
        draw.error = _readable(failed[-1] if retried_out else sample.error.message)[-_KEPT_CHARACTERS:]
    if probe and probe.score and not draw.failed:
        take_score(draw, probe.score)
        draw.regrades, draw.other_values = probe.regrades, probe.other_values
    return draw


def take_score(draw: Draw, score: Score) -> None:
    draw.value, draw.reason = score.value, (score.explanation or "")[:_KEPT_CHARACTERS]
    assertions = (score.metadata or {}).get("assertions")
    if isinstance(assertions, list) and all(isinstance(item, dict) for item in assertions):
        draw.assertions = {str(item.get("name")): bool(item.get("pass")) for item in assertions}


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


def _readable(error: str) -> str:
    """Inspect logs an exception's repr."""
    kind, _, arguments = error.partition("(")
    with contextlib.suppress(ValueError, SyntaxError):
        return f"{kind}: {ast.literal_eval('(' + arguments)}".removeprefix("BisectError: ")
    return error


def _retries(events: list[ModelEvent]) -> int:
    """An event counts the retries of the provider's client. One of Inspect's own is a new event."""
    return sum(event.retries or 0 for event in events) + sum(bool(event.error) for event in events[:-1])


def _ran_out(event: ModelEvent) -> bool:
    return any(choice.stop_reason in ("max_tokens", "model_length") for choice in event.output.choices)
