"""A config's providers, and the Inspect models that they stand for."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from inspect_ai.model import Model, get_model

from ....errors import BisectError
from ..code import js
from ..config import Config, mapping
from ..documents import DATA_SUFFIXES, as_list, is_file, place_of
from ..labels import distinct
from ..problems import Unsupported
from ..references import inline_files

ECHO = "promptfoo-echo/echo"


class Service(NamedTuple):
    """Inspect's prefix for a model name, the variable that holds the key, and arguments for the model."""

    prefix: str
    key_variable: str = ""
    arguments: tuple[tuple[str, Any], ...] = ()


_CHAT, _RESPONSES = (("responses_api", False),), (("responses_api", True),)
# By the start of a promptfoo id. The first match wins.
_SERVICES = {
    "openai:responses": Service("openai", "OPENAI_API_KEY", _RESPONSES),
    "openai(:chat)?": Service("openai", "OPENAI_API_KEY", _CHAT),
    "azure(openai)?:responses": Service("openai/azure", "AZURE_API_KEY", _RESPONSES),
    "azure(openai)?:chat": Service("openai/azure", "AZURE_API_KEY", _CHAT),
    "anthropic(:messages)?": Service("anthropic", "ANTHROPIC_API_KEY"),
    "google": Service("google", "GOOGLE_API_KEY"),
    "vertex(:chat)?(?=:claude)": Service("anthropic/vertex"),
    "vertex(:chat)?": Service("google/vertex"),
    "bedrock(:converse)?": Service("bedrock"),
    "mistral(:chat)?": Service("mistral", "MISTRAL_API_KEY"),
    "groq": Service("groq", "GROQ_API_KEY"),
    "ollama(:chat)?": Service("ollama", "OLLAMA_API_KEY"),
    "openrouter": Service("openrouter", "OPENROUTER_API_KEY"),
    "togetherai(:chat)?": Service("together", "TOGETHER_API_KEY"),
    "deepseek": Service("deepseek", "DEEPSEEK_API_KEY"),
    "xai": Service("grok", "XAI_API_KEY"),
    "perplexity": Service("perplexity", "PERPLEXITY_API_KEY"),
    "fireworks": Service("fireworks", "FIREWORKS_API_KEY"),
}
_NOT_CHAT = re.compile(
    r"(completion|embeddings?|image|video|assistant|realtime|moderation|transcription|agents?|live|kb|responses"
    r"|codex[\w-]*|chatkit|claude-agent-sdk|claude-code)(:|$)"
)


