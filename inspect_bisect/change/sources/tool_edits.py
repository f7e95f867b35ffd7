"""How the tools of two requests differ: in their descriptions, which are text, and in the rest."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from .ordering import is_reordered
from .renames import ALIKE, likeness
from .requests import Toolset, tool_stem, toolset

if TYPE_CHECKING:
    from inspect_ai.tool import ToolInfo

TOOLS = "tools."
"""Starts the name of every setting hunk that edits a tool."""
WHOLE, NAME, SCHEMA = "", "name", "parameters"

ToolData = dict[str, Any]


class ToolEdit(NamedTuple):
    """One difference in a tool, other than in a description.

    Attributes:
        names: The tool's good and bad name.
        part: `WHOLE` for a tool that one side lacks, `NAME`, `parameters.X` for one parameter, or `SCHEMA` for what
            the schema holds beside its parameters.
        before: The good value, or None.
        after: The bad value, or None.
        spared: The agents whose tool of this name is the same on both sides.
    """

    names: tuple[str, str]
    part: str
    before: Any
    after: Any
    spared: frozenset[Toolset] = frozenset()

    @property
    def name(self) -> str:
        return f"{TOOLS}{self.names[1]}.{self.part}".removesuffix(".")

    @property
    def is_parameter(self) -> bool:
        return self.part.startswith(f"{SCHEMA}.")

    def value_in(self, tool: ToolData) -> Any:
        """What a tool has for this part."""
        if not self.is_parameter:
            return {WHOLE: self.before or self.after, NAME: tool["name"], SCHEMA: _outline(tool)}[self.part]
        names = (value["name"] for value in (self.after, self.before) if value)
        name = next((name for name in names if name in _properties(tool)), None)
        return None if name is None else _parameter(tool, name, described=not (self.before and self.after))

    def written(self, tool: ToolData, value: Any) -> ToolData:
        """A tool with another value for this part."""
        if self.part == NAME:
            return tool | {"name": value}
        required = tool[SCHEMA].get("required", [])
        if self.part == SCHEMA:
            return tool | {SCHEMA: value | {"properties": _properties(tool), "required": required}}
        old = (self.value_in(tool) or {}).get("name", "")
        entries = [(name, schema, name in required) for name, schema in _properties(tool).items()]
        at = next((index for index, entry in enumerate(entries) if entry[0] == old), len(entries))
        described = {"description": _properties(tool).get(old, {}).get("description")}
        entries[at : at + 1] = [(value["name"], described | _schema(value), not value["optional"])] if value else []
        properties = {name: schema for name, schema, _ in entries}
        required = [name for name, _, is_required in entries if is_required]
        return tool | {SCHEMA: tool[SCHEMA] | {"properties": properties, "required": required}}

    def refused(self, calls: Iterable[Mapping[str, Any]]) -> Mapping[str, Any] | None:
        """The arguments of a call that fits the good version of this parameter, and does not fit the bad one."""
        for arguments in calls if self.is_parameter else ():
            given = [value for name, value in arguments.items() if self.before and name == self.before["name"]]
            if _accepts(self.before, given) and not _accepts(self.after, given):
                return arguments
        return None


class Description(NamedTuple):
    """The description of a tool or a parameter that both sides have, with its stem on each."""

    stems: tuple[str, str]
    good: str
    bad: str


class ToolComparison(NamedTuple):
    """The tools of two requests that stand in the same place in their logs."""

    toolsets: frozenset[Toolset]
    descriptions: list[Description]
    edits: list[ToolEdit]
    reordered: list[str]
    """The tools that have changed places, or whose parameters have."""


def as_data(tool: "ToolInfo") -> ToolData:
    return tool.model_dump(mode="json", exclude_none=True, include={"name", "description", SCHEMA})


def compare_tools(good: Sequence["ToolInfo"], bad: Sequence["ToolInfo"]) -> ToolComparison:
    old, new = ({tool.name: as_data(tool) for tool in tools} for tools in (good, bad))
    partners = _same_tools(old, new)
    comparison = ToolComparison(frozenset({toolset(good), toolset(bad)}), [], [], [])
    before, after = [partners[name] for name in old if name in partners], [n for n in new if n in partners.values()]
    comparison.reordered.extend(name for name, other in zip(after, before, strict=True) if name != other)
    for was, now in partners.items():
        comparison.reordered.extend([now] * is_reordered(old[was], new[now]))
        found = list(_differences(old[was], new[now]))
        comparison.descriptions.extend(each for each in found if isinstance(each, Description))
        comparison.edits.extend(each for each in found if isinstance(each, ToolEdit))
    comparison.edits.extend(ToolEdit((name, name), WHOLE, old[name], None) for name in old if name not in partners)
    added = (name for name in new if name not in partners.values())
    comparison.edits.extend(ToolEdit((name, name), WHOLE, None, new[name]) for name in added)
    return comparison


def _same_tools(old: Mapping[str, ToolData], new: Mapping[str, ToolData]) -> dict[str, str]:
    """The new name of each tool that stayed. One was renamed if its description or its parameters are alike."""

    def resemblance(was: str, now: str) -> float:
        same_parameters = bool(_properties(old[was])) and _properties(old[was]).keys() == _properties(new[now]).keys()
        return likeness(old[was]["description"], new[now]["description"]) + ALIKE * same_parameters

    partners = {name: name for name in old if name in new}
    pairs = [(was, now) for was in old if was not in new for now in new if now not in old]
    for was, now in sorted(pairs, key=lambda pair: -resemblance(*pair)):
        if resemblance(was, now) >= ALIKE and was not in partners and now not in partners.values():
            partners[was] = now
    return partners


def _differences(good: ToolData, bad: ToolData) -> Iterator[Description | ToolEdit]:
    names = good["name"], bad["name"]
    yield Description((tool_stem(names[0]), tool_stem(names[1])), good["description"], bad["description"])
    if names[0] != names[1]:
        yield ToolEdit(names, NAME, *names)
    old, new = _properties(good), _properties(bad)
    gone, added = [name for name in old if name not in new], [name for name in new if name not in old]
    is_renaming = [old[name].get("type") for name in gone] == [new[name].get("type") for name in added]
    partners = {name: name for name in old if name in new}
    partners.update(zip(gone, added, strict=True) if is_renaming else ())
    for was, now in partners.items():
        stems = tool_stem(names[0], was), tool_stem(names[1], now)
        yield Description(stems, old[was].get("description", ""), new[now].get("description", ""))
        if (before := _parameter(good, was)) != (after := _parameter(bad, now)):
            yield ToolEdit(names, f"{SCHEMA}.{now}", before, after)
    if not is_renaming:
        yield from (ToolEdit(names, f"{SCHEMA}.{name}", _parameter(good, name, True), None) for name in gone)
        yield from (ToolEdit(names, f"{SCHEMA}.{name}", None, _parameter(bad, name, True)) for name in added)
    if _outline(good) != _outline(bad):
        yield ToolEdit(names, SCHEMA, _outline(good), _outline(bad))


def _properties(tool: ToolData) -> dict[str, Any]:
    return dict(tool[SCHEMA].get("properties", {}))


def _outline(tool: ToolData) -> dict[str, Any]:
    return {key: value for key, value in tool[SCHEMA].items() if key not in ("properties", "required")}


def _parameter(tool: ToolData, name: str, described: bool = False) -> dict[str, Any]:
    schema = {key: value for key, value in _properties(tool)[name].items() if described or key != "description"}
    return {"name": name, **schema, "optional": name not in tool[SCHEMA].get("required", [])}


def _schema(parameter: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in parameter.items() if key not in ("name", "optional")}


def _accepts(parameter: dict[str, Any] | None, given: list[Any]) -> bool:
    if parameter is None or not given:
        return not given and (parameter is None or parameter["optional"])
    return fits(given[0], _schema(parameter))


def fits(value: Any, schema: dict[str, Any]) -> bool:
    """Whether a value is valid under a schema. As in Inspect, a `$ref` is not followed."""
    from jsonschema import Draft7Validator

    return Draft7Validator(_without_references(schema)).is_valid(value)


def _without_references(schema: Any) -> Any:
    if isinstance(schema, dict):
        return {key: _without_references(value) for key, value in schema.items() if key != "$ref"}
    return list(map(_without_references, schema)) if isinstance(schema, list) else schema
