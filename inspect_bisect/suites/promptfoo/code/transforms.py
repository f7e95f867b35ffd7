"""Code that rewrites an output, or a test's vars, before use."""

from pathlib import Path
from typing import Any

from ....errors import BisectError
from ..files.documents import is_file
from . import js
from .scripts import Script, call_inline_javascript


def transform_output(code: str | None, output: Any, context: dict[str, Any], folder: Path) -> Any:
    """The output after a transform, if there is one."""
    return _transform(code, "output", output, context, folder) if code else output


def transform_vars(code: str, variables: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The vars that a `transformVars` adds or replaces."""
    changed = _transform(code, "vars", variables, {"prompt": {}}, folder)
    if not isinstance(changed, dict):
        raise BisectError(f"The transformVars {code!r} must return an object.")
    return changed


def _transform(code: str, parameter: str, value: Any, context: dict[str, Any], folder: Path) -> Any:
    try:
        if is_file(code):
            result = Script.find(code, folder).call("get_transform", value, context)
        else:
            body = code if "\n" in code else f"return {code}"
            result = call_inline_javascript(body, folder, **{parameter: value, "context": context})
    except js.Thrown as error:
        raise BisectError(f"The transform {code!r} failed: {error}") from None
    if result is None or result is js.UNDEFINED:
        raise BisectError(f"The transform {code!r} returned nothing. Code with a line break needs a `return`.")
    return result