@dataclass(frozen=True)
class Provider:
    """One entry of `providers`, or a grader. Its settings and `env` may hold keys, so they are never logged whole."""

    id: str
    label: str
    place: str
    settings: dict[str, Any] = field(default_factory=dict, repr=False)
    env: dict[str, Any] = field(default_factory=dict, repr=False)
    transform: str | None = None
    prompts: list[str] | None = None

    @property
    def aliases(self) -> tuple[str, ...]:
        """Other names by which it may be picked."""
        return (self.id,)

    @property
    def model_name(self) -> str | None:
        """Inspect's name for the model, or None if this kind of provider is not supported."""
        if self.id == "echo":
            return ECHO
        service, name = self._service()
        return f"{service.prefix}/{name}" if service else None

    def at(self, base_url: str | None) -> "Provider":
        """The same provider at another address, if one is given."""
        return replace(self, settings=self.settings | {"apiHost": None, "apiBaseUrl": base_url}) if base_url else self

    def _service(self) -> tuple[Service | None, str]:
        for start, service in _SERVICES.items():
            if match := re.fullmatch(f"{start}:(?P<name>.+)", self.id):
                return None if _NOT_CHAT.match(match["name"]) else service, match["name"]
        return None, ""

    def connect(self, config: Config) -> Model:
        """The model, with its address and key but none of its sampling settings."""
        if not self.model_name:
            raise Unsupported(f"The provider {_shown(self.id)} is not supported. Name a model with --model instead.")
        service, _ = self._service()
        if not service:
            return get_model(self.model_name)
        env = config.env | config.fill_secrets(self.env)
        arguments = dict(service.arguments)
        if region := self.settings.get("region"):
            arguments[{"bedrock": "region_name", "google/vertex": "location"}.get(service.prefix, "region")] = region
        if project := self.settings.get("projectId"):
            arguments["project" if service.prefix == "google/vertex" else "project_id"] = project
        for ours, theirs in (("api_version", "apiVersion"), ("organization", "organization")):
            if theirs in self.settings and service.prefix.startswith("openai"):
                arguments[ours] = self.settings[theirs]
        key, base_url = self._key(service, env, config), self._base_url(service, env)
        try:
            return get_model(self.model_name, base_url=base_url, api_key=key, **arguments)
        except Exception as error:  # Inspect's error for a missing key or package is private.
            reason = re.sub(r"\[/?(bold|blue)\]|ERROR\S* ", "", " ".join(str(error).split()))
            raise Unsupported(f"The provider {self.id} cannot start. {reason}") from None

    def _key(self, service: Service, env: dict[str, str], config: Config) -> str | None:
        headers = {name.lower(): value for name, value in mapping(self.settings, "headers", self.place).items()}
        written = self.settings.get("apiKey") or js.text(headers.get("authorization", "")).removeprefix("Bearer ")
        key = js.text(config.fill_secrets(written))
        if unset := re.search(r"\{\{\s*env\.(\w+)", key):
            raise Unsupported(f"The key of {self.id} comes from {unset[1]}, which is not set.")
        variable = self.settings.get("apiKeyEnvar")
        keyless = "none" if self.settings.get("apiKeyRequired") is False else None
        if variable and not (key or env.get(variable) or keyless):
            raise Unsupported(f"The key of {self.id} comes from {variable}, which is not set.")
        return key or env.get(variable or service.key_variable) or keyless

    def _base_url(self, service: Service, env: dict[str, str]) -> str | None:
        stem = service.key_variable.removesuffix("_API_KEY")
        path = "/v1" if service.prefix in ("openai", "mistral") else ""
        host, host_variable = self.settings.get("apiHost"), env.get(f"{stem}_API_HOST")
        url = (
            (host and f"https://{host.removeprefix('https://')}{path}")
            or self.settings.get("apiBaseUrl")
            or (host_variable and f"https://{host_variable.removeprefix('https://')}{path}")
            or env.get(f"{stem}_API_BASE_URL")
            or env.get(f"{stem}_BASE_URL")
        )
        if not url:
            return None
        if "{{" in url:
            raise Unsupported(f"The address of {self.id} uses a variable that is not set, or that looks like a secret.")
        if "@" in urlsplit(url).netloc or urlsplit(url).query:
            raise Unsupported(f"The address of {self.id} has a login or a query, which would be logged. Use apiKey.")
        return f"{url.rstrip('/').removesuffix('/v1')}/v1" if service.prefix == "ollama" else str(url)


def load_providers(config: Config) -> list[Provider]:
    """Every provider, each with a label of its own. None is contacted."""
    entries = as_list(config.data.get("providers") or config.data.get("targets"))
    found = [
        provider
        for number, entry in enumerate(entries, 1)
        for provider in read_providers(entry, f"{config.path.name}, provider {number}", config)
    ]
    labels = distinct([provider.label for provider in found])
    return [replace(provider, label=label) for provider, label in zip(found, labels, strict=True)]


def read_providers(entry: Any, place: str, config: Config) -> list[Provider]:
    """The providers in one entry: an id, a mapping, or a file of those."""
    entry, place = config.fill_env(entry), place_of(entry, place)
    if is_file(entry) and entry.endswith(DATA_SUFFIXES):
        listed = as_list(inline_files(entry, config.folder))
        return [provider for each in listed for provider in read_providers(each, place, config)]
    if isinstance(entry, dict) and "id" not in entry and len(entry) == 1:
        ((name, options),) = entry.items()
        if isinstance(options, dict | None):
            entry = {"label": (options or {}).get("id"), **(options or {}), "id": name}
    entry = {"id": entry} if isinstance(entry, str) else entry
    if not isinstance(entry, dict) or not isinstance(entry.get("id"), str):
        raise BisectError(f"{place}: a provider must be an id such as openai:gpt-4o-mini, or a mapping with an `id`.")
    loaded = {"config": config.fill_env(inline_files(entry.get("config"), config.folder))}
    settings = {name: value for name, value in mapping(loaded, "config", place).items() if value is not None}
    for name in ("generationConfig", "headers", "passthrough", "reasoning", "thinking"):
        mapping(settings, name, place)
    return [
        Provider(
            id=entry["id"],
            label=js.text(entry.get("label") or _shown(entry["id"])),
            place=place,
            settings=settings,
            env=mapping(entry, "env", place),
            transform=entry.get("transform"),
            prompts=entry.get("prompts"),
        )
    ]


def _shown(provider_id: str) -> str:
    """An id may be a URL, whose login or query may hold a key."""
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", provider_id)
