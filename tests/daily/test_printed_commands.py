"""Follows the commands that results print, and those that their results print, until each kind has been run."""

import subprocess

import shop

EVAL = ["--task", "shop.py", "--model", "desk/clerk"]
LAX = ["--alpha", "0.4", "--min-drop", "0.9"]


def follow_all(cli, *starts):
    """The labels that were followed. A budget may leave a command inconclusive, but none may be refused."""
    waiting, followed = list(starts), set()
    while waiting:
        words = waiting.pop(0)
        done = cli(*words, "--json")
        assert done.exit_code in (0, 1, 3), (words, done.stderr)
        for command in done.json["commands"]:
            label, (program, *rest) = command["label"], command["words"]
            # Replay starts Inspect itself, and has a test of its own.
            if label in followed or label == "Replay":
                continue
            followed.add(label)
            if program == "inspect-bisect":
                waiting.append(rest + ["--max-calls", "6"] * (rest[0] != "log"))
            else:
                subprocess.run([program, *rest, "--check"], check=True)
    return followed


def test_commands_after_a_harmless_change(cli, clerk, commit):
    shop.write(cases=1, bad=shop.GOOD.replace("a shop", "a large shop"))
    commit("Start")
    starts = [[command, "good.md", "bad.md", *EVAL, *LAX] for command in ("run", "compare")]
    assert follow_all(cli, *starts) >= {"Gate", "Blame", "Resume"}


def test_commands_of_the_history(cli, clerk, commit):
    shop.write(cases=1)
    commit("Start", bad=shop.GOOD)
    followed = follow_all(cli, ["noise", "bad.md", *EVAL, "--epochs", 2])
    assert followed >= {"Record", "Check the judge"}
    assert "Gate the next edit" in follow_all(cli, ["log", "bad.md"])
    commit("Go classical", bad=shop.BAD)
    assert "Record" in follow_all(cli, ["log", "bad.md"])
