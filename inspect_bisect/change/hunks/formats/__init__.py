"""File formats. Each turns a file into a tree, and says what is wrong with a rendering."""

import re
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import NamedTuple

from jinja2 import Environment, TemplateSyntaxError

from .. import prose
from ..text import plain
from ..tree import Node
from ..validity import Faults
from . import json_file, python_file, yaml_file

# An application may add tags of its own. A stray `endif` gets the same message, but is an error in any of them.
_CUSTOM_TAG = re.compile(r"Encountered unknown tag '(?!end|else'|elif')")


class FileFormat(NamedTuple):
    """`parse` takes only a text in which `find_faults` finds no fault named "syntax"."""

    parse: Callable[[str], Node]
    find_faults: Callable[[str], Faults]


def format_of(name: str) -> FileFormat:
    match PurePosixPath(name).suffix.lower():
        case ".json" | ".jsonl":
            return FileFormat(json_file.parse, json_file.find_faults)
        case ".yaml" | ".yml":
            return FileFormat(yaml_file.parse, yaml_file.find_faults)
        case ".py":
            return FileFormat(python_file.parse, python_file.find_faults)
        case ".j2" | ".jinja" | ".jinja2":
            return FileFormat(_parse_text, _jinja_faults)
    return FileFormat(_parse_text, lambda source: {})


def _parse_text(source: str) -> Node:
    return prose.document(plain(source), None)


def _jinja_faults(source: str) -> Faults:
    try:
        Environment().parse(source)
    except TemplateSyntaxError as error:
        if not _CUSTOM_TAG.match(error.message or ""):
            return {"syntax": f"line {error.lineno}: {error.message}"}
    return {}
