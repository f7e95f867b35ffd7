"""The two ways to ask less of the gate: losses that a person accepts, and a quick look."""

from pathlib import Path

import pytest
import shop

PAIR = ["good.md", "bad.md", "--task", "shop.py", "--model", "desk/clerk", "--alpha", "0.2", "--min-drop", "0.4"]
CONFIG = 'prompts = ["bad.md"]\ntask = "shop.py"\nmodel = "desk/clerk"\nalpha = 0.2\nmin-drop = 0.4\n'


def accepting(result):
    return [command["words"][1:] for command in result.json["commands"] if command["label"] == "Accept"]


def test_a_failure_prints_the_command_that_accepts_its_losses_and_no_others(clerk, cli):
    (words,) = accepting(cli("compare", *PAIR, "--json"))
    passed = cli(*words)
    assert passed.exit_code == 0
    assert "PASS: the change may ship, with the loss of 2 cases accepted." in passed.stdout

    failed = cli("compare", *PAIR, "--accept", "order-1", "--json")
    assert (failed.json["accepted_cases"], failed.json["regressed_cases"]) == (["order-1"], ["order-2"])
    assert accepting(failed) == [words]


def test_a_case_that_must_hold_or_does_not_exist_is_not_accepted(clerk, cli):
    must_hold = ["compare", *PAIR, "--must-hold", "urgent=true"]
    for name, problem in (("order-1", "order-1 must hold"), ("order-9", "no case has that id")):
        refused = cli(*must_hold, "--accept", name)
        assert refused.exit_code == 2 and problem in refused.stderr
    assert not clerk.asked
    assert not accepting(cli(*must_hold, "--json"))

    Path("inspect-bisect.toml").write_text('accept = ["order-1"]\n')
    assert "`accept` is not a setting" in cli("compare", *PAIR).stderr


def test_a_case_that_another_edit_flipped_too_is_marked(clerk, cli):
    answer = clerk.answer
    clerk.answer = lambda prompt, order: "?" if order == 1 and "nothing else" not in prompt else answer(prompt, order)
    shop.write(cases=4, bad=shop.GOOD.replace("nothing else", "no more"))
    assert cli("compare", *PAIR, "--json").json["borderline_cases"] == []
    shop.write(cases=4)
    result = cli("compare", *PAIR, "--json").json
    assert (result["regressed_cases"], result["borderline_cases"]) == (["order-1", "order-2"], ["order-1"])
    assert "have failed on order-1 too" in cli("report", result["dir"]).stdout


@pytest.mark.slow
def test_a_merge_records_the_accepted_losses(clerk, cli, git, commit):
    Path("inspect-bisect.toml").write_text(CONFIG)
    Path(".gitignore").write_text("__pycache__\n")
    commit("Start", bad=shop.GOOD)
    git("switch", "-qc", "classical")
    commit("Go classical", bad=shop.BAD)
    git("switch", "-q", "main")
    (words,) = accepting(cli("merge", "classical", "--json"))
    assert words[:2] == ["merge", "classical"] and cli(*words).exit_code == 0
    assert "Gate: passed\nAccepted-loss: order-1\nAccepted-loss: order-2" in git("log", "-1", "--format=%B")


def test_a_quick_gate_runs_the_candidate_once_and_says_what_it_could_have_missed(clerk, cli):
    shop.write(cases=30, bad=shop.GOOD.replace("a shop", "a large shop"))
    passed = cli("compare", *PAIR[:6], "--quick", "--json")
    assert (passed.exit_code, passed.json["calls"]) == (0, 30)
    assert 0.05 < passed.json["could_have_missed"] < 0.5
    headline, *rest = cli("report", passed.json["dir"]).stdout.strip().splitlines()
    assert f"a drop of up to {100 * passed.json['could_have_missed']:.1f} points could have been missed" in headline
    assert "ruled out" not in str(rest)


@pytest.mark.parametrize(("config", "is_quick"), [("quick = true", False), ("[compare]\nquick = true", True)])
def test_the_config_makes_the_gate_quick_only_by_name(clerk, cli, config, is_quick):
    Path("inspect-bisect.toml").write_text(config)
    assert cli("compare", *PAIR, "--json").json["quick"] == is_quick
