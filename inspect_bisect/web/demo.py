"""A scratch repository with some history, for `ui --demo`."""

from collections.abc import Iterator
from contextlib import chdir, contextmanager
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from ..change.sources.git import git
from ..commands.record import record
from ..config import CONFIG_FILE, require_project
from ..store.requests import find_request, open_request
from .changes import commit_each_hunk
from .workspace import Workspace

PROMPT = "prompts/support.md"
ARGUMENTS: dict[str, Any] = {"task": "task.py", "model": "bisect-demo/simulated", "min_drop": 0.1}

_CONFIG = f"""\
prompts = ["{PROMPT}"]
task = "{ARGUMENTS["task"]}"
model = "{ARGUMENTS["model"]}"
min-drop = {ARGUMENTS["min_drop"]}
"""
_TASK = f'''\
from inspect_ai import task, task_with
from inspect_ai.solver import generate, system_message

from inspect_bisect.suites.demo import task as demo


@task
def support():
    return task_with(demo.support(), solver=[system_message("{PROMPT}"), generate()])
'''
_DAYS_APART = 6


class PastEdit(NamedTuple):
    """A commit of the made-up history, as the texts that it replaces."""

    author: str
    title: str
    replacements: dict[str, str]


_HISTORY = [
    PastEdit("Engineering", "Add the support prompt", {}),
    PastEdit(
        "Support team",
        "Help with sign-in trouble",
        {"- For anything else": "- For sign-in trouble, point to bank.example/reset\n- For anything else"},
    ),
    PastEdit(
        "Brand team",
        "Tidy the links and the wording",
        {
            "Use brief sentences": "Use short sentences",
            "bank.example/transfers": "bank.example/payments",
            "Give no investment advice": "Do not give investment advice",
            "under 60 words": "under 80 words",
        },
    ),
    PastEdit("Support team", "Restore the link for transfers", {"bank.example/payments": "bank.example/transfers"}),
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
    text = good
    for edit in reversed(_HISTORY):
        for old, new in edit.replacements.items():
            text = text.replace(new, old)
    git("init", "--quiet", "--template=", "--initial-branch=main", cwd=folder)
    for name, value in {"user.name": "inspect-bisect", "user.email": "", "commit.gpgSign": "false"}.items():
        git("config", name, value, cwd=folder)
    (folder / PROMPT).parent.mkdir()
    (folder / CONFIG_FILE).write_text(_CONFIG)
    (folder / "task.py").write_text(_TASK)
    (folder / ".gitignore").write_text("__pycache__/\n")
    for age, edit in zip(range(len(_HISTORY), 0, -1), _HISTORY, strict=True):
        for old, new in edit.replacements.items():
            text = text.replace(old, new)
        (folder / PROMPT).write_bytes(text.encode())
        date = (datetime.now(UTC) - timedelta(days=age * _DAYS_APART)).isoformat(timespec="seconds")
        git("add", "--all", cwd=folder)
        git(
            "commit",
            "--quiet",
            "--no-verify",
            f"--author={edit.author} <>",
            f"--date={date}",
            "-m",
            edit.title,
            cwd=folder,
        )
        record(PROMPT, epochs=2, task=ARGUMENTS["task"], model=ARGUMENTS["model"], generate={"seed": 0})

    repository = require_project().repository()
    shorter = good.replace("Avoid jargon.", "Avoid jargon and abbreviations.")
    for author, title, draft in (
        ("Support team", "Spell out abbreviations", shorter),
        ("Brand team", "Warmer, fuller replies", bad),
    ):
        steps = commit_each_hunk({PROMPT: good}, {PROMPT: draft})
        branch = open_request(repository, repository.base_tip(), steps, title, author)
    find_request(repository, branch).add("comment", author="Brand team", text="Customers tell us that we sound cold.")
