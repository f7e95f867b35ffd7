"""Which settings each of promptfoo's providers reads, and its defaults. Each rule follows promptfoo 0.126's source."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from inspect_ai.model import Model
from inspect_ai.tool import ToolFunction

from ..code import js
from ..documents import as_list, parse_json
from . import tools
from .bodies import WireFormat, wire_format
from .services import RequestRules, Service
from .translation import Translation

_OPENAI_REASONING = re.compile(r"/(ft:)?(o[134]|gpt-[5-9]|gpt-daybreak|gpt-rosalind|codex-mini)")
# These take no sampling settings and no thinking budget. From version 5 on they also think unless told not to.
_ADAPTIVE_CLAUDE = re.compile(r"claude-(opus-4[-.][7-9](?!\d)|(?P<thinks>[a-z]+-[5-9](?!\d)|mythos|fable))")
# These, and the older models that Google redirects to them, take no sampling settings.
_FIXED_GEMINI = re.compile(r"gemini-(2\.5-(pro|flash)$|3\.[5-9]-flash|[4-9]|flash-(lite-)?latest)")
_TOOL_BETAS = {"web_fetch_20250910": "web-fetch-2025-09-10", "memory_20250818": "context-management-2025-06-27"}


def translate(settings: dict[str, Any], service: Service, model: Model, env: Mapping[str, str]) -> Translation:
    """A provider's settings, written for a service, as a request to the model that answers."""
    rules, written_api = _DIALECTS[service.dialect]
    api = wire_format(model)
    request = Translation(dict(settings), env, str(model), api, native=api is not None and api == written_api)
    headers = request.take("headers") or {}
    # A bearer token is passed as the model's key, which is not logged.
    headers = {name: value for name, value in headers.items() if not _is_bearer(name, value)}
    request.config |= {"extra_headers": headers or None, "max_retries": request.take("maxRetries")}
    request.offer_tools()
    request.body |= request.taken(service.fields)
    rules(request, service)
    if stop := request.config.get("stop_seqs"):
        request.config["stop_seqs"] = as_list(stop)
    return request


def _is_bearer(name: str, value: Any) -> bool:
    return name.lower() == "authorization" and str(value).startswith("Bearer ")


def _chat(request: Translation, service: Service) -> None:
    take, config = request.take, request.config
    named = f"{request.model}/{request.left.get('modelName', '')}"
    reasons = take("isReasoningModel", "o1") or _OPENAI_REASONING.search(named)
    if reasons or re.search(service.reasoning, request.model):
        limit = take("max_completion_tokens", variable="OPENAI_MAX_COMPLETION_TOKENS")
        if service.dialect == "azure" or service.prefix == "groq":
            limit = limit or take("max_tokens", default=1024 if reasons and "gpt-6" not in named else None)
        config["reasoning_effort"] = take("reasoning_effort", default="medium" if service.dialect == "azure" else None)
        # Inspect renames the limit only for the models that it knows by name.
        if limit and request.native and not _OPENAI_REASONING.search(request.model):
            request.body["max_completion_tokens"] = limit
        else:
            config["max_tokens"] = limit
    else:
        config["max_tokens"] = take("max_tokens", variable="OPENAI_MAX_TOKENS", default=service.max_tokens)
        config["reasoning_effort"] = take("reasoning_effort") if "gpt-oss" in request.model else None
    if _takes_temperature(request, reasons):
        config["temperature"] = take("temperature", variable="OPENAI_TEMPERATURE", default=0)
    for name in ("top_p", "presence_penalty", "frequency_penalty"):
        config[name] = take(name, variable=f"OPENAI_{name.upper()}")
    config |= {"seed": take("seed"), "stop_seqs": take("stop")}
    if re.search("/gpt-[5-9]", named):
        request.body |= request.taken("verbosity")
    if service.dialect == "azure":
        config["system_message"] = take("systemPrompt")
    if "cerebras/" in request.model and "max_completion_tokens" in request.body:
        config["max_tokens"] = None
    if "truefoundry/" in request.model:
        names = {"metadata": "X-TFY-METADATA", "loggingConfig": "X-TFY-LOGGING-CONFIG"}
        own = {names[name]: js.stringify(value) for name, value in request.taken(" ".join(names)).items()}
        config["extra_headers"] = (config["extra_headers"] or {}) | own or None
    if "databricks/" in request.model and (context := take("usageContext")):
        request.exact["usage_context"] = context
    if "audio" in request.model:
        audio = {"voice": "alloy", "format": "wav"}
        request.body |= {"modalities": take("modalities") or ["text", "audio"], "audio": take("audio") or audio}
    _openai(request)


