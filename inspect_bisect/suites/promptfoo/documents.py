"""Read YAML and JSON as promptfoo does, and remember where each mapping was written."""

import json
import re
from collections.abc import Callable, Iterable
from glob import glob
from pathlib import Path
from typing import Any

import yaml

from ...errors import BisectError
from ...text_files import BOM, read_text
from .code import js

FILE = "file://"
YAML_SUFFIXES = (".yaml", ".yml")
DATA_SUFFIXES = (*YAML_SUFFIXES, ".json")
_TOO_DEEP = "has lists or mappings nested hundreds deep. Flatten them."
_TAG = "tag:yaml.org,2002:"


class Placed(dict[str, Any]):
    """A mapping that knows its place, such as `tests.yaml:12`."""

    def __init__(self, place: str, items: Iterable[tuple[str, Any]] = ()) -> None:
        super().__init__(items)
        self.place = place

    def having(self, changes: dict[str, Any]) -> "Placed":
        return Placed(self.place, (self | changes).items())


def place_of(node: Any, otherwise: str) -> str:
    """Where a node was written, if it knows."""
    return node.place if isinstance(node, Placed) else otherwise


def rebuilt(mapping: dict[str, Any], items: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A mapping of other items at the same place."""
    return Placed(mapping.place, items) if isinstance(mapping, Placed) else dict(items)


def map_strings(node: Any, change: Callable[[str], Any], leave: tuple[str, ...] = ()) -> Any:
    """A copy with every string value changed, except under the keys in `leave`."""
    if isinstance(node, dict):
        return rebuilt(node, ((k, v if k in leave else map_strings(v, change, leave)) for k, v in node.items()))
    if isinstance(node, list):
        return [map_strings(item, change, leave) for item in node]
    return change(node) if isinstance(node, str) else node


def as_list(node: Any) -> list[Any]:
    """What may be written as one item, a list or nothing."""
    return node if isinstance(node, list) else [] if node is None else [node]


def is_file(node: Any) -> bool:
    """Whether a node is a `file://` reference."""
    return isinstance(node, str) and node.startswith(FILE)


class UnquotedDate(str):
    """A YAML scalar that promptfoo reads as a date."""


class _Yaml12(yaml.CSafeLoader):
    """YAML 1.2's core schema, with merge keys and timestamps."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012
    file_name = ""

    def mapping(self, node: yaml.MappingNode) -> Placed:
        result = Placed(f"{self.file_name}:{node.start_mark.line + 1}")
        written = set()
        for key_node, value_node in node.value:
            value = self.construct_object(value_node, deep=True)
            if key_node.tag == f"{_TAG}merge":
                for merged in as_list(value):
                    result.update({key: item for key, item in merged.items() if key not in result})
                continue
            key = js.text(self.construct_object(key_node, deep=True))
            if key in written:
                raise yaml.MarkedYAMLError(problem=f"duplicate key {key!r}", problem_mark=key_node.start_mark)
            written.add(key)
            result[key] = value
        return result

    def number(self, node: yaml.ScalarNode) -> float:
        """Every number is a double, so `2.0` is `2` and a very long integer loses digits."""
        digits = node.value.lower().replace(".inf", "inf").replace(".nan", "nan")
        value = float(int(digits, 0) if digits.startswith(("0x", "0o")) else digits)
        return int(value) if value.is_integer() and abs(value) <= 2**53 else value


for _name, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "merge": r"<<",
    "timestamp": r"\d{4}-\d\d-\d\d|\d{4}-\d\d?-\d\d?([Tt]|[ \t]+)\d\d?:\d\d:\d\d(\.\d*)?([ \t]*(Z|[-+]\d\d?(:\d\d)?))?",
    "float": r"0o[0-7]+|0x[0-9a-fA-F]+|[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?"
    r"|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)",
}.items():
    _Yaml12.add_implicit_resolver(_TAG + _name, re.compile(rf"(?:{_pattern})\Z"), None)
_Yaml12.add_constructor(f"{_TAG}map", _Yaml12.mapping)
_Yaml12.add_constructor(f"{_TAG}timestamp", lambda _, node: UnquotedDate(node.value))
_Yaml12.add_constructor(f"{_TAG}float", _Yaml12.number)


def parse_yaml(source: str, name: str) -> Any:
    """The YAML document in `source`; `name` goes into places and messages."""
    loader = _Yaml12(source)
    loader.file_name = name
    try:
        return loader.get_single_data()
    except yaml.MarkedYAMLError as error:
        line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
        raise BisectError(f"{name}{line} is not valid YAML: {error.problem}.") from None
    except RecursionError:
        raise BisectError(f"{name} {_TOO_DEEP}") from None
    except (yaml.YAMLError, AttributeError, ValueError) as error:
        raise BisectError(f"{name} is not valid YAML: {error}.") from None


def parse_json(source: str, name: str) -> Any:
    """The JSON document in `source`; `name` goes into messages."""
    try:
        return json.loads(source.removeprefix(BOM))
    except RecursionError:
        raise BisectError(f"{name} {_TOO_DEEP}") from None
    except ValueError as error:
        raise BisectError(f"{name} is not valid JSON: {error}.") from None


def parse_data(source: str, path: Path) -> Any:
    """JSON or YAML, by the file's suffix."""
    return (parse_json if path.suffix == ".json" else parse_yaml)(source, path.name)


def read_data(path: Path) -> Any:
    """The JSON or YAML document in a file."""
    return parse_data(read_text(path), path)


def matching(pattern: str, folder: Path) -> list[str]:
    """The files that a path or glob names, sorted, and relative to the folder if the pattern is."""
    pattern = pattern.removeprefix(FILE)
    if (folder / pattern).is_file():
        return [pattern]
    names = sorted(name for name in glob(pattern, root_dir=folder, recursive=True) if (folder / name).is_file())  # noqa: PTH207
    if not names:
        raise BisectError(f"No file matches {pattern} in {folder}. Paths are relative to the config's folder.")
    return names
