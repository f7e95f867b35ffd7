"""MLflow is a real registry on SQLite. Langfuse is its real client, talking to a stand-in on loopback."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
import shop
from loopback import text_of

from inspect_bisect.change.registries import fetch, parse_reference, register_version
from inspect_bisect.change.registries.registry import registries

EVAL = shop.RUN[2:]
CHAT = [{"role": "system", "content": "You work in {{shop}}."}, {"role": "user", "content": "{{question}}"}]
ROMAN_CHAT = [{**CHAT[0], "content": "You work in {{shop}}. Write in roman numerals."}, CHAT[1]]


def hunks(cli, *ends):
    return [(hunk["kind"], hunk["before"], hunk["after"]) for hunk in cli("hunks", *ends, "--json").json["hunks"]]


def error_of(result):
    assert result.exit_code == 2
    (line,) = result.stderr.strip().splitlines()
    return line


def test_a_run_keeps_the_version_that_an_alias_had_when_it_started(cli, mlflow, provider):
    for text in (shop.GOOD, shop.BAD, shop.GOOD + "\nSmile.\n"):
        mlflow.register_prompt("clerk", text)
    mlflow.set_prompt_alias("clerk", "production", 2)
    shop.write(cases=3)
    provider.answer = shop.clerk
    words = ["run", "mlflow:clerk/1", "mlflow:clerk@production", *EVAL, "--dir", "run", "--json"]
    assert cli(*words, "--max-calls", 6).json["status"] == "inconclusive"

    mlflow.set_prompt_alias("clerk", "production", 3)
    result = cli(*words).json
    assert (result["bad"], result["calls"]) == ("mlflow:clerk/2@production", len(provider.requests))
    assert [hunk["after"] for hunk in result["culprits"]] == ["Write it in roman numerals."]
    assert "mlflow:clerk@production is pinned to version 2." in result["notes"]
    assert json.loads(Path("run/spec.json").read_text())["arguments"]["bad"] == "mlflow:clerk/2@production"
    assert not any(command["words"][0] == "git" for command in result["commands"])


def test_a_setting_is_a_hunk_and_can_be_the_culprit(cli, mlflow, provider):
    shared = {"provider": "openai-api/loop", "model_name": "clerk", "max_tokens": 9}
    mlflow.register_prompt("clerk", shop.GOOD, model_config=shared | {"temperature": 0.1})
    mlflow.register_prompt("clerk", shop.GOOD.replace("a shop", "a bar"), model_config=shared | {"temperature": 0.9})
    shop.write(cases=2, bad=shop.GOOD)
    provider.answer = lambda request: "?" if request["temperature"] > 0.5 else shop.clerk(request)
    run = cli("run", "mlflow:clerk/1", "mlflow:clerk/2", "--task", "shop.py", "--json")
    (culprit,) = run.json["culprits"]
    assert [culprit[key] for key in ("id", "heading", "before", "after")] == [2, "temperature", "0.1", "0.9"]
    assert {request["max_tokens"] for request in provider.requests} == {9}
    assert "the setting temperature" in cli("report", run.json["dir"]).stdout


def test_a_model_takes_its_provider_from_the_option(cli, langfuse, provider):
    langfuse.add("clerk", shop.BAD, config={"model": "old", "tools": ["a"], "stop": "END"})
    langfuse.add("clerk", shop.BAD, config={"model": "new", "tools": ["b"]})
    shop.write(cases=2)
    provider.answer = lambda request: str(shop.order_of(request)) if request["model"] == "old" else "?"
    words = ["langfuse:clerk/1", "langfuse:clerk/2", "--task", "shop.py"]
    assert hunks(cli, *words[:2]) == [("setting", '["END"]', "not set"), ("setting", "old", "new")]
    assert "Pass --model PROVIDER/new" in error_of(cli("run", *words))
    result = cli("blame", *words, "--model", "openai-api/loop/new", "--epochs", 1, "--json").json
    assert [hunk["effect"]["score"]["estimate"] < 0 for hunk in result["hunks"]] == [False, True]
    assert any("`tools` differs" in note for note in result["notes"])


def test_log_lists_the_versions_whichever_one_the_task_sends(cli, langfuse, provider):
    langfuse.add("shop/clerk", CHAT, commitMessage="First")
    langfuse.add("shop/clerk", ROMAN_CHAT, config={"temperature": 0.3})
    langfuse.add("shop/clerk", [{**CHAT[0], "content": "You work in {{shop}}. Smile."}, CHAT[1]], ["production"])
    shop.write(cases=2, solver="[system_message('You work in a bar. Smile.'), generate()]")
    provider.answer = shop.clerk
    for number in (1, 2):
        assert cli("record", f"langfuse:shop/clerk/{number}", *EVAL, "--epochs", 8).exit_code == 0
    systems = {text_of(request).partition("\n")[0] for request in provider.requests}
    assert systems == {"You work in a bar.", "You work in a bar. Write in roman numerals."}

    log = cli("log", "langfuse:shop/clerk", "--json").json
    rows = [(each["commit"], each["subject"], each["score"] and each["score"]["estimate"]) for each in log["entries"]]
    assert rows == [("v1", "First", 1), ("v2", "", 0), ("v3", "@production @latest", None)]
    assert log["commands"][0]["words"][1:4] == ["run", "langfuse:shop/clerk/1", "langfuse:shop/clerk/2"]
    assert "1 version in that range changed the prompt" in cli("log", "langfuse:shop/clerk").stdout


def test_the_cases_task_sends_a_version(cli, langfuse, provider):
    langfuse.add("clerk", "Answer this: {{ input }}")
    Path("cases.csv").write_text("input,target\nOrder 1,ok\n")
    task = ["--task", "inspect_bisect/cases", "-T", "prompt=langfuse:clerk/1", "-T", "cases=cases.csv"]
    assert cli("record", "langfuse:clerk/1", *task, "--model", shop.MODEL, "--epochs", 1).exit_code == 0
    assert [text_of(request) for request in provider.requests] == ["Answer this: Order 1"]


def test_a_version_against_a_file(cli, mlflow):
    mlflow.register_prompt("clerk", shop.GOOD)
    mlflow.register_prompt("chat", CHAT)
    shop.write()
    assert hunks(cli, "mlflow:clerk@latest", "bad.md") == hunks(cli, "good.md", "bad.md")
    assert cli("render", "bad.md", "mlflow:clerk/1", "--hunks", "all").stdout == shop.GOOD
    assert "is a list of chat messages, and bad.md is not" in error_of(cli("hunks", "mlflow:chat/1", "bad.md"))
    assert [entry["commit"] for entry in cli("log", "mlflow:clerk", "--json").json["entries"]] == ["v1"]


def test_fix_registers_a_version(cli, langfuse, provider):
    langfuse.add("clerk", shop.GOOD)
    langfuse.add("clerk", shop.BAD, ["production"])
    shop.write(cases=3)
    mended = shop.BAD.replace("roman numerals.", "roman numerals. Urgent ones stay as they are.")
    Path("mended.md").write_text(mended)
    provider.answer = lambda request: text_of(request)[-1] if "Urgent" in text_of(request) else shop.clerk(request)
    quick = ["--alpha", "0.4", "--min-drop", "0.3", "--candidate", "mended.md"]
    words = ["langfuse:clerk/1", "langfuse:clerk@production", *EVAL, *quick, "--rounds", 0, "--apply", "--json"]
    result = cli("fix", *words).json
    assert "The fix is registered as langfuse:clerk/3. No alias was moved." in result["notes"]
    assert cli("resume", result["dir"], "--json").json["notes"] == result["notes"]
    _, bad, fixed = langfuse.prompts
    assert (bad["labels"], fixed["labels"]) == (["production"], ["latest"])
    assert fixed["prompt"] == mended
    assert not any(command["words"][0] == "git" for command in result["commands"])


@pytest.mark.parametrize("scheme", ["mlflow", "langfuse"])
def test_a_new_version_moves_no_alias(scheme, request):
    registry, config = request.getfixturevalue(scheme), {"temperature": 0.9, "max_tokens": 9, "team": "sales"}
    if scheme == "mlflow":
        registry.register_prompt("clerk", ROMAN_CHAT, model_config=config)
        registry.set_prompt_alias("clerk", "production", 1)
    else:
        registry.add("clerk", [*ROMAN_CHAT], ["production"], config=config)
    base = fetch(parse_reference(f"{scheme}:clerk@production"))
    name = register_version(base, {"clerk.json": json.dumps(CHAT)}, "Use digits")
    made = fetch(parse_reference(name)).version
    assert (name, made.template, made.message) == (f"{scheme}:clerk/2", CHAT, "Use digits")
    assert made.config == config
    assert fetch(parse_reference(f"{scheme}:clerk@production")).version.number == 1


def test_a_fix_keeps_its_versions_tags_and_log_shows_aliases(cli, mlflow):
    mlflow.register_prompt("clerk", shop.GOOD, tags={"owner": "sales"})
    mlflow.register_prompt("clerk", shop.BAD, tags={"owner": "support"})
    mlflow.set_prompt_alias("clerk", "production", 1)
    for _ in range(2):
        assert register_version(fetch(parse_reference("mlflow:clerk/1")), {"clerk.md": "Hi."}, "Mend").endswith("/3")
    assert mlflow.get_prompt_version("clerk", 3).tags == {"owner": "sales"}
    assert mlflow.get_prompt("clerk").tags["owner"] == "support"
    subjects = [entry["subject"] for entry in cli("log", "mlflow:clerk", "--json").json["entries"]]
    assert subjects == ["@production", "", "Mend"]


def test_a_lost_reply_registers_one_version(langfuse):
    langfuse.add("clerk", shop.GOOD, tags=["sales"])
    langfuse.loses_replies = True
    assert register_version(fetch(parse_reference("langfuse:clerk/1")), {"clerk.md": "Hi."}, "Mend").endswith("/2")
    assert [each["tags"] for each in langfuse.prompts] == [["sales"]] * 2


def test_past_versions_are_recorded_and_outside_git_kept_in_a_file(cli, langfuse, provider):
    for text in ("Too old.", shop.GOOD, shop.BAD):
        langfuse.add("clerk", text)
    shop.write(cases=3)
    provider.answer = shop.clerk
    done = cli("record", "langfuse:clerk", "--since", 2, *EVAL, "--epochs", 1, "--json")
    assert done.stderr.startswith("Scoring 2 of 2 versions takes 6 model calls.")
    assert [bool(entry["score"]) for entry in done.json["entries"]] == [False, True, True]
    shutil.rmtree(".bisect")
    assert cli("record", "langfuse:clerk", "--last", 2, *EVAL).exit_code == 0
    assert (len(provider.requests), Path("inspect-bisect-scores.jsonl").read_text().count("\n")) == (6, 2)


@pytest.mark.parametrize(
    ("spec", "environment", "message"),
    [
        ("mlflow:clerk/9", {}, "Cannot read mlflow:clerk/9: .*not found"),
        ("mlflow:clerk@nightly", {}, "alias nightly not found"),
        ("mlflow:nobody/1", {}, "nobody.* not found"),
        ("mlflow:clerk", {}, "names no version. Write mlflow:clerk/3"),
        ("mlflow:clerk/1", {"MLFLOW_TRACKING_URI": ""}, "MLFLOW_TRACKING_URI is not set"),
        ("mlflow:clerk/1", {"MLFLOW_TRACKING_URI": "sqlite:///typo.db"}, "no database typo.db"),
        ("langfuse:clerk/9", {}, "has no such prompt, version or label"),
        ("langfuse:clerk/1", {"LANGFUSE_SECRET_KEY": "sk-lf-revoked-key"}, "refused the keys. Check LANGFUSE_PUBLIC"),
        ("langfuse:clerk/1", {"LANGFUSE_PUBLIC_KEY": ""}, "LANGFUSE_PUBLIC_KEY is not set"),
    ],
)
def test_errors_take_one_line(spec, environment, message, cli, request, monkeypatch):
    registry = request.getfixturevalue(spec.partition(":")[0])
    getattr(registry, "register_prompt" if spec.startswith("mlflow") else "add")("clerk", "Be brief.")
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert re.search(message, error_of(cli("hunks", spec, spec)))


def test_a_missing_extra_is_named(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "mlflow", None)
    assert "pip install 'inspect-bisect[mlflow]'" in error_of(cli("hunks", "mlflow:a/1", "mlflow:a/2"))


def test_another_registry_plugs_in_through_an_entry_point(cli, workdir, monkeypatch):
    Path("shelf-1.0.dist-info").mkdir()
    Path("shelf-1.0.dist-info/METADATA").write_text("Name: shelf\nVersion: 1.0\n")
    Path("shelf-1.0.dist-info/entry_points.txt").write_text("[inspect_bisect.registries]\nshelf = shelf:Shelf\n")
    Path("shelf.py").write_text(SHELF)
    monkeypatch.syspath_prepend(workdir)
    registries.cache_clear()
    try:
        assert hunks(cli, "shelf:a/1", "shelf:a/2") == [("reword", "Use 1 word.", "Use 2 word.")]
    finally:
        registries.cache_clear()


SHELF = """
from inspect_bisect.change.registries import PromptVersion

class Shelf:
    def get(self, name, version):
        return PromptVersion(version, f"Use {version} word.")
"""
