"""What a sample sent to the model under test."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from inspect_ai.event import ModelEvent
    from inspect_ai.log import EvalSample
    from inspect_ai.model import ChatMessage


class TextPosition(NamedTuple):
    """A place in a request that holds text: its file's stem, and its position among those of that stem."""

    stem: str
    position: int = 0


@dataclass(frozen=True)
class LoggedRequest:
    """One request, taken apart.

    Attributes:
        texts: Its text, by place.
        frame: Everything else that could be called prompt, by a name to show. No hunk can change these.
    """

    texts: dict[TextPosition, str]
    frame: dict[str, Any]


def model_calls(sample: "EvalSample", model: str) -> list["ModelEvent"]:
    """A sample's calls to the model under test. Graders are told by their span, as they often have no role."""
    scoring: set[str | None] = set()
    calls = []
    for event in sample.events:
        if event.event == "span_begin" and (event.type in ("scorers", "scorer") or event.parent_id in scoring):
            scoring.add(event.id)
        elif event.event == "model" and event.span_id not in scoring:
            calls.append(event)
    return [call for call in calls if call.model == model and call.role is None] or calls


def first_request(sample: "EvalSample", model: str) -> LoggedRequest | None:
    """The first request of a sample, or None if it made none."""
    calls = model_calls(sample, model)
    if not calls:
        return None
    counts: Counter[str] = Counter()
    texts = {}
    for stem, text in _texts(calls[0]):
        texts[TextPosition(stem, counts[stem])] = text
        counts[stem] += 1
    frame = {
        "the set of tools": sorted(tool.name for tool in calls[0].tools),
        "the parameters of a tool": {
            tool.name: _without_descriptions(tool.parameters.model_dump()) for tool in calls[0].tools
        },
        "the tool calls in the examples": [
            (call.function, call.arguments)
            for message in calls[0].input
            if message.role == "assistant"
            for call in message.tool_calls or []
        ],
        "the number of system messages": max(counts["system"], 1),
        "the number of text parts in the user message": max(counts["user"], 1),
    }
    return LoggedRequest(texts, frame)


def later_lines(samples: list["EvalSample"], model: str) -> tuple[set[str], set[str]]:
    """Lines that the task wrote only after a first request: those that several samples all got, and any."""
    rows = []
    for sample in samples:
        calls = model_calls(sample, model)
        sent = [_lines(*(m.text for m in call.input if m.role in ("system", "user"))) for call in calls]
        if len(calls) > 1:
            rows.append(set.union(*sent) - sent[0] - _lines(*(call.output.completion for call in calls)))
    return set.intersection(*rows) if len(rows) > 1 else set(), set().union(*rows)


def _texts(call: "ModelEvent") -> Iterator[tuple[str, str]]:
    chat = [message for message in call.input if message.role != "system"]
    last = max((index for index, message in enumerate(chat) if message.role == "user"), default=0)
    for message in call.input:
        if message.role == "system":
            yield from (("system", text) for text in _parts(message))
    if last:
        turns = (("\n" if m.role == "user" else "") + f"{m.role}: {m.text}\n" for m in chat[:last])
        yield "turns", "".join(turns).removeprefix("\n")
    for message in chat[last:]:
        yield from ((message.role, text) for text in _parts(message))
    for tool in call.tools:
        yield f"tools/{_file_name(tool.name)}", tool.description
        for name, parameter in tool.parameters.properties.items():
            yield f"tools/{_file_name(tool.name)}.{_file_name(name)}", parameter.description or ""


def _parts(message: "ChatMessage") -> list[str]:
    if isinstance(message.content, str):
        return [message.content]
    return [part.text for part in message.content if part.type == "text"]


def _file_name(name: str) -> str:
    return "".join(char if char.isalnum() or char in "-_" else "_" for char in name)


def _without_descriptions(parameters: dict[str, Any]) -> dict[str, Any]:
    properties = {name: schema | {"description": None} for name, schema in parameters["properties"].items()}
    return parameters | {"properties": properties}


def _lines(*texts: str) -> set[str]:
    return {line.strip() for text in texts for line in text.splitlines()} - {""}
