import json
import re
import shutil
from pathlib import Path

import pytest
import shop

EVAL = ["--task", "shop.py", "--model", "desk/clerk"]
RECORD = ["record", "bad.md", *EVAL]
NOTES = ["notes", "--ref", "inspect-bisect"]
FORMAT_1 = Path(__file__).with_name("note_format_1.jsonl")


def note(scores, **fields):
    """A note like the fixture's, with these scores for each case."""
    cases = [{"id": f"{n:03}", "slices": [], "scores": row} for n, row in enumerate(scores)]
    return json.dumps(json.loads(FORMAT_1.read_bytes()) | {"cases": cases} | fields)


def test_record_prints_the_slices_outside_git(clerk, cli):
    result = cli(*RECORD, "--epochs", 1)
    rows = [line.split() for line in result.stdout.splitlines()]
    assert (result.exit_code, rows[0]) == (0, ["2", "of", "4", "cases", "pass."])
    assert ["urgent=false", "2", "2", "PASS"] in rows
    assert ["urgent=true", "2", "0", "FAIL"] in rows
    assert ["order-2", "0%", "II", "II"] in rows


def test_record_refuses_a_prompt_that_the_task_does_not_send(clerk, cli):
    result = cli("record", "good.md", *EVAL)
    assert (result.exit_code, "The task does not send this prompt" in result.stderr) == (2, True)


def test_log_marks_a_drop_and_its_command_finds_the_cause(clerk, cli, git, commit):
    first = commit("Start", bad=shop.GOOD)
    assert cli(*RECORD, "--json").json["commit"] == first
    second = commit("Grow", bad=shop.GOOD.replace("a shop", "a large shop"))
    commit("Unrelated", other="text")
    third = commit("Go roman", bad=shop.BAD)
    cli(*RECORD)
    result = cli("log", "bad.md", "--json").json
    assert [(entry["commit"], bool(entry["score"])) for entry in result["entries"]] == [
        (first, True),
        (second, False),
        (third, True),
    ]
    assert [(drop["good"], drop["bad"], drop["versions"]) for drop in result["drops"]] == [(first, third, 2)]

    # An older version is scored without checking it out, and narrows the range.
    assert cli("record", f"{second}:bad.md", *EVAL, "--json").json["score"]["estimate"] == 1
    result = cli("log", "bad.md", "--json").json
    _, same, worse = result["entries"]
    assert (same["change"]["estimate"], same["beyond_noise"], same["flipped_slices"]) == (0, False, [])
    assert (worse["against"], worse["change"]["estimate"], worse["beyond_noise"]) == (second, -0.5, True)
    assert [(row["name"], row["verdict"]) for row in worse["flipped_slices"]] == [("urgent=true", "FAIL")]
    assert "WORSE" in cli("log", "bad.md").stdout
    page = Path(result["dir"], "report.html").read_text()
    assert "Score across versions" in page
    assert page.count("<circle") == 3
    assert "roman numerals" in page
    (drop,) = result["drops"]
    assert [(case["id"], case["before"], case["after"]) for case in drop["cases"]] == [
        ("order-1", 1, 0),
        ("order-2", 1, 0),
    ]
    assert git("status", "--porcelain") == ""

    (command,) = result["commands"]
    assert command["words"][2:4] == [f"{second[:10]}:bad.md", f"{third[:10]}:bad.md"]
    (culprit,) = cli(*command["words"][1:], "--no-narrow", "--json").json["culprits"]
    assert "roman" in culprit["after"]


def test_scores_of_another_model_suite_or_scorer_are_not_compared(clerk, cli, commit):
    for number, words in enumerate([[], ["--model", "desk/worse"], ["--limit", 3], ["--temperature", 0.5], []]):
        commit(f"Version {number}", bad=f"{shop.GOOD}{number}\n")
        cli(*RECORD, "--epochs", 1, *words)
    shop.write(cases=4, scorer="match()")
    commit("Score more strictly")
    cli(*RECORD, "--epochs", 1)
    entries = cli("log", "bad.md", "--json").json["entries"]
    assert [entry["not_comparable"] for entry in entries] == [
        None,
        "the model changed",
        "the model and the cases changed",
        "the model's settings and the cases changed",
        None,
        "the scorer changed",
    ]
    assert [entry["against"] for entry in entries] == [None] * 4 + [entries[0]["commit"], None]
    assert [entry["series"] for entry in entries] == [0, 1, 2, 3, 0, 5]
    assert " ".join(cli("log", "bad.md").stdout.split()).count("not comparable") == 4


