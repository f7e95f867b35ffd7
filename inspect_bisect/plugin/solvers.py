"""Twins of Inspect's prompt solvers that send any subset of a change's hunks."""

from collections.abc import Callable
from typing import Any

from inspect_ai.model import ChatMessageSystem
from inspect_ai.solver import Generate, Solver, TaskState, solver


@solver
def system_message(good: str, bad: str, hunks: Any = "all", **params: Any) -> Solver:
    """Insert a system message, as Inspect's `system_message` does.

    Args:
        good: The file of the version that works, or `REV:path`.
        bad: The file of the version under suspicion.
        hunks: The hunks to apply, such as `3`, `1,3`, `1-8`, `none` or `all`.
        **params: Values for the template, beside the sample's metadata and store.
    """
    fill = _template(good, bad, hunks)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        last = max((index for index, message in enumerate(state.messages) if message.role == "system"), default=-1)
        state.messages.insert(last + 1, ChatMessageSystem(content=fill(state, params)))
        return state

    return solve


@solver
def prompt_template(good: str, bad: str, hunks: Any = "all", **params: Any) -> Solver:
    """Put the user's message into a template at `{prompt}`, as Inspect's `prompt_template` does.

    Args:
        good: The file of the version that works, or `REV:path`.
        bad: The file of the version under suspicion.
        hunks: The hunks to apply, such as `3`, `1,3`, `1-8`, `none` or `all`.
        **params: Values for the template, beside the sample's metadata and store.
    """
    fill = _template(good, bad, hunks)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        state.user_prompt.text = fill(state, {"prompt": state.user_prompt.text} | params)
        return state

    return solve


def _template(good: str, bad: str, hunks: Any) -> Callable[[TaskState, dict[str, Any]], str]:
    from ..commands.render import render
    from ..errors import BisectError
    from ..runners.inspect.active import swap_source
    from ..runners.inspect.private import format_template

    files = render(good, bad, hunks)
    if len(files) != 1:
        raise BisectError(f"{good} and {bad} differ in {len(files)} files, and one is needed here. Name the file.")
    (source,) = files.values()

    def fill(state: TaskState, params: dict[str, Any]) -> str:
        # Inspect reads a template file with universal newlines.
        template = swap_source(source).replace("\r\n", "\n")
        return format_template(template, state.metadata | dict(state.store.items()) | params)

    return fill
