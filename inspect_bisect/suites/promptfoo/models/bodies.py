"""Send request fields that Inspect's providers leave out.

Inspect rebuilds tools and schemas, and passes few of a config's `extra_body` fields to any API but chat completions.
So the fields are laid over the request in the maker's own client, after Inspect has built it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, Literal

from inspect_ai.model import Model

from ....runners.inspect.active import ToolSwaps, tool_swaps

WireFormat = Literal["chat", "responses", "anthropic", "gemini"]

_FIELDS: ContextVar[dict[str, Any]] = ContextVar("inspect_bisect_request_fields")
_CHAT_PROVIDERS = ("openai", "openai-api", "openrouter", "together", "deepseek", "fireworks", "ollama")


def wire_format(model: Model) -> WireFormat | None:
    """The API that a model is called through, if it is one whose requests we can add to."""
    provider = str(model).partition("/")[0]
    if provider in _CHAT_PROVIDERS:
        return "responses" if getattr(model.api, "responses_api", False) else "chat"
    return "anthropic" if provider == "anthropic" else "gemini" if provider == "google" else None


@contextmanager
def sending(fields: dict[str, Any], model: Model) -> Iterator[None]:
    """Add fields to the body of each request that this task makes to a model that has a `wire_format`."""
    api: Any = model.api
    if fields and wire_format(model) == "gemini":
        if not isinstance(api.model_client, partial):
            api.model_client = partial(_google_client, api.model_client)
    elif fields and not isinstance(api.client.request, partial):
        api.client.request = partial(_request, api.client.request)
    token, swaps = _FIELDS.set(fields), tool_swaps.set({})
    try:
        yield
    finally:
        _FIELDS.reset(token)
        tool_swaps.reset(swaps)


def _fields() -> dict[str, Any]:
    """The fields to send. Their tools replace those that a bisect has just edited, so they take its edits."""
    fields, swaps = _FIELDS.get({}), tool_swaps.get()
    return fields | {"tools": _swapped(fields["tools"], swaps)} if swaps and "tools" in fields else fields


def _swapped(node: Any, swaps: ToolSwaps) -> Any:
    """Tools in any API's form, in which a function is the first mapping that has a name. None stands for no tool."""
    if isinstance(node, list):
        return [tool for each in node if (tool := _swapped(each, swaps))]
    if not isinstance(node, dict):
        return node
    if "name" not in node:
        inner = {key: _swapped(value, swaps) for key, value in node.items()}
        return inner if all(inner[key] or not node[key] for key in node) else None
    if (edits := swaps.get(node["name"], {})) is None:
        return None
    schema = next((key for key in ("input_schema", "parametersJsonSchema") if key in node), "parameters")
    return node | {schema if key == "parameters" else key: value for key, value in edits.items()}


def _request(send: Any, cast_to: Any, options: Any, **rest: Any) -> Any:
    """OpenAI's and Anthropic's clients send everything through their `request` method."""
    # Inspect makes other requests on the way, as to count tokens.
    is_the_call = options.url.endswith(("/chat/completions", "/responses", "/messages"))
    for name, value in _fields().items() if is_the_call else ():
        built = options.json_data.get(name)
        options.json_data[name] = built | value if isinstance(built, dict) and isinstance(value, dict) else value
    return send(cast_to, options, **rest)


def _google_client(make: Any, http_options: Any = None) -> Any:
    """Inspect makes a Google client for each request."""
    client = make(http_options)
    if fields := _fields():
        for name in ("generate_content", "generate_content_stream"):
            setattr(client.aio.models, name, partial(_generate_content, getattr(client.aio.models, name), fields))
    return client


def _generate_content(send: Any, fields: dict[str, Any], *, config: Any, **rest: Any) -> Any:
    """The fields go in the call's own options, because an `extra_body` there replaces the client's."""
    options = config.http_options.model_copy(update={"extra_body": (config.http_options.extra_body or {}) | fields})
    return send(config=config.model_copy(update={"http_options": options}), **rest)
