"""Runs the commands that results print, and those that their results print, until each kind has been run."""

import shutil
import subprocess
from pathlib import Path

import inspect_ai
import pytest
import shop
from click.testing import CliRunner
from inspect_ai._cli.main import inspect as inspect_cli
from inspect_ai.log import list_eval_logs, read_eval_log

from inspect_bisect.report.wording.steps import _INSTRUCTIONS

EVAL = ["--task", "shop.py", "--model", "desk/clerk"]
LAX = ["--alpha", "0.4", "--min-drop", "0.9"]
PAIR = ["good.md", "bad.md", *EVAL]
HARMLESS = shop.GOOD.replace("a shop", "a large shop")
# The labels that each test must come to.
LABELS = {
    "harmless": {"Gate", "Blame", "Resume"},
    "history": {"Record", "Check the judge", "Gate the next edit", "History", "Once committed"},
    "regression": {
        "Find the cause",
        "Accept",
        "Find the fix",
        "More epochs",
        "Apply",
        "Mend",
        "Prove",
        "Roll back",
        "Replay",
    },
    "wordy": {"Tokens by hunk", "Other measure", "Check the noise"},
    "logs": {"Retest", "Find the cause", "Read"},
}


def follow_all(cli, *starts):
    """The labels that were followed. A budget may leave a command inconclusive, but none may be refused."""
    waiting, followed = list(starts), set()
    while waiting:
        words = waiting.pop(0)
        done = cli(*words, "--json")
        assert done.exit_code in (0, 1, 3), (words, done.stderr)
        for command in done.json["commands"]:
            label, (program, *rest) = command["label"], command["words"]
            if label in followed:
                continue
            followed.add(label)
            if program == "inspect-bisect":
                waiting.append(rest + ["--max-calls", "6"] * (rest[0] not in ("log", "record")))
            elif program == "inspect":  # Only this process has the clerk.
                replayed = CliRunner().invoke(inspect_cli, [*rest, "--display", "none"], catch_exceptions=False)
                assert replayed.exit_code == 0, replayed.output
                assert read_eval_log(list_eval_logs("logs")[0], header_only=True).status == "success"
            else:
                subprocess.run([program, *rest, *["--check"] * ("apply" in rest)], check=True, capture_output=True)
    return followed


def test_every_instruction_is_followed_by_some_test():
    assert set().union(*LABELS.values()) >= _INSTRUCTIONS.keys()


def test_commands_after_a_harmless_change(cli, clerk, commit):
    shop.write(cases=1, bad=HARMLESS)
    commit("Start")
    assert follow_all(cli, ["run", *PAIR, *LAX], ["compare", *PAIR, *LAX]) >= LABELS["harmless"]


def test_commands_of_the_history(cli, clerk, commit):
    shop.write(cases=1)
    commit("Start", bad=shop.GOOD)
    followed = follow_all(cli, ["noise", "bad.md", *EVAL, "--epochs", 2]) | follow_all(cli, ["log", "bad.md"])
    Path("bad.md").write_text(shop.BAD)
    refused = cli("record", "bad.md", *EVAL, "--epochs", 2, "--json").json
    commit("Go classical")
    assert "Record" in follow_all(cli, ["log", "bad.md"], ["split", "HEAD~1", "HEAD", "--branch", "edits"])
    (once,) = refused["commands"]
    assert {once["label"], *followed, *follow_all(cli, once["words"][1:])} >= LABELS["history"]


@pytest.mark.slow
def test_commands_after_a_regression(cli, clerk, commit):
    shop.write(cases=3)
    commit("Start")
    starts = [
        ["compare", *PAIR, *shop.QUICK],
        ["run", *PAIR, *shop.QUICK],
        ["run", *PAIR, "--quick", "--dir", "quick"],
        ["run", *PAIR, "--max-calls", 2, "--dir", "short"],
        ["blame", *PAIR, "--epochs", 8],
    ]
    assert follow_all(cli, *starts) >= LABELS["regression"]


@pytest.mark.slow
def test_commands_after_answers_grew(cli, clerk):
    shop.write(cases=4, bad=HARMLESS)
    clerk.answer = lambda prompt, order: f"{order}" + " thanks" * 20 * ("large" in prompt)
    starts = [["run", *PAIR], ["compare", *PAIR, *LAX, "--max-token-growth", "0.5"], ["record", "bad.md", *EVAL]]
    assert follow_all(cli, *starts) >= LABELS["wordy"]


@pytest.mark.slow
def test_commands_after_two_logs(cli, clerk):
    for name, prompt, epochs in (("green.eval", shop.GOOD, 6), ("once.eval", shop.BAD, 1), ("red.eval", shop.BAD, 6)):
        shop.write(cases=2, bad=prompt)
        (log,) = inspect_ai.eval("shop.py", "desk/clerk", epochs=epochs, display="none", ctl_server=False)
        shutil.copy(log.location, name)
    logs = ["green.eval", "red.eval"]
    starts = [["compare", *pair, "--no-rerun"] for pair in (logs, ["green.eval", "once.eval"])]
    assert follow_all(cli, *starts, ["run", *logs, *shop.QUICK]) >= LABELS["logs"]
