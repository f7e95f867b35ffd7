"""What a sample sent to the model under test."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from inspect_ai.event import ModelEvent
    from inspect_ai.log import EvalSample
    from inspect_ai.model import ChatMessage
    from inspect_ai.tool import ToolInfo

Toolset = frozenset[str]
"""The names of a request's tools. They tell one agent's requests from another's, in a log and in a running eval."""


class TextPosition(NamedTuple):
    """A place in a request that holds text: its file's stem, and its position among those of that stem."""

    stem: str
    position: int = 0


class Sighting(NamedTuple):
    """A text in a request. Its stem is its message's role, or names its tool."""

    tools: Toolset
    stem: str
    text: str


@dataclass(frozen=True)
class LoggedRequest:
    """One request, taken apart.

    Attributes:
        texts: The text of its messages, by place.
        tools: The tools that it offers.
        settings: Its generation settings, which a solver may set for itself.
        frame: Everything else that could be called prompt, by a name to show. No hunk can change these.
    """

    texts: dict[TextPosition, str]
    tools: list["ToolInfo"]
    settings: dict[str, Any]
    frame: dict[str, Any]


def solving_calls(sample: "EvalSample") -> Iterator[tuple[str, "ModelEvent"]]:
    """The calls made to solve a sample, each with its agent's name. Graders often have no role, so spans tell them."""
    scoring: set[str | None] = set()
    agents: dict[str | None, str] = {}
    for event in sample.events:
        if event.event == "span_begin":
            agents[event.id] = event.name if event.type == "agent" else agents.get(event.parent_id, "")
            if event.type in ("scorers", "scorer") or event.parent_id in scoring:
                scoring.add(event.id)
        elif event.event == "model" and event.span_id not in scoring:
            yield agents.get(event.span_id, ""), event


def model_calls(sample: "EvalSample", model: str) -> list["ModelEvent"]:
    """A sample's calls to the model under test."""
    calls = [call for _, call in solving_calls(sample)]
    return [call for call in calls if call.model == model and call.role is None] or calls


def first_request(sample: "EvalSample", model: str) -> LoggedRequest | None:
    """The first request of a sample, or None if it made none."""
    calls = model_calls(sample, model)
    if not calls:
        return None
    texts = by_position(_texts(calls[0]))
    counts = Counter(place.stem for place in texts)
    frame = {
        "the tool calls in the examples": [
            (call.function, call.arguments)
            for message in calls[0].input
            if message.role == "assistant"
            for call in message.tool_calls or []
        ],
        "the number of system messages": max(counts["system"], 1),
        "the number of text parts in the user message": max(counts["user"], 1),
    }
    settings = calls[0].config.model_dump(mode="json", exclude_none=True) | {"tool_choice": repr(calls[0].tool_choice)}
    return LoggedRequest(texts, calls[0].tools, settings, frame)


def by_position(texts: Iterable[tuple[str, str]]) -> dict[TextPosition, str]:
    counts: Counter[str] = Counter()
    placed = {}
    for stem, text in texts:
        placed[TextPosition(stem, counts[stem])] = text
        counts[stem] += 1
    return placed


def text_parts(message: "ChatMessage") -> list[str]:
    if isinstance(message.content, str):
        return [message.content]
    return [part.text for part in message.content if part.type == "text"]


def request_texts(messages: Iterable["ChatMessage"], tools: Iterable["ToolInfo"]) -> list[str]:
    """All that a request says, apart from the model's own words."""
    texts = [message.text for message in messages if message.source != "generate"]
    for tool in tools:
        texts += [tool.description, *(each.description or "" for each in tool.parameters.properties.values())]
    return texts


def toolset(tools: Iterable["ToolInfo"]) -> Toolset:
    return frozenset(tool.name for tool in tools)


def tool_stem(*names: str) -> str:
    """The stem for the description of a tool, or of a tool's parameter."""
    return "tools/" + ".".join(map(file_name, names))


def file_name(name: str) -> str:
    return "".join(char if char.isalnum() or char in "-_" else "_" for char in name)


def _texts(call: "ModelEvent") -> Iterator[tuple[str, str]]:
    chat = [message for message in call.input if message.role != "system"]
    last = max((index for index, message in enumerate(chat) if message.role == "user"), default=0)
    for message in call.input:
        if message.role == "system":
            yield from (("system", text) for text in text_parts(message))
    if last:
        turns = (("\n" if m.role == "user" else "") + f"{m.role}: {m.text}\n" for m in chat[:last])
        yield "turns", "".join(turns).removeprefix("\n")
    for message in chat[last:]:
        yield from ((message.role, text) for text in text_parts(message))
