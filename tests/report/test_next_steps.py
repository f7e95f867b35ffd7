"""Each result ends with a next step, which works as it is printed."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
import shop

EVAL = ("--task", "shop.py", "--model", shop.MODEL)


@pytest.fixture
def follow(cli, provider):
    """Runs the command that a report prints under an instruction."""
    provider.answer = shop.clerk
    shop.write(cases=3)

    def follow(done, instruction):
        (line,) = re.findall(rf"{instruction}[^:\n]*:\s+(.*)", done.stdout)
        program, *words = shlex.split(line)
        assert program == "inspect-bisect"
        return cli(*words)

    return follow


def test_an_inconclusive_run_goes_on_with_a_larger_budget(cli, follow, provider):
    stopped = cli("run", "good.md", "bad.md", *EVAL, "--max-calls", 8, "--dir", "my run")
    assert stopped.exit_code == 3
    assert follow(stopped, "Go on with a larger budget").exit_code in (1, 3)
    assert len(provider.requests) == cli("report", "my run", "--json").json["calls"] > 8


def test_unclear_hunks_get_more_epochs_in_the_same_folder(cli, follow, provider):
    first = cli("blame", "good.md", "bad.md", *EVAL, "--epochs", 1, "--dir", "out")
    assert "marked unclear could still cost" in " ".join(first.stdout.split())
    calls = len(provider.requests)
    assert follow(first, "ettle the unclear hunks").exit_code == 0
    assert len(provider.requests) == 2 * calls


def test_noise_says_how_many_cases_it_takes_and_its_command_needs_no_labels(cli, follow):
    first = cli("noise", "bad.md", *EVAL, "--epochs", 2)
    assert first.stdout.startswith("On these 3 cases, a drop of 2.0 points takes about")
    assert "you would need about" in " ".join(first.stdout.split())
    again = follow(first, "To check the scorer")
    assert (again.exit_code, "has a label yet" in again.stdout) == (0, True)


def test_the_bisect_of_a_folder_names_both_commits_and_runs_from_any_folder(cli, git, follow, monkeypatch):
    shop.write(cases=3, solver='[system_message("prompts/a.md"), generate()]')
    Path("prompts").mkdir()
    for text in (shop.GOOD, shop.BAD):
        Path("prompts/a.md").write_text(text)
        git("add", "-A")
        git("commit", "-qm", "Edit")
        cli("record", "prompts", *EVAL, "--epochs", 4)
    good, bad = (git("rev-parse", name)[:10] for name in ("HEAD~1", "HEAD"))
    monkeypatch.chdir("prompts")
    (command,) = cli("log", ".", "--json").json["commands"]
    script = f'ib() {{ echo "$PWD" "$@"; }}; {command["words"][2].replace("inspect-bisect", "ib")}'
    printed = subprocess.run([*command["words"][:2], script], capture_output=True, text=True, check=True).stdout
    assert printed.split()[:4] == [str(Path.cwd().parent), "run", f"{good}:prompts", f"{bad}:prompts"]
