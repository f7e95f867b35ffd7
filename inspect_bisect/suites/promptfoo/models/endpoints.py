"""A provider that is ready to be called, and the call."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from inspect_ai.model import ChatMessage, GenerateConfig, Model, ModelOutput, ModelUsage, get_model_info

from ....runners.inspect.prices import listed_price
from ..config import Config
from ..documents import map_strings
from ..references import inline_files
from ..secrets import hiding
from .bodies import sending
from .dialects import translate
from .providers import ECHO, Provider
from .services import Service
from .translation import COMMON, READ_ELSEWHERE, Translation

# These describe tools and the reply's form. They may name a test's vars, so they are worked out for each sample.
PER_SAMPLE = (
    "tools",
    "tool_choice",
    "response_format",
    "functions",
    "function_call",
    "output_format",
    "responseSchema",
)
_MAY_NAME_VARS = ("systemInstruction", "reasoning", "reasoning_effort")
_TEST_OPTIONS = ("prefix", "suffix", "transform", "postprocess", "transformVars", "provider", "rubricPrompt")
_HAS_CHAT_DEFAULTS = re.compile(
    r"(openai|openai-api|anthropic|mistral|groq|openrouter|together|deepseek|grok|perplexity|fireworks)/|bedrock/.*claude"
)


@dataclass(frozen=True)
class Endpoint:
    """A provider with the model that answers for it, which is its own or the one given by `--model`."""

    provider: Provider
    model: Model = field(repr=False)

    @property
    def settings(self) -> dict[str, Any]:
        """The provider's settings. Those of `echo` or of a provider that we lack mean nothing to a model."""
        return self.provider.settings if self.provider.service else {}

    def translate(self, settings: dict[str, Any]) -> Translation:
        if service := self.provider.service:
            return translate(settings, service, self.model, self.provider.env)
        usual = {"omitDefaults": not _HAS_CHAT_DEFAULTS.match(str(self.model))}
        return translate(usual | settings, Service("chat", ""), self.model, self.provider.env)

    @property
    def varying(self) -> list[str]:
        """The names of the settings that are worked out for each sample."""
        return [*PER_SAMPLE, *(name for name in _MAY_NAME_VARS if re.search(r"\{[{%]", str(self.settings.get(name))))]

    def generate_config(self) -> GenerateConfig:
        """The settings that are the same for every sample."""
        fixed = {name: value for name, value in self.settings.items() if name not in self.varying}
        return self.translate(fixed).generate_config()

    def overrides(self, options: dict[str, Any], folder: Path) -> dict[str, Any]:
        """The provider settings among a test's `options`. promptfoo hands all of them over, and most go unread."""
        written = inline_files({name: value for name, value in options.items() if name not in _TEST_OPTIONS}, folder)
        unread = (
            self.translate(self.settings | written).left.keys() - READ_ELSEWHERE - COMMON - {"mcp"} if written else ()
        )
        return {name: value for name, value in written.items() if name not in unread}

    def sample_settings(self, overrides: dict[str, Any], variables: dict[str, Any], config: Config) -> dict[str, Any]:
        """The provider's settings under those of a prompt or a test, with the test's vars filled in."""
        settings = self.settings | inline_files(overrides, config.folder)
        for name in settings.keys() & {*PER_SAMPLE, *_MAY_NAME_VARS}:
            settings[name] = map_strings(settings[name], lambda value: config.templates.render(value, variables))
        return dict(settings)

    async def generate(
        self, messages: list[ChatMessage], settings: dict[str, Any], is_tasks: bool = False
    ) -> ModelOutput:
        """Call the model with one sample's settings.

        Args:
            is_tasks: The provider's own settings are the task's, where a flag such as `--temperature` may have
                replaced them. Only what differs for this sample is then laid over them.
        """
        request = self.translate(settings)
        config = request.generate_config()
        if is_tasks:
            usual = dict(self.generate_config())
            config = GenerateConfig(**{name: value for name, value in config if value != usual[name]})
        if request.api == "responses":
            config.reasoning_summary = "none"  # Inspect would spend a call to see if summaries are allowed.
        with hiding(self.model.api.api_key), sending(request.exact | request.body, self.model):
            return await self.model.generate(messages, request.tools, request.tool_choice, config)

    def cost(self, usage: ModelUsage | None) -> float | None:
        """What a reply cost in dollars: by the config's prices, else Inspect's, else those of genai-prices."""
        if usage is None:
            return None
        written = {"cost": 0} if str(self.model) == ECHO else self.provider.settings
        sent, prices = (
            usage.total_tokens - usage.output_tokens,
            [written.get(name, written.get("cost")) for name in ("inputCost", "outputCost")],
        )
        if None not in prices:
            return float(str(prices[0])) * sent + float(str(prices[1])) * usage.output_tokens
        if (info := get_model_info(self.model)) and info.cost:
            return usage.total_cost or 0
        return listed_price(str(self.model), usage, any_provider=True)
