"""A provider's tools, written in OpenAI's, Anthropic's, Google's or Bedrock's form."""

from collections.abc import Iterator
from typing import Any

from inspect_ai.tool import ToolChoice, ToolFunction, ToolInfo, ToolParams
from inspect_ai.util import JSONSchema
from pydantic import ValidationError

from ....errors import BisectError
from ..documents import as_list
from ..problems import Unsupported
from .bodies import WireFormat


def written_tools(settings: dict[str, Any]) -> list[dict[str, Any]]:
    """Every tool as it is written. The older `functions` and Bedrock Nova's `toolConfig` count too."""
    entries = as_list(settings.get("tools") or (settings.get("toolConfig") or {}).get("tools"))
    found = [tool for entry in entries for tool in as_list(entry)]
    found += [{"type": "function", "function": each} for each in as_list(settings.get("functions"))]
    for tool in found:
        if not isinstance(tool, dict):
            raise Unsupported(f"The tool {tool} is not supported. Write it as JSON or YAML.")
    return found


def functions_of(tool: dict[str, Any]) -> list[dict[str, Any]]:
    """The functions that a tool declares. A tool that the service runs itself, such as a web search, has none."""
    if tool.get("type", "function") not in ("function", "custom"):
        return []
    declared = tool.get("functionDeclarations") or tool.get("function_declarations")
    return [each for each in declared or [tool.get("function") or tool.get("toolSpec") or tool] if "name" in each]


def tool_schemas(settings: dict[str, Any]) -> dict[str, Any]:
    """The whole schema of each function's arguments, by its name."""
    return {each["name"]: _parameters(each) for tool in written_tools(settings) for each in functions_of(tool)}


def _parameters(function: dict[str, Any]) -> dict[str, Any]:
    bedrock = function.get("inputSchema", {}).get("json")
    return function.get("parameters") or function.get("input_schema") or bedrock or {}


def tool_info(function: dict[str, Any]) -> ToolInfo:
    try:
        parameters = ToolParams.model_validate({"additionalProperties": None} | lower_types(_parameters(function)))
    except ValidationError as error:
        raise BisectError(f"The tool {function['name']} has bad parameters: {error.errors()[0]['msg']}.") from None
    description = function.get("description") or function["name"]
    return ToolInfo(name=function["name"], description=description, parameters=parameters)


def lower_types(schema: Any) -> Any:
    """Google writes `OBJECT` for `object`."""
    if not isinstance(schema, dict):
        return schema
    return {k: v.lower() if k == "type" and isinstance(v, str) else lower_types(v) for k, v in schema.items()}


def in_own_form(tool: dict[str, Any], api: WireFormat) -> dict[str, Any]:
    """A tool as promptfoo sends it. It converts OpenAI's chat form for the other APIs, and sends any other as it is."""
    if api == "chat" or not (function := tool.get("function")):
        return tool
    if api == "responses":
        return {"type": "function", **function}
    schema = _parameters(function)
    named = {key: function[key] for key in ("name", "description") if key in function}
    if api == "anthropic":
        return named | {"input_schema": schema or {"type": "object", "properties": {}}}
    return {"functionDeclarations": [named | ({"parametersJsonSchema": schema} if schema else {})]}


def tool_choice(choice: Any) -> ToolChoice | None:
    """Which tool the model must call, if any."""
    if isinstance(choice, dict):
        if name := (choice.get("function") or choice.get("tool") or choice).get("name"):
            return ToolFunction(name)
        choice = choice.get("type") or choice.get("mode") or next(iter(choice), None)
    known: dict[Any, ToolChoice | None] = {None: None, "auto": "auto", "none": "none", "required": "any", "any": "any"}
    if choice not in known:
        raise Unsupported(f"The tool_choice {choice} is not supported.")
    return known[choice]


def unsent_keywords(schema: Any) -> Iterator[str]:
    """The keywords that Inspect leaves out when it rebuilds a schema."""
    if isinstance(schema, dict):
        yield from schema.keys() - JSONSchema.model_fields.keys() - {"$schema", "title"}
        nested = [schema.get("items"), schema.get("additionalProperties"), *schema.get("anyOf", [])]
        for inner in [*nested, *schema.get("properties", {}).values()]:
            yield from unsent_keywords(inner)
