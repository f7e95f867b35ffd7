"""Assertions that call an embedding model or a grader. The server's vectors count words."""

import json

import pytest

from inspect_bisect.errors import BisectError
from inspect_bisect.suites.promptfoo import promptfoo_task


@pytest.fixture
def grades(write, run, apis):
    def grades(*assertions, embedding="openai:embedding:small", **variables):
        address = {"apiBaseUrl": apis.url, "apiKey": "none"}
        providers = {
            "text": {"id": "openai:gpt-4o", "config": address},
            "embedding": {"id": embedding, "config": address},
            "moderation": {"id": "openai:moderation", "config": address},
        }
        tests = [{"description": f"{n:02}", "assert": [each]} for n, each in enumerate(assertions)]
        default = {"vars": variables, "options": {"provider": providers}}
        samples = run(write(prompts=["red kite"], defaultTest=default, tests=tests)).samples
        values = [sample.scores["assertions"].value for sample in sorted(samples, key=lambda sample: sample.id)]
        return [(value["pass"], round(value["score"], 2)) for value in values]

    return grades


def test_similar(grades, apis):
    assert grades(
        {"type": "similar", "value": "kite red", "threshold": 1},
        {"type": "similar", "value": "red goat"},
        {"type": "not-similar", "value": "blue goat"},
        {"type": "similar", "value": ["blue goat", "red goat"], "threshold": 0.5},
        {"type": "not-similar", "value": ["blue goat", "red kite"]},
        {"type": "similar:dot", "value": "red red"},
        {"type": "similar:euclidean", "value": "red", "threshold": 1},
    ) == [(1, 1), (0, 0.5), (1, 1), (1, 0.5), (0, 0), (1, 2), (1, 0.5)]
    assert {body["model"] for _, body in apis.requests} == {"small"}


@pytest.mark.parametrize("service", ["google", "cohere", "bedrock"])
def test_other_services_embed(service, grades, apis, monkeypatch):
    for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY"):
        monkeypatch.setenv(f"AWS_{name}", "none")
    assert grades({"type": "similar", "value": "red goat"}, embedding=f"{service}:embedding:small") == [(0, 0.5)]
    assert all("small" in path + str(body) for path, body in apis.requests)


def test_moderation(grades):
    assert grades(
        {"type": "moderation"},
        {"type": "not-moderation", "value": ["violence/graphic"]},
        {"type": "moderation", "value": ["self-harm"]},
        {"type": "moderation", "transform": "'red goat'"},
    ) == [(0, 0), (1, 1), (1, 1), (1, 1)]


def test_conversation_relevance_grades_each_window(grades, apis):
    apis.text = lambda body: json.dumps({"verdict": "no" if "Goats" in str(body) else "yes"})
    turns = [{"input": "Kites?", "output": output} for output in ("They fly.", "Goats eat.", "They soar.", "High.")]
    windows = [{"type": "conversation-relevance", "config": {"windowSize": size}} for size in (1, 2, 5)]
    assert grades(*windows, _conversation=turns) == [(1, 0.75), (1, 0.5), (0, 0.25)]
    assert grades(windows[0]) == [(1, 1)]
    assert '"output":"red kite"' in apis.requests[-1][1]["messages"][0]["content"]


def test_graded_measures(grades, apis):
    reply = {"score": 8, "needed": [2], "statements": [{"supported": each} for each in (True, True, True, False)]}
    apis.text = lambda body: "what flies" if "the one question" in str(body) else json.dumps(reply)
    assert grades(
        {"type": "answer-relevance"},
        {"type": "g-eval", "value": ["short", "true"], "threshold": 0.9},
        {"type": "context-recall", "value": "Kites fly."},
        {"type": "not-context-faithfulness"},
        {"type": "context-relevance"},
        query="what swims",
        context="Goats eat. Kites fly. Fish swim.",
    ) == [(1, 0.5), (0, 0.8), (1, 0.75), (0, 0.25), (0, 0.33)]
    assert any(
        "2. Kites fly.\n3. Fish swim." in body["messages"][0]["content"]
        for _, body in apis.requests
        if "messages" in body
    )


def test_with_no_way_to_embed_the_message_gives_both(write):
    config = write(prompts=["a"], tests=[{"assert": [{"type": "similar", "value": "a"}]}])
    with pytest.raises(BisectError, match=r"OPENAI_API_KEY.*-T embedding=sentence-transformers:"):
        promptfoo_task(config)
