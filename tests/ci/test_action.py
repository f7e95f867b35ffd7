"""The GitHub Action's scripts, run as a runner would run them, with a fake `gh`."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
import shop
import yaml

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_bytes())
_, COMPARE, POST, _ = ACTION["runs"]["steps"]
BOT = {"login": "github-actions[bot]"}
pytestmark = pytest.mark.skipif(not shutil.which("jq"), reason="jq is not on PATH")

# Lists the comments in two pages, as `gh api --paginate` does, and keeps each write.
FAKE_GH = """
gh() {
  [ -e "$RUNNER_TEMP/comments" ] || return 1
  if [ "$2" = --paginate ]; then echo '[]'; cat "$RUNNER_TEMP/comments"; return; fi
  { echo "$4 $5"; cat "${7#body=@}"; } > "$RUNNER_TEMP/written"
}
"""
# For the tests that need no real eval. `compare` keeps its words, and exits as the test says.
FAKE_GATE = """
inspect-bisect() {
  printf '%s\\0' "$@" > "$RUNNER_TEMP/words"; echo '### Verdict'; return CODE
}
"""


@pytest.fixture
def runner(git, tmp_path_factory):
    """Commits a base and a merge that breaks `prompt.md`, and runs the action on them."""
    shop.write(cases=3, solver='[system_message("prompt.md"), generate()]')
    for text in (shop.GOOD, shop.BAD):
        Path("prompt.md").write_text(text)
        git("add", "-A")
        git("commit", "-qm", "Write the prompt")

    def run(code=None, comments=(), source="team/app", environment=None, head=None, **inputs):
        temp = tmp_path_factory.mktemp("runner")
        if comments is not None:
            (temp / "comments").write_text(json.dumps(comments))
        inputs = dict.fromkeys(ACTION["inputs"], "") | {"prompt": "prompt.md"} | inputs
        context = {f"inputs.{name}": value for name, value in inputs.items()}
        context |= {"github.token": "token", "github.event.pull_request.number": "7"}
        context |= {"github.event.pull_request.head.repo.full_name": source}
        context |= {"github.event.pull_request.head.sha": head or git("rev-parse", "HEAD")}
        variables = os.environ | {"GITHUB_EVENT_NAME": "pull_request", "GITHUB_SHA": git("rev-parse", "HEAD")}
        variables |= {"GITHUB_OUTPUT": str(temp / "output"), "GITHUB_STEP_SUMMARY": str(temp / "summary")}
        variables |= {"GITHUB_REPOSITORY": "team/app", "RUNNER_TEMP": str(temp), **(environment or {})}

        def step(step, fakes):
            own = {name: context[value.strip("${} ")] for name, value in step["env"].items()}
            words = ["bash", "-eo", "pipefail", "-c", fakes + step["run"]]
            return subprocess.run(words, env=variables | own, capture_output=True, text=True, check=False)

        def read(name):
            return (temp / name).read_text(encoding="utf-8") if (temp / name).exists() else None

        compared = step(COMPARE, "" if code is None else FAKE_GATE.replace("CODE", str(code)))
        outputs = dict(line.split("=") for line in read("output").splitlines())
        context |= {f"steps.gate.outputs.{name}": value for name, value in outputs.items()}
        posted = step(POST, FAKE_GH)
        assert posted.returncode == 0, posted.stderr
        files = {name: read(name) for name in ("summary", "written", "words")}
        return SimpleNamespace(ended=(compared.returncode, outputs["status"]), id=outputs["id"], log=posted, **files)

    return run


@pytest.mark.slow
def test_a_bad_change_fails_with_a_comment_and_a_report(runner, provider):
    provider.answer = shop.clerk
    done = runner(task="shop.py", model=shop.MODEL, options="--max-calls 500\n")
    assert done.ended == (1, "failed")
    assert done.summary.startswith("### FAIL: the change breaks 2 of 3 cases")
    assert (
        done.written == f"POST repos/team/app/issues/7/comments\n<!-- inspect-bisect gate {done.id} -->\n{done.summary}"
    )
    assert Path(f".bisect/gate-{done.id}/report.html").is_file()


@pytest.mark.slow
def test_a_command_stands_in_for_the_task(runner):
    done = runner(command='! grep -qi "roman" prompt.md')
    assert (done.ended, "episodes" in done.summary) == ((1, "failed"), True)


@pytest.mark.parametrize(("code", "ended"), [(0, (0, "passed")), (3, (1, "inconclusive")), (2, (1, "error"))])
def test_only_a_pass_succeeds(runner, code, ended):
    assert runner(code).ended == ended


def test_it_edits_its_own_comment_and_no_other(runner):
    own, other_gate = (runner(1, model=model).written.partition("\n")[2] for model in ("a", "b"))
    others = [
        {"id": 1, "user": {"login": "reviewer"}, "body": own},
        {"id": 2, "user": BOT, "body": other_gate},
        {"id": 3, "user": BOT, "body": "Coverage fell."},
    ]
    assert runner(0, others, model="a").written.startswith("POST ")
    edited = runner(0, [{"id": 4, "user": BOT, "body": own}, *others], model="a")
    assert edited.written.startswith("PATCH repos/team/app/issues/comments/4\n")


def test_a_comment_that_cannot_be_posted_leaves_the_verdict(runner):
    done = runner(0, comments=None)
    assert (done.ended, done.written, "::warning::" in done.log.stdout) == ((0, "passed"), None, True)


def test_a_fork_fails_if_it_changes_the_prompt(runner):
    done = runner(0, source="stranger/app")
    assert (done.ended, done.words) == ((1, "fork"), None)


def test_a_forks_code_is_not_run_where_there_are_secrets(runner):
    target = {"GITHUB_EVENT_NAME": "pull_request_target"}
    done = runner(0, source="stranger/app", prompt="good.md", base="HEAD^", environment=target)
    assert (done.ended, done.words) == ((1, "fork"), None)


@pytest.mark.slow
def test_a_fork_succeeds_only_if_the_eval_reads_nothing_that_it_changed(runner, provider, git):
    fork = {"source": "stranger/app", "prompt": "good.md", "environment": {"LOOP_API_KEY": ""}}
    assert runner(task="shop.py", model=shop.MODEL, **fork).ended == (1, "fork")
    Path("billing.py").write_text("RATE = 2\n")
    git("add", "billing.py")
    git("commit", "-qm", "Add billing")
    shutil.rmtree(".bisect")  # Each job starts from a fresh checkout.
    unread = runner(task="shop.py", model=shop.MODEL, **fork)
    assert (unread.ended, unread.written) == ((0, "unchanged"), None)
    assert runner(command="cat good.md", **fork).ended == (1, "fork")


def test_a_wrong_set_up_never_passes(runner):
    assert runner(prompt="misspelt.md").ended == (1, "error")
    assert runner(0, environment={"GITHUB_SHA": "0" * 40}).ended == (1, "error")
    assert runner(0, base="HEAD~5").ended == (1, "error")


def test_a_checkout_of_the_base_is_not_called_unchanged(runner, git):
    head = git("rev-parse", "HEAD")
    git("checkout", "-q", "HEAD^")
    done = runner(0, base="HEAD", head=head, environment={"GITHUB_EVENT_NAME": "pull_request_target"})
    assert (done.ended, done.words) == ((1, "error"), None)


@pytest.mark.slow
def test_the_limits_are_the_bases(runner, provider, git):
    provider.answer = shop.clerk
    config = f'task = "shop.py"\nmodel = "{shop.MODEL}"\n'
    for text, limits in (
        (shop.GOOD, ""),
        (shop.BAD, 'min-drop = 0.99\nmax-regression-rate = "100%"\nslice = "urgent=false"'),
    ):
        Path("prompt.md").write_text(text)
        Path("inspect-bisect.toml").write_text(config + limits)
        git("add", "-A")
        git("commit", "-qm", "Edit")
    assert runner().ended == (1, "failed")


@pytest.mark.slow
def test_a_change_that_the_eval_never_reads_and_a_new_eval_cost_nothing(runner, provider, git):
    Path("server.js").write_text("listen()")
    git("add", "-A")
    git("commit", "-qm", "Add a server")
    done = runner(task="shop.py", model=shop.MODEL)
    assert (done.ended, done.written) == ((0, "unchanged"), None)
    Path("new.py").write_text(Path("shop.py").read_text().replace("prompt.md", "new.md"))
    Path("new.md").write_text("Count the orders.")
    git("add", "-A")
    git("commit", "-qm", "Add an eval")
    assert runner(prompt="new.md", task="new.py", model=shop.MODEL).ended == (0, "added")
    assert not provider.requests


def test_inputs_stay_text(runner, git):
    text = """it's "$(touch made)" `touch made` * ; touch made"""
    Path(text).touch()
    done = runner(0, prompt=text, task=text, options=f"--record\n\n  --must-hold a={text}\n--slice=b={text}")
    options = ["--task", text, "--record", "--must-hold", f"a={text}", f"--slice=b={text}"]
    assert done.words.split("\0")[6:-1] == ["--prompt", text, *options, "--", git("rev-parse", "HEAD^")]
    assert not Path("made").exists()
    assert not any("${{" in step["run"] for step in (COMPARE, POST))


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_actionlint_accepts_the_example_and_the_actions_steps(git):
    action, workflows = Path(".github/actions/inspect-bisect"), Path(".github/workflows")
    for folder, file in ((action, "action.yml"), (workflows, "examples/ci/gate.yml")):
        folder.mkdir(parents=True)
        shutil.copy(ROOT / file, folder)
    # Of an action, actionlint checks only the interface. As a workflow's, its steps are checked too.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    (workflows / "steps.yml").write_text(json.dumps({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"a": job}}))
    done = subprocess.run(["actionlint"], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