def test_a_judge_is_known_by_its_text_and_not_by_where_it_is(clerk, cli):
    def fingerprint(file, verdict):
        Path(file).write_text(f"def judge(input, output):\n    return {{'pass': {verdict}}}\n")
        code = "from inspect_bisect.plugin.scorers import function_judge"
        shop.write(cases=1, code=code, scorer=f"function_judge({str(Path(file).resolve())!r})")
        return cli(*RECORD, "--epochs", 1, "--json").json["fingerprint"]

    assert fingerprint("here.py", True) == fingerprint("there.py", True) != fingerprint("here.py", False)


def test_an_uncommitted_prompt_is_recorded_once_committed_with_no_new_call(clerk, cli, git, commit):
    commit("Start", bad=shop.GOOD)
    Path("bad.md").write_text(shop.BAD)
    refused = cli(*RECORD, "--epochs", 1, "--json")
    assert (refused.exit_code, refused.json["passes"], git(*NOTES, "list")) == (2, 2, "")
    sha = commit("Edit")
    assert cli(*refused.json["commands"][0]["words"][1:], "--json").json["commit"] == sha
    assert len(clerk.asked) == 4


def test_old_code_is_not_scored_by_running_the_new(clerk, cli, commit):
    commit("Start")
    shop.write(cases=4, code="# Edited")
    result = cli("record", "HEAD:shop.py", *EVAL)
    assert (result.exit_code, "Check that revision out" in result.stderr, clerk.asked) == (2, True, [])


def test_nothing_is_recorded_when_the_budget_ends(clerk, cli, git, commit):
    commit("Start")
    assert (cli(*RECORD, "--max-calls", 5).exit_code, git(*NOTES, "list")) == (3, "")


def test_a_note_of_format_1_opens_and_compares_with_a_new_score(clerk, cli, git, commit):
    first = commit("Start", bad=shop.GOOD)
    shutil.copy(FORMAT_1, "note")
    git(*NOTES, "add", "--file", "note")
    commit("Edit", bad=shop.BAD)
    cli(*RECORD, "--epochs", 2)
    old, new = cli("log", "bad.md", "--json").json["entries"]
    assert (old["score"]["estimate"], old["model"], old["n_cases"]) == (1, "desk/clerk", 4)
    assert (new["against"], new["change"]["estimate"]) == (first, -0.5)


def test_recording_again_replaces_only_its_own_line(clerk, cli, git, commit):
    commit("Start")
    foreign = ['{"format": 99}', "not json"]
    git(*NOTES, "add", "-m", "\n".join(foreign))
    for words in ([], ["--model", "desk/worse"], []):
        cli(*RECORD, "--epochs", 1, *words)
    lines = git(*NOTES, "show").splitlines()
    assert lines[:2] == foreign
    assert sorted((line["format"], line["model"]) for line in map(json.loads, lines[2:])) == [
        (1, "desk/clerk"),
        (1, "desk/worse"),
    ]
    assert cli("log", "bad.md", "--json").json["notes"][0].startswith("2 scores in refs/notes/inspect-bisect could not")


def test_a_slow_slide_shows_though_no_step_does(cli, git, commit):
    shas = []
    for failing in range(0, 16, 3):
        shas.append(commit(f"Lose {failing}", bad=f"Version {failing}.\n"))
        git(*NOTES, "add", "-m", note([[0.0]] * failing + [[1.0]] * (100 - failing)))
    result = cli("log", "bad.md", "--json").json
    assert not any(entry["beyond_noise"] for entry in result["entries"])
    assert [(drop["good"], drop["bad"]) for drop in result["drops"]] == [(shas[0], shas[5])]


def test_a_drop_under_the_same_prompt_is_not_laid_on_it(cli, git, commit):
    for score in (1.0, 0.0):
        commit("Nightly", bad="The same.\n")
        git(*NOTES, "add", "-m", note([[score]] * 20))
    assert [each["label"] for each in cli("log", "bad.md", "--json").json["commands"]] == ["Gate the next edit"]
    assert "The prompt is the same at both" in cli("log", "bad.md").stdout


def test_a_score_is_compared_with_an_ancestor_and_not_with_a_sibling_branch(cli, git, commit):
    def scored(subject, score, **texts):
        sha = commit(subject, **texts)
        git(*NOTES, "add", "-m", note([[score]] * 20))
        return sha

    root = scored("Start", 0.0, bad="Start.\n")
    git("switch", "--quiet", "--create", "side")
    scored("Mend", 1.0, bad="Mended.\n")
    commit("Polish", bad="Polished.\n")
    git("switch", "--quiet", "main")
    scored("Elsewhere", 0.0, other="text")
    git("merge", "--quiet", "--no-edit", "side")
    result = cli("log", "bad.md", "--json").json
    assert ([entry["against"] for entry in result["entries"]], result["drops"]) == ([None, root, root, None], [])


