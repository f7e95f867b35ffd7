"""A bare remote that is merged into as a forge does it, people's clones, and a fresh shallow clone for each CI job."""

import itertools
import subprocess
from pathlib import Path

import pytest
import shop

from inspect_bisect.config import require_project
from inspect_bisect.store.requests import list_requests
from inspect_bisect.web.publishing import fetch_failure, look_for_pushed_branches

CONFIG = f'prompts = ["prompt.md"]\ntask = "shop.py"\nmodel = "{shop.MODEL}"\nalpha = 0.4\nmin-drop = 0.3\n'


class Clone:
    def __init__(self, path, monkeypatch):
        self.path, self._monkeypatch = path, monkeypatch

    def git(self, *words):
        done = subprocess.run(["git", *words], cwd=self.path, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def enter(self):
        self._monkeypatch.chdir(self.path)
        return self

    def commit(self, subject, text, file="prompt.md"):
        (self.path / file).write_text(text)
        self.git("add", file)
        self.git("commit", "-qm", subject)
        return self.git("rev-parse", "HEAD")

    def propose(self, branch, *texts):
        """Pushes a branch with a commit for each text."""
        self.git("switch", "-qc", branch, "origin/main", "--no-track")
        for number, text in enumerate(texts, 1):
            self.commit(f"{branch} {number}", text)
        self.git("push", "-q", "origin", branch)
        self.git("switch", "-q", "main")

    @property
    def repository(self):
        self.enter()
        return require_project().repository()

    def requests(self):
        """The requests by branch, after what the web app does once a minute."""
        look_for_pushed_branches(self.repository)
        assert fetch_failure(self.repository) is None
        return {request.branch: request for request in list_requests(self.repository)}


class Forge(Clone):
    def __init__(self, folder, monkeypatch):
        super().__init__(folder / "remote.git", monkeypatch)
        self._numbers = itertools.count()
        subprocess.run(["git", "init", "-q", "--bare", "-b", "main", self.path], check=True)

    def clone(self, *options):
        path = self.path.with_name(f"clone-{next(self._numbers)}")
        self.git("clone", "-q", *options, self.path.as_uri(), path)
        return Clone(path, self._monkeypatch).enter()

    def job(self, branch="main"):
        return self.clone("--depth=1", "--branch", branch)

    def merge(self, branch, way, delete=True):
        here, server = Path.cwd(), self.clone()
        if way == "squash":
            server.git("merge", "-q", "--squash", f"origin/{branch}")
            server.git("commit", "-qm", f"{branch} (#1)")
        elif way == "rebase":  # A forge makes new commits even where it could fast-forward.
            server.git("-c", "user.name=Forge", "cherry-pick", f"main..origin/{branch}")
        else:
            server.git(
                "merge", "-q", "--no-ff" if way == "merge" else "--ff-only", "-m", "Merge #1", f"origin/{branch}"
            )
        server.git("push", "-q", "origin", "main", *[f":{branch}"] * delete)
        self._monkeypatch.chdir(here)
        return self.git("rev-parse", "main")

    def hook(self, name, script):
        (self.path / "hooks" / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.path / "hooks" / name).chmod(0o755)


@pytest.fixture
def forge(workdir, monkeypatch, provider):
    provider.answer = shop.clerk
    (workdir / "gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(workdir / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return Forge(workdir, monkeypatch)


@pytest.fixture
def laptop(forge):
    """The clone that the project was pushed from, as the current folder."""
    clone = forge.clone()
    shop.write(solver='[system_message("prompt.md"), generate()]', cases=3)
    Path("good.md").rename("prompt.md")
    Path("bad.md").unlink()
    Path("inspect-bisect.toml").write_text(CONFIG)
    Path(".gitignore").write_text("__pycache__\n")
    clone.git("add", "--all")
    clone.git("commit", "-qm", "Open the shop")
    clone.git("push", "-q", "origin", "HEAD:main")
    return clone


@pytest.fixture
def scores(cli):
    """The log of the current folder's prompt, as the score of each commit."""

    def read():
        entries = cli("log", "--json").json["entries"]
        return [(entry["commit"], entry["score"] and round(entry["score"]["estimate"], 2)) for entry in entries]

    return read
