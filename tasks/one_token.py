"""A Hugging Face model on the CPU, for answers of one token.

Inspect's `hf` provider reads the whole prompt for every sample. This one reads the turns that samples share once, reads
their last turns in batches, and keeps each request's next-token distribution. Every call still draws its own token from
that distribution. The model must attend to its whole context in every layer, as the Llama family does.
"""

import copy
from collections import OrderedDict
from functools import cache
from itertools import takewhile
from typing import Any

import anyio
import torch
from inspect_ai.model import ChatMessage, GenerateConfig, ModelAPI, ModelOutput, ModelUsage, modelapi
from inspect_ai.tool import ToolChoice, ToolInfo
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

Tokens = tuple[int, ...]

KEPT_PREFIXES = 128  # About 40 MB each for `examples/routing` on SmolLM2-360M.
BATCH_SIZE = 20  # Attention over a batch grows with the square of its length.
GATHER_SECONDS = 0.1


@modelapi(name="one-token")
class OneToken(ModelAPI):
    async def generate(
        self, input: list[ChatMessage], tools: list[ToolInfo], tool_choice: ToolChoice, config: GenerateConfig
    ) -> ModelOutput:
        local = _load(self.model_name)
        chat = [{"role": message.role, "content": message.text} for message in input]
        shared = local.tokenizer.apply_chat_template(chat[:-1], tokenize=False)
        whole = local.tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
        prefix, rest = (tuple(local.tokenizer.encode(text)) for text in (shared, whole.removeprefix(shared)))
        logits = await local.read(prefix).next_logits(rest)
        temperature = 1.0 if config.temperature is None else config.temperature
        token = torch.multinomial(torch.softmax(logits / temperature, 0), 1) if temperature else logits.argmax()
        output = ModelOutput.from_content(self.model_name, local.tokenizer.decode(int(token)))
        read = len(prefix + rest)
        output.usage = ModelUsage(input_tokens=read, output_tokens=1, total_tokens=read + 1)
        return output


class Prefix:
    """The shared turns of a prompt, already read, and the logits of the last turns that have followed them."""

    def __init__(self, model: Any, state: DynamicCache) -> None:
        self.state = state
        self._model = model
        self._logits: dict[Tokens, torch.Tensor] = {}
        self._waiting: set[Tokens] = set()

    async def next_logits(self, rest: Tokens) -> torch.Tensor:
        if rest not in self._logits:
            self._waiting.add(rest)
            await anyio.sleep(GATHER_SECONDS)
        while rest not in self._logits:
            batch = list(self._waiting)[:BATCH_SIZE]
            self._logits.update(zip(batch, self._read_together(batch), strict=True))
            self._waiting.difference_update(batch)
        return self._logits[rest]

    @torch.no_grad()
    def _read_together(self, batch: list[Tokens]) -> torch.Tensor:
        """Lays the turns end to end, with a mask that lets each see only the prefix and itself."""
        start = self.state.get_seq_length()
        own = torch.block_diag(*(torch.ones(len(rest), len(rest)).tril() for rest in batch))
        visible = torch.cat([torch.ones(len(own), start), own], dim=1).bool()
        return self._model(
            torch.tensor([[token for rest in batch for token in rest]]),
            position_ids=torch.tensor([[start + place for rest in batch for place in range(len(rest))]]),
            attention_mask=visible[None, None],
            cache=copy.deepcopy(self.state),
            logits_to_keep=torch.tensor([len(rest) for rest in batch]).cumsum(0) - 1,
        ).logits[0]


class LocalModel:
    def __init__(self, name: str) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        # bfloat16 is seven times slower on a processor without instructions for it.
        self._model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32, attn_implementation="sdpa")
        self._prefixes: OrderedDict[Tokens, Prefix] = OrderedDict()

    def read(self, tokens: Tokens) -> Prefix:
        if tokens not in self._prefixes:
            self._prefixes[tokens] = Prefix(self._model, self._state_after(tokens))
        self._prefixes.move_to_end(tokens)
        if len(self._prefixes) > KEPT_PREFIXES:
            self._prefixes.popitem(last=False)
        return self._prefixes[tokens]

    @torch.no_grad()
    def _state_after(self, tokens: Tokens) -> DynamicCache:
        """Variants of a prompt begin alike, so this reads on from the kept prefix that agrees for longest."""
        same, closest = max(((_agreement(tokens, kept), kept) for kept in self._prefixes), default=(0, ()))
        state = copy.deepcopy(self._prefixes[closest].state) if closest else DynamicCache()
        state.crop(same - len(closest))
        if same < len(tokens):
            self._model(torch.tensor([tokens[same:]]), cache=state, logits_to_keep=1)
        return state


def _agreement(one: Tokens, other: Tokens) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))))


@cache
def _load(name: str) -> LocalModel:
    torch.seed()
    return LocalModel(name)
