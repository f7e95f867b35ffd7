"""Release 0.1.0 made the repository and the registry scores in `format_1_history`, on the shop with three orders."""

import shutil
import subprocess
from pathlib import Path

import pytest
import shop
from langfuse_server import LangfuseServer

from inspect_bisect.config import require_project
from inspect_bisect.store.requests import list_requests
from inspect_bisect.web.publishing import look_for_pushed_branches

STORED = Path(__file__).with_name("format_1_history")


def requests():
    repository = require_project().repository()
    look_for_pushed_branches(repository)
    return {each.branch: (each.state, [event.kind for event in each.events]) for each in list_requests(repository)}


def rows(cli, prompt, key):
    entries = cli("log", prompt, "--json").json["entries"]
    return [(entry[key], entry["score"] and round(entry["score"]["estimate"], 2)) for entry in entries]


def test_notes_open_are_shared_and_follow_a_squash(cli, git, tmp_path_factory, monkeypatch):
    subprocess.run(
        ["git", "fast-import", "--quiet"], input=(STORED / "repository.fast-export").read_bytes(), check=True
    )
    git("reset", "-q", "--hard")
    expected = {
        "large": ("merged", ["comment", "approved", "gate", "opened", "merged"]),
        "roman": ("closed", ["gate", "opened", "closed"]),
        "brief": ("open", ["opened", "comment"]),
    }
    scores = [("Open the shop", 1), ("Work on large", 1)]
    assert (requests(), rows(cli, "prompt.md", "subject")) == (expected, scores)

    git("merge", "-q", "--squash", "brief")
    monkeypatch.setenv("GIT_COMMITTER_DATE", git("log", "-1", "--format=%cI", "brief"))
    git("commit", "-qm", "Squashed")
    remote, clone = tmp_path_factory.mktemp("remote"), tmp_path_factory.mktemp("clone")
    git("init", "-q", "--bare", "-b", "main", remote)
    git("remote", "add", "origin", remote)
    git("push", "-q", "origin", "main", "roman")
    requests()
    git("clone", "-q", remote, clone)
    monkeypatch.chdir(clone)
    expected["brief"] = "merged", ["opened", "comment", "merged"]
    assert (requests(), rows(cli, "prompt.md", "subject")) == (expected, [*scores, ("Squashed", 1)])


@pytest.mark.parametrize("in_git", [False, True])
def test_registry_scores_open_and_outlive_the_folder_that_held_them(in_git, cli, request, monkeypatch):
    if in_git:
        request.getfixturevalue("git")
    Path("evals/.bisect").mkdir(parents=True)
    monkeypatch.chdir("evals")
    shutil.copy(STORED / "registry-scores.jsonl", ".bisect")
    with LangfuseServer() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        server.add("clerk", shop.GOOD)
        server.add("clerk", shop.BAD)
        server.add("digits", "Write it in digits.", ["production"])
        server.add(
            "composed", shop.GOOD.replace("Write it in digits.", "@@@langfusePrompt:name=digits|label=production@@@")
        )
        assert rows(cli, "langfuse:composed", "commit") == [("v1+digits/1", 1)]

        shutil.rmtree(".bisect")
        server.add("digits", "Write it in roman numerals.", ["production"])
        assert rows(cli, "langfuse:clerk", "commit") == [("v1", 1), ("v2", 0.33)]
        assert rows(cli, "langfuse:composed", "commit") == [("v1", 1), ("v1+digits/2", None)]
        (command,) = cli("log", "langfuse:clerk", "--json").json["commands"]
        assert command["words"][:4] == ["inspect-bisect", "run", "langfuse:clerk/1", "langfuse:clerk/2"]
