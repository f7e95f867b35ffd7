"""File formats. Each turns a file into a tree, and says what is wrong with a rendering."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import PurePosixPath
from typing import NamedTuple

from jinja2 import Environment, TemplateSyntaxError

from .. import prose
from ..syntax import TEMPLATE_SYNTAX
from ..text import plain
from ..tree import Node
from ..validity import Faults
from . import json_file, python_file, source_file, yaml_file

# An application may add tags of its own. A stray `endif` gets the same message, but is an error in any of them.
_CUSTOM_TAG = re.compile(r"Encountered unknown tag '(?!end|else'|elif')")


class FileFormat(NamedTuple):
    """`parse` takes only a text in which `find_faults` finds no fault named "syntax"."""

    parse: Callable[[str], Node]
    find_faults: Callable[[str], Faults]
    checks_subsets: bool = True


_STRUCTURED = {
    **dict.fromkeys((".json", ".jsonl"), FileFormat(json_file.parse, json_file.find_faults)),
    **dict.fromkeys((".yaml", ".yml"), FileFormat(yaml_file.parse, yaml_file.find_faults)),
    ".py": FileFormat(python_file.parse, python_file.find_faults),
}


def is_structured(name: str) -> bool:
    """Say whether a file's name makes it data or code, whose strings are the prose."""
    return PurePosixPath(name).suffix.lower() in _STRUCTURED.keys() | source_file.GRAMMARS.keys()


def names_in(name: str, source: str) -> Iterable[tuple[int, str, bool]]:
    """Return the offset of each mention of a name in a file of code, the name, and whether the mention defines it."""
    suffix = PurePosixPath(name).suffix.lower()
    if suffix in source_file.GRAMMARS:
        return source_file.names(suffix, source)
    return python_file.names(source) if suffix == ".py" else ()


def format_of(name: str, *versions: str) -> FileFormat:
    """Return a file's format by its extension. If one of its versions is valid only once rendered, it is text."""
    suffix = PurePosixPath(name).suffix.lower()
    if suffix in source_file.GRAMMARS:
        return FileFormat(partial(source_file.parse, suffix), partial(source_file.find_faults, suffix, versions))
    if suffix not in _STRUCTURED:
        is_jinja = suffix in (".j2", ".jinja", ".jinja2")
        return FileFormat(_parse_text, _jinja_faults if is_jinja else lambda source: {}, checks_subsets=False)
    find_faults = _STRUCTURED[suffix].find_faults
    if not any(_is_template(version, find_faults) for version in versions):
        return _STRUCTURED[suffix]

    def faults_once_rendered(source: str) -> Faults:
        cause = find_faults(_filled_in(source)).get("syntax")
        return {"rendered": f"once rendered, it is {cause}"} if cause else {}

    return FileFormat(_parse_text, faults_once_rendered)


def _is_template(source: str, find_faults: Callable[[str], Faults]) -> bool:
    """Say whether the first thing that a parser stumbles over is template syntax, and not a mistake elsewhere."""
    cause = TEMPLATE_SYNTAX.search(source) and find_faults(source).get("syntax")
    return bool(cause) and cause != find_faults(_filled_in(source)).get("syntax")


def _filled_in(source: str) -> str:
    """Return a template with a number for each placeholder and no statements. Everything else keeps its place."""
    return TEMPLATE_SYNTAX.sub(lambda found: re.sub(".", " " if found["statement"] else "1", found[0]), source)


def _parse_text(source: str) -> Node:
    return prose.document(plain(source), None)


def _jinja_faults(source: str) -> Faults:
    try:
        Environment().parse(source)
    except TemplateSyntaxError as error:
        if not _CUSTOM_TAG.match(error.message or ""):
            return {"syntax": f"line {error.lineno}: {error.message}"}
    return {}
