"""What a reply costs in dollars: by Inspect's price for its model, or else by that of genai-prices."""

from contextlib import suppress

from inspect_ai.model import ModelUsage, get_model_info

# Inspect's name for each provider whose own prices are listed, with the name that they are listed under.
_PROVIDERS = {"grok": "x-ai", "bedrock": "aws", "azureai": "azure", "cf": "cloudflare"} | {
    name: name
    for name in (
        "openai",
        "anthropic",
        "google",
        "mistral",
        "groq",
        "together",
        "fireworks",
        "openrouter",
        "perplexity",
    )
}


def tokens_sent(usage: ModelUsage) -> int:
    return usage.input_tokens + (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)


def billed(model: str, usage: ModelUsage) -> float | None:
    return listed_price(model, usage) if usage.total_cost is None else usage.total_cost


def price_without_cache(model: str, sent: int, answered: int) -> float | None:
    """What these tokens cost if none is cached. Otherwise a prompt would look cheap for having been sent before."""
    if (info := get_model_info(model)) and info.cost:
        return (sent * info.cost.input + answered * info.cost.output) / 1e6
    return listed_price(model, ModelUsage(input_tokens=sent, output_tokens=answered))


def listed_price(model: str, usage: ModelUsage, any_provider: bool = False) -> float | None:
    provider, _, name = model.partition("/")
    if provider not in _PROVIDERS and not any_provider:
        return None
    from genai_prices import Usage, calc_price  # It loads every price, so only when one is needed.

    used = Usage(
        input_tokens=tokens_sent(usage),
        cache_read_tokens=usage.input_tokens_cache_read,
        cache_write_tokens=usage.input_tokens_cache_write,
        output_tokens=usage.output_tokens,
    )
    with suppress(LookupError):
        if any_provider:
            return float(calc_price(used, name.rpartition("/")[2]).total_price)
        return float(calc_price(used, name, provider_id=_PROVIDERS[provider]).total_price)
    return None
