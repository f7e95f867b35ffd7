"""The config, `init` and `merge`."""

import json
from pathlib import Path

import pytest
import shop

LARGE = shop.GOOD.replace("a shop", "a large shop")
BRIEF = shop.GOOD.replace("nothing else", "nothing more")


@pytest.fixture
def arguments(cli, monkeypatch):
    """The arguments that a command line gives its command."""

    def parse(*words):
        specs = []
        monkeypatch.setattr("inspect_bisect.spec.RunSpec.run", lambda spec, progress: specs.append(spec) or spec)
        done = cli(*words, "--json")
        assert specs, done.output
        return specs[0].arguments

    return parse


@pytest.mark.slow
def test_after_init_a_bare_compare_gates_the_working_copy_from_any_folder(project, cli, monkeypatch):
    Path("inspect-bisect.toml").unlink()
    assert cli("init", "--model", shop.MODEL).exit_code == 0
    written = Path("inspect-bisect.toml").read_text()
    assert (cli("init").exit_code, Path("inspect-bisect.toml").read_text()) == (2, written)
    Path("prompt.md").write_text(shop.BAD)
    Path("deep").mkdir()
    monkeypatch.chdir("deep")
    done = cli("compare", *shop.QUICK, "--json")
    assert (done.exit_code, done.json["good"], done.json["regressed_cases"]) == (
        1,
        "HEAD",
        ["order-1", "order-2"],
    )


def test_a_flag_wins_over_a_commands_table_which_wins_over_the_rest(project, arguments):
    project("""
        max_regression_rate = "5%"
        must-hold = "urgent=true"
        score-range = [1, 5]
        temperature = 0
        task-args = { names = "a,b", size = 3 }
        model-base-url = "http://localhost:1"
        [noise]
        alpha = 0.1
        epochs = 9
    """)
    gate = arguments("compare")
    assert (gate["alpha"], gate["max_regression_rate"], list(gate["must_hold"])) == (0.4, 0.05, ["urgent=true"])
    assert (gate["score_range"], gate["generate"]) == ((1, 5), {"temperature": 0})
    assert gate["task_args"] == {"names": "a,b", "size": 3}
    assert arguments("compare", "-T", "size=4")["task_args"] == {"names": "a,b", "size": 4}
    noise = arguments("noise")
    assert (noise["prompt"], noise["alpha"], noise["epochs"]) == ("prompt.md", 0.1, 9)
    assert arguments("noise", "--alpha", "0.2")["alpha"] == 0.2
    # What belongs to the configured model or task is not given to another.
    other = arguments("compare", "--model", "other/model", "--task", "other.py")
    assert (other["model_base_url"], other["task_args"], other["alpha"]) == (None, {}, 0.4)


def test_two_logs_keep_their_own_eval(project, arguments):
    for name in ("green.eval", "red.eval"):
        Path(name).touch()
    given = arguments("run", "green.eval", "red.eval")
    assert (given["task"], given["model"], given["alpha"]) == (None, None, 0.4)


def test_pyproject_with_several_prompts(project, commit, cli, git):
    Path("inspect-bisect.toml").unlink()
    commit(
        "Move",
        {"pyproject.toml": '\ufeff[tool.inspect-bisect]\r\nprompts = ["prompt.md", "b.md"]', "b.md": "Be kind.\n"},
    )

    def changed(*ends):
        return [hunk["file"] for hunk in cli("hunks", *ends, "--json").json["hunks"]]

    assert changed() == []
    Path("b.md").write_text("Be brief.\n")
    assert changed() == ["b.md"]
    Path("prompt.md").write_text(LARGE)
    assert (changed(), git("diff", "--cached")) == (["b.md", "prompt.md"], "")
    commit("Both, and other text", {"notes.md": "Hello.\n"})
    assert changed("HEAD~1", "HEAD") == ["b.md", "prompt.md"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("min-dorp = 0.1", "Did you mean `min-drop`?"),
        ("max-calls = 0", "`max-calls` cannot be used"),
        ('host = "0.0.0.0"', "`host` is not a setting"),
        ("epochs = 3", "in the table of one command"),
        ('auto-merge = "no"', "true or false"),
        ("base =", "not valid TOML"),
    ],
)
def test_a_bad_config_is_named_but_does_not_stop_help(project, cli, line, message):
    project(line)
    done = cli("compare")
    assert (done.exit_code, message in done.stderr, "inspect-bisect.toml" in done.stderr) == (2, True, True)
    assert cli("compare", "--help").exit_code == 0


@pytest.mark.slow
def test_merge_brings_a_branch_up_to_date_gates_it_and_stores_the_score(project, branch, commit, cli, git):
    branch("large", {"prompt.md": LARGE})
    commit("Someone else's change", {"prompt.md": BRIEF})
    done = cli("merge", "large", "--json")
    assert (done.exit_code, done.json["commit"], done.json["gate"]["passed"]) == (0, git("rev-parse", "main"), True)
    assert Path("prompt.md").read_text() == LARGE.replace("else", "more")
    assert git("log", "-1", "--format=%s") == "Work on large"
    scored = [entry["commit"] for entry in cli("log", "--json").json["entries"] if entry["score"]]
    assert scored == [git("rev-parse", "main")]
    assert "is merged" in cli("merge", "large").stderr


@pytest.mark.slow
def test_merge_refuses_a_failure_unless_it_is_overridden(project, branch, cli, git):
    branch("roman", {"prompt.md": shop.BAD})
    git("remote", "add", "origin", "unused")
    git("update-ref", "refs/remotes/origin/roman", "roman")
    git("branch", "-D", "roman")
    done = cli("merge", "origin/roman")
    assert (done.exit_code, done.stdout.splitlines()[0]) == (1, "roman was not merged into main.")
    assert (cli("merge", "roman", "--override", " ").exit_code, Path("prompt.md").read_text()) == (2, shop.GOOD)
    assert cli("merge", "roman", "--override", "It is urgent").exit_code == 0
    assert "Gate: failed\nGate-override: It is urgent" in git("log", "-1", "--format=%B")
    scores = json.loads(git("notes", "--ref", "inspect-bisect", "show"))["cases"]
    assert [max(case["scores"]) for case in scores] == [0, 0, 1]


def test_merge_changes_nothing_on_a_conflict(project, branch, commit, cli, git):
    branch("large", {"prompt.md": LARGE})
    commit("Someone else's change", {"prompt.md": shop.GOOD.replace("a shop", "a small shop")})
    before = git("for-each-ref")
    done = cli("merge", "large", "--override", "It is urgent")
    assert (done.exit_code, "the same words of prompt.md" in done.stderr, git("for-each-ref")) == (2, True, before)
