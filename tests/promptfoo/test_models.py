import json
from pathlib import Path

import pytest
from loopback import Fault

from inspect_bisect.errors import BisectError
from inspect_bisect.suites.promptfoo import promptfoo_task
from inspect_bisect.suites.promptfoo.models.providers import Provider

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


def test_the_provider_is_the_model_with_promptfoos_defaults(write, run, provider, openai):
    tests = [{"vars": {"q": "Hi"}, "assert": [{"type": "cost", "threshold": 0.013}]}]
    entry = openai(stop="END", cost=0.001)
    log = run(write({"chat.yaml": CHAT}, prompts=["chat.yaml"], providers=[entry], tests=tests))
    (request,) = provider.requests
    assert log.eval.model == "openai/gpt-4o-mini"
    assert (request["temperature"], request["max_tokens"], request["stop"]) == (0, 1024, ["END"])
    assert request["messages"] == [{"role": "system", "content": "Be brief"}, {"role": "user", "content": "Hi"}]
    assert value(log)["pass"] == 1


def test_flags_override_the_provider_which_then_needs_no_key(write, run, provider):
    config = write(prompts=["a"], providers=[{"id": "anthropic:claude-x", "config": {"max_tokens": 7}}])
    log = run(config, model="openai-api/loop/other", temperature=0.5)
    (request,) = provider.requests
    assert (request["model"], request["temperature"], request["max_tokens"]) == ("other", 0.5, 7)
    assert log.eval.model == "openai-api/loop/other"


def test_each_provider_keeps_its_own_settings(write, run, provider, openai):
    providers = [openai("gpt-4o", temperature=0.9, seed=1), openai("gpt-5", max_completion_tokens=50)]
    run(write(prompts=["a"], providers=providers))
    sent = {request["model"]: request for request in provider.requests}
    assert (sent["gpt-4o"]["temperature"], sent["gpt-4o"]["seed"]) == (0.9, 1)
    assert sent["gpt-5"]["max_completion_tokens"] == 50
    assert not sent["gpt-5"].keys() & {"temperature", "seed"}


def test_tool_calls_reach_assertions_in_openais_shape(write, run, provider, openai):
    call = {"id": "c", "type": "function", "function": {"name": "weather", "arguments": '{"city": "Oslo"}'}}
    provider.answer = lambda body: {"content": None, "tool_calls": [call]}
    parameters = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
    tool = {
        "type": "function",
        "function": {"name": "weather", "description": "In {{ unit }}", "parameters": parameters},
    }
    checks = [
        {"type": "is-valid-openai-tools-call"},
        {"type": "javascript", "value": "JSON.parse(output[0].function.arguments).city === 'Oslo'"},
    ]
    entry = openai(tools="file://tools.json", tool_choice="required")
    tests = [{"vars": {"unit": "C"}, "assert": checks}]
    log = run(write({"tools.json": json.dumps([tool])}, prompts=["a"], providers=[entry], tests=tests))
    (request,) = provider.requests
    assert request["tools"][0]["function"] == {"name": "weather", "description": "In C", "parameters": parameters}
    assert request["tool_choice"] == "required"
    assert value(log)["pass"] == 1


def test_an_image_var_is_sent_as_an_image(write, run, provider, openai):
    chat = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "{{ photo }}"}}]}]
    tests = [{"vars": {"photo": "file://a.png"}}]
    run(write({"a.png": b"\x89PNG"}, prompts=[json.dumps(chat)], providers=[openai()], tests=tests))
    assert provider.requests[0]["messages"][0]["content"][0]["image_url"]["url"] == "data:image/png;base64,iVBORw=="


def test_audio_is_sent_and_an_image_url_is_fetched_once(write, run, apis):
    parts = [
        {"type": "image_url", "image_url": {"url": "{{ photo }}"}},
        {"type": "input_audio", "input_audio": {"data": "{{ sound }}", "format": "wav"}},
    ]
    tests = [{"vars": {"photo": f"{apis.url}/a.png", "sound": "file://a.wav"}}, {"vars": {"photo": "a.wav"}}]
    entry = {"id": "openai:gpt-4o", "config": {"apiBaseUrl": apis.url, "apiKey": "none"}}
    config = write(
        {"a.wav": b"RIFF"}, prompts=[json.dumps([{"role": "user", "content": parts}])], providers=[entry], tests=tests
    )
    errors = [sample.error.message for sample in run(config, epochs=2).samples if sample.error]
    assert ["is not a URL" in error for error in errors] == [True, True]
    assert [path for path, _ in apis.requests] == ["/a.png", "/chat/completions", "/chat/completions"]
    image, audio = apis.requests[-1][1]["messages"][0]["content"]
    assert image["image_url"]["url"] == "data:image/png;base64,iVBORw=="
    assert audio["input_audio"] == {"data": "UklGRg==", "format": "wav"}


def test_what_another_model_cannot_take_is_refused(write, run):
    entry = {"id": "anthropic:claude-x", "config": {"tools": [{"type": "web_search_20250305", "name": "web_search"}]}}
    with pytest.raises(Exception, match="web_search_20250305 is not supported for mockllm/model"):
        run(write(prompts=["a"], providers=[entry]), model="mockllm/model")


