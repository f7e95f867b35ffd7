"""The pieces of a prompt file that a task may send separately: its strings, chat messages and tool schemas."""

import ast
import json
import re
import tomllib
from collections import Counter, OrderedDict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from os.path import commonprefix
from pathlib import PurePosixPath
from typing import Any

import yaml

from ....change.hunks.syntax import TEMPLATE_SYNTAX
from ....text_files import BOM, with_lf
from .blocks import blocks_of

_TURN = re.compile(r"^(user|assistant): ?", re.M)
_HIDDEN = re.compile(rf"(?P<line>^[ \t]*\{{%[^\n%]*%\}}[ \t]*\n)|{TEMPLATE_SYNTAX.pattern}", re.M)
_UNPARSED = (ValueError, SyntaxError, RecursionError, MemoryError, yaml.YAMLError)

KeyPath = tuple[str | int, ...]


@dataclass(frozen=True, eq=False)
class Piece:
    """The value at `path` in both versions of a file and in a variant. None stands for a missing value."""

    file: str
    path: KeyPath
    good: Any
    bad: Any
    variant: Any

    @property
    def name(self) -> str:
        return f"{self.file}: {'.'.join(map(str, self.path))}" if self.path else self.file


@dataclass(frozen=True)
class BlockEdit:
    """An edit in a template's `if` or loop. It is tested only by a sample whose request it changes.

    Attributes:
        applied: The text of the piece at `path` in the bad version.
        reverted: That text without this edit.
    """

    name: str
    file: str
    path: KeyPath
    applied: str
    reverted: str


@lru_cache(maxsize=256)
def pieces_of(file: str, good: str, bad: str, variant: str | None = None) -> tuple[Piece, ...]:
    """Every piece of a file, changed or not, longest first, since a short one may stand inside a long one."""
    texts = good, bad, bad if variant is None else variant
    for read in (_document, _template_strings):
        with suppress(*_UNPARSED):
            pieces = _walk(file, (), *(read(file, text.removeprefix(BOM)) for text in texts))
            return tuple(sorted(pieces, key=lambda piece: -len(str(piece.bad))))
    return (Piece(file, (), *texts),)  # Such a file is sent whole or not at all.


def reverted_pieces(file: str, good: str, bad: str, variant: str) -> set[str]:
    """The names of the changed pieces in which a variant differs from the bad version."""
    if edits := block_edits(file, good, bad, variant):
        return {edit.name for edit in edits}
    paths = [piece.path for piece in pieces_of(file, good, bad, variant) if piece.variant != piece.bad]
    changed = (piece for piece in pieces_of(file, good, bad) if piece.good != piece.bad)
    return {piece.name for piece in changed if any(piece.path[: len(path)] == path for path in paths)}


def block_edits(file: str, good: str, bad: str, variant: str) -> list[BlockEdit]:
    """The pieces in whose blocks a variant differs from the bad version by more than whitespace."""
    at = len(commonprefix([bad, variant]))  # noqa: RUF071
    line, column = bad.count("\n", 0, at) + 1, at - bad.rfind("\n", 0, at)
    name = f"{file} at line {line}, column {column} (in a branch of the template)"
    edits = []
    for piece in pieces_of(file, good, bad, variant) if bad.split() != variant.split() else ():
        applied, reverted = ("\n".join(strings_in(value)) for value in (piece.bad, piece.variant))
        if applied != reverted and blocks_of(applied) != blocks_of(reverted):
            edits.append(BlockEdit(name, file, piece.path, applied, reverted))
    return edits


def is_chat(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) and "role" in item for item in value)


def is_tool(value: Any) -> bool:
    return isinstance(value, dict) and "name" in value and ("parameters" in value or "input_schema" in value)


