"""Translate a whole Nunjucks template to JavaScript statements that add to `out`."""

import json
import re
from functools import lru_cache

from ....errors import BisectError
from ..code import js
from ..problems import Unsupported
from .expressions import STRING, TagParser

_PIECE = re.compile(
    r"\{%-?\s*raw\s*%\}(?P<raw>.*?)\{%\s*endraw\s*%\}|\{#.*?#\}"
    rf"""|\{{\{{-?(?P<printed>(?:{STRING}|[^'"])*?)-?\}}\}}|\{{%-?(?P<statement>(?:{STRING}|[^'"])*?)-?%\}}"""
    r"|(?P<unpaired>\{[{%#]|#\})",
    re.S,
)
_LACKING_TAGS = "macro call include import from extends block filter switch verbatim asyncEach asyncAll raw"


@lru_cache(maxsize=1024)
def translate(source: str) -> tuple[str, frozenset[tuple[str, str]]]:
    """The JavaScript, and the kind and name of each variable, filter, test and `env` entry that it uses."""
    code, used, open_blocks = [], set(), list[str]()
    position, trims_next = 0, False
    try:
        for piece in _PIECE.finditer(source):
            text = source[position : piece.start()].lstrip(js.SPACE if trims_next else "")
            code.append(_print(text.rstrip(js.SPACE if piece[0][2:3] == "-" else "") + (piece["raw"] or "")))
            position, trims_next = piece.end(), piece[0][-3:-2] == "-"
            tag = TagParser(piece["printed"] or piece["statement"] or "")
            if piece["unpaired"]:
                raise SyntaxError(f"this {piece[0]} has no partner")
            if piece["printed"] is not None:
                code.append(f'out += ({tag.expression()}) ?? "";')
            elif piece["statement"] is not None:
                code.append(_statement(tag, open_blocks))
            if tag.tokens:
                raise SyntaxError(f"expected the end of the tag, not {tag.tokens[0]}")
            used |= tag.used
        if open_blocks:
            raise SyntaxError(f"{{% end{open_blocks[-1]} %}} is missing")
    except SyntaxError as error:
        line = source.count("\n", 0, position) + 1
        raise BisectError(f"The template has an error on its line {line}: {error}.") from None
    code.append(_print(source[position:].lstrip(js.SPACE if trims_next else "")))
    return "\n".join(code), frozenset(used)


def _print(text: str) -> str:
    return f"out += {json.dumps(text)};"


def _statement(tag: TagParser, open_blocks: list[str]) -> str:
    match tag.take(), open_blocks[-1:]:
        case "if", _:
            open_blocks.append("if")
            return f"if ({tag.expression()}) {{"
        case "for", _:
            open_blocks.append("for")
            return f"loop(scope, {_names(tag, 'in')}, {tag.expression()}, (scope) => {{"
        case "set", _:
            return f"assign(scope, {_names(tag, '=')}, {tag.expression()});"
        case "elif" | "elseif", ["if"]:
            return f"}} else if ({tag.expression()}) {{"
        case "else", [block]:
            return "} else {" if block == "if" else "}, (scope) => {"
        case name, [block] if name == f"end{block}":
            return "}" if open_blocks.pop() == "if" else "});"
        case name, _:
            if name in _LACKING_TAGS.split():
                raise Unsupported(f"The template tag {{% {name} %}} is not supported as it is written here.")
    raise SyntaxError(f"the tag {name} is unknown or out of place")


def _names(tag: TagParser, ending: str) -> str:
    names = [tag.take()]
    while tag.skip(","):
        names.append(tag.take())
    if not tag.tokens and ending == "=":
        raise Unsupported("A {% set %} block is not supported. Write {% set name = value %}.")
    tag.expect(ending)
    return json.dumps(names)
