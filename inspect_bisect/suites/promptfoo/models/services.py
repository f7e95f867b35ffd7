"""The services that promptfoo's provider ids name."""

import re
from typing import Literal, NamedTuple

RequestRules = Literal[
    "chat", "azure", "responses", "anthropic", "gemini", "bedrock", "converse", "mistral", "ollama", "cohere", "vercel"
]


class Service(NamedTuple):
    """How to reach one service, and how promptfoo talks to it.

    Attributes:
        dialect: The rules by which promptfoo turns a provider's `config` into a request.
        prefix: What stands before the model in Inspect's name for it.
        key_variable: The environment variable that holds the key.
        url: The address of its OpenAI-compatible API, where Inspect does not know it.
        fields: Settings that promptfoo copies into the request for this service alone.
        reasoning: A pattern for the service's own reasoning models.
        max_tokens: promptfoo's default limit for a model that does not reason.
    """

    dialect: RequestRules
    prefix: str
    key_variable: str = ""
    url: str = ""
    fields: str = ""
    reasoning: str = "(?!)"
    max_tokens: int | None = 1024


def _compatible(name: str, key_variable: str, url: str = "", fields: str = "") -> Service:
    return Service("chat", f"openai-api/{name}", key_variable, url, fields)


_NEEDS_RESPONSES = (
    r"gpt-(5\.([6-9]|\d\d)|[6-9]|daybreak|rosalind)|(o\d|gpt-5[\d.]*)-(pro|codex|deep)|codex-mini|computer-use"
)
_PERPLEXITY_FIELDS = """
    search_domain_filter search_recency_filter search_after_date_filter search_before_date_filter search_mode
    return_related_questions return_images web_search_options
"""
_VERCEL_URL = "https://ai-gateway.vercel.sh/v1"
# promptfoo passes every setting on to some services, whichever the model.
_PASSED_ON = "top_k min_p repetition_penalty max_completion_tokens reasoning reasoning_effort parallel_tool_calls"
# By the start of a promptfoo id. The first match wins.
_SERVICES = {
    f"openai:responses|openai(?=:({_NEEDS_RESPONSES}|o4-mini-deep))": Service("responses", "openai", "OPENAI_API_KEY"),
    "openai(:chat)?": Service("chat", "openai", "OPENAI_API_KEY"),
    "azure(openai)?:responses": Service("responses", "openai/azure", "AZURE_API_KEY"),
    "azure(openai)?:chat": Service("azure", "openai/azure", "AZURE_API_KEY", fields="data_sources dataSources"),
    "anthropic(:messages)?": Service("anthropic", "anthropic", "ANTHROPIC_API_KEY"),
    "google": Service("gemini", "google", "GOOGLE_API_KEY"),
    "vertex(:chat)?(?=:claude)": Service("anthropic", "anthropic/vertex"),
    "vertex(:chat)?": Service("gemini", "google/vertex"),
    "bedrock:converse": Service("converse", "bedrock"),
    # These two families do not answer on the Converse API.
    r"bedrock(?!:xai\.grok-|:openai\.(?!gpt-oss))": Service("bedrock", "bedrock"),
    "mistral(:chat)?": Service("mistral", "mistral", "MISTRAL_API_KEY", "https://api.mistral.ai/v1"),
    "ollama(:chat|:completion)?": Service("ollama", "ollama", "OLLAMA_API_KEY"),
    "groq": Service(
        "chat",
        "groq",
        "GROQ_API_KEY",
        "https://api.groq.com/openai/v1",
        fields="reasoning_format include_reasoning compound_custom search_settings",
        reasoning="gpt-oss|qwen|deepseek-r1",
    ),
    "xai": Service(
        "chat",
        "grok",
        "XAI_API_KEY",
        "https://api.x.ai/v1",
        "search_parameters",
        "grok-(3-mini|4|code)(?!.*non-reason)",
    ),
    "perplexity": Service("chat", "perplexity", "PERPLEXITY_API_KEY", "https://api.perplexity.ai", _PERPLEXITY_FIELDS),
    "openrouter": Service("chat", "openrouter", "OPENROUTER_API_KEY", fields="transforms models route provider"),
    "togetherai(:chat)?": Service("chat", "together", "TOGETHER_API_KEY", fields=_PASSED_ON),
    "deepseek": Service("chat", "deepseek", "DEEPSEEK_API_KEY", max_tokens=None),
    "fireworks": Service("chat", "fireworks", "FIREWORKS_API_KEY"),
    "aimlapi(:chat)?": _compatible("aimlapi", "AIML_API_KEY", "https://api.aimlapi.com/v1"),
    "alibaba|dashscope": _compatible(
        "dashscope", "DASHSCOPE_API_KEY", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1"
    ),
    "cerebras": _compatible("cerebras", "CEREBRAS_API_KEY", "https://api.cerebras.ai/v1", _PASSED_ON),
    "cloudflare-ai:chat": _compatible("cloudflare", "CLOUDFLARE_API_KEY", fields=_PASSED_ON),
    "cohere(:chat)?": Service(
        "cohere", "openai-api/cohere", "COHERE_API_KEY", "https://api.cohere.ai/compatibility/v1"
    ),
    "cometapi(:chat)?": _compatible("cometapi", "COMETAPI_KEY", "https://api.cometapi.com/v1"),
    "docker(:chat)?": _compatible("docker", "DOCKER_MODEL_RUNNER_API_KEY", "http://localhost:12434/engines/v1"),
    "novita(:chat)?": _compatible("novita", "NOVITA_API_KEY", "https://api.novita.ai/openai/v1"),
    "nvidia": _compatible("nvidia", "NVIDIA_API_KEY", "https://integrate.api.nvidia.com/v1"),
    "databricks": _compatible("databricks", "DATABRICKS_TOKEN"),
    "(huggingface|hf):chat": _compatible("huggingface", "HF_TOKEN", "https://router.huggingface.co/v1"),
    "helicone": _compatible("helicone", "HELICONE_API_KEY", "http://localhost:8080/ai"),
    "hyperbolic": _compatible("hyperbolic", "HYPERBOLIC_API_KEY", "https://api.hyperbolic.xyz/v1"),
    "litellm(:chat)?": _compatible("litellm", "LITELLM_API_KEY", "http://localhost:4000")._replace(max_tokens=None),
    "llamaapi(:chat)?": _compatible("llamaapi", "LLAMA_API_KEY", "https://api.llama.com/compat/v1"),
    "nscale(:chat)?": _compatible("nscale", "NSCALE_SERVICE_TOKEN", "https://inference.api.nscale.com/v1", _PASSED_ON),
    "truefoundry": _compatible("truefoundry", "TRUEFOUNDRY_API_KEY", "https://llm-gateway.truefoundry.com"),
    "vercel(:chat)?": Service("vercel", "openai-api/vercel", "VERCEL_AI_GATEWAY_API_KEY", _VERCEL_URL),
    "voyage(?=:voyage)": _compatible("voyage", "VOYAGE_API_KEY", "https://api.voyageai.com/v1"),
}
_NOT_CHAT = re.compile(
    r"(completion|embeddings?|image|audio|video|voice|assistant|realtime|moderation|transcription|agents?(-api)?|live"
    r"|kb|responses|mantle|codex(?!-mini)[\w-]*|chatkit|claude-agent-sdk|claude-code|tts|speech|decisions)(:|$)"
)


def find_service(provider_id: str) -> tuple[Service | None, str]:
    """The service that an id names, if it is a chat model of one that we have, and the model's name there."""
    for start, service in _SERVICES.items():
        if match := re.fullmatch(f"(?:{start}):(?P<name>.+)", provider_id):
            return None if _NOT_CHAT.match(match["name"]) else service, match["name"]
    return None, ""
