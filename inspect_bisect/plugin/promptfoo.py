"""The task that runs a promptfoo config, and promptfoo's offline `echo` model."""

from pathlib import Path
from typing import Any

from inspect_ai import Task, task
from inspect_ai.model import ChatMessage, GenerateConfig, ModelAPI, ModelOutput, ModelUsage, modelapi
from inspect_ai.tool import ToolChoice, ToolInfo
from rich.markup import escape

from ..errors import BisectError


@task
def promptfoo(
    config: str = "promptfooconfig.yaml",
    prompt: str | None = None,
    provider: str | None = None,
    skip_unsupported: bool = False,
    base_url: str | None = None,
    embedding: str | None = None,
    provider_changes: dict[str, Any] | None = None,
) -> Task:
    """Run a promptfoo config, with promptfoo's verdicts.

    Args:
        config: The config file, or a file of results from `promptfoo eval -o results.json`.
        prompt: The label of the only prompt to run. By default all run.
        provider: The label of the only provider to run. By default all run.
        skip_unsupported: Leave out the assertions that are not supported, instead of refusing the config.
        base_url: Another address for the config's providers.
        embedding: The provider that embeds texts for `similar`, such as `sentence-transformers:all-MiniLM-L6-v2`.
        provider_changes: An `id` and settings that replace those of the config's only provider. None removes one.
    """
    from ..runners.inspect import private
    from ..suites.promptfoo import promptfoo_task
    from ..suites.promptfoo.problems import offering_promptfoo_itself

    try:
        with offering_promptfoo_itself(Path(config)):
            return promptfoo_task(
                Path(config), prompt, provider, skip_unsupported, base_url, embedding, provider_changes
            )
    except BisectError as error:
        # Inspect prints this kind without a traceback.
        raise private.PrerequisiteError(escape(str(error))) from None


@modelapi(name="promptfoo-echo")
class Echo(ModelAPI):
    """Replies with what it was sent. It counts words as tokens."""

    async def generate(
        self, input: list[ChatMessage], tools: list[ToolInfo], tool_choice: ToolChoice, config: GenerateConfig
    ) -> ModelOutput:
        output = ModelOutput.from_content(self.model_name, "\n".join(message.text for message in input))
        words = len(output.completion.split())
        output.usage = ModelUsage(input_tokens=words, output_tokens=words, total_tokens=2 * words)
        return output
