"""Run a test's assertions and weigh them into one outcome."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from anyio import to_thread

from ..code import js
from ..code.scripts import Script, is_script
from ..code.transforms import transform_output
from ..config import Config
from ..files.documents import DATA_SUFFIXES, FILE, is_file, read_data, read_text
from ..problems import Unsupported
from .model import Answer, Given, Verdict, undecided
from .table import CODE, GRADED, PLAIN, base_type

_NAME_LENGTH = 80


@dataclass(frozen=True)
class Outcome:
    """How an assertion, a set of them or a whole test came out.

    Attributes:
        metrics: For each named metric, the weighted sum of its scores and the sum of its weights.
        named_scores: Further scores that scripts returned.
        parts: The outcomes that this one was weighed from.
    """

    name: str
    passed: bool
    score: float
    reason: str
    metrics: dict[str, tuple[float, float]] = field(default_factory=dict)
    named_scores: dict[str, float] = field(default_factory=dict)
    parts: tuple["Outcome", ...] = ()

    def descendants(self) -> Iterator["Outcome"]:
        """Every assertion under this one, each set ahead of its members."""
        for part in self.parts:
            yield part
            yield from part.descendants()


async def judge(group: dict[str, Any], answer: Answer) -> Outcome:
    """The outcome of a test or an `assert-set`."""
    assertions = group["assert"]
    if not assertions:
        return Outcome("assert-set", True, 1, "There are no assertions.")
    parts = [await (judge if each["type"] == "assert-set" else _check)(each, answer) for each in assertions]
    weights = [each.get("weight", 1) for each in assertions]
    total = sum(weights)
    score = sum(part.score * weight for part, weight in zip(parts, weights, strict=True)) / total if total > 0 else 0
    if (threshold := group.get("threshold")) is None:
        passes = sum(part.passed for part in parts)
        passed, reason = passes == len(parts), f"{passes} of {len(parts)} passed."
    else:
        passed, reason = score >= threshold, f"The score is {score:.3g}; the threshold is {threshold}."
    named_scores = {name: value for part in parts for name, value in part.named_scores.items()}
    name = f"assert-set: {group['metric']}" if "metric" in group else "assert-set"
    return Outcome(name, passed, score, reason, _metrics(assertions, parts, answer), named_scores, tuple(parts))


def metric_name(assertion: dict[str, Any], variables: dict[str, Any], config: Config) -> str:
    """The key of an assertion's named metric in the score, or nothing if it has none."""
    name = config.templates.render(js.text(assertion.get("metric", "")), variables)
    return f"metric:{name}" if name in ("pass", "score") else name


def _metrics(assertions: list[dict[str, Any]], parts: list[Outcome], answer: Answer) -> dict[str, tuple[float, float]]:
    sums: dict[str, tuple[float, float]] = defaultdict(lambda: (0, 0))
    for assertion, part in zip(assertions, parts, strict=True):
        # An assertion of weight 0 is there only for its metric.
        weight = assertion.get("weight") or 1
        own = metric_name(assertion, answer.test["vars"], answer.config)
        for name, (total, count) in (part.metrics | ({own: (part.score, 1)} if own else {})).items():
            sums[name] = (sums[name][0] + total * weight, sums[name][1] + count * weight)
    return dict(sums)


async def _check(assertion: dict[str, Any], answer: Answer) -> Outcome:
    kind = base_type(assertion["type"])
    try:
        given = await to_thread.run_sync(prepare, assertion, answer)
    except js.Thrown as error:
        verdict = undecided(str(error))
    else:
        verdict = await GRADED[kind](given) if kind in GRADED else await to_thread.run_sync((PLAIN | CODE)[kind], given)
    if kind != assertion["type"] and not verdict.undecided:
        verdict = _negated(verdict, flip_score=kind in GRADED)
    score = float(verdict.passed) if verdict.score is None else verdict.score
    if assertion.get("weight") == 0:
        verdict = replace(verdict, passed=True, reason=f"{verdict.reason} Its weight is 0, so it cannot fail.")
    return Outcome(_name(assertion, answer), verdict.passed, score, verdict.reason, named_scores=verdict.named_scores)


def _negated(verdict: Verdict, flip_score: bool) -> Verdict:
    score = min(1, max(0, 1 - verdict.score)) if flip_score and verdict.score is not None else verdict.score
    return replace(verdict, passed=not verdict.passed, score=score)


def _name(assertion: dict[str, Any], answer: Answer) -> str:
    value = assertion.get("value", assertion.get("threshold", ""))
    if isinstance(value, str) and not is_file(value):
        value = answer.config.templates.render(value, answer.variables)
    summary = " ".join(
        (", ".join(map(js.text_or_json, value)) if isinstance(value, list) else js.text_or_json(value)).split()
    )
    name = f"{assertion['type']}: {summary}" if summary else assertion["type"]
    return name if len(name) <= _NAME_LENGTH else f"{name[: _NAME_LENGTH - 3]}..."


def prepare(assertion: dict[str, Any], answer: Answer) -> Given:
    """Apply an assertion's transform, and work out its value."""
    context = {"vars": answer.variables, "prompt": {"label": answer.prompt}}
    output = transform_output(assertion.get("transform"), answer.output, context, answer.config.folder)
    given = Given(assertion, assertion.get("value", js.UNDEFINED), output, answer)
    if isinstance(given.value, list):
        return replace(given, value=[_loaded(item, answer) for item in given.value])
    if not (is_file(given.value) and is_script(given.value)):
        return replace(given, value=_loaded(given.value, answer))
    if base_type(assertion["type"]) in CODE:
        return given
    script = Script.find(given.value, answer.config.folder)
    return replace(given, value=script.call("get_assert", output, given.script_context()))


def _loaded(value: Any, answer: Answer) -> Any:
    if not isinstance(value, str):
        return value
    if value.startswith("package:"):
        raise Unsupported(f"The value {value} is not supported. Call the package from a file:// script.")
    if not is_file(value):
        return answer.config.templates.render(value, answer.variables)
    path = answer.config.folder / value.removeprefix(FILE)
    return read_data(path) if path.suffix in DATA_SUFFIXES else js.trim(read_text(path))
