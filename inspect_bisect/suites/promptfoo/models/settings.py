"""Translate a provider's `config` into Inspect's generate config and tools."""

import re
from collections.abc import Iterator
from typing import Any

from inspect_ai.model import GenerateConfig, ResponseSchema
from inspect_ai.tool import ToolChoice, ToolFunction, ToolInfo, ToolParams
from inspect_ai.util import JSONSchema
from pydantic import ValidationError

from ....errors import BisectError
from ....store.redaction import is_secret_name
from ..documents import as_list
from ..problems import Unsupported

# Inspect's name for a setting, then promptfoo's names for it. The last one present wins.
_RENAMED = {
    "temperature": ("temperature",),
    "top_p": ("top_p", "topP"),
    "top_k": ("top_k", "topK"),
    "max_tokens": ("max_tokens", "maxTokens", "num_predict", "maxOutputTokens", "max_output_tokens"),
    "seed": ("seed", "random_seed"),
    "stop_seqs": ("stop", "stop_sequences", "stopSequences"),
    "presence_penalty": ("presence_penalty",),
    "frequency_penalty": ("frequency_penalty",),
    "reasoning_effort": ("reasoning_effort",),
    "effort": ("effort",),
    "verbosity": ("verbosity",),
    "parallel_tool_calls": ("parallel_tool_calls",),
    "max_retries": ("maxRetries",),
    "system_message": ("instructions", "systemInstruction"),
}
# These may name a test's vars, so they are worked out for each sample.
PER_SAMPLE = ("tools", "tool_choice", "response_format")
REQUEST_SETTINGS = frozenset(
    {name for names in _RENAMED.values() for name in names}
    | {*PER_SAMPLE, "max_completion_tokens", "generationConfig", "reasoning", "thinking", "passthrough", "headers"}
)
# Read where the model is made or priced, or without effect on the reply.
_OTHER_SETTINGS = """
    apiKey apiKeyEnvar apiKeyRequired apiBaseUrl apiHost apiVersion organization region projectId omitDefaults
    cost inputCost outputCost showThinking stream store user metadata anthropic_version
"""
_HAS_DEFAULTS = re.compile(
    r"(openai|openai-api|anthropic|mistral|groq|openrouter|together|deepseek|grok|perplexity|fireworks)/|bedrock/.*claude"
)
_OPENAI_REASONING = re.compile(r"/(ft:)?(o[134]|gpt-[5-9])")


def default_settings(settings: dict[str, Any], written_model: str | None, model: str) -> dict[str, Any]:
    """What promptfoo sends when a config says nothing, for the model in the config or the one that replaces it."""
    if settings.get("omitDefaults") or not any(_HAS_DEFAULTS.match(name or "") for name in (written_model, model)):
        return {}
    if budget := (settings.get("thinking") or {}).get("budget_tokens"):
        return {"max_tokens": budget + 1024}
    # Anthropic's models take a temperature or a top_p, not both.
    return {"max_tokens": 1024} | ({} if "claude" in model and "top_p" in settings else {"temperature": 0})


def generate_config(settings: dict[str, Any], model: str) -> GenerateConfig:
    """Inspect's form of all settings but the tools.

    Raises:
        Unsupported: A setting has no counterpart, has a value that Inspect rejects, or would log a secret.
    """
    settings = settings | settings.get("generationConfig", {})
    if unknown := settings.keys() - REQUEST_SETTINGS - set(_OTHER_SETTINGS.split()):
        raise Unsupported(f"These provider settings are not supported: {', '.join(sorted(unknown))}.")
    if reasons := _OPENAI_REASONING.search(model):
        settings = {name: value for name, value in settings.items() if name not in ("temperature", "max_tokens")}
    values = {ours: settings[name] for ours, names in _RENAMED.items() for name in names if name in settings}
    if reasons and "max_completion_tokens" in settings:
        values["max_tokens"] = settings["max_completion_tokens"]
    if "stop_seqs" in values:
        values["stop_seqs"] = as_list(values["stop_seqs"])
    values.setdefault("reasoning_effort", settings.get("reasoning", {}).get("effort"))
    values["reasoning_tokens"] = settings.get("thinking", {}).get("budget_tokens")
    headers = {name: value for name, value in settings.get("headers", {}).items() if not _is_bearer(name, value)}
    body = dict(settings.get("passthrough", {}))
    for name, value in (headers | body).items():
        if is_secret_name(name) or "{{" in str(value):
            raise Unsupported(f"{name} looks like a secret or has a template in it, and it would be logged as written.")
    try:
        values |= _response_format(settings.get("response_format"), body, model)
        return GenerateConfig.model_validate(values | {"extra_headers": headers or None, "extra_body": body or None})
    except ValidationError as error:
        first = error.errors()[0]
        raise Unsupported(
            f"The provider setting {first['loc'][0]} is not supported as given: {first['msg']}."
        ) from None


