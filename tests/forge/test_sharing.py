"""Notes reach the remote and come back, whoever else writes at the same time."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import shop
from langfuse_server import LangfuseServer

from inspect_bisect.store.requests import find_request

LARGE = shop.GOOD.replace("a shop", "a large shop")
BRIEF = shop.GOOD.replace("nothing else", "nothing more")
RECORD = ["record", "--epochs", 1]


def branches(forge):
    return forge.git("for-each-ref", "refs/heads", "refs/tags")


def test_a_score_outlives_its_job_and_no_branch_is_pushed(forge, laptop, cli, scores):
    first = laptop.git("rev-parse", "HEAD")
    forge.job()
    assert "The scores were pushed to origin" in cli(*RECORD).stdout
    second, before = laptop.enter().commit("Go roman", shop.BAD), branches(forge)
    laptop.git("config", "push.followTags", "true")
    laptop.git("tag", "-am", "Private", "private", first)
    Path(".git/hooks/pre-push").write_text("#!/bin/sh\nexit 1\n")
    Path(".git/hooks/pre-push").chmod(0o755)
    cli(*RECORD)
    assert branches(forge) == before
    laptop.git("push", "-q", "--no-verify")
    forge.job()
    assert scores() == [(first, 1), (second, 0.33)]


@pytest.mark.slow
def test_scores_that_could_not_be_pushed_go_later_and_a_replaced_one_stays_replaced(forge, laptop, cli, provider):
    cli(*RECORD)
    forge.clone()
    cli(*RECORD, "--temperature", 0.5)
    forge.hook("pre-receive", "echo 'This token may only read.'; exit 1")
    laptop.enter()
    provider.answer = lambda request: "?"
    laptop.git("config", "remote.origin.url", str(forge.path.with_name("gone")))
    assert "only in this clone" in cli(*RECORD).stdout
    laptop.git("config", "remote.origin.url", str(forge.path))
    assert "This token may only read." in " ".join(cli(*RECORD, "--limit", 2, "--json").json["notes"])
    forge.hook("pre-receive", "")
    laptop.requests()
    forge.job()
    entries = cli("log", "--json").json["entries"]
    assert sorted((entry["n_cases"], entry["score"]["estimate"]) for entry in entries) == [(2, 0), (3, 0), (3, 1)]


@pytest.mark.slow
def test_a_registrys_scores_outlive_their_job_too(forge, laptop, cli, monkeypatch):
    with LangfuseServer() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        for number, text in enumerate([shop.GOOD, shop.BAD], 1):
            server.add("clerk", text)
            job = forge.job()
            assert cli(*RECORD, f"langfuse:clerk/{number}").exit_code == 0
        assert job.git("status", "--porcelain") == ""
        forge.job()
        assert [bool(entry["score"]) for entry in cli("log", "langfuse:clerk", "--json").json["entries"]] == [True] * 2


def test_an_empty_remote_in_the_config_keeps_the_scores_here(forge, laptop, cli):
    laptop.commit("Keep quiet", Path("inspect-bisect.toml").read_text() + 'remote = ""\n', "inspect-bisect.toml")
    assert cli(*RECORD, "--json").json["status"] == "recorded"
    assert forge.git("for-each-ref", "refs/notes") == ""


@pytest.mark.slow
def test_jobs_that_push_at_once_lose_nothing(forge, laptop):
    laptop.propose("large", LARGE)
    script = """
import sys
from inspect_bisect.config import require_project
from inspect_bisect.store.history.scores import publish_notes
from inspect_bisect.store.requests import find_request
repository = require_project().repository()
print(flush=True), input()
for number in range(3):
    find_request(repository, "large").add("comment", text=f"{sys.argv[1]} {number}")
    assert not publish_notes(repository.root, "origin")
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    jobs = [subprocess.Popen([sys.executable, "-c", script, name], cwd=forge.clone().path, **pipes) for name in "abcd"]
    assert all(job.stdout.readline() for job in jobs)
    assert all(job.stdin.write(b"\n") for job in jobs)
    assert [job.wait() for job in jobs] == [0] * 4
    comments = sorted(event.text for event in laptop.requests()["large"].events)
    assert comments == [f"{name} {number}" for name in "abcd" for number in range(3)]


