"""A Hugging Face model on the CPU, for answers of one token.

Inspect's `hf` provider reads the whole prompt for every sample. This one reads the turns that samples share once, and
keeps each request's next-token distribution. Every call still draws its own token from that distribution.
"""

import copy
from functools import cache, lru_cache
from typing import Any

import torch
from inspect_ai.model import ChatMessage, GenerateConfig, ModelAPI, ModelOutput, ModelUsage, modelapi
from inspect_ai.tool import ToolChoice, ToolInfo
from transformers import AutoModelForCausalLM, AutoTokenizer

Tokens = tuple[int, ...]


@modelapi(name="one-token")
class OneToken(ModelAPI):
    async def generate(
        self, input: list[ChatMessage], tools: list[ToolInfo], tool_choice: ToolChoice, config: GenerateConfig
    ) -> ModelOutput:
        tokenizer, _ = _load(self.model_name)
        chat = [{"role": message.role, "content": message.text} for message in input]
        shared = tokenizer.apply_chat_template(chat[:-1], tokenize=False)
        whole = tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
        prefix, rest = (tuple(tokenizer.encode(text)) for text in (shared, whole.removeprefix(shared)))
        logits = _next_logits(self.model_name, prefix, rest)
        temperature = 1.0 if config.temperature is None else config.temperature
        token = torch.multinomial(torch.softmax(logits / temperature, 0), 1) if temperature else logits.argmax()
        output = ModelOutput.from_content(self.model_name, tokenizer.decode(int(token)))
        read = len(prefix + rest)
        output.usage = ModelUsage(input_tokens=read, output_tokens=1, total_tokens=read + 1)
        return output


@cache
def _load(name: str) -> tuple[Any, Any]:
    torch.seed()
    return AutoTokenizer.from_pretrained(name), AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)


@lru_cache(maxsize=32)
@torch.no_grad()
def _read_prefix(name: str, prefix: Tokens) -> Any:
    return _load(name)[1](torch.tensor([prefix]), use_cache=True, logits_to_keep=1).cache


@lru_cache(maxsize=4096)
@torch.no_grad()
def _next_logits(name: str, prefix: Tokens, rest: Tokens) -> torch.Tensor:
    state = copy.deepcopy(_read_prefix(name, prefix))
    return _load(name)[1](torch.tensor([rest]), cache=state, logits_to_keep=1).logits[0, -1]
