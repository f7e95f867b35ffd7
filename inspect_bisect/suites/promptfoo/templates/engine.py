"""Render a template."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from ....errors import BisectError
from ..code import js
from ..code.scripts import Script
from ..problems import Unsupported
from .statements import translate

_RUNTIME = (Path(__file__).parent / "runtime.js").read_text(encoding="utf-8")
_RENDER = f"{_RUNTIME}.render(...$)"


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
        """The text that Nunjucks would give. Raises `Unsupported` where it would differ."""
        if not re.search(r"\{[{%#]|#\}", source):
            return source
        self.check(source)
        code, used = translate(source)
        visible = {name: value for name, value in {"env": self.env, **variables}.items() if ("variable", name) in used}
        # QuickJS cannot call out under a time limit. So a call of the config's own filter ends the render, which
        # then starts again with that call's result.
        results: list[Any] = []
        try:
            while isinstance(out := js.evaluate(_RENDER, code, visible, [*self.filters], results), list):
                name, *arguments = out
                results.append(self.filters[name].call(name, *arguments))
        except js.Thrown as error:
            raise BisectError(f"The template could not be rendered: {error}") from None
        return str(out)

    def check(self, source: str) -> None:
        """Raise what `render` would raise whatever the variables are."""
        for kind, name in sorted(translate(source)[1]):
            if kind == "env" and name in self.hidden:
                raise Unsupported(f"env.{name} looks like a secret, and rendering it here would put it in the log.")
            if kind == "filter" and name not in {*self.filters, *_built_in(kind)}:
                raise BisectError(f"The template uses the filter {name}, which Nunjucks does not have.")
            if kind in ("filter", "test") and name not in self.filters and not _built_in(kind).get(name):
                raise Unsupported(f"The template {kind} {name} is not supported.")


@cache
def _built_in(kind: str) -> dict[str, bool]:
    """Whether we have each filter or test that `runtime.js` lists."""
    return dict(js.evaluate(f"Object.entries({_RUNTIME}.{kind}).map(([name, ours]) => [name, Boolean(ours)])"))
