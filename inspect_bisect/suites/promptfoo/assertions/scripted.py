"""Assertions that are the user's own JavaScript or Python."""

import re
from typing import Any

from ..code import js
from ..code.scripts import Script, call_inline_javascript, call_inline_python
from ..files.documents import is_file
from .model import Given, Verdict, undecided

# Up to the last semicolon that is outside any string.
_DECLARATIONS = re.compile(r"""(?:const|let|var)\s(?:(["'`])(?:\\.|(?!\1)[^\\])*\1|[^"'`])*;""")
_LEADING_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.I)


def javascript(given: Given) -> Verdict:
    code, folder = given.text_value().rstrip(js.SPACE), given.answer.config.folder
    try:
        if is_file(code):
            result = Script.find(code, folder).call("get_assert", given.output, given.script_context())
        else:
            result = call_inline_javascript(_body(code), folder, output=given.output, context=given.script_context())
    except js.Thrown as error:
        return undecided(str(error))
    return _verdict(result, given.threshold)


def _body(code: str) -> str:
    if "\n" in code:
        return code
    code = js.trim(code).rstrip(";")
    start = declarations.end() if (declarations := _DECLARATIONS.match(code)) else 0
    return f"{code[:start]} return {code[start:]}"


def python(given: Given) -> Verdict:
    code, folder = given.text_value(), given.answer.config.folder
    try:
        if is_file(code):
            result = Script.find(code, folder).call("get_assert", given.output, given.script_context())
        else:
            body = code if "\n" in code else f"return {code}"
            result = call_inline_python(body, folder, given.output, given.script_context())
    except js.Thrown as error:
        return undecided(str(error))
    result = _coerced(result) if isinstance(result, str) else result
    if isinstance(result, dict):
        result = {"pass": result.get("pass_"), "namedScores": result.get("named_scores")} | result
        score: Any = result.get("score")
        if given.threshold is not None and js.is_number(score) and score < given.threshold:
            result["pass"] = False
    return _verdict(result, given.threshold)


def _coerced(result: str) -> Any:
    if result.lower() in ("true", "false"):
        return result.lower() == "true"
    if result.startswith("{"):
        return js.parse(result)
    return float(number[0]) if (number := _LEADING_NUMBER.match(result)) else result


def _verdict(result: Any, threshold: float | None) -> Verdict:
    match result:
        case bool():
            return Verdict(result, f"The code returned {js.text(result)}.")
        case int() | float() if js.is_number(result):
            return Verdict(
                result > 0 if threshold is None else result >= threshold, f"The code returned {result}.", result
            )
        case {"pass": bool(passed), "score": score, "reason": str(reason)} if js.is_number(score):
            named = {name: value for name, value in (result.get("namedScores") or {}).items() if js.is_number(value)}
            return Verdict(passed, reason, score, named_scores=named)
    return undecided(
        f"The code returned {js.stringify(result)[:80]}, not a boolean, a number or {{pass, score, reason}}."
    )
