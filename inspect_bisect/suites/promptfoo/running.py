"""Run one sample: render its prompt, call the model, and judge the reply."""

import math
from collections import defaultdict
from dataclasses import replace
from typing import Any

from anyio import to_thread
from inspect_ai.model import ChatMessageUser, ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import Score
from inspect_ai.solver import TaskState

from ...errors import BisectError
from .assertions.given import CellAttempt
from .assertions.judge import judge
from .assertions.scripted import own_scoring
from .assertions.table import all_assertions, base_type
from .code import js
from .code.scripts import transform
from .config import Config
from .documents import as_list, is_file
from .labels import distinct
from .matrix import Cell, Matrix
from .models.endpoints import PER_SAMPLE, Endpoint
from .models.messages import to_messages
from .models.outputs import SHAPING, to_output
from .models.tools import tool_schemas
from .prompts.rendering import render_prompt
from .tests import before_each

_VARS_KEY, _SETTINGS_KEY, _TEST_KEY = "promptfoo:vars", "promptfoo:settings", "promptfoo:test"
_FINISH_REASONS = {"max_tokens": "length", "model_length": "length", "unknown": None}
_NAME_LENGTH = 80


async def respond(state: TaskState, matrix: Matrix) -> TaskState:
    """Render the sample's prompt and put the model's reply in the state."""
    cell = matrix.cells[str(state.sample_id)]
    test, endpoint = cell.test, _endpoint(cell, matrix)
    if matrix.hooks:
        test = await to_thread.run_sync(before_each, test, matrix.hooks, matrix.config)
        state.store.set(_TEST_KEY, dict(test))
    for assertion in all_assertions(test):
        if assertion["type"] != "assert-set":
            base_type(assertion["type"])  # Spend no model call on a test that is bound to be an error.
    # In a thread, since it may wait for a script.
    text, variables, returned = await to_thread.run_sync(
        render_prompt, cell.prompt, test, _provider(cell), matrix.config
    )
    options = endpoint.overrides(test["options"], matrix.config.folder)
    settings = endpoint.sample_settings(cell.prompt.settings | returned | options, variables, matrix.config)
    state.metadata["rendered_prompt"] = text
    state.store.set(_VARS_KEY, variables)
    state.store.set(_SETTINGS_KEY, {name: settings[name] for name in (*PER_SAMPLE, *SHAPING) if name in settings})
    if test.get("providerOutput"):
        state.messages = [ChatMessageUser(content=text)]
        state.output = ModelOutput.from_content(str(endpoint.model), js.text_or_json(test["providerOutput"]))
    else:
        state.messages = await to_messages(text, endpoint, variables)
        state.output = await endpoint.generate(list(state.messages), settings, cell.endpoint is matrix.endpoints[0])
    state.messages.append(state.output.message)
    return state


async def grade(state: TaskState, matrix: Matrix, metrics: list[str]) -> Score:
    """The sample's score. A metric that its test does not have is NaN, which Inspect leaves out of the mean."""
    attempt = await to_thread.run_sync(_attempt, state, matrix)
    whole = await judge(attempt.test, attempt)
    parts = list(whole.descendants())
    totals, weights = defaultdict[str, float](float), defaultdict[str, float](float)
    listed = []
    names = distinct([_name(assertion, attempt) for assertion, _, _ in parts])
    for name, (assertion, part, weight) in zip(names, parts, strict=True):
        metric = metric_name(assertion, attempt.test, matrix.config)
        totals[metric] += part.value * weight
        weights[metric] += weight
        listed.append({"name": name, "pass": part.passed, "reason": part.reason})
    means = {metric: totals[metric] / weights[metric] for metric in metrics if weights[metric]}
    if attempt.test.get("assertScoringFunction"):
        whole = await to_thread.run_sync(own_scoring, attempt, means, whole)
    value = {"pass": int(whole.passed), "score": whole.value} | dict.fromkeys(metrics, math.nan) | means
    lines = [f"{'PASS' if each['pass'] else 'FAIL'} {each['name']} - {each['reason']}" for each in listed]
    named_scores = {name: score for _, part, _ in parts for name, score in part.named_scores.items()}
    if matrix.hooks:
        result = {"success": whole.passed, "score": whole.value, "namedScores": means | named_scores, "metadata": {}}
        result |= {"response": attempt.response, "vars": attempt.variables, "testCase": attempt.test}
        result |= {"prompt": {"raw": attempt.prompt}, "provider": attempt.provider, "latencyMs": attempt.latency_ms}
        result |= {"gradingResult": {"pass": whole.passed, "reason": whole.reason}, "cost": attempt.response["cost"]}
        named_scores |= await to_thread.run_sync(matrix.hooks.after_each, attempt.test, result)
    return Score(
        value=value,
        answer=js.text_or_json(attempt.response["output"]),
        explanation="\n".join([*lines, whole.reason]),
        metadata={"assertions": listed} | ({"named_scores": named_scores} if named_scores else {}),
    )


