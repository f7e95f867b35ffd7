"""The test that a CSV row describes with its special columns."""

import re
from typing import Any

from ...errors import BisectError
from .assertions.table import PROMPTFOO_TYPES
from .assertions.text import split_commas
from .code import js
from .code.scripts import is_script, split_reference
from .documents import Placed, is_file

_SHORT_ASSERTION = re.compile(
    r"(?P<type>[a-z0-9-]+(?<=similar):(?:cosine|dot|euclidean)|[a-z0-9-]+)(?:\((?P<threshold>\d+(?:\.\d+)?)\))?(?::(?P<value>.*))?",
    re.S,
)
_NEED_THRESHOLDS = re.compile(r"levenshtein|cost|latency|rouge-n|answer-relevance|context-.*")
_SPECIAL = re.compile(
    r"(__(?:expected|prefix|suffix|description|providerOutput|threshold|metric|metadata|config))(.*)", re.I
)
_ALIASES = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}


def special_column(name: str) -> str | None:
    """promptfoo's spelling of a column such as `__Expected`, which it would itself take for a var."""
    found = _SPECIAL.fullmatch(name)
    return found and found[1].lower().replace("provideroutput", "providerOutput") + found[2]


def row_as_test(row: Placed) -> Placed:
    """The test that a row stands for."""
    row = Placed(row.place, ((special_column(column) or column, cell) for column, cell in row.items()))
    test = Placed(row.place, [("vars", {}), ("assert", []), ("options", {}), ("metadata", {})])
    for column, cell in row.items():
        if column.startswith("__expected"):
            test["assert"] += [_assertion(js.trim(cell), row)] if js.trim(cell) else []
        elif column in ("__prefix", "__suffix"):
            test["options"][column[2:]] = cell
        elif column in ("__description", "__providerOutput"):
            test[column[2:]] = cell or None
        elif column == "__threshold":
            test["threshold"] = _number(cell, row.place)
        elif column.startswith("__metadata:"):
            test["metadata"] |= _metadata(column.removeprefix("__metadata:"), cell)
        elif column not in ("__metric", "__metadata") and not column.startswith("__config:"):
            test["vars"][column] = cell
    for number, assertion in enumerate(test["assert"], 1):
        for name in (f"__expected{number}", "__expected" * (number == 1)):
            if (threshold := _number(row.get(f"__config:{name}:threshold", ""), row.place)) is not None:
                assertion["threshold"] = threshold
    return test


def _number(cell: str, place: str) -> float | None:
    try:
        return float(cell) if js.trim(cell) else None
    except ValueError:
        raise BisectError(f"{place}: the threshold {cell!r} is not a number.") from None


def _metadata(key: str, cell: str) -> dict[str, Any]:
    if not js.trim(cell):
        return {}
    if key.endswith("[]"):
        return {key[:-2]: [js.trim(item).replace("\\,", ",") for item in re.split(r"(?<!\\),", cell)]}
    return {key: js.trim(cell)}


def _assertion(cell: str, row: Placed) -> Placed:
    assertion = Placed(row.place, [("type", "equals"), ("value", cell), ("metric", row.get("__metric") or None)])
    if is_file(cell) and is_script(cell):
        assertion["type"] = "python" if split_reference(cell)[0].endswith(".py") else "javascript"
    elif short := _SHORT_ASSERTION.fullmatch(cell):
        kind = _ALIASES.get(short["type"], short["type"]) if short["value"] is not None else short["type"]
        base = kind.removeprefix("not-")
        if base in PROMPTFOO_TYPES:
            value = short["value"] and js.trim(short["value"])
            assertion["type"] = kind
            assertion["value"] = split_commas(value) if value and base.endswith(("-any", "-all")) else value
            usual = 0.8 if base.startswith("similar") else 0.75 if _NEED_THRESHOLDS.fullmatch(base) else None
            assertion["threshold"] = float(short["threshold"]) if short["threshold"] else usual
    return assertion
