"""Users have folders and notes like those in `format_1`, which release 0.1.0 made on the shop with three orders.

A new format needs a migration, and fixtures of its own beside these.
"""

import json
import shutil
from pathlib import Path

import pytest
import shop

STORED = Path(__file__).with_name("format_1")
MODELS = ["--good-model", "openai-api/loop/old", "--bad-model", "openai-api/loop/new"]
# Each folder's command, and part of what it must conclude.
FOLDERS = {
    "run": (["run", *shop.RUN], {"revert": [3], "broken_cases": ["order-1", "order-2"]}),
    "interrupted": (["run", *shop.RUN], {"revert": [3]}),
    "two_models": (["run", *shop.RUN[:4], *MODELS], {"status": "model_changed", "culprits": []}),
    "compare": (["compare", *shop.RUN], {"passed": False, "regressed_cases": ["order-1", "order-2"]}),
    "blame": (["blame", *shop.RUN, "--epochs", 1], {"finished": True}),
    "noise": (["noise", *shop.RUN[1:], "--epochs", 2], {"flaky_cases": [], "calls": 6}),
    "record": (["record", *shop.RUN[1:], "--epochs", 2], {"passes": 1, "calls": 6}),
}


@pytest.fixture(autouse=True)
def clerk(workdir, provider):
    shop.write(cases=3)
    provider.answer = shop.clerk
    return provider


def keys():
    entries = map(json.loads, Path("out/journal.jsonl").read_text().split("\n")[1:])
    return [tuple(entry["key"]) for entry in entries if "key" in entry]


@pytest.mark.parametrize("name", FOLDERS)
def test_folder_opens_and_resumes_with_its_draws(name, cli, clerk):
    words, expected = FOLDERS[name]
    shutil.copytree(STORED / name, "out")
    stored = keys()
    assert len(stored) == Path("out/journal.jsonl").read_text().count('"key"')
    if name == "interrupted":
        assert "has not finished" in cli("report", "out").stderr
    else:
        assert cli("report", "out", "--json").json.items() >= expected.items()
    if name == "two_models":
        clerk.answer = lambda r: "?" if r["model"] == "new" and shop.order_of(r) <= 2 else str(shop.order_of(r))

    result = cli(*words, "--dir", "out", "--json").json
    assert result.items() >= expected.items()
    assert result["calls"] == len(stored) + len(clerk.requests) == len(set(keys()))


@pytest.mark.parametrize(
    ("name", "message"), [("two_models", "Repeat its command"), ("compare", "Give GOOD and BAD"), ("blame", "calls")]
)
def test_fix_goes_on_from_a_folder_or_says_how_to(name, message, cli):
    shutil.copytree(STORED / name, "out")
    done = cli("fix", "out", "--max-calls", 1)
    assert message in done.output and done.exit_code == (3 if name == "blame" else 2)


def test_draws_on_the_old_model_are_found(cli, clerk):
    shutil.copytree(STORED / "two_models", "out")
    result = cli(*FOLDERS["two_models"][0], "--dir", "out", "--max-calls", 1, "--json").json
    assert not clerk.requests
    assert result["levels"]["good"]["estimate"] > 0.8 > result["levels"]["bad"]["estimate"]


def test_note_is_compared_with_a_new_one(cli, git):
    git("add", "bad.md", "shop.py")
    git("commit", "-qm", "Go classical")
    git("notes", "--ref", "inspect-bisect", "add", "--file", STORED / "note.jsonl")
    Path("bad.md").write_text(shop.GOOD)
    git("commit", "-qam", "Go back")
    cli("record", *shop.RUN[1:], "--epochs", 2)
    old, new = cli("log", "bad.md", "--json").json["entries"]
    assert (old["score"]["estimate"], new["change"]["estimate"]) == pytest.approx((1 / 3, 2 / 3))
