"""Send request fields that Inspect's providers leave out or rebuild, such as tools and schemas.

Where Inspect sends a field of `extra_body` as it is, the field goes there. The others are laid over the request in
OpenAI's or Anthropic's client. A batch does not go that way, and so cannot have them.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, Literal

from inspect_ai.model import GenerateConfig, Model

from ....errors import BisectError
from ....runners.inspect.active import ToolSwaps, tool_swaps

WireFormat = Literal["chat", "responses", "anthropic", "gemini"]

_FIELDS: ContextVar[dict[str, Any]] = ContextVar("inspect_bisect_request_fields")
_CLIENT_FIELDS: ContextVar[dict[str, Any]] = ContextVar("inspect_bisect_client_fields")
_CHAT_PROVIDERS = ("openai", "openai-api", "openrouter", "together", "deepseek", "fireworks", "ollama")
_RESPONSES_EXTRA_BODY = (
    *("max_tool_calls", "previous_response_id", "prompt_cache_key", "prompt_cache_options", "prompt_cache_retention"),
    *("safety_identifier", "service_tier", "store", "truncation", "user"),
)


def wire_format(model: Model) -> WireFormat | None:
    """The API that a model is called through, if it is one whose requests we can add to."""
    provider = str(model).partition("/")[0]
    if provider in _CHAT_PROVIDERS:
        return "responses" if getattr(model.api, "responses_api", False) else "chat"
    return "anthropic" if provider == "anthropic" else "gemini" if provider == "google" else None


def _client_fields(fields: dict[str, Any], api: WireFormat | None, config: GenerateConfig) -> dict[str, Any]:
    """The fields that Inspect would not send from `extra_body`. Raises if there are any, and this is a batch."""

    def is_passed_on(name: str) -> bool:
        if api == "responses":  # Inspect makes a `text` of its own for a verbosity or a schema.
            return name in _RESPONSES_EXTRA_BODY or (
                name == "text" and not (config.verbosity or config.response_schema)
            )
        return name in ("metadata", "service_tier") if api == "anthropic" else (api, name) != ("chat", "metadata")

    rest = {name: value for name, value in fields.items() if not is_passed_on(name)}
    if rest and config.batch:
        raise BisectError(f"A batch would lose these fields of the request: {', '.join(rest)}. Run without --batch.")
    return rest


@contextmanager
def sending(fields: dict[str, Any], model: Model) -> Iterator[None]:
    """Add fields to the body of each request that this task makes to a model that has a `wire_format`."""
    api: Any = model.api
    if not isinstance(api.generate, partial):
        api.generate = partial(_generate, api.generate, model)
    token, swaps = _FIELDS.set(fields), tool_swaps.set({})
    try:
        yield
    finally:
        _FIELDS.reset(token)
        tool_swaps.reset(swaps)


async def _generate(generate: Any, model: Model, *, config: GenerateConfig, **rest: Any) -> Any:
    """Only here, after Inspect's hooks, are the whole config and a bisect's edits to the tools known."""
    if (fields := _FIELDS.get(None)) is None:
        return await generate(config=config, **rest)
    if (swaps := tool_swaps.get()) and "tools" in fields:
        fields = fields | {"tools": _swapped(fields["tools"], swaps)}
    api: Any = model.api
    if (left := _client_fields(fields, wire_format(model), config)) and not isinstance(api.client.request, partial):
        api.client.request = partial(_request, api.client.request)
    body = {name: value for name, value in ((config.extra_body or {}) | fields).items() if name not in left}
    # Unless told not to, Inspect marks the prompt for caching. promptfoo does not, and it changes the price.
    config = config.model_copy(update={"extra_body": body or None, "cache_prompt": config.cache_prompt or False})
    token = _CLIENT_FIELDS.set(left)
    try:
        return await generate(config=config, **rest)
    finally:
        _CLIENT_FIELDS.reset(token)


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
    for name, value in _CLIENT_FIELDS.get({}).items() if is_the_call else ():
        built = options.json_data.get(name)
        options.json_data[name] = built | value if isinstance(built, dict) and isinstance(value, dict) else value
    return send(cast_to, options, **rest)
