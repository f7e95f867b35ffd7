"""Assertions that are the user's own JavaScript or Python."""

import re
from typing import Any

from ..code import js
from ..code.scripts import Script, call_code
from ..documents import is_file
from .given import CellAttempt, Given, Grade, undecided

# Up to the last semicolon that is outside any string.
_DECLARATIONS = re.compile(r"""(?:const|let|var)\s(?:(["'`])(?:\\.|(?!\1)[^\\])*\1|[^"'`])*;""")
_LEADING_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.I)


def javascript(given: Given) -> Grade:
    code = given.text_value().rstrip(js.SPACE)
    if "\n" not in code and not is_file(code):
        code = js.trim(code).rstrip(";")
        start = declarations.end() if (declarations := _DECLARATIONS.match(code)) else 0
        code = f"{code[:start]}\nreturn {code[start:]}"
    return _grade(_call(given, code, is_python=False), given.threshold)


def _call(given: Given, code: str, is_python: bool) -> Any:
    folder = given.attempt.config.folder
    return call_code(code, "get_assert", folder, is_python, output=given.output, context=given.script_context())


def python(given: Given) -> Grade:
    result = _call(given, given.text_value(), is_python=True)
    result = _coerced(result) if isinstance(result, str) else result
    if isinstance(result, dict):
        result = {"pass": result.get("pass_"), "namedScores": result.get("named_scores")} | result
        score: Any = result.get("score")
        if given.threshold is not None and js.is_number(score) and score < given.threshold:
            result["pass"] = False
    return _grade(result, given.threshold)


def own_scoring(attempt: CellAttempt, named_scores: dict[str, float], usual: Grade) -> Grade:
    """A test's grade by its `assertScoringFunction`, in place of the weighted mean."""
    parts = [
        {"pass": part.passed, "score": part.value, "reason": part.reason, "assertion": assertion}
        for assertion, part, _ in usual.descendants()
    ]
    context = {"threshold": attempt.test.get("threshold"), "componentResults": parts}
    script = Script.find(attempt.test["assertScoringFunction"], attempt.config.folder)
    try:
        return _grade(script.call("func", named_scores, context), None)
    except js.Thrown as error:
        return undecided(str(error))


def _coerced(result: str) -> Any:
    if result.lower() in ("true", "false"):
        return result.lower() == "true"
    if result.startswith("{"):
        return js.parse(result)
    return float(number[0]) if (number := _LEADING_NUMBER.match(result)) else result


def _grade(result: Any, threshold: float | None) -> Grade:
    match result:
        case bool():
            return Grade(result, f"The code returned {js.text(result)}.")
        case int() | float() if js.is_number(result):
            return Grade(
                result > 0 if threshold is None else result >= threshold, f"The code returned {result}.", result
            )
        case {"pass": bool(passed), "score": score, "reason": str(reason)} if js.is_number(score):
            named = {name: value for name, value in (result.get("namedScores") or {}).items() if js.is_number(value)}
            return Grade(passed, reason, score, named_scores=named)
    return undecided(
        f"The code returned {js.stringify(result)[:80]}, not a boolean, a number or {{pass, score, reason}}."
    )