def _takes_temperature(request: Translation, reasons: object) -> bool:
    if reasons:
        return "/gpt-6" in request.model and request.config["reasoning_effort"] == "none"
    return not _ADAPTIVE_CLAUDE.search(request.model)


def _responses(request: Translation, service: Service) -> None:
    take, config = request.take, request.config
    reasons = take("isReasoningModel", "o1") or _OPENAI_REASONING.search(request.model)
    usual = take(variable="OPENAI_MAX_TOKENS", default=None if reasons else 1024)
    variable = "OPENAI_MAX_COMPLETION_TOKENS" if reasons else ""
    config["max_tokens"] = take("max_output_tokens", variable=variable) or usual
    if reasons:
        reasoning = {"effort": take("reasoning_effort")} | (take("reasoning") or {})
        config |= {"reasoning_effort": reasoning.pop("effort"), "verbosity": take("verbosity")}
        request.body |= {"reasoning": reasoning} if reasoning else {}
    if _takes_temperature(request, reasons):
        config["temperature"] = take("temperature", variable="OPENAI_TEMPERATURE", default=0)
    if config.get("reasoning_effort") in (None, "none"):
        config["top_p"] = take("top_p", variable="OPENAI_TOP_P")
    config |= {"system_message": take("instructions"), "parallel_tool_calls": take("parallel_tool_calls")}
    request.body |= request.taken("max_tool_calls previous_response_id truncation")
    request.label("include")
    _openai(request, strict=True)


def _openai(request: Translation, strict: bool | None = None) -> None:
    request.ask_for_format(request.take("response_format"), strict)
    request.label("user metadata store service_tier safety_identifier")
    request.label("prompt_cache_key prompt_cache_options prompt_cache_retention")
    request.body |= request.take("passthrough") or {}


def _cohere(request: Translation, service: Service) -> None:
    """Inspect calls Cohere's OpenAI-compatible API, which has no `k`, `documents` or the like."""
    take = request.take
    request.config |= request.taken("max_tokens seed presence_penalty frequency_penalty")
    request.config |= {"temperature": take("temperature", default=0.3), "top_p": take("p", default=0.75)}
    request.config |= {"stop_seqs": take("stop_sequences"), "system_message": take("preamble")}
    request.ask_for_format(take("response_format"))


def _vercel(request: Translation, service: Service) -> None:
    take = request.take
    request.config |= {"temperature": take("temperature"), "max_tokens": take("maxTokens"), "top_p": take("topP")}
    request.config["stop_seqs"] = take("stopSequences")
    request.lack("topK")


def _mistral(request: Translation, service: Service) -> None:
    take = request.take
    request.config |= request.taken("temperature top_p presence_penalty frequency_penalty parallel_tool_calls")
    request.config |= {"max_tokens": take("max_tokens", default=1024), "stop_seqs": take("stop")}
    request.body |= request.taken("random_seed safe_prompt prompt_mode reasoning_effort prediction guardrails")
    request.label("metadata prompt_cache_key")
    request.ask_for_format(take("response_format"))


def _ollama(request: Translation, service: Service) -> None:
    """Inspect calls Ollama's OpenAI-compatible API, which has no `top_k`, `num_ctx` or the like."""
    take = request.take
    request.config |= request.taken("temperature top_p seed presence_penalty frequency_penalty")
    think = take("think")
    request.config |= {"max_tokens": take("num_predict"), "stop_seqs": take("stop")}
    request.config["reasoning_effort"] = {True: "medium", False: "none"}.get(think, think)
    if form := take("format"):
        request.ask_for_format({"type": "json_object"} if form == "json" else {"type": "json_schema", "schema": form})
    request.take("keep_alive")
    request.lack("top_k passthrough")


