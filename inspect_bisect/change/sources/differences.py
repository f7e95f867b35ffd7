"""What differs between two logs besides the requests."""

import json
from typing import TYPE_CHECKING, Any, NamedTuple

from ...settings import DELIVERY_SETTINGS, SAMPLE_LIMITS
from ...store.redaction import masked
from ..scoring import CASE_SCORING, scored_alike
from .ordering import differ
from .samples import SampleMatching

if TYPE_CHECKING:
    from inspect_ai.log import EvalLog

TASK_ARG = "task arg "
SETTING = "setting "
SOLVER_STEP = "solver step "
SYSTEM_MESSAGE = "configured system message"
SAMPLE_INPUTS = "sample inputs"
TURNED_AWAY = ("model_length", "content_filter")
"""The stop reasons for which Inspect may write the output itself, under the name that the model was asked for by."""

_SHOWN = 100


class LogDifference(NamedTuple):
    """One thing that differs between two logs, with both values as short text."""

    what: str
    good: str
    bad: str


def generate_config(log: "EvalLog") -> dict[str, Any]:
    """The generation settings in force. The header keeps the model's apart from the task's and the command line's."""
    return log.eval.model_generate_config.model_dump(exclude_none=True) | log.plan.config.model_dump(exclude_none=True)


def model_differences(good: "EvalLog", bad: "EvalLog") -> list[LogDifference]:
    """Differences in the model under test and its settings."""
    return _compare(_model_facts(good), _model_facts(bad))


def other_differences(good: "EvalLog", bad: "EvalLog", samples: SampleMatching) -> list[LogDifference]:
    """Differences in the task, its data, its scorers and the packages."""
    differences = _compare(task_facts(good), task_facts(bad))
    if scored_alike(*((log.eval.metadata or {}).get(CASE_SCORING) for log in (good, bad))):
        differences = [each for each in differences if not each.what.startswith("scorer ")]
    if samples.only_good or samples.only_bad:
        shared = len(samples.same) + len(samples.reworded)
        counts = (f"{shared + own} cases, {own} only here" for own in (samples.only_good, samples.only_bad))
        differences.append(LogDifference("data", *counts))
    if samples.reworded:
        differences.append(LogDifference(SAMPLE_INPUTS, "as they were", f"{len(samples.reworded)} reworded alike"))
    return differences


def task_facts(log: "EvalLog") -> dict[str, Any]:
    """What a log's header says of everything but the model under test, under the names that differences carry."""
    spec = log.eval.model_dump(mode="json", exclude_none=True, exclude={"dataset"})
    facts = {
        "task": spec["task"],
        "task version": spec["task_version"],
        **_flatten(TASK_ARG, spec["task_args"]),
        "solver": [step.solver for step in log.plan.steps],
        SYSTEM_MESSAGE: generate_config(log).get("system_message"),
        "sandbox": spec.get("sandbox"),
        "scorer": [scorer["name"] for scorer in spec.get("scorers", [])],
        **_flatten("model role ", spec.get("model_roles", {})),
        **{name: spec["config"].get(name) for name in ("epochs", "epochs_reducer", *SAMPLE_LIMITS, "token_limit_type")},
        **_flatten("package ", spec["packages"]),
    }
    for number, step in enumerate(log.plan.steps, 1):
        facts |= _flatten(f"{SOLVER_STEP}{number} ", step.params)
    for scorer in spec.get("scorers", []):
        facts |= _flatten(f"scorer {scorer['name']} ", scorer.get("options", {}))
    return facts


def _model_facts(log: "EvalLog") -> dict[str, Any]:
    spec = log.eval.model_dump(mode="json", include={"model_base_url", "model_args"})
    ignored = {*DELIVERY_SETTINGS, "system_message"}
    settings = {key: value for key, value in generate_config(log).items() if key not in ignored}
    outputs = [sample.output for sample in log.samples or [] if sample.output.choices]
    return {
        "model": log.eval.model,
        "model served": sorted({output.model for output in outputs if output.stop_reason not in TURNED_AWAY}),
        "model base URL": spec["model_base_url"],
        **_flatten("model arg ", spec["model_args"]),
        **{f"{SETTING}{name}": value for name, value in settings.items()},
    }


def _flatten(prefix: str, values: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= _flatten(f"{prefix}{key}.", value) if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def _compare(good: dict[str, Any], bad: dict[str, Any]) -> list[LogDifference]:
    names = [name for name in good | bad if differ(good.get(name), bad.get(name))]
    if "model served" in names and ("model" in names or not (good["model served"] and bad["model served"])):
        names.remove("model served")
    return [LogDifference(name, _show(name, good.get(name)), _show(name, bad.get(name))) for name in names]


def _show(name: str, value: Any) -> str:
    if value is None:
        return "not set"
    shown = masked(name, value)
    text = shown if isinstance(shown, str) and shown.isprintable() else json.dumps(shown, ensure_ascii=False)
    return text if len(text) <= _SHOWN else f"{text[: _SHOWN - 1]}…"