def metric_name(assertion: dict[str, Any], test: dict[str, Any], config: Config) -> str:
    """The key of an assertion's named metric in the score, or nothing if it has none."""
    name = config.templates.render(js.text(assertion.get("metric", "")), test["vars"])
    return f"metric:{name}" if name in ("pass", "score") else name


def _name(assertion: dict[str, Any], attempt: CellAttempt) -> str:
    value = assertion.get("value", assertion.get("threshold", ""))
    if assertion["type"] == "assert-set":
        value = assertion.get("metric", "")
    elif isinstance(value, str) and not is_file(value):
        value = attempt.config.templates.render(value, attempt.variables)
    summary = " ".join(", ".join(map(js.text_or_json, as_list(value))).split())
    name = f"{assertion['type']}: {summary}" if summary else assertion["type"]
    return name if len(name) <= _NAME_LENGTH else f"{name[: _NAME_LENGTH - 3]}..."


def _endpoint(cell: Cell, matrix: Matrix) -> Endpoint:
    """The first provider answers with the running task's model, even if that was replaced after the task was made."""
    return replace(cell.endpoint, model=get_model()) if cell.endpoint is matrix.endpoints[0] else cell.endpoint


def _provider(cell: Cell) -> dict[str, str]:
    return {"id": cell.endpoint.provider.id, "label": cell.endpoint.provider.label}


def _attempt(state: TaskState, matrix: Matrix) -> CellAttempt:
    cell = matrix.cells[str(state.sample_id)]
    if state.output.empty:
        raise BisectError("The sample ended before the model answered.")
    test, provider, reply = state.store.get(_TEST_KEY) or cell.test, cell.endpoint.provider, state.output
    variables, settings = state.store.get(_VARS_KEY), state.store.get(_SETTINGS_KEY)
    output = test.get("providerOutput") or to_output(reply, provider, settings, matrix.config.folder)
    prompt = state.metadata["rendered_prompt"]
    context = {"vars": variables, "prompt": {"raw": prompt, "label": cell.prompt.label}}
    if provider.transform:
        output = transform(provider.transform, matrix.config.folder, output=output, context=context)
    from_provider = output
    if code := test["options"].get("transform") or test["options"].get("postprocess"):
        output = transform(code, matrix.config.folder, output=output, context=context)
    usage = reply.usage or ModelUsage()
    sent = usage.input_tokens + (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)
    response = {
        "output": output,
        "providerTransformedOutput": from_provider,
        "cost": 0 if test.get("providerOutput") else _endpoint(cell, matrix).cost(reply.usage),
        "finishReason": _FINISH_REASONS.get(reply.stop_reason, reply.stop_reason),
        "tokenUsage": {"prompt": sent, "completion": usage.output_tokens, "total": usage.total_tokens},
    }
    tools, latency_ms = tool_schemas(settings), (reply.time or 0) * 1000
    return CellAttempt(
        response, prompt, variables, test, matrix.config, matrix.graders, _provider(cell), tools, latency_ms
    )
