"""The models that some assertions call and that do not chat: they embed a text, or moderate it."""

import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from threading import Lock
from typing import Any

import httpx
from anyio import to_thread

from ....errors import BisectError
from ....store.redaction import Redactor
from ..config import Config
from ..problems import Refused, Unsupported
from .providers import Provider
from .translation import READ_ELSEWHERE

Tool = Callable[[str], Awaitable[Any]]
"""Gives a text's vector, or the names of the categories for which it is flagged."""

_LOCAL = re.compile(
    r"(sentence-transformers|(transformers(\.js)?|huggingface|hf):(feature-extraction|sentence-similarity|embeddings?)):"
    r"(?P<name>.+)"
)
_REMOTE = re.compile(
    r"(?P<service>[\w-]+):((?P<kind>embedding|moderation)s?(:|$)|(?=text-embedding|mistral-embed|voyage))(?P<name>.*)"
)
_USUAL_MODELS = {"embedding": "text-embedding-3-large", "moderation": "omni-moderation-latest"}
_ONE_AT_A_TIME = Lock()
_LOCAL_HINT = "To embed on this machine, give -T embedding=sentence-transformers:all-MiniLM-L6-v2."


def purpose_of(provider_id: str) -> str:
    """What a provider is for: `embedding`, `moderation` or `text`."""
    if remote := _REMOTE.fullmatch(provider_id):
        return remote["kind"] or "embedding"
    return "embedding" if _LOCAL.fullmatch(provider_id) else "text"


def open_tool(provider: Provider, purpose: str, config: Config) -> Tool:
    """The embedder or moderator that a provider names. Nothing is called or downloaded yet."""
    if local := _LOCAL.fullmatch(provider.id):
        if not find_spec("sentence_transformers"):
            raise Refused(f"{provider.id} needs a package. Run pip install 'inspect-bisect[embeddings]'.")
        # Xenova publishes ONNX copies of the sentence-transformers models, for JavaScript.
        return lambda text: to_thread.run_sync(_embed_locally, local["name"].removeprefix("Xenova/"), text)
    remote, hint = _REMOTE.fullmatch(provider.id), _LOCAL_HINT * (purpose == "embedding")
    service, name = (remote["service"], remote["name"] or _USUAL_MODELS[purpose]) if remote else ("", "")
    # The chat provider of the same service has the client that we need, with its address and key.
    twin = replace(provider, id=f"{service}{':chat' * service.startswith('azure')}:{name}")
    dialect = twin.service.dialect if twin.service else ""
    call, fields = _CALLS.get(dialect if purpose == "embedding" else f"{service} {purpose}", (None, ""))
    if not call or re.search("nova-2|marengo", name):
        raise Unsupported(f"The {purpose} provider {provider.label} is not supported. {hint}")
    if unknown := provider.settings.keys() - READ_ELSEWHERE - {*fields.split()}:
        raise Unsupported(f"These settings of {provider.label} are not supported: {', '.join(sorted(unknown))}.")
    try:
        api: Any = replace(twin, settings=twin.settings | {"stream": False}).connect(config).api
    except Refused as error:
        raise type(error)(f"The {purpose} model {name} cannot be used. {error} {hint}") from None
    settings = {key: provider.settings[key] for key in fields.split() if key in provider.settings}

    async def tool(text: str) -> Any:
        try:
            return await call(api, name, text, settings)
        except Exception as error:
            raise BisectError(Redactor({"key": api.api_key})(f"The {purpose} model {name} failed: {error}")) from None

    return tool


async def _openai(api: Any, name: str, text: str, settings: dict[str, Any]) -> Any:
    extra = settings.get("passthrough", {}) | {key: settings[key] for key in settings.keys() & {"dimensions"}}
    reply = await api.client.with_options(max_retries=5).embeddings.create(model=name, input=text, extra_body=extra)
    return reply.data[0].embedding


async def _google(api: Any, name: str, text: str, settings: dict[str, Any]) -> Any:
    async with api.model_client().aio as client:
        return (await client.models.embed_content(model=name, contents=text, config=settings)).embeddings[0].values


async def _bedrock(api: Any, name: str, text: str, settings: dict[str, Any]) -> Any:
    body = {"texts": [text], "input_type": "search_document"} | settings if "cohere" in name else {"inputText": text}
    async with api.session.create_client("bedrock-runtime", endpoint_url=api.base_url, **api.model_args) as client:
        reply = json.loads(await (await client.invoke_model(modelId=name, body=json.dumps(body)))["body"].read())
    vectors = reply.get("embeddings") or [reply["embedding"]]
    return (vectors["float"] if isinstance(vectors, dict) else vectors)[0]


async def _cohere(api: Any, name: str, text: str, settings: dict[str, Any]) -> Any:
    """Cohere's OpenAI-compatible API takes no `input_type`, which changes the vector."""
    body = {"model": name, "texts": [text], "input_type": "classification", "truncate": "NONE"} | settings
    url = f"{api.base_url.replace('/compatibility', '').rstrip('/')}/embed"
    async with httpx.AsyncClient(headers={"Authorization": f"Bearer {api.api_key}"}, timeout=300) as client:
        return (await client.post(url, json=body)).raise_for_status().json()["embeddings"][0]


async def _moderate(api: Any, name: str, text: str, settings: dict[str, Any]) -> Any:
    reply = await api.client.with_options(max_retries=5).moderations.create(model=name, input=text)
    flagged = (each.categories.model_dump(by_alias=True) for each in reply.results if each.flagged)
    return [category for categories in flagged for category, is_set in categories.items() if is_set]


# Each call, and the settings that it sends.
_CALLS: dict[str, tuple[Callable[[Any, str, str, dict[str, Any]], Awaitable[Any]] | None, str]] = {
    **dict.fromkeys(["chat", "azure", "mistral", "ollama"], (_openai, "passthrough dimensions")),
    "gemini": (_google, "taskType outputDimensionality title autoTruncate"),
    "bedrock": (_bedrock, "input_type"),
    "cohere": (_cohere, "truncate"),
    "openai moderation": (_moderate, ""),
}


def _embed_locally(name: str, text: str) -> Any:
    with _ONE_AT_A_TIME:
        return _local_model(name).encode(text, show_progress_bar=False)


@cache
def _local_model(name: str) -> Any:
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(name)
