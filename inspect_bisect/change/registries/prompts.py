"""A registry's version of a prompt as a file with settings, and back."""

import hashlib
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from ...errors import BisectError
from .references import PromptReference, parse_reference
from .registry import PromptVersion, using

# Inspect's name for each generation setting, by the names that registries and providers use.
_SETTINGS = {
    **{name: name for name in ("temperature", "top_p", "top_k", "frequency_penalty", "presence_penalty", "seed")},
    **{name: name for name in ("reasoning_effort", "reasoning_tokens", "verbosity", "parallel_tool_calls")},
    **dict.fromkeys(("max_tokens", "max_completion_tokens", "max_output_tokens"), "max_tokens"),
    **dict.fromkeys(("stop_sequences", "stop", "stop_seqs"), "stop_seqs"),
}
_MODEL_KEYS = ("provider", "model", "model_name")
_PROVIDERS = {"gemini": "google"}


@dataclass(frozen=True)
class RegisteredPrompt:
    """A version, and its reference, which always has its number."""

    reference: PromptReference
    version: PromptVersion

    @property
    def is_chat(self) -> bool:
        return not isinstance(self.version.template, str)

    @property
    def file(self) -> str:
        """The name that hunks and copies of it go by."""
        return re.sub(r"[^\w-]+", "-", self.reference.name) + (".json" if self.is_chat else ".md")

    @property
    def text(self) -> str:
        template = self.version.template
        return template if isinstance(template, str) else json.dumps(template, indent=2, ensure_ascii=False) + "\n"

    @property
    def digest(self) -> str:
        """Tells it from the version with the same number in another registry."""
        return hashlib.sha256(json.dumps([self.text, self.version.config], sort_keys=True).encode()).hexdigest()[:16]

    @property
    def model(self) -> str | None:
        """The model that it names, as `provider/model` if it names the provider too."""
        provider, *names = (self.version.config.get(key) for key in _MODEL_KEYS)
        if not (name := next(filter(None, names), None)):
            return None
        provider = str(provider or "").lower()
        return f"{_PROVIDERS.get(provider, provider)}/{name}" if provider else str(name)

    @property
    def generate(self) -> dict[str, Any]:
        """Its generation settings, under Inspect's names."""
        config = self.version.config
        settings = {_SETTINGS[key]: config[key] for key in config if key in _SETTINGS and config[key] is not None}
        if isinstance(settings.get("stop_seqs"), str):
            settings["stop_seqs"] = [settings["stop_seqs"]]
        return settings

    @property
    def other_config(self) -> dict[str, Any]:
        """What only the user's own code knows how to apply."""
        return {key: value for key, value in self.version.config.items() if key not in (*_SETTINGS, *_MODEL_KEYS)}


def fetch(reference: PromptReference) -> RegisteredPrompt:
    wanted = reference.alias if reference.number is None else reference.number
    if wanted is None:
        raise BisectError(f"{reference} names no version. Write {reference}/3 or {reference}@production.")
    chosen = dict(reference.includes)
    with using(reference.scheme, f"read {reference}") as registry:
        version = registry.get(reference.name, wanted, *[chosen] * bool(chosen))
    prompt = _registered(reference, version)
    for name, number in chosen.items() - version.includes.items():
        raise BisectError(
            f"Cannot put version {number} of {name} into {reference.prompt}. Either that does not include it by a "
            "label, or the server is too old to show where. Check the name, or use the version that the label has now."
        )
    # An alias asks for what is served now. A number may mean any time since that version was made.
    if not reference.alias and (unknown := [name for name in version.moved if name not in chosen]):
        raise BisectError(
            f"{reference} includes {unknown[0]} by a label that may have moved since, and the registry does not say "
            f"where it was. Name the version to include: {prompt.reference} is the text as it is served today. "
            f"`inspect-bisect log {reference.scheme}:{unknown[0]}` lists the others."
        )
    return prompt


def fetch_all(reference: PromptReference) -> list[RegisteredPrompt]:
    """Every version of a prompt, oldest first."""
    with using(reference.scheme, f"list the versions of {reference.prompt}") as registry:
        versions = sorted(registry.versions(reference.name), key=lambda version: version.number)
    if not versions:
        raise BisectError(f"The registry has no version of {reference.prompt}. Check the name.")
    return [_registered(reference._replace(alias=None), each) for each in versions]


def pin(spec: str, earlier: object = None) -> str:
    """An argument with its alias's version written in, as in `mlflow:support/3@production`. Others are unchanged.

    If `earlier` is the same alias as an earlier run pinned it, that version is kept.
    """
    reference = parse_reference(spec)
    if not reference or reference.number is not None or not reference.alias:
        return spec
    pinned = parse_reference(str(earlier))
    is_same = pinned and pinned._replace(number=None, includes=reference.includes) == reference
    if pinned and is_same and pinned.number is not None and {*reference.includes} <= {*pinned.includes}:
        return str(pinned)
    return str(fetch(reference).reference)


def register_version(base: RegisteredPrompt, files: Mapping[str, str], message: str) -> str:
    """Register `base` with its text from `files` as a new version, move no alias, and return that version's name.

    If that was done before, by an earlier run or by a request whose reply was lost, nothing is added.
    """
    text, reference = files.get(base.file, base.text), base.reference
    new = replace(base.version, template=json.loads(text) if base.is_chat else text, message=message, aliases=())

    def existing() -> int | None:
        later = (each.version for each in fetch_all(reference) if each.version.number > base.version.number)
        wanted = new.template, new.config, message
        return next((each.number for each in later if (each.template, each.config, each.message) == wanted), None)

    if not (number := existing()):
        try:
            with using(reference.scheme, f"register a version of {reference.prompt}") as registry:
                number = registry.register(reference.name, new)
        except BisectError:
            with suppress(BisectError):
                number = existing()
            if not number:
                raise
    return f"{reference.prompt}/{number}"


def _registered(reference: PromptReference, version: PromptVersion) -> RegisteredPrompt:
    includes = tuple(sorted(version.includes.items()))
    return RegisteredPrompt(reference._replace(number=version.number, includes=includes), version)
