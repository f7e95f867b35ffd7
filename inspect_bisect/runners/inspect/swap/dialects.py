"""The ways in which tasks turn a prompt's text into what they send.

A dialect reads a text as literals with holes between them. It returns None for a text that it cannot read.
"""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from string import Formatter
from typing import Any

import jinja2
from jinja2.sandbox import SandboxedEnvironment

from ....change.hunks.syntax import LATEX_COMMAND
from ....change.patterns import TextPattern, hole_name
from .. import private

Values = Mapping[str, Any]


TemplateDialect = Callable[[str], TextPattern | None]

_PLACEHOLDER = re.compile(
    r"\{\{[^{}]+\}\}|\$\{\w+\}|\$[A-Za-z_]\w*|%\(\w+\)s|\{[A-Za-z_][\w.]*\}|\s*\{%.*?%\}\s*", re.S
)
# Not after a word or a caret, as in LaTeX's \boxed{answer} and x^{n}.
_FIELD = re.compile(r"(?<![\w}^])(\{\{\s*[A-Za-z_][\w.]*\s*\}\}|\{[A-Za-z_][\w.]*\})")
_LATEX = re.compile(LATEX_COMMAND + r"(?:\{[^{}]*\})+")
_BLOCK = re.compile(r"\{%[-+]?\s*(end)?(?:if|for|macro|filter|with|block|raw)\b")


def verbatim(text: str) -> TextPattern:
    return TextPattern((text,))


@lru_cache(maxsize=512)
def python_format(text: str) -> TextPattern | None:
    """`str.format` as Inspect's solvers apply it, which collapses `{{` and garbles JSON."""
    literals, holes = [""], []
    try:
        for literal, field, spec, conversion in Formatter().parse(text):
            literals[-1] += literal
            if field is None:
                continue
            source = field + (f"!{conversion}" if conversion else "") + (f":{spec}" if spec else "")
            if _is_field(source):
                holes.append(f"{{{source}}}")
                literals.append("")
            else:
                literals[-1] += private.format_template(f"{{{source}}}", {})
    except ValueError:
        return None
    return TextPattern(tuple(literals), tuple(holes))


@lru_cache(maxsize=512)
def placeholders(text: str) -> TextPattern:
    """Any common placeholder, replaced with no escaping. A whole Jinja block is one hole."""
    literals, holes = [], []
    position = start = depth = 0
    for found in _PLACEHOLDER.finditer(text):
        if depth == 0:
            start = found.start()
        if block := _BLOCK.search(found[0]):
            depth += -1 if block[1] else 1
        if depth == 0:
            literals.append(text[position:start])
            holes.append(text[start : found.end()])
            position = found.end()
    return TextPattern((*literals, text[position:]), tuple(holes))


def jinja(text: str, values: Values, trim: bool) -> TextPattern | None:
    """Jinja with control flow, when the sample's metadata holds every variable."""
    try:
        return TextPattern((_compile(text, trim).render(values),))
    except (jinja2.TemplateError, TypeError):
        return None


def has_fields(text: str) -> bool:
    return _FIELD.search(text) is not None


def has_loose_braces(text: str) -> bool:
    """Whether it has a single brace that belongs to no placeholder, as JSON and LaTeX do."""
    return bool(_LATEX.search(text) or re.search("[{}]", re.sub(r"\{\{|\}\}", "", _PLACEHOLDER.sub("", text))))


def is_maths(hole: str, before: str, sent: TextPattern) -> bool:
    """Whether a hole that follows `before` is LaTeX: an argument, or a `$x` where the task fills in no `$name`."""
    if hole.startswith("$"):
        return not any(other.startswith("$") for other in sent.holes)
    return any(found.end() > len(before) for found in _LATEX.finditer(before + hole))


def known_value(hole: str, values: Values) -> str | None:
    """What the sample's own variables put in a hole."""
    name = hole_name(hole)
    if not _is_field(name) or values.get(re.split(r"\W", name)[0]) is None:
        return None
    filled = private.format_template(f"{{{name}}}", dict(values))
    return None if filled == f"{{{name}}}" else filled


def _is_field(name: str) -> bool:
    return re.fullmatch(r"[^\W\d][\w.\[\]]*(![rsa])?(:[^{}]*)?", name) is not None


@lru_cache(maxsize=512)
def _compile(text: str, trim: bool) -> jinja2.Template:
    environment = SandboxedEnvironment(undefined=jinja2.StrictUndefined, trim_blocks=trim, lstrip_blocks=trim)
    return environment.from_string(text)
