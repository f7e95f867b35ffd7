"""What a command is given, what it may write, and that every command of ours takes one."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from command_project import HARM, PROMPT, PYTEST, PYTHON, QUICK, SCRIPT, hook, kinds

from inspect_bisect.testing import assert_gate_passes

WHOLE_RUNS = {"eval.py": ("if chosen else", "if False else")}
JUNIT = """\
import os
from app import answer

failure = '<failure message="Wrong"/>'
tests = [f'<testcase classname="shop" name="n{n}">' + failure * (answer(n) != str(n)) for n in range(1, 5)]
tests.append('<testcase classname="shop" name="later"><skipped/>')
document = f'<?xml version="1.0"?>\\n<testsuite>{"</testcase>".join(tests)}</testcase></testsuite>'
open(os.environ["INSPECT_BISECT_RESULTS"], "w").write(document)
"""


@pytest.fixture
def tally(tmp_path_factory, monkeypatch):
    """The ids that the script has run."""
    monkeypatch.setenv("TALLY", str(file := tmp_path_factory.mktemp("tally") / "ids"))
    return lambda: file.read_text().split()


def test_run_names_the_hunk_counts_the_cases_run_and_imports_no_inspect(branch, tally):
    branch(HARM)
    words = ["run", "main", "HEAD", "--command", SCRIPT, "--json"]
    code = f"import sys; sys.modules['inspect_ai'] = None; from inspect_bisect.cli import main; main({words})"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert done.returncode == 1, done.stderr
    result = json.loads(done.stdout)
    assert [hunk["after"] for hunk in result["culprits"]] == ["Write small numbers in roman numerals."]
    assert (result["broken_cases"], result["calls"]) == (["order-1", "order-2"], len(tally()))
    assert (
        "episodes" in done.stderr and "model call" not in done.stderr + Path(result["dir"], "report.html").read_text()
    )


@pytest.mark.parametrize(
    ("line", "base", "lost"),
    [
        (SCRIPT, WHOLE_RUNS, ["order-1", "order-2"]),
        (f"{SCRIPT}; exit 7", {"eval.py": JUNIT}, ["shop::n1", "shop::n2"]),
        (f"{PYTHON} -Sc 'from app import *; assert answer(1) == \"1\"'", {}, ["command"]),
    ],
)
def test_each_way_to_report_fails_a_harmful_change(line, base, lost, branch, cli):
    branch(HARM, base)
    result = cli("compare", "main", "HEAD", "--command", line, *QUICK, "--json").json
    assert (result["status"], result["regressed_cases"]) == ("failed", lost)


def test_a_command_that_runs_an_id_once_is_started_again_for_its_repeats(branch, cli, tally):
    branch(base={"eval.py": ("enumerate(ids)", "enumerate(sorted(set(ids)))")})
    result = cli("record", "prompt.md", "--command", SCRIPT, "--epochs", 3, "--json").json
    assert (result["status"], result["calls"], len(tally())) == ("recorded", 12, 12)


def test_whole_runs_keep_to_the_budget_and_a_resume_pays_for_none_twice(branch, cli, tally):
    branch(base=WHOLE_RUNS)
    words = ["compare", "main", "HEAD", "--command", SCRIPT, "--alpha", 0.2, "--min-drop", 0.3, "--json"]
    first = cli(*words, "--dir", "run", "--max-calls", 14)
    assert (first.exit_code, first.json["calls"], len(tally())) == (3, 12, 12)
    resumed = cli("resume", "run", "--max-calls", 500, "--json")
    assert (resumed.exit_code, resumed.json["calls"]) == (0, len(tally()))
    assert cli(*words, "--no-store").json["calls"] == resumed.json["calls"]


@pytest.mark.slow
def test_scores_that_were_not_asked_for_answer_later_trials(branch, cli):
    branch(HARM, WHOLE_RUNS)
    result = cli("run", "main", "HEAD", "--command", SCRIPT, "--json").json
    draws = [
        json.loads(line) for line in Path(result["dir"], "journal.jsonl").read_text().splitlines() if "key" in line
    ]
    assert result["status"] == "found" and len({tuple(draw["key"]) for draw in draws}) == len(draws) == result["calls"]


def test_a_folder_is_refused_once_a_file_that_the_command_reads_has_changed(branch, cli, tally):
    branch()
    Path("old.md").write_text(PROMPT)
    words = ["compare", "old.md", "prompt.md", "--command", SCRIPT, *QUICK, "--dir", ".bisect/gate"]
    assert cli(*words).exit_code == 0
    paid = len(tally())
    Path("app.py").write_text(Path("app.py").read_text().replace("digits", "roman"))
    done = cli(*words)
    assert (done.exit_code, "file app.py changed" in done.stderr, len(tally())) == (2, True, paid)


@pytest.mark.slow
@pytest.mark.parametrize("jobs", [1, 2])
def test_variants_overlap_only_if_allowed(jobs, branch, cli, tmp_path_factory):
    branch(HARM)
    port = tmp_path_factory.mktemp("shared") / "port"
    line = f"mkdir {port} || touch {port}.clash; sleep 0.3; {SCRIPT}; rmdir {port}"
    assert cli("run", "main", "HEAD", "--command", line, *QUICK, "--jobs", jobs, "--json").json["status"] == "found"
    assert Path(f"{port}.clash").exists() == (jobs == 2)


def test_what_a_command_writes_reaches_neither_the_project_nor_its_next_start(branch, cli, git):
    branch()
    Path("dist").mkdir()
    Path("dist/built").write_text("mine")
    Path(".env").write_text("SHOP=open\n")
    checks = 'test ! -e cache && grep -q mine dist/built && grep -q open .env && cd "$(git rev-parse --show-toplevel)"'
    line = f"{checks} && {SCRIPT} && touch cache && echo new | tee dist/built app.py"
    assert cli("compare", "main", "HEAD", "--command", line, *QUICK).exit_code == 0
    assert (Path("dist/built").read_text(), git("status", "--short")) == ("mine", "?? .env")
    del os.environ["SHOP"]


@pytest.mark.slow
def test_every_command_takes_it_from_the_config(branch, cli, git, monkeypatch):
    assert cli("init", "README.md", "--command", SCRIPT).exit_code == 2
    branch(HARM)
    git("checkout", "-q", "main")
    assert cli("init", "--command", SCRIPT).exit_code == 0
    with Path("inspect-bisect.toml").open("a") as config:
        config.write("alpha = 0.3\nmin-drop = 0.4\n")
    git("add", "-A")
    git("commit", "-qm", "Configure")
    git("checkout", "-q", "edit")
    git("merge", "-q", "main")
    Path("mine.md").write_text(Path("prompt.md").read_text().replace("roman", "plain"))
    blamed, fixed = cli("blame", "main", "HEAD", "--json").json, cli("fix", "main", "HEAD", "--json").json
    assert [hunk["effect"]["score"]["estimate"] for hunk in blamed["hunks"]] == [0, -0.5]
    assert "no_writer" in kinds(fixed) and fixed["culprits"]
    assert cli("fix", fixed["dir"], "--candidate", "mine.md", "--json").json["status"] == "fixed"
    Path("mine.md").unlink()
    assert cli("noise", "--json").json["score"]["estimate"] == 0.5
    history = cli("record", "--last", 3, "--json").json
    assert [entry["score"]["estimate"] for entry in history["entries"]] == [1, 1, 0.5]
    git("checkout", "-q", "main")
    assert cli("merge", "edit").exit_code == 1
    git("checkout", "-qb", "harmless")
    Path("prompt.md").write_text(PROMPT.replace("sea", "lake"))
    git("commit", "-qam", "Move")
    with monkeypatch.context() as patch:
        patch.chdir("web")
        assert assert_gate_passes().passed
    git("checkout", "-q", "main")
    assert cli("merge", "harmless").exit_code == 0


@pytest.mark.slow
def test_pytest_runs_only_the_wanted_tests_and_an_error_is_no_score(branch, cli):
    more = """

