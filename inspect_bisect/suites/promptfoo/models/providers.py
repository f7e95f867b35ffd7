"""A config's providers, and the Inspect models that they stand for."""

import re
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from inspect_ai.model import Model, get_model

from ....errors import BisectError
from ..code import js
from ..config import Config, mapping
from ..documents import DATA_SUFFIXES, as_list, is_file, place_of
from ..labels import distinct
from ..problems import Refused, Unsupported
from ..references import inline_files
from .services import Service, find_service

ECHO = "promptfoo-echo/echo"

# Inspect's own providers for these services take no further request fields, and read an address in their own way.
# With any setting but the plain ones below, the service's OpenAI-compatible API is called, as promptfoo does.
_LIMITED_PROVIDERS = ("mistral", "groq", "grok", "perplexity")
_PLAIN_SETTINGS = frozenset(["apiKey", "apiKeyEnvar", "temperature", "max_tokens", "top_p"])
# promptfoo reads these from the config's `env`, and not from a provider's own.
_SAMPLING = re.compile(r"OPENAI_(TEMPERATURE|TOP_P|MAX_\w*TOKENS|\w+_PENALTY)")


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
    def service(self) -> Service | None:
        return find_service(self.id)[0]

    @property
    def model_name(self) -> str | None:
        """Inspect's name for the model, or None if this kind of provider is not supported."""
        service, name = find_service(self.id)
        if not service:
            return ECHO if self.id == "echo" else None
        is_plain = self.settings.keys() <= _PLAIN_SETTINGS and not self._written_url(service)
        is_limited = service.prefix in _LIMITED_PROVIDERS
        return f"openai-api/{service.prefix}/{name}" if is_limited and not is_plain else f"{service.prefix}/{name}"

    def at(self, base_url: str | None) -> "Provider":
        """The same provider at another address, if one is given."""
        return replace(self, settings=self.settings | {"apiHost": None, "apiBaseUrl": base_url}) if base_url else self

    def connect(self, config: Config) -> Model:
        """The model, with its address and key but none of its sampling settings."""
        if not self.model_name:
            raise Unsupported(f"The provider {_shown(self.id)} is not supported. Name a model with --model instead.")
        if not (service := self.service):
            return get_model(self.model_name)
        arguments: dict[str, Any] = {}
        if service.prefix in ("openai", "openai/azure"):
            arguments["responses_api"] = service.dialect == "responses"
        if (region := self.settings.get("region")) and not service.key_variable:
            arguments[{"bedrock": "region_name", "google/vertex": "location"}.get(service.prefix, "region")] = region
        elif service.prefix == "bedrock":
            regions = (self.env.get(f"AWS_{name}") for name in ("BEDROCK_REGION", "REGION", "DEFAULT_REGION"))
            arguments["region_name"] = next(filter(None, regions), "us-east-1")
        if project := self.settings.get("projectId"):
            arguments["project" if service.prefix == "google/vertex" else "project_id"] = project
        for ours, theirs in (("api_version", "apiVersion"), ("organization", "organization")):
            if theirs in self.settings and service.prefix.startswith("openai"):
                arguments[ours] = self.settings[theirs]
        key, base_url = self._key(service, config), self._base_url(service)
        try:
            return get_model(self.model_name, base_url=base_url, api_key=key, **arguments)
        except Exception as error:  # Inspect's error for a missing key or package is private.
            reason = re.sub(r"\[/?(bold|blue)\]|ERROR\S* ", "", " ".join(str(error).split()))
            raise Refused(f"The provider {self.id} cannot start. {reason}") from None

    def _key(self, service: Service, config: Config) -> str | None:
        env, headers = (
            self.env,
            {name.lower(): value for name, value in mapping(self.settings, "headers", self.place).items()},
        )
        written = self.settings.get("apiKey") or js.text(headers.get("authorization", "")).removeprefix("Bearer ")
        key = js.text(config.fill_secrets(written))
        if unset := re.search(r"\{\{\s*env\.(\w+)", key):
            raise Refused(f"The key of {self.id} comes from {unset[1]}, which is not set.")
        variable = self.settings.get("apiKeyEnvar")
        is_optional = self.settings.get("apiKeyRequired") is False or service.prefix.endswith(
            ("litellm", "docker", "helicone")
        )
        keyless = "none" if is_optional else None
        if variable and not (key or env.get(variable) or keyless):
            raise Refused(f"The key of {self.id} comes from {variable}, which is not set.")
        gemini_key = env.get("GEMINI_API_KEY") if service.prefix == "google" else None
        return key or env.get(variable or service.key_variable) or gemini_key or keyless

    def _written_url(self, service: Service) -> str | None:
        stem = service.key_variable.removesuffix("_API_KEY")
        path = "/v1" if service.prefix in ("openai", "mistral") else ""
        host, host_variable = self.settings.get("apiHost"), self.env.get(f"{stem}_API_HOST")
        variables = (self.env.get(f"{stem}_{end}") for end in ("API_BASE_URL", "BASE_URL", "API_BASE"))
        url: str | None = (
            (host and f"https://{host.removeprefix('https://')}{path}")
            or self.settings.get("apiBaseUrl")
            or (host_variable and f"https://{host_variable.removeprefix('https://')}{path}")
            or next(filter(None, variables), None)
        )
        workspace = self.settings.get("workspaceUrl") or self.env.get("DATABRICKS_WORKSPACE_URL")
        if service.prefix.endswith("databricks") and workspace and not url:
            return f"{workspace.rstrip('/')}/serving-endpoints"
        account = self.settings.get("accountId") or self.env.get("CLOUDFLARE_ACCOUNT_ID")
        if service.prefix.endswith("cloudflare") and account and not url:
            return f"https://api.cloudflare.com/client/v4/accounts/{account}/ai/v1"
        is_dockers = url and url == self.env.get("DOCKER_MODEL_RUNNER_BASE_URL")
        return f"{url}/engines/v1" if is_dockers else url

    def _base_url(self, service: Service) -> str | None:
        url = self._written_url(service) or (service.url if str(self.model_name).startswith("openai-api/") else None)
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
    own_env = config.fill_secrets(mapping(entry, "env", place))
    return [
        Provider(
            id=entry["id"],
            label=js.text(entry.get("label") or _shown(entry["id"])),
            place=place,
            settings=settings,
            env=config.env | {name: js.text(value) for name, value in own_env.items() if not _SAMPLING.fullmatch(name)},
            transform=entry.get("transform"),
            prompts=entry.get("prompts"),
        )
    ]


def _shown(provider_id: str) -> str:
    """An id may be a URL, whose login or query may hold a key."""
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", provider_id)
