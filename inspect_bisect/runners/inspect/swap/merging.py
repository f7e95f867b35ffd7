"""Undoes and redoes the merging of neighbouring messages that Inspect does for providers such as Anthropic.

Inspect merges before any hook sees a request. A chat prompt that ends in a user turn then shares a message with the
sample's question.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import pairwise

from inspect_ai.model import ChatMessage, Content, ContentText, ModelAPI

TurnSpans = Callable[[str, str], Iterable[tuple[int, int]]]
"""From a message's role and text to the places in that text where a prompt's turns stand."""


def merged_roles(api: ModelAPI) -> set[str]:
    """The roles whose neighbouring messages Inspect merges for a provider."""
    merges = api.collapse_system_messages(), api.collapse_user_messages(), api.collapse_assistant_messages()
    return {role for role, merged in zip(("system", "user", "assistant"), merges, strict=True) if merged}


def was_merged(message: ChatMessage) -> bool:
    return "combined_from" in (message.metadata or {}) and message.source != "generate"


def split_messages(messages: Sequence[ChatMessage], turn_spans: TurnSpans) -> list[ChatMessage]:
    """The messages with each merged one cut around the turns in it. `merge_messages` gives the same content again."""
    return [part for each in messages for part in (_split(each, turn_spans) if was_merged(each) else [each])]


def merge_messages(messages: Sequence[ChatMessage], roles: Collection[str]) -> list[ChatMessage]:
    merged: list[ChatMessage] = []
    for message in messages:
        if merged and merged[-1].role == message.role and message.role in roles:
            first, second = merged.pop().content, message.content
            both_text = isinstance(first, str) and isinstance(second, str)
            content = f"{first}\n{second}" if both_text else _parts(first) + _parts(second)
            message = message.model_copy(update={"content": content})
        merged.append(message)
    return merged


def _split(message: ChatMessage, turn_spans: TurnSpans) -> Iterator[ChatMessage]:
    contents: list[str | list[Content]]
    if isinstance(message.content, str):
        contents = [*_cut(message.content, turn_spans(message.role, message.content))]
    else:
        contents = [[part] for part in message.content]
        if (first := message.content[0]).type == "text":
            contents[:1] = _cut(first.text, turn_spans(message.role, first.text))
    return (message.model_copy(update={"content": content}) for content in contents)


def _cut(text: str, spans: Iterable[tuple[int, int]]) -> list[str]:
    """Inspect joins two texts with a line break, so a turn counts only where it is a run of whole lines."""
    lined = f"\n{text}\n"
    breaks = {at for start, end in spans if lined[start] == lined[end + 1] == "\n" for at in (start - 1, end)}
    bounds = sorted({-1, *breaks, len(text)})
    return [text[start + 1 : end] for start, end in pairwise(bounds)]


def _parts(content: str | list[Content]) -> list[Content]:
    return [ContentText(text=content)] if isinstance(content, str) else content