def _is_bearer(name: str, value: Any) -> bool:
    """Such a header is passed as the model's key, which is not logged."""
    return name.lower() == "authorization" and str(value).startswith("Bearer ")


def _response_format(form: Any, body: dict[str, Any], model: str) -> dict[str, Any]:
    kind = form.get("type") if isinstance(form, dict) else form
    if kind in (None, "text"):
        return {}
    if kind == "json_object" and not model.startswith(("anthropic/", "google/", "bedrock/", "mistral/")):
        body["response_format"] = form
        return {}
    if kind != "json_schema":
        raise Unsupported(f"The response_format {kind} is not supported for {model}.")
    form = form.get("json_schema", form)
    schema = JSONSchema.model_validate(form.get("schema"))
    return {
        "response_schema": ResponseSchema(name=form.get("name", "reply"), json_schema=schema, strict=form.get("strict"))
    }


def tools(settings: dict[str, Any]) -> list[ToolInfo]:
    """The function tools, written in OpenAI's, Anthropic's or Google's form."""
    return [_tool(function) for function in _functions(settings)]


def tool_schemas(settings: dict[str, Any]) -> dict[str, Any]:
    """The whole schema of each tool's arguments, by the tool's name."""
    return {function["name"]: _parameters(function) for function in _functions(settings)}


def _functions(settings: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for entry in as_list(settings.get("tools")):
        for tool in as_list(entry):
            if not isinstance(tool, dict) or tool.get("type", "function") not in ("function", "custom"):
                name = tool["type"] if isinstance(tool, dict) else tool
                raise Unsupported(f"The tool {name} is not supported; functions written as data are.")
            yield from tool.get("functionDeclarations") or [tool.get("function", tool)]


def _parameters(function: dict[str, Any]) -> dict[str, Any]:
    return function.get("parameters") or function.get("input_schema") or {}


def _tool(function: dict[str, Any]) -> ToolInfo:
    if "name" not in function:
        raise Unsupported(f"The tool {', '.join(function)} is not supported; functions with a name are.")
    try:
        parameters = ToolParams.model_validate({"additionalProperties": None} | _lower_types(_parameters(function)))
    except ValidationError as error:
        raise BisectError(f"The tool {function['name']} has bad parameters: {error.errors()[0]['msg']}.") from None
    return ToolInfo(
        name=function["name"], description=function.get("description") or function["name"], parameters=parameters
    )


def _lower_types(schema: Any) -> Any:
    """Google writes `OBJECT` for `object`."""
    if not isinstance(schema, dict):
        return schema
    return {k: v.lower() if k == "type" and isinstance(v, str) else _lower_types(v) for k, v in schema.items()}


def tool_choice(settings: dict[str, Any]) -> ToolChoice | None:
    """Which tool the model must call, if any."""
    choice = settings.get("tool_choice")
    if isinstance(choice, dict):
        if name := choice.get("function", choice).get("name"):
            return ToolFunction(name)
        choice = choice.get("type") or choice.get("mode")
    known: dict[Any, ToolChoice | None] = {None: None, "auto": "auto", "none": "none", "required": "any", "any": "any"}
    if choice not in known:
        raise Unsupported(f"The tool_choice {choice} is not supported.")
    return known[choice]


def unsent_keywords(settings: dict[str, Any]) -> set[str]:
    """Keywords in the tools' and the reply's schemas that Inspect leaves out of a request."""

    def extras(schema: Any) -> Iterator[str]:
        if isinstance(schema, dict):
            yield from schema.keys() - JSONSchema.model_fields.keys() - {"$schema", "title"}
            nested = [schema.get("items"), schema.get("additionalProperties"), *schema.get("anyOf", [])]
            for inner in [*nested, *schema.get("properties", {}).values()]:
                yield from extras(inner)

    form = settings.get("response_format")
    schemas = [_parameters(function) for function in _functions(settings)]
    schemas += [form.get("json_schema", form).get("schema")] if isinstance(form, dict) else []
    strict = {"strict" for function in _functions(settings) if function.get("strict")}
    return {keyword for schema in schemas for keyword in extras(schema)} | strict