@pytest.fixture
def database():
    raise OSError("No database")


def test_stored(database):
    assert True


@pytest.mark.skip
def test_later():
    assert False
"""
    branch(HARM, {"test_orders.py": ("str(number)\n", f"str(number)\n{more}")})
    result = cli("record", "prompt.md", "--command", f"{PYTEST} -x", "--epochs", 1, "--json").json
    assert (result["n_cases"], result["missing_cases"]) == (5, ["test_orders.py::test_stored"])
    assert [case["draw"]["reason"].split()[:2] for case in result["failing_cases"]] == [
        ["AssertionError:", "assert"]
    ] * 2
    assert cli("record", "prompt.md", "--command", PYTEST, "--epochs", 2, "--limit", 2, "--json").json["calls"] == 4
    refused = cli("record", "prompt.md", "--command", PYTEST, "--max-calls", 3)
    assert (refused.exit_code, "Raise --max-calls" in refused.stderr, "saved" in refused.stderr) == (2, True, False)


@pytest.mark.slow
@pytest.mark.parametrize("is_cached", [False, True])
def test_pytest_repeats_a_test_in_one_process_only_if_it_asks_afresh(
    is_cached, branch, cli, provider, tmp_path_factory
):
    module = f"""
import functools, urllib.request, pytest

