"""Run a test's assertions and weigh them into one grade."""

from dataclasses import replace
from typing import Any

from anyio import to_thread

from ....text_files import read_text
from ..code import js
from ..code.scripts import Script, is_script, transform
from ..documents import DATA_SUFFIXES, FILE, is_file, read_data
from ..problems import Unsupported
from .given import CellAttempt, Given, Grade, undecided
from .table import CALLING, CODE, FRACTIONAL, PLAIN, base_type


async def judge(group: dict[str, Any], attempt: CellAttempt) -> Grade:
    """The grade of a test or an `assert-set`."""
    if not group["assert"]:
        return Grade(True, "There are no assertions.", 1)
    parts = [
        (each, await (judge if each["type"] == "assert-set" else _check)(each, attempt)) for each in group["assert"]
    ]
    total = sum(each.get("weight", 1) for each, _ in parts)
    score = sum(grade.value * each.get("weight", 1) for each, grade in parts) / total if total > 0 else 0
    if (threshold := group.get("threshold")) is not None:
        reason = f"The score is {score:.3g}; the threshold is {threshold}."
        return Grade(score >= threshold, reason, score, parts=tuple(parts))
    passes = sum(grade.passed for _, grade in parts)
    return Grade(passes == len(parts), f"{passes} of {len(parts)} passed.", score, parts=tuple(parts))


async def _check(assertion: dict[str, Any], attempt: CellAttempt) -> Grade:
    kind = base_type(assertion["type"])
    try:
        given = await to_thread.run_sync(prepare, assertion, attempt)
        grade = await CALLING[kind](given) if kind in CALLING else await to_thread.run_sync((PLAIN | CODE)[kind], given)
    except js.Thrown as error:
        grade = undecided(str(error))
    if kind != assertion["type"] and not grade.undecided:
        score = min(1, max(0, 1 - grade.value)) if kind in FRACTIONAL else grade.score
        grade = replace(grade, passed=not grade.passed, score=score)
    if assertion.get("weight") == 0:
        return replace(
            grade, passed=True, score=grade.value, reason=f"{grade.reason} Its weight is 0, so it cannot fail."
        )
    return grade


def prepare(assertion: dict[str, Any], attempt: CellAttempt) -> Given:
    """Apply an assertion's transform, and work out its value."""
    output = attempt.response["output"]
    if code := assertion.get("transform"):
        context = {"vars": attempt.variables, "prompt": {"label": attempt.prompt}}
        output = transform(code, attempt.config.folder, output=output, context=context)
    given = Given(assertion, assertion.get("value", js.UNDEFINED), output, attempt)
    if isinstance(given.value, list):
        return replace(given, value=[_loaded(item, attempt) for item in given.value])
    if not (is_file(given.value) and is_script(given.value)):
        return replace(given, value=_loaded(given.value, attempt))
    if base_type(assertion["type"]) in CODE:
        return given
    script = Script.find(given.value, attempt.config.folder)
    return replace(given, value=script.call("get_assert", output, given.script_context()))


def _loaded(value: Any, attempt: CellAttempt) -> Any:
    if not isinstance(value, str):
        return value
    if value.startswith("package:"):
        raise Unsupported(f"The value {value} is not supported. Call the package from a file:// script.")
    if not is_file(value):
        return attempt.config.templates.render(value, attempt.variables)
    path = attempt.config.folder / value.removeprefix(FILE)
    return read_data(path) if path.suffix in DATA_SUFFIXES else js.trim(read_text(path))
