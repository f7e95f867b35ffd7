"""Translate what stands inside one Nunjucks tag to JavaScript. The names that it calls are in `runtime.js`."""

import json
import re
from collections import deque
from collections.abc import Callable

from ..problems import Unsupported

STRING = r"""(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')"""
_REGEX = r"r/((?:\\.|[^/\\])*)/([gimy]*)"
_NAME = r"""[^\s()\[\]{}%*+~/#,:|.<>=!'"-]+"""
_TOKEN = re.compile(rf"{STRING}|{_REGEX}|\d+\.\d*|{_NAME}|[=!]==?|[<>]=|//|\*\*|\S", re.S)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_CONSTANTS = {"true": "true", "false": "false", "null": "null", "none": "null"}
# From the loosest to the tightest. Nunjucks adds no brackets, so `not a == b` is `!a == b` there too.
_LOGIC = [{"or": "{} || {}"}, {"and": "{} && {}"}]
_ARITHMETIC = [
    {sign: f"{{}} {sign} {{}}" for sign in ("==", "===", "!=", "!==", "<", "<=", ">", ">=", "+", "-", "*", "/")}
    | {"~": '{} + "" + {}'},
    {"//": "Math.floor({} / {})"},
    {"%": "{} % {}"},
    {"**": "Math.pow({}, {})"},
]


class TagParser:
    """The tokens of one tag. Each method takes some from the front, and raises `SyntaxError` if they do not fit.

    Attributes:
        used: Pairs of a kind (`variable`, `filter`, `test` or `env`) and a name that the tag uses.
    """

    def __init__(self, source: str) -> None:
        self.tokens = deque(token[0] for token in _TOKEN.finditer(source))
        self.used: set[tuple[str, str]] = set()

    def skip(self, *wanted: str) -> str | None:
        """Take the next token if it is one of these."""
        return self.tokens.popleft() if self.tokens and self.tokens[0] in wanted else None

    def take(self, pattern: str = _NAME, description: str = "a name") -> str:
        """Take the next token, which must match."""
        if not self.tokens or not re.fullmatch(pattern, self.tokens[0], re.S):
            raise SyntaxError(f"expected {description}, not {self.tokens[0] if self.tokens else 'the end of the tag'}")
        return self.tokens.popleft()

    def expect(self, token: str) -> None:
        self.take(re.escape(token), token)

    def expression(self) -> str:
        value = self._binary(_LOGIC, self._negation)
        if not self.skip("if"):
            return value
        condition = self._binary(_LOGIC, self._negation)
        otherwise = self._binary(_LOGIC, self._negation) if self.skip("else") else '""'
        return f"({condition} ? {value} : {otherwise})"

    def _binary(self, levels: list[dict[str, str]], operand: Callable[[], str]) -> str:
        if not levels:
            return operand()
        code = self._binary(levels[1:], operand)
        while sign := self.skip(*levels[0]):
            code = levels[0][sign].format(code, self._binary(levels[1:], operand))
        return code

    def _negation(self) -> str:
        if self.skip("not"):
            return f"!{self._negation()}"
        code = self._binary(_ARITHMETIC, self._filtered)
        if self.skip("is"):
            code = ("!" if self.skip("not") else "") + self._applied("test", code)
        while word := self.skip("in", "not"):
            if word == "not":
                self.expect("in")
            code = f"{'!' if word == 'not' else ''}within({code}, {self._binary(_ARITHMETIC, self._filtered)})"
        return code

    def _filtered(self) -> str:
        code = self._signed()
        while self.skip("|"):
            code = self._applied("filter", code)
        return code

    def _applied(self, kind: str, subject: str) -> str:
        name = self.take()
        self.used.add((kind, name))
        arguments = self._listed(")", self.expression) if self.skip("(") else ""
        return f"{kind}[{json.dumps(name)}]({subject}, {arguments})"

    def _signed(self) -> str:
        if sign := self.skip("+", "-"):
            return f"{sign} {self._signed()}"
        code = self._value()
        while opening := self.skip(".", "[", "("):
            if opening == "(":
                code = f"{code}({self._listed(')', self.expression)})"
                continue
            key = json.dumps(self.take()) if opening == "." else self._listed("]", self.expression)
            if code == 'scope["env"]':
                self.used.add(("env", key.strip('"')))
            code = f"member({code}, {key})"
        return code

    def _value(self) -> str:
        if self.skip("("):
            return f"({self._listed(')', self.expression)})"
        if self.skip("["):
            return f"[{self._listed(']', self.expression)}]"
        if self.skip("{"):
            return f"({{{self._listed('}', self._pair)}}})"
        token = self.take(rf"{STRING}|{_REGEX}|\d+\.\d*|{_NAME}", "a value")
        if regex := re.fullmatch(_REGEX, token, re.S):
            return f"new RegExp(...{json.dumps(regex.groups())})"
        if token[0] in "'\"":
            return json.dumps(re.sub(r"(?s)\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1]))
        if re.fullmatch(r"[0-9]+\.?[0-9]*", token):
            return repr(float(token))
        self.used.add(("variable", token))
        return _CONSTANTS.get(token, f"scope[{json.dumps(token)}]")

    def _pair(self) -> str:
        key = self._value().removeprefix("scope")
        self.expect(":")
        return f"{key}: {self.expression()}"

    def _listed(self, closing: str, item: Callable[[], str]) -> str:
        items: list[str] = []
        while not self.skip(closing):
            if items and self.skip("="):
                raise Unsupported("Keyword arguments in a template are not supported. Give them in order.")
            if items:
                self.expect(",")
            items.append(item())
        return ", ".join(items)
