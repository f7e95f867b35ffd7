"""A tool's name and parameters as hunks."""

import json
from pathlib import Path

import depot
import pytest
import yaml
from depot import QUICK, TEXTS, log_of, tools_of
from loopback import text_of

RENAMED = {"name": "peek", "parameter": "box", "signature": "box: int", "parameters": '{"box": "Any number."}'}


def misled_by(word):
    return lambda request: depot.clerk(
        request, lambda _: "Crate 2" in text_of(request) and word in str(request["tools"])
    )


def settings(hunks):
    return [(hunk["id"], hunk["heading"]) for hunk in hunks if hunk["kind"] == "setting"]


@pytest.mark.parametrize("agent", ["react", "bridge"])
@pytest.mark.slow
def test_a_renamed_tool_runs_under_its_old_name(agent, cli, model):
    model.answer = misled_by("peek")
    green = log_of("green.eval", agent=agent, delegate="as_tool")
    red = log_of("red.eval", agent=agent, delegate="as_tool", **RENAMED, clerk=TEXTS["clerk"] + " Be brief.")
    assert depot.is_replayed(cli, model, green, red)
    result = cli("run", green, red, *QUICK).json
    (culprit,) = result["culprits"]
    assert (culprit["kind"], culprit["before"], culprit["after"]) == ("setting", "open_crate", "peek")
    assert [hunk["kind"] == "setting" for hunk in result["hunks"]] == sorted(
        h["kind"] == "setting" for h in result["hunks"]
    )
    assert "tools.peek.parameters.box" in dict(map(reversed, settings(result["hunks"])))
    assert result["levels"]["good"]["estimate"] == 1


@pytest.mark.parametrize(
    ("change", "word", "heading"),
    [
        ({"more": 'tool("shake", "counting")'}, "shake", "tools.shake"),
        (
            {
                "signature": "crate: int, hurry: bool = False",
                "parameters": '{"crate": "Its number.", "hurry": "Rush."}',
            },
            "hurry",
            "tools.open_crate.parameters.hurry",
        ),
    ],
)
@pytest.mark.slow
def test_a_new_tool_or_parameter_is_hidden_again(change, word, heading, cli, model):
    model.answer = lambda request: depot.clerk(
        request, lambda request: "count" not in tools_of(request) and word in json.dumps(request["tools"])
    )
    result = cli("run", log_of("green.eval"), log_of("red.eval", **change), *QUICK).json
    assert [(hunk["heading"], hunk["before"]) for hunk in result["culprits"]] == [(heading, "not set")]


@pytest.mark.parametrize(
    ("good", "bad", "said"),
    [
        ({"more": 'tool("shake", "counting")'}, {}, "The tool shake was removed"),
        ({}, {"signature": "crate: str"}, 'no longer takes calls of the good log such as {"crate": 2}'),
        ({}, {"suffix": ' + " or so"'}, 'The tool open_crate gave "27" in the good log and "27 or so"'),
    ],
)
def test_what_needs_the_old_code_is_said(good, bad, said, cli):
    done = cli("run", log_of("green.eval", **good), log_of("red.eval", **bad))
    assert done.exit_code == 2
    assert said in " ".join(done.stderr.split())
    assert "Give two git revisions" in " ".join(done.stderr.split())


@pytest.mark.slow
def test_an_old_default_is_filled_in(cli, model):
    code = {"parameters": '{"crate": "Its number.", "cut": "Digits to drop."}', "suffix": ' if cut == 0 else "?"'}
    model.answer = lambda request: (
        depot.call("submit", answer="0") if request["messages"][-1]["content"] == "?" else depot.clerk(request)
    )
    logs = [log_of(f"{cut}.eval", signature=f"crate: int, cut: int = {cut}", **code) for cut in (0, 1)]
    result = cli("run", *logs, *QUICK).json
    assert [hunk["heading"] for hunk in result["culprits"]] == [
        f"tools.{name}.parameters.cut" for name in ("count", "open_crate")
    ]


