"""Shows the model a variant's tools, and turns its calls into calls of the tools that the task really has."""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from inspect_ai.model import ChatMessage, ModelOutput
from inspect_ai.tool import ToolCall, ToolInfo, ToolParams

from ....change.sources.requests import toolset
from ....change.sources.tool_edits import NAME, SCHEMA, WHOLE, ToolData, ToolEdit, as_data, fits
from ..active import ToolSwaps
from .matching import Unswappable


@dataclass
class _Disguise:
    """One tool as the task has it and as the model sees it. `parameters` gives the own name of each renamed one."""

    own: ToolData
    shown: ToolData
    parameters: dict[str, str] = field(default_factory=dict)

    def as_shown(self, call: ToolCall) -> ToolCall:
        names = {own: shown for shown, own in self.parameters.items()}
        return replace(call, function=self.shown["name"], arguments=_renamed(call.arguments, names))

    def as_own(self, call: ToolCall) -> ToolCall:
        own, shown = self.own[SCHEMA], self.shown[SCHEMA]
        defaults = {
            name: schema["default"]
            for name, schema in shown["properties"].items()
            if "default" in schema and own["properties"].get(self.parameters.get(name, name), schema) != schema
        }
        arguments = _renamed(defaults | call.arguments, self.parameters)
        if fits(call.arguments, shown) and not fits(arguments, own):
            raise Unswappable(
                f"The model called {call.function} as this variant describes it, and the task's own tool does not take "
                "that call. Give two git revisions, which can run the old code."
            )
        return replace(call, function=self.own["name"], arguments=arguments)


class ShownTools:
    """The tools of one request under a variant.

    Attributes:
        tools: What to send.
        found: The names of the edits of which the request held either version.
    """

    def __init__(self, tools: Sequence[ToolInfo], edits: Sequence[ToolEdit], reverted: Collection[str]) -> None:
        self.tools: list[ToolInfo] = []
        self.found: set[str] = set()
        self._disguises: list[_Disguise] = []
        self._by_own_name: dict[str, ToolInfo] = {}
        edits = [edit for edit in edits if toolset(tools) not in edit.spared]
        for tool in tools:
            own = [edit for edit in edits if tool.name in edit.names]
            if shown := self._show(tool, own, reverted) if own else tool:
                self.tools.append(shown)
                self._by_own_name[tool.name] = shown

    def swaps(self, originals: Iterable[ToolInfo]) -> ToolSwaps:
        """How the tools to send differ from those that the task gave."""
        swaps: ToolSwaps = {}
        for tool in originals:
            if (shown := self._by_own_name.get(tool.name)) is None:
                swaps[tool.name] = None
                continue
            # As JSON, since the order of a schema's fields matters.
            own = {key: json.dumps(value) for key, value in as_data(tool).items()}
            if edits := {key: value for key, value in as_data(shown).items() if json.dumps(value) != own[key]}:
                swaps[tool.name] = edits
        return swaps

    def history(self, messages: Iterable[ChatMessage]) -> list[ChatMessage]:
        """The conversation with its earlier calls as the model made them."""
        by_name = {each.own["name"]: each for each in self._disguises}
        shown = []
        for message in messages:
            if message.role == "assistant" and any(call.function in by_name for call in message.tool_calls or []):
                calls = [
                    by_name[call.function].as_shown(call) if call.function in by_name else call
                    for call in message.tool_calls or []
                ]
                message = message.model_copy(update={"tool_calls": calls})
            elif message.role == "tool" and message.function in by_name:
                message = message.model_copy(update={"function": by_name[message.function].shown["name"]})
            shown.append(message)
        return shown

    def for_task(self, output: ModelOutput) -> ModelOutput:
        """A copy of an output whose calls the task can run. The log keeps the original."""
        by_name = {each.shown["name"]: each for each in self._disguises}
        output = output.model_copy(deep=True) if by_name else output
        for message in (choice.message for choice in output.choices if by_name and choice.message.tool_calls):
            message.tool_calls = [
                by_name[call.function].as_own(call) if call.function in by_name else call
                for call in message.tool_calls or []
            ]
        return output

    def _show(self, tool: ToolInfo, edits: Sequence[ToolEdit], reverted: Collection[str]) -> ToolInfo | None:
        disguise = _Disguise(as_data(tool), as_data(tool))
        for edit in edits:
            sent, wanted = edit.value_in(disguise.own), edit.before if edit.name in reverted else edit.after
            if sent not in (edit.before, edit.after):
                continue
            self.found.add(edit.name)
            if edit.part == WHOLE and wanted is None:
                return None
            if sent != wanted:
                disguise.shown = edit.written(disguise.shown, wanted)
            if edit.is_parameter and sent and wanted:
                disguise.parameters[wanted["name"]] = sent["name"]
        if disguise.shown != disguise.own:
            self._disguises.append(disguise)
            parameters = ToolParams.model_validate({"additionalProperties": None} | disguise.shown[SCHEMA])
            tool = tool.model_copy(update={NAME: disguise.shown[NAME], SCHEMA: parameters})
        return tool


def _renamed(arguments: dict[str, Any], names: dict[str, str]) -> dict[str, Any]:
    return {names.get(name, name): value for name, value in arguments.items()}
