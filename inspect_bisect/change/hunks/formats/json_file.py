"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator

from ..text import Passage, decode, escapes, plain
from ..tree import Node
from ..validity import Faults
from .collections import collection, duplicate_keys, key_path

_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[\[\]{}]|[^\s\[\]{},:"]+')
_LINE_BREAK = re.compile(r"[ \t\r]*(?:\n[ \t\r\n]*|\Z)")


def parse(source: str) -> Node:
    file = plain(source, holds_strings=True)
    tokens = iter(file.find(_TOKEN))
    values = [_value(file, token, tokens, None) for token in tokens]
    if len(values) == 1:
        return Node(file, "fixed", None, values)
    return collection(file, None, values, "\n")


def find_faults(source: str) -> Faults:
    faults: dict[str, str] = {}
    decoder = json.JSONDecoder(object_pairs_hook=lambda members: faults.update(duplicate_keys(members)))
    at = len(source) - len(source.lstrip(" \t\r\n"))
    try:
        while True:
            end = decoder.raw_decode(source, at)[1]
            if not (line_break := _LINE_BREAK.match(source, end)):
                raise json.JSONDecodeError("Extra data", source, end)
            if (at := line_break.end()) == len(source):
                return faults
    except ValueError as error:
        return {"syntax": f"invalid JSON: {error}"}


def _value(file: Passage, first: re.Match[str], tokens: Iterator[re.Match[str]], path: str | None) -> Node:
    start, end = first.span()
    source = file.text.source
    if first[0].startswith('"'):
        content = decode(source, start + 1, end - 1, escapes(source, start + 1, end - 1), quoting='"')
        return Node(file.at(start, end), "string", path, content=content)
    if first[0] not in ("[", "{"):
        return Node(file.at(start, end), "fixed", path)
    items: list[Node] = []
    while (token := next(tokens))[0] not in ("]", "}"):
        if first[0] == "[":
            items.append(_value(file, token, tokens, f"{path or ''}[{len(items)}]"))
        else:
            key = json.loads(token[0])
            value = _value(file, next(tokens), tokens, key_path(path, key))
            items.append(Node(file.at(token.start(), value.passage.end), "fixed", value.heading, [value], name=key))
    return collection(file.at(start, token.end()), path, items, ", ")
