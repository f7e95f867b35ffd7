"""A scratch repository with some history, for `ui --demo`."""

import json
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from pathlib import Path
from typing import Any

from ..change.sources.git import git
from ..commands.record import record
from ..config import CONFIG_FILE, require_project
from ..store.requests import find_request, open_request, settings_for
from .changes import commit_each_hunk
from .workspace import Workspace

PROMPT = "prompts/support.md"
ARGUMENTS: dict[str, Any] = {
    "task": "task.py",
    "model": "bisect-demo/simulated",
    "min_drop": 0.1,
    "scorer": ["gives_link", "shows_warmth"],
}

_CONFIG = f"""\
prompts = ["{PROMPT}"]
task = "{ARGUMENTS["task"]}"
model = "{ARGUMENTS["model"]}"
min-drop = {ARGUMENTS["min_drop"]}
scorer = {json.dumps(ARGUMENTS["scorer"])}

[fix]
model-role = {{ writer = "bisect-demo-writer/simulated" }}
"""
_TASK = f'''\
from inspect_ai import task, task_with
from inspect_ai.solver import generate, system_message

from inspect_bisect.suites.demo import task as demo


@task
def support():
    return task_with(demo.support(tone=True), solver=[system_message("{PROMPT}"), generate()])
'''
_DAYS_APART = 6
_SIGN_IN = "- For sign-in trouble, point to bank.example/reset\n"
_TIDYING = {
    "Use short sentences": "Use brief sentences",
    "bank.example/transfers": "bank.example/payments",
    "Do not promise refunds": "Promise no refunds",
    "Do not use emoji": "Use no emoji",
}
_CARDS = {"\n\n# Format": "\nNever reveal a full card number.\n\n# Format"}
# Each version's author and title, and how it differs from the good prompt. The tidying breaks a link.
_HISTORY = [
    ("Engineering", "Add the support prompt", {_SIGN_IN: ""}),
    ("Support team", "Help with sign-in trouble", {}),
    ("Brand team", "Tidy the links and the wording", _TIDYING),
    ("Security team", "Keep card numbers secret", _TIDYING | _CARDS),
]


@contextmanager
def demo_workspace(folder: Path) -> Iterator[Workspace]:
    """Make the repository in a new folder, and work there. Its runs end with it."""
    folder.mkdir()
    with chdir(folder):
        _build(folder)
        workspace = Workspace(require_project(), ARGUMENTS, is_demo=True)
        try:
            yield workspace
        finally:
            workspace.jobs.stop_all()


def _build(folder: Path) -> None:
    """Each version is scored by a real eval."""
    good, bad = (files("inspect_bisect.suites.demo").joinpath(name).read_text() for name in ("good.md", "bad.md"))
    git("init", "--quiet", "--template=", "--initial-branch=main", cwd=folder)
    for name, value in {"user.name": "inspect-bisect", "user.email": "", "commit.gpgSign": "false"}.items():
        git("config", name, value, cwd=folder)
    (folder / PROMPT).parent.mkdir()
    (folder / CONFIG_FILE).write_text(_CONFIG)
    (folder / "task.py").write_text(_TASK)
    (folder / ".gitignore").write_text("__pycache__/\n")
    for age, (author, title, replacements) in zip(range(len(_HISTORY), 0, -1), _HISTORY, strict=True):
        text = _edited(good, replacements)
        (folder / PROMPT).write_bytes(text.encode())
        date = (datetime.now(UTC) - timedelta(days=age * _DAYS_APART)).isoformat(timespec="seconds")
        git("add", "--all", cwd=folder)
        git("commit", "-qm", title, "--no-verify", f"--author={author} <>", f"--date={date}", cwd=folder)
        record(PROMPT, epochs=2, **settings_for("record", ARGUMENTS))

    repository = require_project().repository()
    shorter = text.replace("Avoid jargon.", "Avoid jargon and abbreviations.")
    for author, title, draft in (
        ("Support team", "Spell out abbreviations", shorter),
        ("Brand team", "Warmer, fuller replies", _edited(bad, _TIDYING | _CARDS)),
    ):
        steps = commit_each_hunk({PROMPT: text}, {PROMPT: draft}, title)
        branch = open_request(repository, repository.base_tip(), steps, title, author)
    find_request(repository, branch).add("comment", author="Brand team", text="Customers tell us that we sound cold.")


def _edited(text: str, replacements: dict[str, str]) -> str:
    for old, new in replacements.items():
        text = text.replace(old, new)
    return text
