"""A template's conditions and loops, as Jinja's parser reads them. Handlebars and Mustache are first put as Jinja."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import jinja2
from jinja2 import nodes

SPACINGS = range(3)
"""The ways to treat the whitespace around a block's tags. The first is each language's default."""

_JINJA_BLOCK = re.compile(r"\{%[-+]?\s*(?:if|for)\b")
_SECTION = re.compile(r"\{\{~?\s*[#^>][^{}]*(?<!#)\}\}")
_SILENT_TAG = r"\{\{~?\s*(?:[#^/!]|else\b)[^{}]*\}\}"
# By spacing, the lines that leave no whitespace: those with one tag, none, and as in mustache.js those with only tags.
_STANDALONE = [re.compile(rf"^[ \t]*(?:{_SILENT_TAG}[ \t]*){times}(?:\n|\Z)", re.M) for times in ("", "(?!)", "+")]
_TAG = re.compile(r"\{\{(~?)(!--.*?--|\{[^{}]*\}|[^{}]*?)(~?)\}\}|\{(?=[{%#])", re.S)


class Hole(NamedTuple):
    """An expression, or a statement such as `include`, of which only the task knows the result.

    Its name is the same wherever it is written, and its first word is one that the user knows it by.
    """

    name: str


class Block(NamedTuple):
    """A body that is written once if a test holds, or once for each item of a loop. Else `otherwise` is."""

    name: str
    is_loop: bool
    body: "Parts"
    otherwise: "Parts"


Parts: TypeAlias = tuple[str | Hole | Block, ...]


def has_blocks(text: str) -> bool:
    return bool(_JINJA_BLOCK.search(text) or _SECTION.search(text))


@lru_cache(maxsize=1024)
def parse(text: str, spacing: int = 0) -> Parts | None:
    """A template's parts, or None if it is not valid."""
    if _SECTION.search(text) and not _JINJA_BLOCK.search(text):
        text = _STANDALONE[spacing].sub(lambda line: "".join(re.findall(_SILENT_TAG, line[0])), text)
        text, spacing = _as_jinja(text), 0
    environment = jinja2.Environment(trim_blocks=spacing > 0, lstrip_blocks=spacing == 1, keep_trailing_newline=True)
    try:
        return tuple(_parts(environment.parse(text).body))
    except (jinja2.TemplateSyntaxError, RecursionError):
        return None


def blocks_of(text: str) -> list[Block]:
    return [part for part in (has_blocks(text) and parse(text)) or () if isinstance(part, Block)]


def _parts(body: Iterable[nodes.Node]) -> Iterator[str | Hole | Block]:
    for node in body:
        if isinstance(node, nodes.Output):
            yield from _parts(node.nodes)
        elif isinstance(node, nodes.TemplateData):
            yield from filter(None, [node.data])
        elif isinstance(node, nodes.If):
            otherwise = tuple(_parts(node.else_))
            for branch in reversed([node, *node.elif_]):
                otherwise = (Block(f"{_name(branch.test)} ?", False, tuple(_parts(branch.body)), otherwise),)
            yield from otherwise
        elif isinstance(node, nodes.For):
            inside, name = tuple(_parts(node.body)), f"{_name(node.iter)} {node.target} {node.test}"
            if not any(isinstance(part, str) for part in inside):
                # An item can then leave no trace, so the loop is known only to a version with text in the same places.
                name += f" {_outline(inside)}"
            yield Block(name, True, inside, tuple(_parts(node.else_)))
        else:
            yield Hole(_name(node))


def _name(node: nodes.Node) -> str:
    if isinstance(node, nodes.Getattr):
        return f"{_name(node.node)}.{node.attr}"
    if isinstance(node, nodes.Const | nodes.Name):
        return node.name if isinstance(node, nodes.Name) else str(node.value)
    names = (_name(each) for each in node.find_all((nodes.Name, nodes.Const)))
    return f"{next(names, '')} {node}"


def _outline(parts: Parts) -> list[object]:
    return [
        (part.name, _outline(part.body), _outline(part.otherwise)) if isinstance(part, Block) else "text"
        for part in parts
    ]


def _as_jinja(text: str) -> str:
    """Each expression becomes a string, which serves as its name. A section that is no `if` may repeat."""
    ends: list[list[str]] = []

    def opening(sign: str, words: list[str]) -> tuple[str, str]:
        helper = words[0] if words[1:] and words[0] in ("if", "unless") else ""
        name = json.dumps(" ".join(words[bool(helper) :]))
        if sign == "^" or helper == "unless":
            return f"if not {name}", "endif"
        return (f"if {name}", "endif") if helper else (f"for _ in {name}", "endfor")

    def tag(found: re.Match[str]) -> str:
        if found[2] is None:
            return "{% raw %}{{% endraw %}"
        left, inner, right = "-" * len(found[1]), found[2].strip(), "-" * len(found[3])
        if inner.startswith("!"):
            return f"{{#{left} {right}#}}"
        statements = []
        if inner == "^" or inner.split()[:1] == ["else"]:
            statements, inner = ["else"], "#" + inner[4:] if inner[4:] else ""
        elif inner.startswith(("#", "^")):
            ends.append([])
        elif inner.startswith("/") and ends:
            statements, inner = ends.pop()[::-1], ""
        else:
            return f"{{{{{left} {json.dumps(inner)} {right}}}}}"
        if inner and ends:
            start, end = opening(inner[0], inner[1:].split())
            statements.append(start)
            ends[-1].append(end)
        return f"{{%{left} {' %}{% '.join(statements)} {right}%}}"

    return _TAG.sub(tag, text)
