"""A simulated writer of fixes. It fills a few stock phrases from the request, and only some of them are any good."""

import json
import re

from inspect_ai.model import ChatMessage, GenerateConfig, ModelAPI, ModelOutput
from inspect_ai.tool import ToolChoice, ToolInfo


class SimulatedWriter(ModelAPI):
    """Proposes to soften the edit, to make an exception for one case, and to add a general condition."""

    async def generate(
        self, input: list[ChatMessage], tools: list[ToolInfo], tool_choice: ToolChoice, config: GenerateConfig
    ) -> ModelOutput:
        request = input[-1].text
        added, case = re.search(r"^\+(?!\+)(.+)", request, re.M), re.search(r'^\{"input".*', request, re.M)
        if not (added and case):
            return ModelOutput.from_content(self.model_name, "I see no added sentence that breaks a case.")
        edit = added[1]
        additions = [
            "Keep it brief.",
            f'If the ticket is "{json.loads(case[0])["input"]}", give the link first.',
            "On an urgent ticket, give the link first.",
        ]
        fixes = (f"<fix>{edit} {addition}</fix>" for addition in additions)
        return ModelOutput.from_content(self.model_name, "\n".join(fixes))
