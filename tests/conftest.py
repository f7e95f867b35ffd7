import gc
import json
import os
import subprocess
import sysconfig

import pytest
from click.testing import CliRunner
from loopback import Provider

from inspect_bisect.cli import main


@pytest.fixture(autouse=True)
def scripts_on_path(monkeypatch):
    """Printed commands are run as they are, though the virtual environment may not be active."""
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)


@pytest.fixture(autouse=True)
def wide_terminal(monkeypatch):
    """Where the output wraps must not depend on the terminal that runs the tests."""
    monkeypatch.setenv("COLUMNS", "120")


@pytest.fixture
def workdir(tmp_path, monkeypatch):
    """An empty current folder, with none of the developer's Inspect settings."""
    for name in [name for name in os.environ if name.startswith("INSPECT_")]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def cli(workdir):
    """Runs the command line in this process. With --json, `.json` is what it printed."""

    def invoke(*words):
        result = CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
        result.json = json.loads(result.stdout) if "--json" in words and result.stdout else None
        return result

    return invoke


@pytest.fixture
def provider(monkeypatch):
    """An OpenAI-compatible server on loopback. Its models are `openai-api/loop/NAME`."""
    # Inspect keeps models by name, and one from an earlier test would call that test's server.
    monkeypatch.setattr("inspect_ai.model._model._models", {})
    with Provider() as server:
        monkeypatch.setenv("LOOP_BASE_URL", server.url)
        monkeypatch.setenv("LOOP_API_KEY", server.key)
        yield server


@pytest.fixture
def git(workdir, monkeypatch):
    """Makes the current folder a repository, and runs git in it."""
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.com")

    def run(*words):
        return subprocess.run(["git", *words], check=True, capture_output=True, text=True).stdout.strip()

    run("init", "-q", "-b", "main")
    return run


@pytest.fixture
def quick_retries(monkeypatch):
    """Inspect's retries, without the seconds between them."""
    from inspect_ai.model import ModelAPI
    from tenacity import wait_none

    monkeypatch.setattr(ModelAPI, "retry_wait", lambda self: wait_none())


@pytest.fixture(autouse=True)
def quick_collections():
    """Spares the garbage collector from walking Inspect's modules again in every eval."""
    yield
    gc.freeze()
