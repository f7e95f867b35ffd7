import html
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

import pytest
import shop
from fastapi.testclient import TestClient

from inspect_bisect import BisectError
from inspect_bisect.web.app import create_app
from inspect_bisect.web.jobs import WebJobs
from inspect_bisect.web.watcher import catch_up

CONFIG = f"""\
prompts = ["prompt.md"]
task = "shop.py"
model = "{shop.MODEL}"
alpha = 0.4
min-drop = 0.3
"""


@pytest.fixture
def commit(git):
    """Writes files, commits everything and returns the sha."""

    def run(subject, files=()):
        for name, text in dict(files).items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(text.encode())
        git("add", "--all")
        git("commit", "--quiet", "--allow-empty", "-m", subject)
        return git("rev-parse", "HEAD")

    return run


@pytest.fixture
def project(commit, provider):
    """A repository with a config, and the shop's good prompt in prompt.md. Returns a way to add to the config."""
    provider.answer = shop.clerk
    shop.write(solver='[system_message("prompt.md"), generate()]', cases=3)
    Path("good.md").rename("prompt.md")
    Path("bad.md").unlink()
    commit("Open the shop", {"inspect-bisect.toml": CONFIG, ".gitignore": "__pycache__\n"})
    return lambda lines: commit("Configure", {"inspect-bisect.toml": CONFIG + lines})


@pytest.fixture
def branch(git, commit):
    """Makes a branch by hand, as an engineer would."""

    def run(name, files):
        git("switch", "--quiet", "--create", name)
        commit(f"Work on {name}", files)
        git("switch", "--quiet", "main")

    return run


@pytest.fixture
def start_ui(project, cli, monkeypatch):
    """Runs `ui` up to the point where it would serve, and returns its workspace and its address."""

    def start(*words):
        served = []
        monkeypatch.setattr("inspect_bisect.web.app.serve", lambda *both: served.extend(both))
        done = cli("ui", "--port", 0, *words)
        assert done.exit_code == 0, done.output
        assert done.stdout == f"Open {served[1].url}\n"
        return served

    return start


@pytest.fixture
def queued(monkeypatch):
    """The runs that the app has started. They wait to be run in this process, which spares importing Inspect again."""
    specs = []
    monkeypatch.setattr(
        WebJobs, "_spawn", lambda self, job, spec: specs.append(spec.model_validate_json(spec.model_dump_json()))
    )
    return specs


class Visitor:
    """Someone who uses the app's pages and forms."""

    def __init__(self, workspace, address, queued):
        self.workspace, self.token, self.queued = workspace, address.guard.token, queued
        self.client = TestClient(
            create_app(workspace, address.guard), "http://localhost", headers={"Origin": "http://localhost"}
        )
        self.client.get(f"/static/icon.svg?token={self.token}")

    def finish_runs(self):
        if not self.queued:
            catch_up(self.workspace)
        while self.queued:
            with suppress(BisectError):
                self.queued.pop(0).run()
            if not self.queued:
                catch_up(self.workspace)

    def read(self, path):
        """A page's words, once it is whole."""
        response = self.client.get(path)
        assert response.status_code == 200, response.text
        return self.read(path) if 'id="reading"' in response.text else words_of(response)

    def post(self, path, **fields):
        return self.client.post(path, data={"author": "Dana", **fields}, headers={"Accept": "text/plain"})

    def hidden(self, path):
        found = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', self.client.get(path).text)
        return {name: html.unescape(value) for name, value in found}

    def choose(self, page, answer, text=""):
        """The fields that give one answer to every conflict on a page."""
        names = re.findall(r'name="(choice-\w+)"', page.text)
        assert names
        return dict.fromkeys(names, answer) | {f"{name}-text": text for name in names}

    def undo(self, path, **fields):
        """Confirms an undo, and returns its request's branch."""
        return branch_of(self.post("/undo", **{**self.hidden(path), "title": "Undo", **fields}))

    def tried(self, draft):
        """Tries a draft on an urgent case, and returns what the editor then shows."""
        self.finish_runs()
        response = self.post("/try", **draft, case="order-2")
        assert response.status_code == 204, response.text
        self.finish_runs()
        return words_of(self.post("/edits", **draft))

    def submit(self, text, title="A change", editor="/edit/prompt.md", **fields):
        """Submits a text, and returns its request's branch."""
        shown = {} if "original" in fields else self.hidden(editor)
        return branch_of(self.post("/submit", **{**shown, "text": text, "title": title, **fields}))

    def act(self, branch, action, **fields):
        return self.post(f"/actions/{action}", **{**self.hidden(f"/requests/{branch}"), **fields})

    def run(self, branch, command="compare"):
        """Presses a request's button for a run, and returns the page once that has ended."""
        self.finish_runs()
        response = self.act(branch, f"start/{command}")
        assert response.status_code == 200, response.text
        self.finish_runs()
        return self.read(f"/requests/{branch}")


def branch_of(response):
    assert response.status_code == 200, response.text
    return unquote(response.url.path).removeprefix("/requests/")


def words_of(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


@pytest.fixture
def visit(start_ui, queued):
    """Starts the app afresh, as after a restart."""
    return lambda *words: Visitor(*start_ui(*words), queued)


@pytest.fixture
def user(visit):
    return visit()
