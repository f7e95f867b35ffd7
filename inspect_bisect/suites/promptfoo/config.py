"""A promptfoo config file, read and with its references followed."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...change.sources.promptfoo import ResultFile, changed_provider, is_result_file, only_provider
from ...errors import BisectError
from ...store.redaction import is_secret_name
from .code import js
from .code.scripts import Script, is_script
from .documents import DATA_SUFFIXES, map_strings, read_data
from .problems import Problems, Unsupported
from .references import resolve_refs
from .templates import Templates

_ENV_TAG = re.compile(r"""\{\{[^{}]*?\benv(?:\.(\w+)|\[['"]([^'"]+)['"]\])[^{}]*\}\}""")


@dataclass(frozen=True)
class Config:
    """A config's data, and the surroundings in which its references are read."""

    path: Path
    data: dict[str, Any] = field(repr=False)
    env: dict[str, str] = field(repr=False)
    templates: Templates
    is_results: bool = False
    # The names that its prompts use, once they are read. They tell the header of a CSV file from a title.
    prompt_vars: frozenset[str] = frozenset()

    @classmethod
    def load(cls, path: Path, provider_changes: dict[str, Any] | None = None) -> "Config":
        """Read a YAML or JSON config, or the one in a file of results. None of its code is run."""
        path = path.resolve()
        if is_script(path.name):
            problems = Problems()
            problems.refuse(path.name, Unsupported("A config that is code is not supported. Write it as YAML or JSON."))
            problems.report()
        if path.suffix not in DATA_SUFFIXES:
            raise BisectError(f"{path} is not a YAML or JSON file. Name a config such as promptfooconfig.yaml.")
        if is_results := is_result_file(str(path)):
            # The files that it may name are the project's own, and not those of a folder that it chooses.
            data, path = ResultFile.read(str(path)).config(), Path.cwd() / path.name
        else:
            data = resolve_refs(read_data(path), path)
        if not isinstance(data, dict) or not data.keys() & {"prompts", "providers", "targets", "tests"}:
            raise BisectError(f"{path} is not a promptfoo config: it has no prompts, providers or tests.")
        if provider_changes:
            if not (provider := only_provider(data)):
                raise BisectError(
                    f"{path} must have one provider, written in the file, for its settings to be changed."
                )
            data["providers"] = [changed_provider(provider, provider_changes)]
        env = dict(os.environ)
        written = {name: js.text(value) for name, value in mapping(data, "env", path.name).items()}
        env |= _fill(written, Templates(env))
        hidden = frozenset(filter(is_secret_name, env))
        filters = mapping(data, "nunjucksFilters", path.name)
        templates = Templates(
            {name: value for name, value in env.items() if name not in hidden},
            hidden,
            {name: Script.find(js.text(reference), path.parent) for name, reference in filters.items()},
        )
        return cls(path, data, env, templates, is_results)

    @property
    def folder(self) -> Path:
        return self.path.parent

    def option(self, section: str, name: str) -> Any:
        """An entry of `evaluateOptions` or `commandLineOptions`, if it is there."""
        return mapping(self.data, section, self.path.name).get(name)

    def fill_env(self, node: Any) -> Any:
        """A copy with `{{ env.NAME }}` filled in, unless it is a secret."""
        return _fill(node, self.templates)

    def fill_secrets(self, node: Any) -> Any:
        """A copy with every `{{ env.NAME }}` filled in. Only for what is never logged."""
        return _fill(node, Templates(self.env))


def mapping(owner: dict[str, Any], key: str, place: str) -> dict[str, Any]:
    """An entry that must be a mapping, if it is there at all."""
    value = owner.get(key)
    if not isinstance(value, dict | None):
        raise BisectError(f"{place}: `{key}` must be a mapping of names to values.")
    return value or {}


def _fill(node: Any, templates: Templates) -> Any:
    def fill(tag: re.Match[str]) -> str:
        if "|" in tag[0] or (tag[1] or tag[2]) in templates.env:
            with suppress(BisectError):
                return templates.render(tag[0], {})
        return tag[0]

    return map_strings(node, lambda value: _ENV_TAG.sub(fill, value) if "{{" in value else value)
