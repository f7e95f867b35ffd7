"""A change that was not wholly tested is never called safe."""

import shutil
from pathlib import Path

import inspect_ai
import pytest
import shop

SEND = """
import json
from pathlib import Path
from inspect_ai.model import *

def read(name):
    return Path(name).read_text()

@solver
def send(make):
    async def solve(state, generate):
        state.messages.insert(0, ChatMessageSystem(content=make(state)))
        return await generate(state)
    return solve
"""
BASE = "You work in a shop by the sea.\n"
KIND, CALM = "Be kind to every customer.\n", "Be calm with every customer.\n"
# The old and the new files, what the task sends, and what the result must say.
CHANGES = {
    "file that is never sent": (
        {"a.md": KIND, "b.md": "Nothing sends this."},
        {"a.md": CALM, "b.md": "Nothing sends that."},
        "read('new/a.md')",
        "No request held new/b.md",
    ),
    "code beside a string": (
        {"a.py": f"RULE = {KIND!r}\nLIMIT = 100\n"},
        {"a.py": f"RULE = {CALM!r}\nLIMIT = 1\n"},
        repr(CALM),
        "No request held new/a.py: its code",
    ),
    "third version that holds the good one": (
        {"a.md": BASE},
        {"a.md": BASE + CALM},
        repr(BASE + KIND + CALM),
        "outside either version",
    ),
    "file that some cases send in another form": (
        {"a.md": BASE + KIND, "same.md": "Give the number of the order."},
        {"a.md": BASE + CALM, "same.md": "Give the number of the order."},
        "read('new/same.md') + (json.dumps if state.sample_id == 'order-1' else str)(read('new/a.md'))",
        "outside either version",
    ),
    "braces that the task may choke on": (
        {"a.md": BASE},
        {"a.md": BASE + 'Reply as {"order": 1}.\n'},
        "read('old/a.md').format()",
        "literal braces",
    ),
}


def write(old, new, sent):
    shop.write(code=SEND, solver=f"send(lambda state: {sent})", cases=2)
    for folder, files in (("old", old), ("new", new)):
        Path(folder).mkdir()
        for name, text in files.items():
            Path(folder, name).write_text(text)


@pytest.mark.parametrize("change", CHANGES)
def test_untested_edit_bars_an_all_clear(change, cli, clerk):
    *files, note = CHANGES[change]
    write(*files)
    result = cli("run", "old", "new", *shop.RUN[2:], "--min-drop", "0.9", "--json").json
    assert result["status"] == "inconclusive"
    assert note in " ".join(result["notes"])


def test_placeholder_of_the_other_version_is_not_sent_as_text(cli, clerk):
    write({"a.md": BASE + "Policy: {policy}\n"}, {"a.md": BASE}, "read('new/a.md').format(policy='none')")
    run = cli("compare", "old", "new", *shop.RUN[2:], "--max-calls", 6)
    assert run.exit_code in (2, 3)
    assert "{policy}, so its value is unknown" in " ".join(run.output.split())
    assert "{policy}" not in str(clerk.requests)


def test_run_stops_once_no_case_has_sent_a_changed_file(cli, clerk):
    write({"a.md": KIND, "same.md": BASE}, {"a.md": CALM, "same.md": BASE}, "read('new/same.md')")
    run = cli("run", "old", "new", *shop.RUN[2:])
    assert run.exit_code == 2
    assert "No request held either version of new/a.md" in run.stderr
    assert len(clerk.requests) <= 10


def test_logs_that_differ_in_a_later_turn_too(cli, clerk):
    for name, first, later in (("green.eval", KIND, "Say it once more."), ("red.eval", CALM, "Now say it wrongly.")):
        shop.write(solver=f"[system_message({first!r}), generate(), user_message({later!r}), generate()]", cases=2)
        (log,) = inspect_ai.eval("shop.py", model=shop.MODEL, display="none", ctl_server=False, log_realtime=False)
        shutil.copy(log.location, name)
    run = cli("compare", "green.eval", "red.eval", "--min-drop", "0.9", "--json")
    assert run.exit_code == 3
    assert "after the first request" in " ".join(run.json["notes"])