{"@functools.cache" * is_cached}
def ask(number):
    body = b'{{"model": "m", "messages": []}}' + b" " * len(open("prompt.md").read())
    return urllib.request.urlopen("{provider.url}/chat/completions", body).status

@pytest.mark.parametrize("number", [1, 2])
def test_order(number):
    assert ask(number) == 200
"""
    branch(base={"test_orders.py": module})
    starts = tmp_path_factory.mktemp("starts") / "starts"
    result = cli("record", "prompt.md", "--command", f"echo >> {starts}; {PYTEST}", "--epochs", 4, "--json").json
    assert (result["calls"], len(provider.requests), len(starts.read_text())) == (8, 8, 4 if is_cached else 2)


def test_secrets_stay_out_of_the_folder(branch, cli, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", key := "k3y-0123456789abcdef")
    branch(base=hook("print(line.setdefault('input', os.environ['SHOP_API_KEY'])); line['output'] = line['input']"))
    refused = cli("record", "prompt.md", "--command", f"OTHER_API_KEY={key[::-1]} {SCRIPT}")
    assert (refused.exit_code, "holds a secret" in refused.stderr) == (2, True)
    assert cli("record", "prompt.md", "--command", f'KEY="$SHOP_API_KEY" {SCRIPT}').exit_code == 0
    stored = b"".join(file.read_bytes() for file in Path(".bisect").rglob("*") if file.is_file())
    assert b"[hidden]" in stored and key.encode() not in stored


@pytest.mark.parametrize("option", [["--task", "task.py"], ["--temperature", 1], ["--good-model", "a/b"]])
def test_options_that_would_not_reach_the_command_are_refused(option, branch, cli):
    branch()
    assert cli("run", "main", "HEAD", "--command", SCRIPT, *option).exit_code == 2
    assert not Path(".bisect").exists()


@pytest.mark.parametrize(
    ("task", "complaint"),
    [("nothing.py", "There is no task"), ("eval.py", "--command"), ("shop.py@other", "There is no task")],
)
def test_init_checks_the_task(task, complaint, branch, cli):
    branch(base={"shop.py": "from inspect_ai import task\n\n@task\ndef shop(): ...\n"})
    done = cli("init", "--task", task)
    assert (done.exit_code, complaint in done.stderr, Path("inspect-bisect.toml").exists()) == (2, True, False)
    for existing in ("shop.py@shop", "inspect_bisect/cases"):
        assert cli("init", "--task", existing, "--model-base-url", "http://127.0.0.1:1/v1").exit_code == 0
        assert 'model-base-url = "http://127.0.0.1:1/v1"' in Path("inspect-bisect.toml").read_text()
        Path("inspect-bisect.toml").unlink()
