"""JavaScript's view of values. Anything subtle is asked of QuickJS, not imitated."""

import json
import math
import re
from enum import Enum
from typing import Any, NoReturn, TypeGuard

import quickjs

from ....errors import BisectError

TIME_LIMIT_SECONDS = 5
MEMORY_LIMIT_BYTES = 256 * 2**20
# What `trim()` and `\s` take for space. Unlike Python's, it has the byte order mark.
SPACE = " \t\n\v\f\r\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200B)))

# Results cross as JSON, which also carries half an emoji. It has no words for these three.
_HARNESS = """
globalThis.console = new Proxy({}, {get: () => () => {}});
(async () => {
  const result = await ((...$) => (%s))(%s);
  if (result === undefined || typeof result === "number") return String(result);
  return JSON.stringify(result) ?? "undefined";
})().then(json => { globalThis.returned = json }, error => { globalThis.thrown = JSON.stringify(String(error)) });
"""


class Undefined(Enum):
    """JavaScript's `undefined`; `None` is its `null`."""

    UNDEFINED = "undefined"


UNDEFINED = Undefined.UNDEFINED


class Thrown(BisectError):
    """A user's code ran and raised."""


def evaluate(expression: str, *arguments: Any) -> Any:
    """The awaited value of an expression in which the arguments are `$[0]`, `$[1]` and so on.

    Raises:
        Thrown: The expression threw.
        BisectError: It ran out of time or memory.
    """
    # A new context costs 0.3 ms, and no state can leak between samples or threads.
    context = quickjs.Context()
    context.set_time_limit(TIME_LIMIT_SECONDS)
    context.set_memory_limit(MEMORY_LIMIT_BYTES)
    literals = ("undefined" if each is UNDEFINED else json.dumps(each, default=lambda _: None) for each in arguments)
    try:
        context.eval(_HARNESS % (expression, ",".join(literals)))
        while context.execute_pending_job():
            pass
    except quickjs.JSException as error:
        raise _over_limit() from error
    if (returned := context.get("returned")) is not None:
        return UNDEFINED if returned == "undefined" else json.loads(returned)
    thrown = json.loads(context.get("thrown") or "null")
    if thrown in (None, "null") or thrown.startswith(("InternalError: interrupted", "InternalError: out of memory")):
        raise _over_limit()
    raise Thrown(f"{thrown}.")


def _over_limit() -> BisectError:
    return BisectError(
        f"Inline JavaScript did not finish within {TIME_LIMIT_SECONDS} seconds and {MEMORY_LIMIT_BYTES >> 20} MB. "
        "Fix it, or move it to a file:// script."
    )


def text(value: Any) -> str:
    """`String(value)`."""
    return value if isinstance(value, str) else str(evaluate("String($[0])", value))


def stringify(value: Any, indent: int = 0) -> str:
    """`JSON.stringify(value, null, indent)`."""
    return text(evaluate("JSON.stringify($[0], null, $[1])", value, indent))


def text_or_json(value: Any) -> str:
    """Text as it is, and anything else as compact JSON."""
    return value if isinstance(value, str) else stringify(value)


def _reject(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


STRICT_JSON = json.JSONDecoder(parse_constant=_reject)


def parse(source: str) -> Any:
    """`JSON.parse(source)`, or `UNDEFINED` if it is not JSON."""
    try:
        return STRICT_JSON.decode(source)
    except (ValueError, RecursionError):
        return UNDEFINED


def truthy(value: Any) -> bool:
    """`Boolean(value)`."""
    if isinstance(value, list | dict):
        return True
    return value is not UNDEFINED and bool(value) and not (isinstance(value, float) and math.isnan(value))


def is_number(value: Any) -> TypeGuard[float]:
    """`Number.isFinite(value)`."""
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def number(value: Any) -> float | None:
    """`Number(value)`, or None if that is not finite."""
    converted = evaluate("Number($[0])", value)
    return converted if is_number(converted) else None


def trim(value: str) -> str:
    """`value.trim()`."""
    return value.strip(SPACE)


def words(value: str) -> list[str]:
    """The runs of text between spaces."""
    return re.findall(f"[^{SPACE}]+", value)
