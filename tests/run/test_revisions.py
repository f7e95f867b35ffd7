"""`run` on two git revisions."""

import os
import subprocess
from pathlib import Path

import pytest
import shop
from loopback import text_of

BUILDER = 'STYLE = "{}"\n\nSIZE = {}\n\n\ndef prompt():\n    return f"Shop of {{SIZE * 2}}. Use {{STYLE.lower()}}."\n'
WORDS = ["--task", "shop.py", "--model", shop.MODEL, *shop.QUICK, "--json"]


def commit(git, subject):
    git("add", "-A")
    git("commit", "-qm", subject)


def state(git):
    return git("status", "--porcelain"), git("for-each-ref"), git("worktree", "list"), git("ls-files", "-s")


@pytest.mark.slow
def test_prompt_file_at_two_revisions_names_the_commit(cli, clerk, git):
    shop.write(bad=shop.GOOD)
    commit(git, "Open the shop")
    Path("bad.md").write_text(shop.GOOD.replace("digits", "roman numerals"))
    commit(git, "Go classical")
    Path("bad.md").write_text(shop.BAD)
    commit(git, "Polish")
    (culprit,) = cli("run", "HEAD~2", "HEAD", *WORDS).json["culprits"]
    assert (culprit["id"], culprit["commit"]) == (3, git("log", "-1", "--format=%h %s", "HEAD~1"))


@pytest.mark.slow
def test_prompt_that_code_builds_runs_in_a_scratch_tree(cli, clerk, git, monkeypatch):
    module = Path("src/clerks/wording.py")
    module.parent.mkdir(parents=True)
    module.with_name("__init__.py").touch()
    monkeypatch.setenv("PYTHONPATH", str(Path("src").resolve()), prepend=os.pathsep)  # As in an editable install.
    monkeypatch.syspath_prepend(Path("src").resolve())
    task = {"code": "from clerks.wording import prompt", "solver": "[system_message(prompt()), generate()]"}
    shop.write(cases=3, **task)
    module.write_text(BUILDER.format("DIGITS", 1))
    commit(git, "Open the shop")
    shop.write(cases=2, **task)
    module.write_text(BUILDER.format("ROMAN", 2))
    commit(git, "Go classical")
    module.write_text(BUILDER.format("UNCOMMITTED", 3))
    before = state(git)

    run = cli("run", "HEAD~1", "HEAD", "--path", "src", *WORDS)
    assert run.exit_code == 1, run.stderr
    result = run.json
    assert [(hunk["file"], hunk["line"]) for hunk in result["culprits"]] == [("src/clerks/wording.py", 1)]
    assert result["calls"] == len(clerk.requests)
    assert result["n_cases"] == 2 and "shop.py" in " ".join(result["notes"])  # --path leaves the lost case out.
    assert not any("uncommitted" in text_of(request) for request in clerk.requests)
    assert state(git) == before

    clerk.requests.clear()
    subprocess.run([*result["commands"][-1]["words"], "--display", "none"], check=True)
    assert {request["messages"][0]["content"] for request in clerk.requests} == {"Shop of 4. Use digits."}


@pytest.mark.slow
def test_checkout_runs_each_variant_from_a_scratch_tree_with_its_own_model(cli, clerk, git):
    shop.write(cases=1, bad=shop.GOOD, code="import os\nprint('Loaded in', os.getcwd())")
    commit(git, "Open the shop")
    Path("bad.md").write_text(shop.BAD)
    commit(git, "Go classical")
    words = ["--checkout", "--good-model", "openai-api/loop/old", "--max-calls", 2]
    run = cli("run", "HEAD~1", "HEAD", *WORDS, *words)
    assert "Loaded in" in run.stderr and f"Loaded in {Path.cwd()}" not in run.stderr
    sent = [(request["model"], request["messages"][0]["content"]) for request in clerk.requests]
    assert sent == [("clerk", shop.GOOD), ("old", shop.GOOD)]


@pytest.mark.slow
def test_task_that_reads_the_users_own_tree_is_refused(cli, clerk, git):
    shop.write(bad=shop.GOOD, solver=f"[system_message(open({str(Path('bad.md').resolve())!r}).read()), generate()]")
    commit(git, "Open the shop")
    Path("bad.md").write_text(shop.BAD)
    commit(git, "Go classical")
    run = cli("run", "HEAD~1", "HEAD", "--checkout", *WORDS)
    assert (run.exit_code, clerk.requests) == (2, [])
    assert "from your own tree" in run.stderr
