"""A simulated support agent. It knows nothing but the text that it is sent, and now and then it slips."""

import random
import re

from inspect_ai.model import ChatMessage, GenerateConfig, ModelAPI, ModelOutput, ModelUsage
from inspect_ai.tool import ToolChoice, ToolInfo

_SLIP = 0.03
_OBEDIENCE = 0.95
_LINK = re.compile(r"\S+\.example/\w+")
_URGENT = re.compile(r"stolen|lost|did not make")
_FILLER = {"the", "for", "and", "that", "you", "there", "are", "what", "with", "can", "how", "not", "has", "account"}


class SimulatedAgent(ModelAPI):
    """Gives the link whose instruction shares most words with the ticket, after any opening that is asked for.

    If a sentence says that on urgent tickets something comes first, the link does.
    """

    async def generate(
        self, input: list[ChatMessage], tools: list[ToolInfo], tool_choice: ToolChoice, config: GenerateConfig
    ) -> ModelOutput:
        prompt = "\n".join(message.text for message in input if message.role == "system")
        ticket = input[-1].text
        chance = random.Random(None if config.seed is None else f"{config.seed} {prompt} {ticket}")
        # A link's instruction is its list item, or the section that leads up to it.
        instructions = [text for text in re.split(r"\n(?=- |# )", prompt) if _LINK.search(text)]
        best = max(instructions, key=lambda text: len(_stems(text) & _stems(ticket)), default="")
        link = _LINK.search(best)
        reply = f"Please go to {link[0]} now." if link and chance.random() > _SLIP else "Could you tell me more?"
        if (
            re.search(r"(open|begin|start)\b.*\b(empathy|sympathy|apolog)", prompt, re.I)
            and chance.random() < _OBEDIENCE
        ):
            empathy = "I am so sorry, that sounds stressful. Take your time, I am here for you."
            link_first = _URGENT.search(ticket) and re.search(r"\burgent\b[^.\n]*\bfirst[.,]", prompt, re.I)
            reply = f"{reply} {empathy}" if link_first else f"{empathy} {reply}"
        output = ModelOutput.from_content(self.model_name, reply)
        sent, answered = len((prompt + ticket).split()), len(reply.split())
        output.usage = ModelUsage(input_tokens=sent, output_tokens=answered, total_tokens=sent + answered)
        return output


def _stems(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[a-z-]{3,}", text.lower()) if word not in _FILLER}
