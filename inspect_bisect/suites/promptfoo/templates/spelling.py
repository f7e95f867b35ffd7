"""Respell a Nunjucks template so that Jinja2's lexer reads what Nunjucks' lexer would."""

import re

from ....errors import BisectError
from ..problems import Unsupported

# Jinja2 would rewrite carriage returns. This stands in for them, as it too is space to `{%-`.
RETURN = "\x1e"
# `r/a+/g` is spelt as a call to this name.
REGEX = "__regex__"

_STRING = r"""(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')"""
_MARKUP = re.compile(
    r"(?P<raw>\{%-?\s*raw\s*-?%\}.*?\{%-?\s*endraw\s*-?%\})|\{#.*?#\}|(?P<stray>#\})"
    rf"""|(?P<tag>\{{\{{(?:{_STRING}|[^'"])*?\}}\}}|\{{%(?:{_STRING}|[^'"])*?%\}})""",
    re.S,
)
_TOKEN = re.compile(
    rf"{_STRING}|r/(?P<pattern>(?:\\.|[^/\\])*)/(?P<flags>[gimy]*)|[^\s()\[\]{{}}%*+~/#,:|.<>=!-]+", re.S
)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


def respell(source: str) -> str:
    """The same template in Jinja2's spelling."""
    if RETURN in source:
        raise Unsupported("The control character U+001E in a template is not supported.")
    return _MARKUP.sub(_respell_markup, source).replace("\r", RETURN)


def _respell_markup(markup: re.Match[str]) -> str:
    if markup["stray"]:
        raise BisectError("The template has a #} that closes no comment.")
    if markup["raw"] and re.search(r"\{%-\s*endraw|raw\s*-%\}|.\{%\s*raw\s*%\}", markup[0], re.S):
        raise Unsupported("A {% raw %} block that is nested, or that trims space, is not supported.")
    return _TOKEN.sub(_respell_token, markup[0]) if markup["tag"] else markup[0]


def _respell_token(token: re.Match[str]) -> str:
    word = token[0]
    if token["pattern"] is not None:
        return f"{REGEX}({token['pattern']!r}, {token['flags']!r})"
    if re.fullmatch(_STRING, word, re.S):
        return repr(re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), word[1:-1], flags=re.S))
    if re.search(r"\w", word) and not (word.isidentifier() or word.isdecimal()):
        raise Unsupported(f"The name {word} in a template is not supported. Use letters, digits and _.")
    return "elif" if word == "elseif" else word