def _anthropic(request: Translation, service: Service) -> None:
    take, config = request.take, request.config
    thinking, sampling = _claude(request, "ANTHROPIC")
    config |= {"stop_seqs": take("stop_sequences"), "effort": take("effort")}
    form, betas = take("output_format"), take("beta") or []
    if request.native:
        request.body |= sampling | ({"thinking": thinking} if thinking else {})
        request.exact |= {"output_config": {"format": form}} if form else {}
        request.exact |= _anthropic_choice(request)
        offered = request.exact.get("tools", [])
        betas += [_TOOL_BETAS[tool["type"]] for tool in offered if tool.get("type") in _TOOL_BETAS]
        betas += ["structured-outputs-2025-11-13"] * bool(form or any(tool.get("strict") for tool in offered))
        if betas:
            headers = config["extra_headers"] or {}
            config["extra_headers"] = headers | {
                "anthropic-beta": ",".join([*betas, *as_list(headers.get("anthropic-beta"))])
            }
    else:
        config |= sampling | _thinking_config(thinking, config["effort"])
        request.ask_for_format(form)
    request.label("metadata service_tier cache_control")
    request.body |= take("extra_body") or {}


def _claude(request: Translation, stem: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """Set the token limit, and return the thinking and sampling settings that this Claude model takes."""
    take, adaptive = request.take, _ADAPTIVE_CLAUDE.search(request.model)
    thinking = take("thinking") or {}
    if adaptive and thinking.get("type") == "enabled":
        thinking = {key: value for key, value in thinking.items() if key != "budget_tokens"} | {"type": "adaptive"}
    thinks = thinking.get("type") != "disabled" if thinking else bool(adaptive and adaptive["thinks"])
    limit = take("max_tokens", variable=f"{stem}_MAX_TOKENS") or (2048 if thinks else 1024)
    budget = thinking.get("budget_tokens", 0)
    request.config["max_tokens"] = limit if limit > budget else budget + 1024
    if adaptive:
        return thinking, {}
    if thinks:
        return thinking, {"top_p": min(1, max(0.95, take("top_p")))} if "top_p" in request.left else {}
    sampling = request.taken("top_p top_k")
    if "top_p" not in sampling:
        sampling["temperature"] = take("temperature", variable=f"{stem}_TEMPERATURE") or 0
    return thinking, sampling


def _thinking_config(thinking: dict[str, Any], effort: str | None) -> dict[str, Any]:
    """Anthropic's `thinking` in Inspect's terms. Anthropic's own default effort is high."""
    efforts = {"adaptive": effort or "high", "disabled": "none"}
    return {
        "reasoning_tokens": thinking.get("budget_tokens"),
        "reasoning_effort": efforts.get(thinking.get("type", "")),
    }


def _anthropic_choice(request: Translation) -> dict[str, Any]:
    if isinstance(choice := request.tool_choice, ToolFunction):
        return {"tool_choice": {"type": "tool", "name": choice.name}}
    return {"tool_choice": {"type": choice}} if choice else {}


def _gemini(request: Translation, service: Service) -> None:
    take, config = request.take, request.config
    written = request.taken("temperature topP topK stopSequences maxOutputTokens") | (take("generationConfig") or {})
    written = {re.sub(r"_(\w)", lambda letter: letter[1].upper(), name): value for name, value in written.items()}
    if _FIXED_GEMINI.search(request.model):
        request.left |= {name: written.pop(name) for name in ("temperature", "topP", "topK") if name in written}
    portable = {"temperature": "temperature", "top_p": "topP", "top_k": "topK", "max_tokens": "maxOutputTokens"}
    config |= {ours: written.pop(theirs, None) for ours, theirs in (portable | {"stop_seqs": "stopSequences"}).items()}
    if schema := take("responseSchema"):
        written |= {
            "responseSchema": parse_json(schema, "responseSchema") if isinstance(schema, str) else schema,
            "responseMimeType": "application/json",
        }
    if "responseSchema" in written and not request.native:
        request.ask_for_format({"type": "json_schema", "schema": tools.lower_types(written.pop("responseSchema"))})
        written.pop("responseMimeType", None)
    request.body |= {"generationConfig": written} if written else {}
    if safety := take("safetySettings"):
        listed = [
            {"category": each["category"], "threshold": each.get("threshold") or each["probability"]} for each in safety
        ]
        request.body["safetySettings"] = listed
    elif request.native:
        request.exact["safetySettings"] = []  # Inspect would switch Google's filters off.
    instruction = take("systemInstruction")
    is_parts = isinstance(instruction, dict)
    config["system_message"] = "\n".join(part["text"] for part in instruction["parts"]) if is_parts else instruction
    if tool_config := take("toolConfig", "tool_config"):
        request.body["toolConfig"] = tool_config
    request.body |= take("passthrough") or {}


def _bedrock(request: Translation, service: Service) -> None:
    """Inspect calls every Bedrock model through the Converse API, so each family's names are mapped to that."""
    take, config = request.take, request.config
    family = f"{take('inferenceModelType') or ''} {request.model}"
    request.left |= (take("interfaceConfig") or {}) | (take("textGenerationConfig") or {})
    extra = dict(take("additionalModelRequestFields") or {})
    config["effort"] = take("effort") or extra.pop("output_config", {}).get("effort")
    request.left |= {f"additionalModelRequestFields.{name}": value for name, value in extra.items()}
    if choice := (take("toolConfig") or {}).get("toolChoice"):
        request.tool_choice = tools.tool_choice(choice)
    config["stop_seqs"] = take("stopSequences", "stop", "stop_sequences")
    if service.dialect == "bedrock" and "claude" in family:
        thinking, sampling = _claude(request, "AWS_BEDROCK")
        config |= sampling | _thinking_config(thinking, config["effort"])
        return
    config |= _thinking_config(take("thinking") or {}, config["effort"])
    reasoning = take("reasoningConfig") or {}
    nova_effort = reasoning.get("maxReasoningEffort") if reasoning.get("type") == "enabled" else None
    config["reasoning_effort"] = take("reasoning_effort") or nova_effort or config["reasoning_effort"]
    limit = temperature = None
    if service.dialect == "bedrock" and not nova_effort:
        limit = 1024 if re.search(r"llama|mistral|titan|cohere\.command-(text|light)", family) else None
        temperature = 0.7 if "qwen" in family else 0.1 if "gpt-oss" in request.model else 0
    limits = ("maxTokens", "max_tokens", "max_completion_tokens", "max_gen_len", "max_new_tokens", "maxTokenCount")
    config["max_tokens"] = take(*limits, variable="AWS_BEDROCK_MAX_TOKENS", default=limit)
    config["temperature"] = take("temperature", variable="AWS_BEDROCK_TEMPERATURE", default=temperature)
    config |= {"top_p": take("topP", "top_p", variable="AWS_BEDROCK_TOP_P"), "top_k": take("topK", "top_k")}
    request.lack("presence_penalty frequency_penalty seed")


# Each dialect's rules, and the API that they are written for.
_DIALECTS: dict[RequestRules, tuple[Callable[[Translation, Service], None], WireFormat | None]] = {
    "chat": (_chat, "chat"),
    "azure": (_chat, "chat"),
    "mistral": (_mistral, "chat"),
    "ollama": (_ollama, "chat"),
    "cohere": (_cohere, "chat"),
    "vercel": (_vercel, "chat"),
    "responses": (_responses, "responses"),
    "anthropic": (_anthropic, "anthropic"),
    "gemini": (_gemini, "gemini"),
    "bedrock": (_bedrock, None),
    "converse": (_bedrock, None),
}
