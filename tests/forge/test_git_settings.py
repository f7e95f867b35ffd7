"""Git as people and containers have it set up."""

import os
import subprocess
from pathlib import Path

import pytest
import shop

from inspect_bisect.store.history.timeline import line_origins

LARGE = shop.GOOD.replace("a shop", "a large shop")
OVERRIDE = ["merge", "large", "--override", "It is urgent"]


def test_a_repository_of_another_user_is_refused_in_gits_words_before_any_call(laptop, cli, provider, monkeypatch):
    Path("draft.md").write_text(LARGE)
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    files = ["prompt.md", "draft.md"]
    for words in (["record"], ["log"], ["merge", "large"], ["hunks", "HEAD~", "HEAD"], ["compare", *files, "--record"]):
        done = cli(*words)
        assert (done.exit_code, "git config --global --add safe.directory" in done.stderr) == (2, True), words
    assert (cli("hunks", *files).exit_code, provider.requests) == (0, [])


def test_a_shallow_clone_that_cannot_fetch_says_so(forge, laptop, cli):
    laptop.propose("large", LARGE)
    job = forge.clone("--depth=1", "--no-single-branch")
    job.git("config", "remote.origin.url", str(forge.path.with_name("gone")))
    assert "Run `git fetch --unshallow`" in cli("merge", "large").stderr
    assert "This clone is shallow" in cli("log").stdout
    assert cli("hunks", "main", "origin/large", "--json").json["hunks"][0]["commit"] is None


@pytest.mark.slow
def test_commits_are_signed_if_git_is_told_to(laptop, cli, workdir):
    laptop.propose("large", LARGE)
    laptop.git("config", "merge.verifySignatures", "true")
    refusal = cli(*OVERRIDE).stderr
    assert ("does not have a GPG signature" in refusal, "uncommitted" in refusal) == (True, False)

    key = workdir / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    (workdir / "signers").write_text(f"test@example.com {key.with_suffix('.pub').read_text()}")
    settings = {"gpg.format": "ssh", "gpg.ssh.allowedSignersFile": workdir / "signers", "commit.gpgSign": "yes"}
    for name, value in settings.items():
        laptop.git("config", name, value)
    assert cli("hunks").exit_code == 0  # It commits the working copy, which must need no key.
    laptop.git("config", "user.signingKey", key)
    assert cli(*OVERRIDE).exit_code == cli("split", "HEAD~", "HEAD", "--branch", "edits").exit_code == 0
    assert laptop.git("log", "--no-walk", "--format=%G?", "main", "edits").split() == ["G", "G"]


@pytest.mark.parametrize("exists", [False, True])
def test_blame_works_with_and_without_its_file_of_ignored_commits(exists, laptop):
    first, second = laptop.git("rev-parse", "HEAD"), laptop.commit("Grow", LARGE)
    laptop.git("config", "--global", "blame.ignoreRevsFile", ".git-blame-ignore-revs")
    if exists:
        Path(".git-blame-ignore-revs").write_text(f"{second}\n")
    assert line_origins(laptop.path, second, "prompt.md")[:2] == [first if exists else second, first]


def test_ssh_has_no_terminal_to_ask_on(laptop, cli, workdir, monkeypatch):
    ssh = workdir / "ssh"
    report = 'f"session={os.getsid(0)} ask={os.environ[ASK]}"'
    ssh.write_text(f"#!/usr/bin/env python\nimport os, sys\nASK = 'SSH_ASKPASS_REQUIRE'\nsys.exit({report})\n")
    ssh.chmod(0o755)
    monkeypatch.setenv("GIT_SSH", str(ssh))
    laptop.git("config", "remote.origin.url", "git@localhost:shop.git")
    (note,) = cli("log", "--json").json["notes"]
    assert ("ask=never" in note, f"session={os.getsid(0)} " in note) == (True, False)
