"""Render a prompt for a test, in promptfoo's order."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any, Literal
from uuid import uuid4

from ....errors import BisectError
from ....runners.inspect import active
from ....runners.inspect.swap import StoredText
from ..code import js
from ..code.scripts import Script
from ..config import Config
from ..documents import map_strings
from ..problems import Refused
from ..templates import Templates
from .loading import PromptEntry
from .variables import resolve_vars

Reading = Literal["JSON", "a template", "text with an unclosed tag"]

_UNCLOSED_TAG = re.compile(r"\{%[^%\n]*$|\{\{[^}\n]*$|\{#[^#\n]*$", re.M)
_RAW_BLOCK = re.compile(r"\{%\s*raw\s*%\}.*\{%\s*endraw\s*%\}", re.S)


def render_prompt(
    prompt: PromptEntry, test: dict[str, Any], provider: dict[str, str], config: Config
) -> tuple[str, dict[str, Any], dict[str, Any]]:
    """The running sample's version of a prompt, the vars as assertions see them, and a prompt function's settings."""
    settings: dict[str, Any] = {}
    if prompt.script:
        variables = resolve_vars(test["vars"], prompt.source, config.folder)
        context = {"vars": variables, "provider": provider, "config": prompt.settings}
        template, settings = _call_function(prompt.script, prompt.source, context)
    else:
        template, loaded = prompt.template(config.folder, active.swap_source), prompt.template(config.folder)
        now, before = reading(template, config.templates), reading(loaded, config.templates)
        if now != before:
            raise BisectError(f"This version of {prompt.place} would be read as {now}, not as {before}.")
        template = test["options"]["prefix"] + template + test["options"]["suffix"]
        variables = resolve_vars(test["vars"], template, config.folder)
    return _render(template, variables, config.templates), variables, settings


def reading(template: str, templates: Templates) -> Reading:
    """How promptfoo reads a template. Raises if it cannot be rendered whatever the vars are."""
    if (data := js.parse(template)) is not js.UNDEFINED:
        with _or_as_text():
            map_strings(data, replace(templates, filters={}).check)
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
            # The strings of a JSON prompt cannot see the config's own filters.
            rendered = map_strings(data, lambda value: replace(templates, filters={}).render(value, variables))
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
    except Refused:
        raise
    except BisectError:
        pass


def _is_unclosed(template: str) -> bool:
    return bool(_UNCLOSED_TAG.search(template)) and not _RAW_BLOCK.search(template)


def _call_function(script: Script, source: str, context: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    with ExitStack() as cleanup:
        if (version := active.swap_source(source)) != source:
            if isinstance(version, StoredText):
                raise BisectError(f"{script.path.name} is code, and a file of results may not replace it.")
            # Beside the original, where its imports and relative paths still work.
            mode = script.path.stat().st_mode
            script = replace(script, path=script.path.with_stem(f".bisect-{uuid4().hex}"))
            script.path.write_bytes(version.encode())
            script.path.chmod(mode)
            cleanup.callback(script.path.unlink)
        is_program = script.words is not None or (script.is_python and not script.function)
        result = script.printed(context) if is_program else script.call("", context)
    if isinstance(result, dict) and "prompt" in result:
        return js.text_or_json(result["prompt"]), result.get("config") or {}
    if not isinstance(result, str | list | dict):
        raise BisectError("A prompt function must return text or messages.")
    return js.text_or_json(result), {}
