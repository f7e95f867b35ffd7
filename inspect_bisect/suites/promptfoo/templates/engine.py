"""Render a template."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from jinja2 import Template, TemplateSyntaxError
from jinja2.sandbox import SandboxedEnvironment

from ....errors import BisectError
from ..code import js
from ..code.scripts import Script
from ..problems import Unsupported
from .syntax import PREFIX, NunjucksParser

_BUILTINS = (Path(__file__).parent / "builtins.js").read_text(encoding="utf-8")
_SANDBOX = SandboxedEnvironment(keep_trailing_newline=True, optimized=False)


@dataclass(frozen=True)
class Templates:
    """What every template of a config can see.

    Attributes:
        env: The `env` global.
        hidden: Names left out of `env` because whatever is rendered ends up in the log.
        filters: The config's own filters.
    """

    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    hidden: frozenset[str] = frozenset()
    filters: Mapping[str, Script] = field(default_factory=dict)

    def render(self, source: str, variables: Mapping[str, Any]) -> str:
        """The text that Nunjucks would give.

        Raises:
            Unsupported: The template uses something that would render differently.
            BisectError: The template has an error.
        """
        if not re.search(r"\{[{%#]|#\}", source):
            return source
        self.check(source)
        template, used = _compile(source)
        visible = {"env": self.env, **variables}
        rendered = template.render(
            {PREFIX + name: visible.get(name, js.UNDEFINED) for name in used.variables},
            apply_filter=self._apply_filter,
            javascript=_javascript,
            member=_member,
            printed=_printed,
            rounds=_rounds,
            truthy=js.truthy,
        )
        # Slicing can leave half an emoji, which could be neither sent nor logged.
        return rendered.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def check(self, source: str) -> None:
        """Raise what `render` would raise whatever the variables are."""
        _, used = _compile(source)
        for name in sorted(used.filters - self.filters.keys()):
            if name not in _builtin("filter"):
                raise BisectError(f"The template uses the filter {name}, which Nunjucks does not have.")
            if not _builtin("filter")[name]:
                raise Unsupported(f"The template filter {name} is not supported.")
        if tests := used.tests - _builtin("test").keys():
            raise Unsupported(f"The template test `is {min(tests)}` is not supported.")
        if secrets := used.env_names & self.hidden:
            raise Unsupported(f"env.{min(secrets)} looks like a secret, and rendering it here would put it in the log.")

    def _apply_filter(self, name: str, arguments: str, *operands: Any) -> Any:
        if name in self.filters:
            return self.filters[name].call(name, *_javascript(f"[{arguments}]", *operands))
        return _javascript(f"builtins.filter.{name}({arguments})", *operands)


@lru_cache(maxsize=1024)
def _compile(source: str) -> tuple[Template, NunjucksParser]:
    try:
        parser = NunjucksParser(_SANDBOX, source)
        return _SANDBOX.from_string(parser.parse()), parser
    except TemplateSyntaxError as error:
        message = str(error.message).rstrip(".")
        raise BisectError(f"The template has an error on its line {error.lineno}: {message}.") from None


@cache
def _builtin(kind: str) -> dict[str, bool]:
    """Whether we have each filter or test that `builtins.js` lists."""
    return dict(_javascript(f"Object.entries(builtins.{kind}).map(([name, ours]) => [name, Boolean(ours)])"))


def _javascript(code: str, *operands: Any) -> Any:
    # JavaScript compares objects by identity, which their copies have lost.
    if re.search("[=!]=|within", code) and sum(isinstance(each, list | dict) for each in operands) > 1:
        raise Unsupported("Comparing lists or objects with each other in a template is not supported.")
    try:
        return js.evaluate(f"(builtins => {code})({_BUILTINS})" if "builtins" in code else code, *operands)
    except js.Thrown as error:
        raise BisectError(f"The template could not be rendered: {error}") from None


def _member(owner: Any, key: Any) -> Any:
    if isinstance(owner, dict):
        return owner.get(js.text(key), js.UNDEFINED)
    return _javascript("$[0]?.[$[1]]", owner, key)


def _printed(value: Any) -> str:
    return "" if value is None or value is js.UNDEFINED else js.text(value)


def _rounds(items: Any, width: int) -> list[tuple[Any, ...]]:
    rows = _javascript("builtins.rows($[0], $[1])", items, width)
    return [(_loop(index, len(rows)), *row) for index, row in enumerate(rows)]


def _loop(index: int, length: int) -> dict[str, int]:
    return {
        "index": index + 1,
        "index0": index,
        "revindex": length - index,
        "revindex0": length - index - 1,
        "first": index == 0,
        "last": index == length - 1,
        "length": length,
    }
