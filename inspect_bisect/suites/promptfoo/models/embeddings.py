"""Turn texts into vectors, with a service's embedding model or a local one."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from threading import Lock
from typing import Any

import numpy as np
from anyio import to_thread
from numpy.typing import NDArray

from ....errors import BisectError
from ....store.redaction import Redactor
from ..config import Config
from ..problems import Unsupported
from .providers import Provider
from .translation import READ_ELSEWHERE

Embedder = Callable[[list[str]], Awaitable[NDArray[np.float64]]]

_LOCAL = re.compile(
    r"(sentence-transformers|(transformers(\.js)?|huggingface|hf):(feature-extraction|sentence-similarity|embeddings?)):"
    r"(?P<name>.+)"
)
_REMOTE = re.compile(r"(?P<service>\w+)(:embeddings?(:|$)|:(?=text-embedding|mistral-embed|voyage))(?P<name>.*)")
_ONE_AT_A_TIME = Lock()
_LOCAL_HINT = "To embed on this machine, give -T embedding=sentence-transformers:all-MiniLM-L6-v2."


def is_embedding_id(provider_id: str) -> bool:
    return bool(_LOCAL.fullmatch(provider_id) or _REMOTE.fullmatch(provider_id))


def open_embedder(provider: Provider, config: Config) -> Embedder:
    """The embedder that a provider names. Nothing is called or downloaded yet."""
    if local := _LOCAL.fullmatch(provider.id):
        if not find_spec("sentence_transformers"):
            raise Unsupported(f"{provider.id} needs a package. Run pip install 'inspect-bisect[embeddings]'.")
        # Xenova publishes ONNX copies of the sentence-transformers models, for JavaScript.
        return lambda texts: to_thread.run_sync(_embed_locally, local["name"].removeprefix("Xenova/"), texts)
    remote = _REMOTE.fullmatch(provider.id)
    # The chat provider of the same service has the client that we need, with its address and key.
    name = remote["name"] or "text-embedding-3-large" if remote else ""
    route = ":chat" if remote and remote["service"].startswith("azure") else ""
    twin = replace(
        provider,
        id=f"{remote['service']}{route}:{name}" if remote else "",
        settings=provider.settings | {"stream": False},
    )
    extra = provider.settings.get("passthrough", {}) | {
        key: provider.settings[key] for key in provider.settings.keys() & {"dimensions"}
    }
    if unknown := provider.settings.keys() - READ_ELSEWHERE - {"passthrough", "dimensions"}:
        raise Unsupported(f"These settings of {provider.label} are not supported: {', '.join(sorted(unknown))}.")
    if not twin.service or twin.service.dialect not in ("chat", "azure", "mistral", "ollama"):
        raise Unsupported(f"The embedding provider {provider.label} is not supported. {_LOCAL_HINT}")
    try:
        api: Any = twin.connect(config).api
    except Unsupported as error:
        raise Unsupported(f"The embedding model {name} cannot be used. {error} {_LOCAL_HINT}") from None

    async def embed(texts: list[str]) -> NDArray[np.float64]:
        try:
            client = api.client.with_options(max_retries=5)
            reply = await client.embeddings.create(model=name, input=texts, extra_body=extra)
        except Exception as error:
            raise BisectError(Redactor({"key": api.api_key})(f"The embedding model {name} failed: {error}")) from None
        return np.array([each.embedding for each in reply.data])

    return embed


def _embed_locally(name: str, texts: list[str]) -> NDArray[np.float64]:
    with _ONE_AT_A_TIME:
        return np.asarray(_local_model(name).encode(texts, show_progress_bar=False), dtype=float)


@cache
def _local_model(name: str) -> Any:
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(name)
