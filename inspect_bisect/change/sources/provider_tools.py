"""The `tools` of a promptfoo provider, as one setting for each difference in them."""

from collections.abc import Mapping
from typing import Any

from .ordering import differ
from .tool_edits import TOOLS

_Tool = dict[str, Any]


def tool_settings(good: Any, bad: Any) -> dict[str, tuple[Any, Any]]:
    """Both values of each difference, under a name such as `tools.refund.description`.

    Empty if those would not add up to the change, as when the tools are in a file or have changed places.
    """
    old, new = _by_name(good), _by_name(bad)
    gone, added = [name for name in old if name not in new], [name for name in new if name not in old]
    was = {name: name for name in new if name in old}
    was.update(zip(added, gone, strict=True) if len(gone) == len(added) else ())
    settings: dict[str, tuple[Any, Any]] = {}
    for name, tool in new.items():
        if name not in was:
            settings[f"{TOOLS}{name}"] = None, tool
            continue
        before, after = _function(old[was[name]]), _function(tool)
        keys = (key for key in after | before if differ(before.get(key), after.get(key)))
        settings |= {f"{TOOLS}{name}.{key}": (before.get(key), after.get(key)) for key in keys}
    settings |= {f"{TOOLS}{name}": (old[name], None) for name in gone if name not in was.values()}
    adds_up = old and new and changed_tools(bad, {name: values[0] for name, values in settings.items()}) == good
    return settings if adds_up else {}


def changed_tools(tools: list[_Tool], changes: Mapping[str, Any]) -> list[_Tool]:
    """The tools with other values for some of those settings. None removes a tool or a key."""
    named = dict[str, _Tool | None](_by_name(tools))
    for setting, value in changes.items():
        name, _, key = setting.removeprefix(TOOLS).partition(".")
        if not key:
            named[name] = value
        elif tool := named.get(name):
            function = {own: item for own, item in (_function(tool) | {key: value}).items() if item is not None}
            named[name] = tool | {"function": function} if "function" in tool else function
    return [tool for tool in named.values() if tool]


def _function(tool: _Tool) -> _Tool:
    """OpenAI's chat form wraps what the other forms hold directly."""
    return tool["function"] if isinstance(tool.get("function"), dict) else tool


def _by_name(tools: Any) -> dict[str, _Tool]:
    """Empty unless each tool is written out, with a name of its own."""
    written = [tool for tool in tools if isinstance(tool, dict)] if isinstance(tools, list) else []
    named = {str(_function(tool)["name"]): tool for tool in written if "name" in _function(tool)}
    return named if named and len(named) == len(tools) else {}
