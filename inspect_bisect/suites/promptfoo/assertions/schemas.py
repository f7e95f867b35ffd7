"""JSON Schema, checked as Ajv checks it in promptfoo: draft 7, strict about keywords, with JavaScript's patterns."""

import re
from collections.abc import Iterator
from datetime import date
from typing import Any

from jsonschema import Draft7Validator, FormatChecker, SchemaError, ValidationError, validators
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT7

from ....errors import BisectError
from ..code import js
from ..problems import Unsupported

_KEYWORDS = {*Draft7Validator.META_SCHEMA["properties"], "$defs", "nullable", "deprecated", "writeOnly"}
_KEYWORDS |= {"propertyOrdering", "property_ordering"}
_TIME = r"([01]\d|2[0-3]):[0-5]\d:([0-5]\d|60)(\.\d+)?(z|[+-]([01]\d|2[0-3])(:?[0-5]\d)?)"
_LABEL = r"[a-z\d]([a-z\d-]{0,61}[a-z\d])?"
_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]+"
_PATTERNS = {
    "date": r"\d{4}-\d\d-\d\d",
    "time": _TIME,
    "date-time": rf"\d{{4}}-\d\d-\d\d[t\s]{_TIME}",
    "email": rf"{_ATOM}(\.{_ATOM})*@({_LABEL}\.)+{_LABEL}",
    "hostname": rf"{_LABEL}(\.{_LABEL})*\.?",
    "uri": r"[a-z][a-z\d+.-]*:([\w.~!$&'()*+,;=:@/?#\[\]-]|%[\da-f]{2})+",
    "uuid": r"(urn:uuid:)?[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}",
}
_FORMATS = FormatChecker(["ipv4", "ipv6"])
# These say nothing about text.
_UNCHECKED_FORMATS = ("float", "double", "password", "binary")


def _format(_: Any, name: str, instance: Any, __: Any) -> Iterator[ValidationError]:
    if isinstance(instance, str) and not _has_format(instance, name):
        yield ValidationError(f"{instance!r} is not a {name}")


def _has_format(text: str, name: str) -> bool:
    if name not in _PATTERNS:
        return _FORMATS.conforms(text, name)
    try:
        is_real_day = not name.startswith("date") or bool(date.fromisoformat(text[:10]))
    except ValueError:
        return False
    return is_real_day and bool(re.fullmatch(_PATTERNS[name], text, re.I | re.ASCII))


def _pattern(_: Any, pattern: str, instance: Any, __: Any) -> Iterator[ValidationError]:
    if isinstance(instance, str) and not js.evaluate("new RegExp($[0], 'u').test($[1])", pattern, instance):
        yield ValidationError(f"{instance!r} does not match {pattern!r}")


def _type(validator: Any, types: Any, instance: Any, schema: Any) -> Iterator[ValidationError]:
    if not (instance is None and schema.get("nullable")):
        yield from Draft7Validator.VALIDATORS["type"](validator, types, instance, schema)


_Validator = validators.extend(Draft7Validator, {"format": _format, "pattern": _pattern, "type": _type})  # type: ignore[no-untyped-call]


class Schema:
    """A schema that is known to be valid."""

    def __init__(self, schema: Any) -> None:
        try:
            Draft7Validator.check_schema(schema, format_checker=FormatChecker([]))
        except SchemaError as error:
            raise BisectError(f"The JSON schema is not valid: {error.message}.") from None
        _check_strictly(schema)
        if isinstance(schema, dict):
            # With `$schema` in place, a `$ref` to the root would fall back to the plain validator.
            schema = {key: value for key, value in schema.items() if key != "$schema"}
        # An empty registry, so that no `$ref` is fetched from the network.
        self._validator = _Validator(schema, registry=Registry())

    def fault(self, data: Any) -> str | None:
        """The first way in which data breaks the schema."""
        try:
            error = next(self._validator.iter_errors(data), None)
        except Unresolvable as error:
            raise BisectError(f"The JSON schema's $ref {error.ref} leads nowhere.") from None
        return None if error is None else f"at {error.json_path}, {error.message}"


def _check_strictly(schema: Any) -> None:
    if not isinstance(schema, dict):
        return
    if unknown := schema.keys() - _KEYWORDS:
        raise BisectError(f"The JSON schema has the unknown keyword {min(unknown)}.")
    if "format" in schema and schema["format"] not in (*_PATTERNS, *_FORMATS.checkers, *_UNCHECKED_FORMATS):
        raise Unsupported(f"The JSON schema format {schema['format']} is not supported.")
    for inner in [*DRAFT7.subresources_of(schema), *schema.get("$defs", {}).values()]:
        _check_strictly(inner)
