"""A JSON or YAML prompt as a list of messages. Writing them back leaves all that was not edited as it is."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from textwrap import indent
from typing import Any, NamedTuple

import yaml

from ..change.merging import as_saved, as_typed
from .editable import UNREADABLE, Refused, is_plain_text, parse


class Message(NamedTuple):
    """`origin` is its place in the file that it was read from, or None for a new one."""

    role: str
    content: str
    origin: int | None = None


def read_messages(name: str, text: str) -> list[Message]:
    """Empty unless the file is a list of plain messages, or has one under `messages`."""
    with suppress(*UNREADABLE, LookupError, TypeError):
        items = [] if is_plain_text(name) else _items(parse(name, text))
        is_plain = all(isinstance(item["role"], str) and isinstance(item["content"], str) for item in items)
        if is_plain and any(len(item) == 2 for item in items) and len(_nodes(name, text)) == len(items):
            return [Message(item["role"], item["content"], number) for number, item in enumerate(items)]
    return []


def write_messages(name: str, text: str, messages: Sequence[Message]) -> str:
    """The file with these messages in the place of its own. A new one is laid out like one of those."""
    old = read_messages(name, text)
    if not messages or not old or any(each.origin not in (None, *range(len(old))) for each in messages):
        raise Refused("A chat prompt needs at least one message.", "Add one.")
    nodes = _nodes(name, text)
    spans = [(node.start_mark.index, _end(text, node)) for node in nodes]
    lead = text[text.rfind("\n", 0, spans[0][0]) + 1 : spans[0][0]]
    usual_gap = f"\n{lead}" if lead.rstrip().endswith("-") else ", " if lead.strip() else f",\n{lead}"
    model = max(number for number, node in enumerate(nodes) if len(node.value) == 2)
    parts = []
    for message in messages:
        number = model if message.origin is None else message.origin
        start, end = spans[number]
        parts.append(text[spans[number - 1][1] : start] if message.origin else usual_gap)
        for key, node in nodes[number].value:
            if key.value in ("role", "content"):
                was, typed = getattr(old[number], key.value), getattr(message, key.value)
                if as_typed(was) != as_typed(typed):
                    scalar = _scalar(name, text, key, node, as_saved(typed, was), nodes[number].flow_style)
                    parts += text[start : node.start_mark.index], scalar
                    start = _end(text, node)
        parts.append(text[start:end])
    return "".join([text[: spans[0][0]], *parts[1:], text[spans[-1][1] :]])


def _items(data: Any) -> Any:
    return data["messages"] if isinstance(data, dict) else data


def _nodes(name: str, text: str) -> Any:
    """Each message with its place in the text. JSON is YAML too, but for its tabs and some characters."""
    root: Any = yaml.compose(re.sub(r"[^\n -~]", " ", text) if _is_json(name) else text, yaml.SafeLoader)
    return (root if root.id == "sequence" else {key.value: node for key, node in root.value}["messages"]).value


def _end(text: str, node: Any) -> int:
    """YAML counts the comments and empty lines after a block as part of it."""
    if node.id != "scalar" and not node.flow_style:
        return _end(text, node.value[-1][1] if node.id == "mapping" else node.value[-1])
    return len(text[: node.end_mark.index].rstrip())


def _scalar(name: str, text: str, key: Any, node: Any, value: str, in_braces: bool) -> str:
    """A string in the style of the one that it replaces, where that style can hold it."""
    margin, spellings = " " * key.start_mark.column, [] if node.style else [value]
    # A block would swallow a comment after it, and needs a line end to close it.
    if (node.style in ("|", ">") or "\n" in value) and text[_end(text, node) :].startswith("\n"):
        header = "|\n" if value.endswith("\n") else "|-\n"
        spellings.append(header + indent(value.removesuffix("\n"), f"{margin}  "))
    for spelling in () if in_braces else spellings:
        with suppress(*UNREADABLE):
            if parse(name, f"{margin}key: {spelling}\n") == {"key": value}:
                return spelling
    return json.dumps(value, ensure_ascii=_is_json(name) and text.isascii() and "\\u" in text)


def _is_json(name: str) -> bool:
    return name.lower().endswith(".json")
