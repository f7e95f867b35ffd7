"""A file of results looks like data and may come from anywhere, so it runs only code that the project's config has."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...change.sources.promptfoo import is_result_file
from ...errors import BisectError
from .config import Config
from .documents import DATA_SUFFIXES, as_list, is_file
from .problems import Problems
from .prompts.loading import PromptEntry
from .references import inline_files
from .tests import written_tests

# `env` is no code, but it can be filled into anything. Nor is an address, but the user's key would be sent to it.
_CODE_KEYS = re.compile(
    r"transform(Vars)?|postprocess|contextTransform|assertScoringFunction|functionToolCallbacks|extensions"
    r"|nunjucksFilters|env|apiBaseUrl|apiHost|workspaceUrl|apiKeyEnvar"
)
# Text under one of these is a path, even without `file://`.
_PATH_KEYS = ("tests", "defaultTest", "config", "vars", "path")
# Such a tag can spell a path or a type. One that only names a key cannot.
_ENV_TAG = re.compile(r"(?!(Bearer )?\{\{\s*env\.\w+\s*\}\}\Z).*\{\{[^{}]*\benv\b", re.S)


def require_own_code(results: Config, prompts: list[PromptEntry]) -> None:
    """Refuse results that have code, or name a file, that the config in the current folder does not."""
    data = results.data | {"prompts": [prompt.settings for prompt in prompts]}
    foreign = [f"the prompt {prompt.place}" for prompt in prompts if prompt.path]
    paths = (Path(f"promptfooconfig{suffix}") for suffix in DATA_SUFFIXES)
    path = next((path for path in paths if path.is_file() and not is_result_file(str(path))), None)
    if code := list(_code_in(data)):
        own = _everything_in(Config.load(path)) if path else []
        own_code = set(_code_in(own))
        foreign += [each for each in code if each not in own_code]
        # Vars are filled into an assertion's code before it runs.
        if any(re.search(r"\{[{%]", each) for each in own_code if each.startswith("the assertion")):
            foreign += sorted(set(_vars_in(data)) - set(_vars_in(own)))
    if foreign:
        lack = f"{path} does not have it" if path else "there is no promptfooconfig.yaml here to check it against"
        raise BisectError(
            f"{results.path.name} would run code, read a file or choose a server, and {lack}: {foreign[0][:200]}. "
            "Nothing was run. Run the command beside the config that made these results, or name that with --task."
        )


def _everything_in(config: Config) -> list[Any]:
    """A config as it is written, and as promptfoo stores it with its results: with its files read."""
    read = [inline_files(config.data.get(name), config.folder) for name in ("providers", "targets")]
    return [config.data, config.fill_env([config.data, read]), written_tests(config, Problems())]


def _code_in(node: Any, key: str = "") -> Iterator[str]:
    if _CODE_KEYS.fullmatch(key):
        yield from (f"the {key} {json.dumps(each)}" for each in as_list(node) if each)
    elif isinstance(node, dict):
        if re.search("javascript|python", kind := str(node.get("type"))) and "value" in node:
            yield f"the assertion {kind.removeprefix('not-')} {json.dumps(node['value'])}"
        for name, value in node.items():
            yield from _code_in(value, name)
    elif isinstance(node, list):
        for item in node:
            yield from _code_in(item, key)
    elif isinstance(node, str) and (is_file(node) or key in _PATH_KEYS or _ENV_TAG.match(node)):
        yield json.dumps(node)


def _vars_in(node: Any) -> Iterator[str]:
    if isinstance(node, dict) and isinstance(variables := node.get("vars"), dict):
        yield from (
            f"the var {name} {json.dumps(each)}" for name, value in variables.items() for each in as_list(value)
        )
    for item in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _vars_in(item)
