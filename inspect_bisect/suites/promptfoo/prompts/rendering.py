"""Render a prompt for a test, in promptfoo's order."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, Literal

from ....errors import BisectError
from ....evals import active
from ..code import js
from ..code.scripts import Script
from ..config import Config
from ..files.documents import map_strings
from ..problems import Unsupported
from ..templates import Templates
from .loading import Prompt
from .variables import resolve_vars

Reading = Literal["JSON", "a template", "text with an unclosed tag"]

_UNCLOSED_TAG = re.compile(r"\{%[^%\n]*$|\{\{[^}\n]*$|\{#[^#\n]*$", re.M)
_RAW_BLOCK = re.compile(r"\{%\s*raw\s*%\}.*\{%\s*endraw\s*%\}", re.S)


@dataclass(frozen=True)
class Rendered:
    """A prompt's text, the vars as assertions see them, and any settings that a prompt function returned."""

    text: str
    variables: dict[str, Any]
    settings: dict[str, Any]


def render_prompt(prompt: Prompt, test: dict[str, Any], provider: dict[str, str], config: Config) -> Rendered:
    """Render the version of a prompt that the running sample is under."""
    settings: dict[str, Any] = {}
    if prompt.script:
        variables = resolve_vars(test["vars"], prompt.source, config.folder)
        context = {"vars": variables, "provider": provider, "config": prompt.settings}
        template, settings = _call_function(prompt.script, prompt.source, context)
    else:
        template, loaded = prompt.active_template(config.folder), prompt.loaded_template(config.folder)
        now, before = reading(template, config.templates), reading(loaded, config.templates)
        if now != before:
            raise BisectError(f"This version of {prompt.place} would be read as {now}, not as {before}.")
        template = test["options"]["prefix"] + template + test["options"]["suffix"]
        variables = resolve_vars(test["vars"], template, config.folder)
    return Rendered(_render(template, variables, config.templates), variables, settings)


def reading(template: str, templates: Templates) -> Reading:
    """How promptfoo reads a template. Raises if it cannot be rendered whatever the vars are."""
    if (data := js.parse(template)) is not js.UNDEFINED:
        with _or_as_text():
            map_strings(data, _without_filters(templates).check)
            return "JSON"
    if _is_unclosed(template):
        return "text with an unclosed tag"
    templates.check(template)
    return "a template"


def is_template_var(value: Any, variables: dict[str, Any]) -> bool:
    """Whether promptfoo renders a var, which it does unless the var names one that is not defined."""
    if not isinstance(value, str) or not re.search(r"\{[{%#]|#\}", value) or _is_unclosed(value):
        return False
    code = re.sub(r"\{#.*?#\}", "", value, flags=re.S)
    names = {*re.findall(r"\{\{\s*([^{}\s|]+)\s*(?:\|[^}]+)?\}\}", code)}
    names |= {*re.findall(r"\{%\s*(?:if|for)\s+([^{}\s]+)\s*.*?%\}", code)}
    for item, items in re.findall(r"\{%\s*for\s+(\w+)\s+in\s+(\w+)\s*%\}", code):
        names = (names - {item}) | {items}
    roots = {root[0] for name in names if (root := re.match(r"[A-Za-z_]\w*", name, re.ASCII))}
    return roots <= {"env", *variables}


def _render(template: str, variables: dict[str, Any], templates: Templates) -> str:
    if (data := js.parse(template)) is not js.UNDEFINED:
        with _or_as_text():
            rendered = map_strings(data, lambda value: _without_filters(templates).render(value, variables))
            return js.stringify(rendered, indent=2)
    variables = {
        name: templates.render(value, variables) if is_template_var(value, variables) else value
        for name, value in variables.items()
    }
    return template if _is_unclosed(template) else templates.render(template, variables)


@contextmanager
def _or_as_text() -> Iterator[None]:
    """If one string of a JSON prompt fails, promptfoo starts again with the whole as plain text."""
    try:
        yield
    except Unsupported:
        raise
    except BisectError:
        pass


def _without_filters(templates: Templates) -> Templates:
    """The strings of a JSON prompt cannot see the config's own filters."""
    return replace(templates, filters={})


def _is_unclosed(template: str) -> bool:
    return bool(_UNCLOSED_TAG.search(template)) and not _RAW_BLOCK.search(template)


def _call_function(script: Script, source: str, context: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    if (version := active.swap_source(source)) == source:
        result = _call(script, context)
    else:
        # Beside the original, where its imports and relative paths still work.
        with NamedTemporaryFile(
            dir=script.path.parent, prefix=".bisect-", suffix=script.path.suffix, delete=False
        ) as f:
            f.write(version.encode())
        try:
            result = _call(replace(script, path=Path(f.name)), context)
        finally:
            Path(f.name).unlink()
    if isinstance(result, dict) and "prompt" in result:
        return js.text_or_json(result["prompt"]), result.get("config") or {}
    if not isinstance(result, str | list | dict):
        raise BisectError(f"The prompt function in {script.path.name} must return text or messages.")
    return js.text_or_json(result), {}


def _call(script: Script, context: dict[str, Any]) -> Any:
    return script.printed(context) if script.is_python and not script.function else script.call("", context)
