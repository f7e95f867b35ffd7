"""A simulated model for an agent. It knows nothing of its tools but their descriptions."""

import re

from inspect_ai.model import ChatMessage, GenerateConfig, ModelAPI, ModelOutput, ModelUsage
from inspect_ai.tool import ToolChoice, ToolInfo


class SimulatedToolUser(ModelAPI):
    """Passes the question to the tool whose description shares most words with it, and submits what that says.

    If the question holds a number, it first thinks aloud for a turn.
    """

    async def generate(
        self, input: list[ChatMessage], tools: list[ToolInfo], tool_choice: ToolChoice, config: GenerateConfig
    ) -> ModelOutput:
        question, last = next(message.text for message in input if message.role == "user"), input[-1]
        if last.role == "tool":
            output = ModelOutput.for_tool_call(self.model_name, "submit", {"answer": last.text}, content="")
        elif not tools or (last.text == question and re.search(r"\d", question)):
            output = ModelOutput.from_content(self.model_name, "Let me look that up.")
        else:
            tool = max(tools, key=lambda tool: len(_words(tool.description) & _words(question)))
            arguments = dict.fromkeys(tool.parameters.required, question)
            output = ModelOutput.for_tool_call(self.model_name, tool.name, arguments, content="")
        sent = sum(len(message.text.split()) for message in input)
        answered = len(f"{output.completion} {output.message.tool_calls or ''}".split())
        output.usage = ModelUsage(input_tokens=sent, output_tokens=answered, total_tokens=sent + answered)
        return output


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]{4,}", text.lower()))