@pytest.mark.slow
def test_a_call_that_only_the_old_code_takes_is_no_evidence(cli, model):
    model.answer = lambda request: depot.call("submit", answer="17 27 37")
    logs = log_of("green.eval"), log_of("red.eval", signature="crate: str")
    model.answer = depot.clerk  # It sends a number.
    done = cli("run", *logs, *QUICK[:-1])
    assert done.exit_code in (2, 3)
    assert "the task's own tool does not take that call" in " ".join(done.output.split())


@pytest.mark.slow
def test_two_revisions_run_the_old_code(cli, git, model):
    model.answer = misled_by("peek")
    for changes in ({}, {"name": "peek", "clerk": TEXTS["clerk"] + " Be brief."}):
        depot.write(**changes)
        git("add", ".")
        git("commit", "-m", "Edit")
    result = cli("run", "HEAD~1", "HEAD", "--task", "depot.py", "--model", depot.MODEL, *QUICK).json
    assert result["status"] == "found"
    assert all("peek" in hunk["after"] for hunk in result["culprits"])


def function(name, description, kind="string"):
    parameters = {"type": "object", "properties": {"order": {"type": kind}}}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


@pytest.mark.parametrize("in_git", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_the_tools_of_two_promptfoo_configs(in_git, cli, git, model):
    good = [function("look_up", "Finds an order."), function("refund", "Pays back."), function("mail", "Writes.")]
    bad = [function("look_up", "Finds an order.", "integer"), function("repay", "Pays anything back."), good[2]]
    for file, prompt, tools in (("good.yaml", "Help with {{q}}.", good), ("bad.yaml", "Assist with {{q}}.", bad)):
        provider = {"id": "openai:chat:clerk", "config": {"apiBaseUrl": model.url, "apiKeyEnvar": "LOOP_API_KEY"}}
        provider["config"]["tools"] = tools
        tests = [{"vars": {"q": n}, "assert": [{"type": "contains", "value": "yes"}]} for n in range(3)]
        config = yaml.safe_dump({"providers": [provider], "prompts": [prompt], "tests": tests}, sort_keys=False)
        for name in (file, "config.yaml"):
            Path(name).write_text(config)
        git("add", "config.yaml")
        git("commit", "-m", "Edit")
    model.answer = lambda request: "no" if "anything" in str(request["tools"]) else "yes"
    sides = ["HEAD~1", "HEAD", "--task", "config.yaml"] if in_git else ["good.yaml", "bad.yaml", "--task", "bad.yaml"]
    result = cli("run", *sides, *QUICK).json
    names = ["tools.look_up.parameters", "tools.repay.name", "tools.repay.description"]
    assert settings(result["hunks"]) == list(enumerate(names, 2))
    assert [(hunk["before"], hunk["after"]) for hunk in result["culprits"]] == [("Pays back.", "Pays anything back.")]
    assert good in [request["tools"] for request in model.requests]
    assert cli("render", "good.yaml", "bad.yaml", "--hunks", "none").stdout == Path("good.yaml").read_text()


@pytest.mark.parametrize("provider_id", ["openai:chat:clerk", "openai:responses:clerk", "anthropic:messages:claude-x"])
@pytest.mark.slow
def test_a_promptfoo_config_with_its_tools_in_a_file(provider_id, cli, model):
    for file, description in (("good.json", "Pays an order back."), ("bad.json", "Pays anything back.")):
        Path(file).write_text(json.dumps([function("mail", "Writes."), function("refund", description)], indent=1))
    config = {"apiBaseUrl": model.url, "apiKey": model.key, "tools": "file://bad.json"}
    tests = [{"vars": {"q": n}, "assert": [{"type": "contains", "value": "yes"}]} for n in range(3)]
    providers = [{"id": provider_id, "config": config}]
    Path("config.yaml").write_text(yaml.safe_dump({"providers": providers, "prompts": ["Help {{q}}."], "tests": tests}))
    model.answer = lambda request: "no" if "anything" in str(request["tools"]) else "yes"
    assert cli("run", "good.json", "bad.json", "--task", "config.yaml", *QUICK).json["revert"] == [1]
    assert len({str(request["tools"]).replace("anything", "an order") for request in model.requests}) == 1
    assert "additionalProperties" not in str(model.requests)
