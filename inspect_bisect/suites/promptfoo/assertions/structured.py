"""Assertions on JSON and tool calls."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ....errors import BisectError
from ..code import js
from ..documents import parse_yaml
from ..models.tools import lower_types
from .given import Given, Grade
from .schemas import Schema

# A model that is stuck on one character can nest deeper than the YAML parser's stack.
_MAX_DEPTH = 100
_STRING_OR_COMMENT = re.compile(r"""("(?:\\.|[^"\\])*"|'[^'\n]*')|(?<!:)//.*""")


def is_json(given: Given) -> Grade:
    schema = _schema(given)
    if (data := js.parse(given.text)) is js.UNDEFINED:
        return Grade(False, "The output is not JSON.")
    if schema and (fault := schema.fault(data)):
        return Grade(False, f"The output is JSON that breaks the schema: {fault}.")
    return Grade(True, "The output is JSON that fits the schema." if schema else "The output is JSON.")


def contains_json(given: Given) -> Grade:
    schema = _schema(given)
    faults = [schema and schema.fault(found) for found in json_objects(given.text)]
    if not faults:
        return Grade(False, "The output holds no JSON object.")
    if all(faults):
        return Grade(False, f"No JSON object in the output fits the schema: {faults[0]}.")
    return Grade(True, f"The output holds a JSON object{' that fits the schema' if schema else ''}.")


def valid_tool_calls(given: Given) -> Grade:
    calls = given.output.get("tool_calls") if isinstance(given.output, dict) else given.output
    if not isinstance(calls, list) or not calls:
        return Grade(False, "The output has no tool call.")
    for call in calls:
        match call:
            case {"function": {"name": str(name), "arguments": str(arguments)}} if name in given.attempt.tools:
                if (data := js.parse(arguments)) is js.UNDEFINED:
                    return Grade(False, f"The arguments for {name} are not JSON.")
                if fault := Schema(lower_types(given.attempt.tools[name])).fault(data):
                    return Grade(False, f"The arguments for {name} are wrong: {fault}.")
            case _:
                return Grade(False, f"{js.stringify(call)} is not a call to one of the provider's tools.")
    return Grade(True, "Every tool call fits its tool.")


def valid_function_call(given: Given) -> Grade:
    call = given.output.get("function_call", given.output) if isinstance(given.output, dict) else given.output
    match call:
        case [*_, {"functionCall": {"name": name, "args": arguments}}]:
            call = {"name": name, "arguments": js.stringify(arguments)}
    return valid_tool_calls(replace(given, output=[{"function": call}]))


def _schema(given: Given) -> Schema | None:
    if not js.truthy(given.value):
        return None
    return Schema(parse_yaml(given.value, "The JSON schema") if isinstance(given.value, str) else given.value)


def json_objects(text: str) -> Iterator[dict[str, Any]]:
    """The outermost objects in a text. What is not strict JSON is tried as YAML, and closed if it was cut off."""
    start = text.find("{")
    while start >= 0:
        try:
            found, end = js.STRICT_JSON.raw_decode(text, start)
        except (ValueError, RecursionError):
            found, end = _loose_object(text, start)
        if found is not None:
            yield found
        start = text.find("{", end)


def _loose_object(text: str, start: int) -> tuple[dict[str, Any] | None, int]:
    depth, end = 0, len(text)
    for brace in re.compile("[{}]").finditer(text, start):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0 or depth > _MAX_DEPTH:
            end = brace.end()
            break
    candidate = _STRING_OR_COMMENT.sub(lambda match: match[1] or "", text[start:end]) + "}" * depth
    if depth <= _MAX_DEPTH and candidate.count("[") - candidate.count("]") <= _MAX_DEPTH:
        with suppress(BisectError, RecursionError):
            return parse_yaml(candidate, "The output"), end
    return None, start + 1
