"""A provider that is ready to be called, and the call."""

from dataclasses import dataclass, field
from typing import Any

from inspect_ai.model import ChatMessage, GenerateConfig, Model, ModelOutput, ModelUsage, get_model_info

from ..config import Config
from ..documents import map_strings
from ..references import inline_files
from ..secrets import hiding
from . import settings as translate
from .providers import ECHO, Provider


@dataclass(frozen=True)
class Endpoint:
    """A provider with the model that answers for it, which is its own or the one given by `--model`."""

    provider: Provider
    model: Model = field(repr=False)

    @property
    def settings(self) -> dict[str, Any]:
        """The provider's settings over promptfoo's defaults. Those of `echo` or an unknown provider mean nothing."""
        written_model = self.provider.model_name
        written = self.provider.settings if written_model not in (None, ECHO) else {}
        return translate.default_settings(written, written_model, str(self.model)) | written

    def generate_config(self) -> GenerateConfig:
        """The settings that are the same for every sample."""
        fixed = {name: value for name, value in self.settings.items() if name not in translate.PER_SAMPLE}
        return translate.generate_config(fixed, str(self.model))

    def sample_settings(self, overrides: dict[str, Any], variables: dict[str, Any], config: Config) -> dict[str, Any]:
        """The tools and response format with a test's vars filled in, and what a prompt or a test overrides."""
        overrides = {name: value for name, value in overrides.items() if name in translate.REQUEST_SETTINGS}
        own = {name: value for name, value in self.settings.items() if name in translate.PER_SAMPLE}
        merged = own | inline_files(overrides, config.folder)
        return dict(map_strings(merged, lambda value: config.templates.render(value, variables), leave=("headers",)))

    async def generate(
        self, messages: list[ChatMessage], settings: dict[str, Any], base: GenerateConfig
    ) -> ModelOutput:
        """Call the model with one sample's settings laid over `base`."""
        config = base.merge(translate.generate_config(settings, str(self.model)))
        tools, tool_choice = translate.tools(settings), translate.tool_choice(settings)
        with hiding(self.model.api.api_key):
            return await self.model.generate(messages, tools, tool_choice, config)

    @property
    def has_prices(self) -> bool:
        return bool(self._prices() or ((info := get_model_info(self.model)) and info.cost))

    def cost(self, usage: ModelUsage | None) -> float | None:
        """What a reply cost in dollars, by the config's prices or else Inspect's."""
        if usage and (prices := self._prices()):
            return prices[0] * (usage.total_tokens - usage.output_tokens) + prices[1] * usage.output_tokens
        return usage.total_cost if usage else None

    def _prices(self) -> list[float]:
        written = {"cost": 0} if str(self.model) == ECHO else self.provider.settings
        prices = [written.get(name, written.get("cost")) for name in ("inputCost", "outputCost")]
        return [] if None in prices else [float(str(price)) for price in prices]
