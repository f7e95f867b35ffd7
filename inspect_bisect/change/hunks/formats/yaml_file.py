"""YAML."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from ..text import ESCAPE, Passage, decode, plain, unescape
from ..tree import Node
from ..validity import Faults
from .collections import collection, duplicate_keys, key_path

_Loader = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
_PROPERTIES = re.compile(r"(?:[&!]\S*\s+)*")
_BLOCK_HEADER = re.compile(r"[^\n]*\n(?:[ \r]*\n)*")
# Outside a block, one line break reads as a space, and more as one fewer.
_FOLD = r"[ \t]{0,80}(?:\r?\n[ \t]*)+"
_REWRITTEN = {
    "": re.compile(_FOLD),
    "'": re.compile(f"''|{_FOLD}"),
    '"': re.compile(rf"\\\r?\n[ \t]*|{ESCAPE}|{_FOLD}"),
}


def parse(source: str) -> Node:
    file = plain(source)
    events = iter(yaml.parse(source, _Loader))
    documents = [_value(file, event, events, None) for event in events if isinstance(event, yaml.NodeEvent)]
    return Node(file, "fixed", None, documents)


def find_faults(source: str) -> Faults:
    # Reading events, where composing would build a tree, keeps the garbage collector's work linear.
    events: Iterator[Any] = iter(yaml.parse(source, _Loader))
    faults: dict[str, str] = {}
    anchors = set()

    def read(event: Any, under: str) -> str:
        """Read one value, and return its text if it is a scalar."""
        line = event.start_mark.line + 1
        if not isinstance(event, yaml.AliasEvent):
            anchors.add(event.anchor)
        elif event.anchor not in anchors:
            raise yaml.YAMLError(f"undefined alias {event.anchor} at line {line}")
        if not isinstance(event, yaml.CollectionStartEvent):
            return getattr(event, "value", "")
        # Text that loses its quotes can still parse, as a list or a mapping.
        kind = "list" if isinstance(event, yaml.SequenceStartEvent) else "mapping"
        faults[f"{kind} {under}"] = f"neither version has a {kind} at {under or 'the top'}"
        members = []
        while not isinstance(inner := next(events), yaml.CollectionEndEvent):
            key = read(inner, f"{under}[]")
            if kind == "mapping":
                members.append((key, read(next(events), key)))
        faults.update(duplicate_keys(members))
        return ""

    try:
        for event in events:
            if isinstance(event, yaml.NodeEvent):
                read(event, "")
    except yaml.YAMLError as error:
        return {"syntax": "invalid YAML: " + " ".join(str(error).replace('in "<unicode string>",', "at").split())}
    return faults


def _value(file: Passage, event: Any, events: Iterator[Any], path: str | None) -> Node:
    source = file.text.source
    start = event.start_mark.index
    if not isinstance(event, yaml.CollectionStartEvent):
        passage = file.at(start, start + len(source[start : event.end_mark.index].rstrip(" \t\r\n")))
        content = _content(passage, event.style or "") if isinstance(event, yaml.ScalarEvent) and event.value else None
        return Node(passage, "string" if content else "fixed", path, content=content)
    items: list[Node] = []
    while not isinstance(following := next(events), yaml.CollectionEndEvent):
        if isinstance(event, yaml.MappingStartEvent):
            items.append(_member(file, following, events, path))
            continue
        item = _value(file, following, events, f"{path or ''}[{len(items)}]")
        if not event.flow_style:
            dash = re.compile(r"(?:[^-#]|#[^\n]*)*+").match(
                source, items[-1].passage.end if items else _bare(source, start)
            )
            assert dash
            item = Node(file.at(dash.end(), item.passage.end), "fixed", item.heading, [item])
        items.append(item)
    if event.flow_style:
        end = following.end_mark.index if following.end_mark else items[-1].passage.end
        return collection(file.at(start, max([end, *(item.passage.end for item in items[-1:])])), path, items, ", ")
    first = items[0].passage.start
    column = first - source.rfind("\n", 0, first) - 1
    return collection(file.at(first, items[-1].passage.end), path, items, "\n" + " " * column)


def _member(file: Passage, event: Any, events: Iterator[Any], path: str | None) -> Node:
    key = _value(file, event, events, path)
    name = (key.content or key.passage).chars
    value = _value(file, next(events), events, key_path(path, name))
    return Node(file.at(key.passage.start, value.passage.end), "fixed", value.heading, [value], name=name)


def _bare(source: str, start: int) -> int:
    """Return where a value starts after its anchor and tag."""
    properties = _PROPERTIES.match(source, start)
    return properties.end() if properties else start


def _content(scalar: Passage, style: str) -> Passage | None:
    source, end = scalar.text.source, scalar.end
    start = _bare(source, scalar.start)
    if style in _REWRITTEN:
        start, end = start + len(style), end - len(style)
        rewrites = ((*found.span(), _read(found[0])) for found in _REWRITTEN[style].finditer(source, start, end))
        return decode(source, start, end, rewrites, quoting=style or "plain")
    header = _BLOCK_HEADER.match(source, start, end)
    if not header:
        return None
    indent = min(re.findall(r"^ *(?=[^ \r\n])", source[header.end() : end], re.MULTILINE), default="")
    start = header.end() + len(indent)
    line_starts = ((*found.span(), "\n") for found in re.compile("\n" + indent).finditer(source, start, end))
    return decode(source, start, end, line_starts, quoting="block", indent=indent)


def _read(written: str) -> str:
    if written.startswith("\\"):
        return "" if "\n" in written else unescape(written)
    return "'" if written == "''" else "\n" * (written.count("\n") - 1) or " "
