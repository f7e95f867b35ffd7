"""Route a support ticket to one of four queues. The 60 tickets are model-written and model-labelled."""

import re
from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.model import ChatMessageAssistant, ChatMessageSystem, ChatMessageUser, GenerateConfig
from inspect_ai.scorer import match
from inspect_ai.solver import Generate, Solver, TaskState, generate, solver

DATA = Path(__file__).parents[1] / "examples" / "routing"
MESSAGES = {"user": ChatMessageUser, "assistant": ChatMessageAssistant}


@solver
def few_shot(prompt: str) -> Solver:
    """The text before the first `user:` line is the system message, and the lines after it are chat turns."""
    system, *turns = re.split(r"^(user|assistant): ", (DATA / prompt).read_text(encoding="utf-8"), flags=re.M)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        examples = [MESSAGES[role](content=text.strip()) for role, text in zip(turns[::2], turns[1::2], strict=True)]
        state.messages = [ChatMessageSystem(content=system.strip()), *examples, *state.messages]
        return state

    return solve


@task
def routing(prompt: str = "bad.md", local: str | None = None) -> Task:
    """
    Args:
        prompt: A file in `examples/routing`.
        local: A Hugging Face model to run on this machine's CPU in place of `--model`. Needs the `local` extra.
    """
    if local:
        import one_token  # noqa: F401  Registers the provider.
    return Task(
        dataset=json_dataset(str(DATA / "cases.jsonl")),
        solver=[few_shot(prompt), generate()],
        scorer=match(location="exact"),
        config=GenerateConfig(max_tokens=1, temperature=1.0),
        model=f"one-token/{local}" if local else None,
    )
