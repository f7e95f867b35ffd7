import json
from pathlib import Path

import pytest

from inspect_bisect.errors import BisectError
from inspect_bisect.promptfoo import promptfoo_task
from inspect_bisect.promptfoo.models.providers import Provider

RUBRIC = {"type": "llm-rubric", "value": "is polite"}
CHAT = "- role: system\n  content: Be brief\n- role: user\n  content: '{{ q }}'\n"


def value(log):
    (sample,) = log.samples
    assert not sample.error, sample.error
    return sample.scores["assertions"].value


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("openai:gpt-4o", "openai/gpt-4o"),
        ("openai:responses:gpt-5", "openai/gpt-5"),
        ("openai:chat:ft:gpt-4o:acme", "openai/ft:gpt-4o:acme"),
        ("anthropic:messages:claude-x", "anthropic/claude-x"),
        ("bedrock:us.amazon.nova-v1:0", "bedrock/us.amazon.nova-v1:0"),
        ("azure:chat:mine", "openai/azure/mine"),
        ("vertex:claude-x", "anthropic/vertex/claude-x"),
        ("ollama:chat:qwen3:4b", "ollama/qwen3:4b"),
        ("openai:embedding:small", None),
        ("file://provider.py", None),
    ],
)
def test_provider_ids(written, name):
    assert Provider(written, written, "").model_name == name


def test_the_provider_is_the_model_with_promptfoos_defaults(write, run, server):
    tests = [{"vars": {"q": "Hi"}, "assert": [{"type": "cost", "threshold": 0.013}]}]
    provider = server.provider(stop="END", cost=0.001)
    log = run(write({"chat.yaml": CHAT}, prompts=["chat.yaml"], providers=[provider], tests=tests))
    (request,) = server.requests
    assert log.eval.model == "openai/gpt-4o-mini"
    assert (request["temperature"], request["max_tokens"], request["stop"]) == (0, 1024, ["END"])
    assert request["messages"] == [{"role": "system", "content": "Be brief"}, {"role": "user", "content": "Hi"}]
    assert request["authorization"] == "Bearer sk-in-the-config"
    assert value(log)["pass"] == 1


def test_flags_override_the_provider_which_then_needs_no_key(write, run, server, monkeypatch):
    monkeypatch.setenv("LOCAL_API_KEY", "none")
    config = write(prompts=["a"], providers=[{"id": "anthropic:claude-x", "config": {"max_tokens": 7}}])
    log = run(config, model="openai-api/local/other", model_base_url=server.url, temperature=0.5)
    (request,) = server.requests
    assert (request["model"], request["temperature"], request["max_tokens"]) == ("other", 0.5, 7)
    assert log.eval.model == "openai-api/local/other"


def test_each_provider_keeps_its_own_settings(write, run, server):
    providers = [server.provider("gpt-4o", temperature=0.9, seed=1), server.provider("gpt-5", max_completion_tokens=50)]
    run(write(prompts=["a"], providers=providers))
    sent = {request["model"]: request for request in server.requests}
    assert (sent["gpt-4o"]["temperature"], sent["gpt-4o"]["seed"]) == (0.9, 1)
    assert sent["gpt-5"]["max_completion_tokens"] == 50
    assert not sent["gpt-5"].keys() & {"temperature", "seed"}


def test_tool_calls_reach_assertions_in_openais_shape(write, run, server):
    call = {"id": "c", "type": "function", "function": {"name": "weather", "arguments": '{"city": "Oslo"}'}}
    server.reply = lambda body: {"content": None, "tool_calls": [call]}
    parameters = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
    tool = {
        "type": "function",
        "function": {"name": "weather", "description": "In {{ unit }}", "parameters": parameters},
    }
    checks = [
        {"type": "is-valid-openai-tools-call"},
        {"type": "javascript", "value": "JSON.parse(output[0].function.arguments).city === 'Oslo'"},
    ]
    provider = server.provider(tools="file://tools.json", tool_choice="required")
    tests = [{"vars": {"unit": "C"}, "assert": checks}]
    log = run(write({"tools.json": json.dumps([tool])}, prompts=["a"], providers=[provider], tests=tests))
    (request,) = server.requests
    assert request["tools"][0]["function"] == {"name": "weather", "description": "In C", "parameters": parameters}
    assert request["tool_choice"] == "required"
    assert value(log)["pass"] == 1


def test_a_json_schema_reply_is_parsed(write, run, server):
    server.reply = lambda body: {"content": '{"n": 2}'}
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
    provider = server.provider(response_format={"type": "json_schema", "json_schema": {"name": "n", "schema": schema}})
    tests = [{"assert": [{"type": "javascript", "value": "output.n === 2"}]}]
    assert value(run(write(prompts=["a"], providers=[provider], tests=tests)))["pass"] == 1
    assert server.requests[0]["response_format"]["json_schema"]["schema"] == schema