def test_cost_needs_no_prices_for_a_well_known_model(write, run, openai):
    tests = [{"assert": [{"type": "cost", "weight": 0, "metric": "dollars"}]}]
    # One token in and one out, at $0.15 and $0.60 a million.
    assert value(run(write(prompts=["a"], providers=[openai()], tests=tests)))["dollars"] == pytest.approx(0.75e-6)
    with pytest.raises(BisectError, match="needs prices"):
        promptfoo_task(write(prompts=["a"], providers=[openai("my-own")], tests=tests))


def test_a_misspelt_assertion_costs_no_call(write, run, provider, openai):
    tests = [{"assert": [{"type": "contians", "value": "a"}]}]
    (sample,) = run(write(prompts=["a"], providers=[openai()], tests=tests)).samples
    assert "no assertion type contians" in sample.error.message
    assert not provider.requests


def test_the_grader_role_wins_over_the_configs_grader(write, run, provider, openai):
    provider.answer = lambda body: {"content": '{"pass": true, "score": 0.5, "category": "B"}'}
    options = {"provider": openai("gpt-4o"), "factuality": {"superset": 0.25}}
    tests = [{"options": options, "assert": [RUBRIC, {"type": "factuality", "value": "Oslo"}]}]
    config = write(prompts=["Good day"], tests=tests)
    log = run(config)
    assert value(log) == {"pass": 1, "score": 0.375}
    assert set(log.stats.role_usage) == {"grader"}
    assert all(text in provider.requests[0]["messages"][0]["content"] for text in ("is polite", "Good day"))
    run(config, model_roles={"grader": "openai-api/loop/judge"})
    assert [request["model"] for request in provider.requests] == ["gpt-4o"] * 2 + ["judge"] * 2


def test_with_no_grader_the_model_grades_without_its_own_settings(write, run, provider, openai):
    provider.answer = lambda body: {"content": '{"pass": true}'}
    log = run(write(prompts=["a"], providers=[openai(max_tokens=3)], tests=[{"assert": [RUBRIC]}]))
    assert value(log)["pass"] == 1
    assert [request["max_tokens"] for request in provider.requests] == [3, 1024]


def test_an_embedding_provider_is_not_taken_for_the_grader(write, run, provider, openai):
    provider.answer = lambda body: '{"pass": true}'
    tests = [{"options": {"provider": {"embedding": "openai:embedding:small"}}, "assert": [RUBRIC]}]
    assert value(run(write(prompts=["a"], providers=[openai()], tests=tests)))["pass"] == 1


def test_a_failed_grader_call_is_an_error(write, run, provider, openai):
    provider.answer = lambda body: Fault.saying(403, "not allowed")
    (sample,) = run(write(prompts=["a"], tests=[{"assert": [RUBRIC | {"provider": openai()}]}])).samples
    assert sample.error
    assert not sample.scores


def test_no_key_is_logged(write, run, provider, openai, monkeypatch):
    monkeypatch.setenv("JUDGE_API_KEY", "sk-in-the-environment")
    provider.answer = lambda body: {"content": '{"pass": true}'}
    judge = openai(apiKey=None, headers={"Authorization": "Bearer {{ env.JUDGE_API_KEY }}"})
    script = {
        "type": "javascript",
        "value": "context.config.key.length > 9",
        "config": {"key": "{{env.JUDGE_API_KEY}}"},
    }
    tests = [{"metadata": {"key": "{{ env.JUDGE_API_KEY }}"}, "assert": [RUBRIC | {"provider": judge}, script]}]
    config = write(prompts=["{{ env | dump }}"], providers=[openai()], tests=tests, env={"X_TOKEN": "sk-in-env"})
    log = run(config, log_format="json", log_model_api=True)
    assert value(log)["pass"] == 1
    logged = Path(log.location).read_text(encoding="utf-8")
    assert "sk-in-" not in logged
    assert provider.key not in logged


@pytest.mark.parametrize(
    "settings",
    [
        {"apiKey": "sk-mine"},
        {"apiKey": "{{ env.MY_KEY }}"},
        {"apiKey": None, "apiKeyEnvar": "MY_KEY"},
        {"apiKey": None, "headers": {"Authorization": "Bearer {{ env.MY_KEY }}"}},
    ],
)
def test_the_key_reaches_the_model(write, openai, settings):
    assert (
        promptfoo_task(write(providers=[openai(**settings)], env={"MY_KEY": "sk-mine"})).model.api.api_key == "sk-mine"
    )


@pytest.mark.parametrize(
    ("prompt", "settings", "name"),
    [
        ("{{ env.MY_API_KEY }}", {}, "MY_API_KEY"),
        ("a", {"headers": {"X-Api-Key": "sk-secret"}}, "X-Api-Key"),
        ("a", {"apiBaseUrl": "http://me:sk-secret@127.0.0.1/v1"}, "login"),
        ("a", {"mcp": {"enabled": True}}, "mcp"),
        ("a", {"temperature": "warm"}, "temperature has a bad value"),
    ],
)
def test_what_cannot_be_sent_or_kept_secret_is_refused(write, openai, monkeypatch, prompt, settings, name):
    monkeypatch.setenv("MY_API_KEY", "sk-secret")
    with pytest.raises(BisectError, match=name) as caught:
        promptfoo_task(write(prompts=[prompt], providers=[openai(**settings)]))
    assert "sk-secret" not in str(caught.value)
