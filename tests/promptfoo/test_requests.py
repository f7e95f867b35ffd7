"""recorded/requests/ holds what promptfoo 0.126.0 sent to the loopback server, and what it made of each reply."""

import json
import re
from pathlib import Path

RECORDED = Path(__file__).parent / "recorded" / "requests"
# Inspect's own additions, and fields that spell out an API's default. None of them changes a reply.
NEUTRAL = {
    "cache_control": [{"type": "ephemeral"}],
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