@pytest.mark.slow
def test_each_job_merges_from_a_fresh_shallow_clone(forge, laptop, cli, scores):
    laptop.propose("large", LARGE)
    laptop.propose("brief", BRIEF)
    laptop.propose("roman", shop.GOOD.replace("digits", "roman numerals"))
    merges = [(forge.git("rev-parse", "main"), None)]

    job = forge.job()
    done = cli("merge", "origin/large", "--json").json
    assert forge.git("rev-parse", "main") == merges[0][0]
    assert laptop.requests()["large"].state == "open"
    job.git(*done["commands"][0]["words"][1:])
    merges.append((done["commit"], 1))

    forge.job("brief")
    merges.append((cli("merge", "brief", "--push", "--json").json["commit"], 1))
    forge.job()
    assert cli("merge", "roman", "--push").exit_code == 1

    forge.job()
    assert scores() == merges
    requests = laptop.requests()
    assert {name: (each.state, each.latest("gate").status) for name, each in requests.items()} == {
        "large": ("merged", "passed"),
        "brief": ("merged", "passed"),
        "roman": ("open", "failed"),
    }


@pytest.mark.slow
def test_a_merge_that_loses_a_race_changes_no_branch_and_keeps_its_verdict(forge, laptop, cli, provider, scores):
    laptop.propose("large", LARGE)
    laptop.propose("brief", BRIEF)
    job, rival = forge.job(), forge.clone()
    start = job.enter().git("rev-parse", "main")

    def answer_while_main_moves(request):
        if request is provider.requests[0]:
            rival.git("push", "-q", "origin", "origin/brief:refs/heads/main")
        return shop.clerk(request)

    provider.answer = answer_while_main_moves
    done = cli("merge", "large", "--push")
    assert (done.exit_code, "main has just moved on origin" in done.stderr) == (2, True)
    assert job.git("rev-parse", "main") == start
    request = laptop.requests()["large"]
    assert (request.state, request.latest("gate").status) == ("open", "passed")

    job.enter()
    assert cli("merge", "large", "--push").exit_code == 0
    assert forge.git("show", "main:prompt.md") + "\n" == LARGE.replace("else", "more") == Path("prompt.md").read_text()


@pytest.mark.slow
def test_a_protected_branch_is_named_in_the_forges_words(forge, laptop, cli):
    laptop.propose("large", LARGE)
    forge.hook("update", '[ "$1" != refs/heads/main ] || { echo "Changes need a pull request."; exit 1; }')
    done = cli("merge", "large", "--push", "--override", "It is urgent")
    assert (done.exit_code, "Changes need a pull request." in done.stderr) == (2, True)
    assert (Path("prompt.md").read_text(), laptop.requests()["large"].state) == (shop.GOOD, "open")


@pytest.mark.slow
def test_a_base_that_is_behind_is_not_merged_into_or_shown_as_live(forge, laptop, cli):
    laptop.propose("large", LARGE)
    laptop.propose("brief", BRIEF)
    live = forge.merge("brief", "squash")
    assert laptop.requests()["large"].base_tip == live != laptop.git("rev-parse", "main")
    assert cli("merge", "large", "--override", "It is urgent").exit_code == 0
    assert (laptop.git("rev-parse", "main^"), Path("prompt.md").read_text()) == (live, LARGE.replace("else", "more"))


def test_commits_of_the_base_that_were_never_pushed_stop_a_merge_before_any_call(forge, laptop, cli, provider):
    laptop.propose("large", LARGE)
    laptop.propose("brief", BRIEF)
    laptop.commit("Unfinished", "Private.\n", "notes.txt")
    assert "main has commits that origin lacks" in cli("merge", "large", "--push").stderr
    forge.merge("brief", "merge")
    assert "have each gained commits" in cli("merge", "large").stderr
    assert not provider.requests


@pytest.mark.slow
def test_a_pushed_note_that_is_damaged_is_passed_over(forge, laptop, cli):
    laptop.propose("large", LARGE)
    cli(*RECORD, "large:prompt.md")
    score = laptop.git("notes", "--ref", "inspect-bisect", "show", "large").replace('{"prompt.md"', '{"../prompt.md"')
    laptop.git("notes", "--ref", "inspect-bisect", "add", "-fm", score, "large")
    tip = laptop.git("rev-parse", "main")
    event = {"kind": "merged", "branch": "odd", "commit": tip, "merge": tip, "base": "--not-a-commit"}
    laptop.git("notes", "--ref", "inspect-bisect-requests", "add", "-m", json.dumps(event))
    laptop.requests()
    assert (list(forge.clone().requests()), cli("log").exit_code) == (["large"], 0)


@pytest.mark.slow
def test_a_pass_that_someone_pushed_does_not_stand_in_for_the_gate(forge, laptop, cli):
    laptop.propose("roman", shop.BAD)
    assert cli("merge", "roman").exit_code == 1
    request = find_request(laptop.repository, "roman")
    real = request.latest("gate")
    request.add("gate", base=real.base, gate_digest=real.gate_digest, status="passed", dir=real.dir)
    assert laptop.requests()["roman"].has_passed(real.gate_digest)
    forge.job()
    assert cli("merge", "roman", "--push").exit_code == 1
