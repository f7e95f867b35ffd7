"""recorded/requests/ holds what promptfoo 0.126.0 sent to the loopback server, and what it made of each reply."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import model_apis
import pytest
from inspect_ai.model import ModelUsage, get_model
from inspect_ai.model._providers._openai_batch import OpenAIBatcher

from inspect_bisect.suites.promptfoo.models.endpoints import Endpoint
from inspect_bisect.suites.promptfoo.models.providers import Provider

RECORDED = Path(__file__).parent / "recorded" / "requests"
# Inspect's own additions, and fields that spell out an API's default. None of them changes a reply.
NEUTRAL = {
    "frequency_penalty": [0],
    "include": [[], "reasoning.encrypted_content"],
    "includeThoughts": [True],
    "presence_penalty": [0],
    "role": ["user"],
    "safetySettings": [[]],
    "store": [False],
    "stream": [False, True],
    "text": [{"format": {"type": "text"}}],
    "thinkingConfig": [{}],
    "toolChoice": ["auto", {"type": "auto"}],
    "tools": [[]],
    "top_p": [1],
}


def camel(name):
    return re.sub(r"_(\w)", lambda letter: letter[1].upper(), name)


def plain(node):
    """A request without what is neutral, and with one spelling where an API takes several."""
    if isinstance(node, list):
        items = [plain(item) for item in node]
        return items[0] if len(items) == 1 and isinstance(items[0], str) else items
    if not isinstance(node, dict):
        return node
    if node.get("type") in ("text", "input_text") and "text" in node:
        return node["text"]
    fields = {camel(name): plain(value) for name, value in node.items() if (name, value) != ("type", "message")}
    neutral = {camel(name): values for name, values in NEUTRAL.items()}
    return {name: value for name, value in fields.items() if value not in [None, *neutral.get(name, [])]}


def as_inspect_sends(request):
    """The differences that the manual lists."""
    if isinstance(request.get("input"), str):
        first = [{"role": "developer", "content": request.pop("instructions")}] if "instructions" in request else []
        request["input"] = [*first, {"content": request["input"]}]
    if "functions" in request:
        request["tools"] = [{"type": "function", "function": each} for each in request.pop("functions")]
    if request.get("model") == "a-thinker":
        request["max_completion_tokens"] = request.pop("max_tokens")
    return request


@pytest.mark.slow
def test_requests_and_outputs_are_promptfoos(run, apis, monkeypatch):
    monkeypatch.setenv("SERVER", apis.url)
    recorded = json.loads((RECORDED / "expected.json").read_bytes())
    samples = {sample.metadata["provider"]: sample for sample in run(RECORDED / "promptfooconfig.yaml").samples}
    sent = {path.partition("?")[0]: body for path, body in apis.requests}
    assert samples.keys() == recorded.keys()
    for label, theirs in recorded.items():
        assert not samples[label].error, label
        ours = sent[theirs["path"].partition("?")[0]]
        assert plain(ours) == plain(as_inspect_sends(theirs["request"])), label
        output = theirs["output"]
        output = output if isinstance(output, str) else json.dumps(output, separators=(",", ":"))
        assert samples[label].scores["assertions"].answer == output, label


SCHEMA = {"type": "object", "properties": {"thinking": {"type": "string", "minLength": 2}, "a": {"const": 1}}}
FORMAT = {"type": "json_schema", "json_schema": {"name": "response_schema", "schema": SCHEMA}}
TOOLS = [{"type": "function", "function": {"name": "reply", "description": "Replies.", "parameters": SCHEMA}}]


def on(apis, provider, **settings):
    config = {"apiBaseUrl": apis.url, "apiKey": "none"} | settings
    return {"prompts": ["Hi"], "providers": [{"id": provider, "config": config}]}


@pytest.mark.parametrize(
    ("provider", "settings"),
    [
        ("openai:chat:gpt-4o", {"response_format": FORMAT}),
        ("openai:chat:gpt-4o", {"tools": TOOLS}),
        ("openai:responses:gpt-4o", {"response_format": FORMAT}),
    ],
)
def test_a_batch_has_the_schema_as_it_is_written(provider, settings, write, run, apis, monkeypatch):
    lines = []

    async def answer_at_once(batcher, request):
        lines.append(batcher._jsonl_line_for_request(SimpleNamespace(request=request), "1")["body"])
        api = model_apis._responses if "input" in request else model_apis._chat
        return batcher._response_cls.construct(**api(request, "{}", None, False))

    monkeypatch.setattr(OpenAIBatcher, "generate_for_request", answer_at_once)
    (sample,) = run(write(**on(apis, provider, **settings)), batch=True).samples
    assert (sample.error, apis.requests) == (None, [])
    assert json.dumps(SCHEMA) in json.dumps(lines, default=str)


@pytest.mark.parametrize(
    ("provider", "settings", "lost"),
    [("anthropic:claude-sonnet-4-5", {}, "temperature"), ("openai:responses:gpt-4o", {"tools": TOOLS}, "tools")],
)
def test_a_batch_that_would_lose_a_field_is_refused(provider, settings, lost, write, run, apis):
    (sample,) = run(write(**on(apis, provider, **settings)), batch=True).samples
    assert f"A batch would lose these fields of the request: {lost}" in sample.error.message
    assert not apis.requests


def test_writing_to_the_cache_costs_more_than_plain_input():
    endpoint = Endpoint(Provider("", "", ""), get_model("anthropic/claude-sonnet-4-5", api_key="none"))
    plain = ModelUsage(input_tokens=1000, total_tokens=1000)
    written = ModelUsage(input_tokens_cache_write=1000, total_tokens=1000)
    assert endpoint.cost(written) == pytest.approx(1.25 * endpoint.cost(plain))