def test_an_image_var_is_sent_as_an_image(write, run, server):
    chat = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "{{ photo }}"}}]}]
    tests = [{"vars": {"photo": "file://a.png"}}]
    run(write({"a.png": b"\x89PNG"}, prompts=[json.dumps(chat)], providers=[server.provider()], tests=tests))
    assert server.requests[0]["messages"][0]["content"][0]["image_url"]["url"] == "data:image/png;base64,iVBORw=="


def test_a_misspelt_assertion_costs_no_call(write, run, server):
    tests = [{"assert": [{"type": "contians", "value": "a"}]}]
    (sample,) = run(write(prompts=["a"], providers=[server.provider()], tests=tests)).samples
    assert "no assertion type contians" in sample.error.message
    assert not server.requests


def test_the_grader_role_wins_over_the_configs_grader(write, run, server, monkeypatch):
    server.reply = lambda body: {"content": '{"pass": true, "score": 0.5, "category": "B"}'}
    options = {"provider": server.provider("gpt-4o"), "factuality": {"superset": 0.25}}
    tests = [{"options": options, "assert": [RUBRIC, {"type": "factuality", "value": "Oslo"}]}]
    config = write(prompts=["Good day"], tests=tests)
    log = run(config)
    assert value(log) == {"pass": 1, "score": 0.375}
    assert set(log.stats.role_usage) == {"grader"}
    assert all(text in server.requests[0]["messages"][0]["content"] for text in ("is polite", "Good day"))
    monkeypatch.setenv("LOCAL_API_KEY", "none")
    monkeypatch.setenv("LOCAL_BASE_URL", server.url)
    run(config, model_roles={"grader": "openai-api/local/judge"})
    assert [request["model"] for request in server.requests] == ["gpt-4o"] * 2 + ["judge"] * 2


def test_with_no_grader_the_model_grades_without_its_own_settings(write, run, server):
    server.reply = lambda body: {"content": '{"pass": true}'}
    log = run(write(prompts=["a"], providers=[server.provider(max_tokens=3)], tests=[{"assert": [RUBRIC]}]))
    assert value(log)["pass"] == 1
    assert [request["max_tokens"] for request in server.requests] == [3, 1024]


def test_a_failed_grader_call_is_an_error(write, run, server):
    server.reply = lambda body: 403
    (sample,) = run(write(prompts=["a"], tests=[{"assert": [RUBRIC | {"provider": server.provider()}]}])).samples
    assert sample.error
    assert not sample.scores


def test_no_key_is_logged(write, run, server, monkeypatch):
    monkeypatch.setenv("JUDGE_API_KEY", "sk-in-the-environment")
    server.reply = lambda body: {"content": '{"pass": true}'}
    judge = server.provider(apiKey=None, headers={"Authorization": "Bearer {{ env.JUDGE_API_KEY }}"})
    script = {
        "type": "javascript",
        "value": "context.config.key.length > 9",
        "config": {"key": "{{env.JUDGE_API_KEY}}"},
    }
    tests = [{"metadata": {"key": "{{ env.JUDGE_API_KEY }}"}, "assert": [RUBRIC | {"provider": judge}, script]}]
    config = write(
        prompts=["{{ env | dump }}"], providers=[server.provider()], tests=tests, env={"X_TOKEN": "sk-in-env"}
    )
    log = run(config, log_format="json", log_model_api=True)
    assert value(log)["pass"] == 1
    assert [each["authorization"] for each in server.requests] == [
        "Bearer sk-in-the-config",
        "Bearer sk-in-the-environment",
    ]
    assert "sk-in-" not in Path(log.location).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("prompt", "settings", "name"),
    [
        ("{{ env.MY_API_KEY }}", {}, "MY_API_KEY"),
        ("a", {"headers": {"X-Api-Key": "sk-secret"}}, "X-Api-Key"),
        ("a", {"apiBaseUrl": "http://me:sk-secret@127.0.0.1/v1"}, "login"),
        ("a", {"mcp": {"enabled": True}}, "mcp"),
        ("a", {"tools": [{"type": "web_search"}]}, "web_search"),
    ],
)
def test_what_cannot_be_sent_or_kept_secret_is_refused(write, server, monkeypatch, prompt, settings, name):
    monkeypatch.setenv("MY_API_KEY", "sk-secret")
    with pytest.raises(BisectError, match=name) as caught:
        promptfoo_task(write(prompts=[prompt], providers=[server.provider(**settings)]))
    assert "sk-secret" not in str(caught.value)