def is_lines(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def strings_in(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        return [text for item in (value.values() if isinstance(value, dict) else value) for text in strings_in(item)]
    return [value] if isinstance(value, str) else []


def _walk(file: str, path: KeyPath, good: Any, bad: Any, variant: Any) -> Iterator[Piece]:
    values = good, bad, variant
    if any(kind(good) and kind(bad) for kind in (is_chat, is_tool)):
        yield Piece(file, path, *values)
    elif all(isinstance(value, dict) for value in values) and _can_be_divided(good, bad, variant):
        for key in good | bad:
            yield from _walk(file, (*path, key), *(value.get(key) for value in values))
    elif all(isinstance(value, list) for value in values) and _line_up(good, bad) and len(variant) == len(bad):
        for index, items in enumerate(zip(*values, strict=True)):
            yield from _walk(file, (*path, index), *items)
    else:
        yield Piece(file, path, *values)


def _can_be_divided(good: dict[str, Any], bad: dict[str, Any], variant: dict[str, Any]) -> bool:
    """Whether the members' own pieces hold all that differs."""
    is_reordered = isinstance(bad, OrderedDict) and [key for key in good if key in bad] != [k for k in bad if k in good]
    return variant.keys() <= {*good, *bad} and not is_reordered


def _with_ordered_fields(value: Any, key: object = None) -> Any:
    """A model writes a schema's fields in their order, so two schemas that differ in that are not equal."""
    if isinstance(value, dict):
        members = {name: _with_ordered_fields(item, name) for name, item in value.items()}
        return OrderedDict(members) if key == "properties" else members
    return [*map(_with_ordered_fields, value)] if isinstance(value, list) else value


def _line_up(good: list[Any], bad: list[Any]) -> bool:
    """Whether items were only edited in place, so that an index means the same item in every subset."""
    return len(good) == len(bad) and all(old == new or old not in bad for old, new in zip(good, bad, strict=True))


@lru_cache(maxsize=256)
def _document(file: str, text: str) -> Any:
    match PurePosixPath(file).suffix.lower():
        case ".json" | ".yaml" | ".yml" if not text.strip():
            return None
        case ".json":
            return _with_ordered_fields(json.loads(text))
        case ".yaml" | ".yml":
            return _with_ordered_fields(next(yaml.safe_load_all(text), None))
        case ".toml":
            return _with_ordered_fields(tomllib.loads(text))
        case ".py":
            return _python_strings(text)
        case _:
            return _turns(text)


def _template_strings(file: str, text: str) -> dict[str, Any]:
    """The strings of JSON or YAML that is valid only once rendered, and the rest as a piece that no swap can apply."""
    hidden: list[str] = []
    statements: list[str] = []

    def hide(found: re.Match[str]) -> str:
        if found["line"]:
            statements.append(found[0].strip())
            return ""
        hidden.append(found[0])
        return f"_hidden{len(hidden) - 1}_"

    # YAML's scanner reads JSON too, and minds neither a bare word nor a spare comma.
    tokens = list(yaml.scan(_HIDDEN.sub(hide, with_lf(text))))
    strings = (token.value for token in tokens if isinstance(token, yaml.ScalarToken))
    return {
        "strings": [re.sub(r"_hidden(\d+)_", lambda found: hidden[int(found[1])], string) for string in strings],
        "its structure": (*statements, *map(type, tokens)),
    }


def _turns(text: str) -> list[dict[str, str]]:
    """A text as chat messages: a system message, then one for each line that starts `user:` or `assistant:`."""
    head, *rest = _TURN.split(with_lf(text))
    turns = [("system", head)] * bool(head.strip()) + list(zip(rest[::2], rest[1::2], strict=True))
    return [{"role": role, "content": content.strip()} for role, content in turns]


def _python_strings(source: str) -> dict[str, Any]:
    """The string literals of each top-level name, and the rest as one piece that no swap can apply.

    An f-string becomes a template.
    """
    strings: dict[str, Any] = {}
    seen: Counter[str] = Counter()
    module = ast.parse(source)
    for statement in module.body:
        targets = getattr(statement, "targets", [getattr(statement, "target", None)])
        name = getattr(statement, "name", None) or getattr(targets[0], "id", "module")
        seen[name] += 1
        strings[name if seen[name] == 1 else f"{name}#{seen[name]}"] = list(_literals(statement))
    return strings | {"its code": _without_strings(module)}


def _without_strings(node: Any) -> Any:
    if _is_string(node):
        return None
    if isinstance(node, ast.List | ast.Tuple):  # A list may gain or lose strings.
        return tuple(_without_strings(item) for item in node.elts if not _is_string(item))
    if isinstance(node, ast.AST):
        return type(node), *(_without_strings(value) for _, value in ast.iter_fields(node))
    return tuple(map(_without_strings, node)) if isinstance(node, list) else node


def _is_string(node: Any) -> bool:
    return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str))


def _literals(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif isinstance(node, ast.JoinedStr):
        yield "".join(
            "{{ " + ast.unparse(part.value) + " }}"
            if isinstance(part, ast.FormattedValue)
            else "".join(_literals(part))
            for part in node.values
        )
    else:
        for child in ast.iter_child_nodes(node):
            yield from _literals(child)
