"""What a task may use to work with the evaluator."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

TASK_NOTE = "inspect_bisect_note"
"""The key in a task's metadata of a caveat that every result on it must carry."""

source_swap: ContextVar[Callable[[str], str] | None] = ContextVar("inspect_bisect_source_swap", default=None)

ToolSwaps = dict[str, dict[str, Any] | None]
"""By a tool's own name, the fields that the swap replaced in it, or None if the swap left the tool out."""

tool_swaps: ContextVar[ToolSwaps | None] = ContextVar("inspect_bisect_tool_swaps", default=None)
"""A task that sends its own copy of the tools puts a dictionary here, which the swap fills in for each request."""


def swap_source(source: str) -> str:
    """The text to use in place of a prompt's unrendered source. Outside a variant, the source itself.

    A solver that calls this before it renders needs no search of its requests, so any template language works.
    """
    swap = source_swap.get()
    return swap(source) if swap else source
