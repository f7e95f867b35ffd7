"""Run one sample: render its prompt, call the model, and judge the reply."""

import math
from dataclasses import replace
from typing import Any

from anyio import to_thread
from inspect_ai.model import ChatMessageUser, GenerateConfig, ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import Score
from inspect_ai.solver import TaskState

from ...errors import BisectError
from .assertions import Answer, Outcome, judge, require_known_types
from .code import js
from .code.transforms import transform_output
from .labels import distinct
from .models import settings as translate
from .models.chat import to_messages, to_output
from .models.endpoints import Endpoint
from .prompts.rendering import render_prompt
from .suite import Row, Suite

_VARS_KEY, _SETTINGS_KEY = "promptfoo:vars", "promptfoo:settings"
_FINISH_REASONS = {"max_tokens": "length", "model_length": "length", "unknown": None}


async def respond(state: TaskState, suite: Suite) -> None:
    """Render the sample's prompt and put the model's reply in the state."""
    row = suite.rows[str(state.sample_id)]
    test, endpoint = row.case.test, _endpoint(row, suite)
    require_known_types(test)
    # In a thread, since it may wait for a script.
    rendered = await to_thread.run_sync(render_prompt, row.prompt, test, _provider(row), suite.config)
    state.metadata["rendered_prompt"] = rendered.text
    overrides = row.prompt.settings | rendered.settings | test["options"]
    settings = endpoint.sample_settings(overrides, rendered.variables, suite.config)
    state.store.set(_VARS_KEY, rendered.variables)
    state.store.set(_SETTINGS_KEY, {name: settings[name] for name in translate.PER_SAMPLE if name in settings})
    if test.get("providerOutput"):
        state.messages = [ChatMessageUser(content=rendered.text)]
        state.output = ModelOutput.from_content(str(endpoint.model), js.text_or_json(test["providerOutput"]))
    else:
        state.messages = to_messages(rendered.text, endpoint.model)
        # The first provider's settings are the task's, where flags such as --temperature can override them.
        base = GenerateConfig() if row.endpoint is suite.endpoints[0] else endpoint.generate_config()
        state.output = await endpoint.generate(list(state.messages), settings, base)
    state.messages.append(state.output.message)


async def grade(state: TaskState, suite: Suite, metrics: list[str]) -> Score:
    """The sample's score. A metric that its test does not have is NaN, which Inspect leaves out of the mean."""
    answer = await to_thread.run_sync(_answer, state, suite)
    outcome = await judge(answer.test, answer)
    value = {"pass": int(outcome.passed), "score": outcome.score} | dict.fromkeys(metrics, math.nan)
    value |= {name: total / weight for name, (total, weight) in outcome.metrics.items()}
    listed = _listed(outcome)
    lines = [f"{'PASS' if each['pass'] else 'FAIL'} {each['name']} - {each['reason']}" for each in listed]
    return Score(
        value=value,
        answer=js.text_or_json(answer.output),
        explanation="\n".join([*lines, outcome.reason]),
        metadata={"assertions": listed} | ({"named_scores": outcome.named_scores} if outcome.named_scores else {}),
    )


def _listed(outcome: Outcome) -> list[dict[str, Any]]:
    parts = list(outcome.descendants())
    names = distinct([part.name for part in parts])
    return [{"name": name, "pass": part.passed, "reason": part.reason} for name, part in zip(names, parts, strict=True)]


def _endpoint(row: Row, suite: Suite) -> Endpoint:
    """The first provider answers with the running task's model, even if that was replaced after the task was made."""
    return replace(row.endpoint, model=get_model()) if row.endpoint is suite.endpoints[0] else row.endpoint


def _provider(row: Row) -> dict[str, str]:
    return {"id": row.endpoint.provider.id, "label": row.endpoint.provider.label}


def _answer(state: TaskState, suite: Suite) -> Answer:
    row = suite.rows[str(state.sample_id)]
    if state.output.empty:
        raise BisectError("The sample ended before the model answered.")
    test, provider, reply = row.case.test, row.endpoint.provider, state.output
    variables, settings = state.store.get(_VARS_KEY), state.store.get(_SETTINGS_KEY)
    wants_json = (settings.get("response_format") or {}).get("type") == "json_schema"
    output = test.get("providerOutput") or to_output(reply, provider.model_name or "", wants_json)
    prompt = state.metadata["rendered_prompt"]
    context = {"vars": variables, "prompt": {"raw": prompt, "label": row.prompt.label}}
    for code in (provider.transform, test["options"].get("transform") or test["options"].get("postprocess")):
        output = transform_output(code, output, context, suite.config.folder)
    usage = reply.usage or ModelUsage()
    return Answer(
        output=output,
        prompt=prompt,
        variables=variables,
        test=test,
        config=suite.config,
        graders=suite.graders,
        provider=_provider(row),
        tools=translate.tool_schemas(settings),
        cost=0 if test.get("providerOutput") else _endpoint(row, suite).cost(reply),
        latency_ms=(reply.time or 0) * 1000,
        finish_reason=_FINISH_REASONS.get(reply.stop_reason, reply.stop_reason),
        tokens={"prompt": usage.input_tokens, "completion": usage.output_tokens, "total": usage.total_tokens},
    )
