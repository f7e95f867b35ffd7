"""`run green.eval red.eval`, and the check of whether the prompt or the model did it."""

import shutil
from pathlib import Path

import inspect_ai
import pytest
import shop
from loopback import Fault, text_of

OLD, NEW = "openai-api/loop/old", "openai-api/loop/new"


def log_of(name, prompt, model=shop.MODEL, **options):
    Path("bad.md").write_text(prompt)
    (log,) = inspect_ai.eval("shop.py", model=model, display="none", ctl_server=False, log_realtime=False, **options)
    return shutil.copy(log.location, name)


def failing(when):
    """A clerk that gets the urgent orders wrong `when(new_model, bad_prompt)`."""

    def answer(request):
        order = shop.order_of(request)
        return "?" if order <= 2 and when(request["model"] == "new", "roman" in text_of(request)) else str(order)

    return answer


def test_two_logs_and_nothing_else(cli, clerk, monkeypatch):
    settings = {"temperature": 0.5, "limit": 4, "log_format": "json", "model_args": {"api_key": clerk.key}}
    logs = log_of("green.json", shop.GOOD, **settings), log_of("red.json", shop.BAD, **settings)
    monkeypatch.setenv("INSPECT_EVAL_TEMPERATURE", "1")
    result = cli("run", *logs, "--json").json
    assert [hunk["after"] for hunk in result["culprits"]] == ["Write it in roman numerals."]
    assert (result["n_cases"], result["broken_cases"], result["differences"]) == (4, ["order-1", "order-2"], [])
    assert {request["temperature"] for request in clerk.requests} == {0.5}


@pytest.mark.parametrize(
    ("when", "status", "note"),
    [
        (lambda new, bad: new, "model_changed", "scores worse on the new model"),
        (lambda new, bad: bad, "found", "prompt change does harm"),
        (lambda new, bad: new and bad, "found", "only on the new model"),
        (lambda new, bad: new or bad, "found", "each break the same cases"),
    ],
)
def test_prompt_or_model(when, status, note, cli, clerk):
    shop.write(cases=3)
    clerk.answer = failing(when)
    run = cli("run", *shop.RUN[:4], "--good-model", OLD, "--bad-model", NEW, "--json")
    assert (run.exit_code, run.json["status"]) == (1, status)
    assert run.json["revert"] == ([3] if status == "found" else [])
    assert note in " ".join(run.json["notes"])
    assert [hunk["id"] for hunk in run.json["hunks"]] == [1, 2, 3, 4]
    assert [hunk["id"] for hunk in run.json["culprits"]] == run.json["revert"]
    assert run.json["broken_cases"] == (["order-1", "order-2"] if status == "found" else [])


def test_logs_that_differ_only_in_the_model(cli, clerk):
    shop.write(cases=3)
    clerk.answer = failing(lambda new, bad: new)
    result = cli("run", log_of("green.eval", shop.BAD, OLD), log_of("red.eval", shop.BAD, NEW), "--json").json
    assert result["status"] == "model_changed"
    assert [(difference["good"], difference["bad"]) for difference in result["differences"]] == [(OLD, NEW)]


def test_old_model_is_gone(cli, clerk):
    shop.write(cases=3)
    logs = log_of("green.eval", shop.GOOD, OLD), log_of("red.eval", shop.BAD, NEW)
    clerk.answer = lambda request: Fault.saying(404, "retired") if request["model"] == "old" else shop.clerk(request)
    result = cli("run", *logs, "--json").json
    assert result["revert"] == [3]
    assert "The old model cannot be run" in " ".join(result["notes"])


@pytest.mark.slow
def test_provider_changed_under_the_same_name(cli, clerk):
    shop.write(cases=12)
    green = log_of("green.eval", shop.GOOD)
    clerk.answer = lambda request: "?"
    result = cli("run", green, log_of("red.eval", shop.BAD), "--min-drop", "0.3", "--json").json
    assert not result["culprits"]
    assert "provider has probably changed" in " ".join(result["notes"])