def test_a_merge_is_one_version_however_many_commits_it_brought(cli, git, commit):
    versions = [commit("Start", bad="Start.\n")]
    for name in ("one", "two"):
        git("switch", "--quiet", "--create", name)
        for number in range(3):
            commit(f"Edit {number}", bad=f"Edit {number} of {name}.\n")
        git(*NOTES, "add", "-m", note([[float(name == "one")]] * 20))
        git("switch", "--quiet", "main")
        git("merge", "--quiet", "--no-ff", "--no-edit", name)
        versions.append(git("rev-parse", "HEAD"))
    result = cli("log", "bad.md", "--json").json
    assert [entry["commit"] for entry in result["entries"]] == versions
    assert [(drop["good"], drop["bad"], drop["versions"]) for drop in result["drops"]] == [(*versions[1:], 1)]


@pytest.mark.slow
def test_past_versions_are_recorded_in_one_command_with_the_price_first(clerk, cli, commit):
    large = shop.GOOD.replace("a shop", "a large shop")
    shas = [commit(f"Version {n}", bad=text) for n, text in enumerate(["Too old.\n", shop.GOOD, large])]
    start = commit("Unrelated", other="text")
    cli(*RECORD, "--epochs", 2)
    shas += [commit(f"Later {n}", bad=text) for n, text in enumerate([shop.GOOD, shop.BAD])]
    clerk.asked.clear()

    words = [*RECORD, "--epochs", 2, "--since", shas[1]]
    price = "Scoring 3 of 4 versions takes 16 model calls. Already scored: 1."  # Two have the same text.
    refused = cli(*words, "--max-calls", 15)
    assert (refused.exit_code, price in refused.stderr, clerk.asked) == (2, True, [])
    done = cli(*words, "--max-calls", 16, "--json")
    assert (done.exit_code, done.stderr.splitlines()[0], done.json["calls"], len(clerk.asked)) == (0, price, 16, 16)
    scores = {entry["commit"]: entry["score"]["estimate"] for entry in done.json["entries"] if entry["score"]}
    assert scores == {shas[1]: 1, start: 1, shas[3]: 1, shas[4]: 0.5}

    assert "Scoring 0 of 3 versions" in cli(*RECORD, "--since", start).stderr
    assert "Scoring 1 of 1 version" in cli(*RECORD, "--last", 1, "--epochs", 1, "--temperature", 0.5).stderr
    assert "--since takes a git revision" in cli(*RECORD, "--since", "last week").stderr


def test_a_past_version_that_cannot_be_run_is_named_and_the_others_are_scored(clerk, cli, commit):
    broken = commit("Binary", bad="\0")
    commit("Text", bad=shop.GOOD)
    done = cli(*RECORD, "--last", 5, "--epochs", 1, "--json")
    assert (done.exit_code, done.json["left_unscored"], len(clerk.asked)) == (3, [broken], 4)
    assert "is binary" in done.json["notes"][-1]


def test_log_outside_git_says_so(workdir, cli):
    Path("prompt.md").write_text("Hello.\n")
    result = cli("log", "prompt.md")
    assert (result.exit_code, "is not in a git repository" in result.stderr) == (2, True)


def test_log_follows_a_rename(cli, clerk, git, commit):
    shas = []
    for old, new, text in [("good", "v1", shop.GOOD), ("v1", "v2", shop.BAD)]:
        Path(f"{old}.md").unlink()
        Path("bad.md").unlink(missing_ok=True)
        Path("shop.py").write_text(re.sub(r'"\w+\.md"', f'"{new}.md"', Path("shop.py").read_text()))
        shas.append(commit(new, **{new: text}))
        assert cli("record", f"{new}.md", "--task", "shop.py", "--model", "desk/clerk", "--epochs", 6).exit_code == 0
    log = cli("log", "v2.md", "--json").json
    assert [(entry["commit"], entry["against"]) for entry in log["entries"]] == [(shas[0], None), (shas[1], shas[0])]
    assert len(log["drops"][0]["hunks"]) == 4


@pytest.mark.parametrize("solver", ["system_message('bad.md')", "system_message(TEXT)"])
def test_record_refuses_a_task_that_sends_a_longer_version(solver, cli, clerk):
    longer = shop.GOOD + "\nUse roman numerals.\n"
    in_code = {"code": f"TEXT = {longer!r}", "bad": "Unused."} if "TEXT" in solver else {"bad": longer}
    shop.write(cases=2, solver=f"[{solver}, generate()]", **in_code)
    result = cli("record", "good.md", "--task", "shop.py", "--model", "desk/clerk")
    assert (result.exit_code, clerk.asked) == (2, [])
    assert re.search(r"sends (bad\.md|shop\.py:\d+), which holds all of good\.md and more", result.stderr)
