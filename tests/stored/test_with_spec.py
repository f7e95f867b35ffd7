"""Commit 99f94f2 made the folders, the note and the config in `with_spec`, on the shop with three orders."""

import json
import shutil
from pathlib import Path

import pytest
import shop

STORED = Path(__file__).with_name("with_spec")
FOLDERS = {
    "run": {"revert": [3], "broken_cases": ["order-1", "order-2"]},
    "out_of_budget": {"revert": [3]},
    "fix": {"status": "fixed"},
    "two_scorers": {"passed": False, "regressed_cases": ["order-1", "order-2"]},
    "blame": {"finished": True},
    "noise": {"flaky_cases": [], "calls": 6},
    "record": {"passes": 1, "calls": 6},
}


@pytest.fixture(autouse=True)
def clerk(workdir, provider):
    shop.write(cases=3)
    Path("mine.md").write_text(shop.BAD.replace("in roman numerals", "in plain digits"))
    provider.answer = shop.clerk
    return provider


def resumes(name, expected, cli, clerk):
    shutil.copytree(STORED / name, "out")
    stored, shown = json.loads((STORED / name / "result.json").read_text()), cli("report", "out", "--json").json
    assert all(shown[key] == stored[key] for key in ("calls", "notes", "n_cases"))
    assert shown["cost"].items() >= stored["cost"].items()

    spent = cli("resume", "out", "--max-calls", stored["calls"], "--json").json
    assert (spent["calls"], clerk.requests) == (stored["calls"], [])
    entries = map(json.loads, Path("out/journal.jsonl").read_text().split("\n")[1:])
    variants = {entry["key"][0] for entry in entries if "key" in entry}

    result = cli("resume", "out", "--max-calls", 999, "--json").json
    assert result.items() >= expected.items()
    assert result["calls"] == stored["calls"] + len(clerk.requests)
    assert all(len(key.partition("-")[0]) == 16 for key in variants)


@pytest.mark.parametrize("name", FOLDERS)
def test_folder_opens_and_resumes_with_its_draws(name, cli, clerk):
    if name == "two_scorers":
        shop.write(cases=3, scorer="[match(location='any', ignore_case=False), includes()]")
    resumes(name, FOLDERS[name], cli, clerk)
    assert not clerk.requests or name not in ("blame", "noise", "record")


@pytest.fixture
def project(git):
    config = (STORED / "config.toml").read_text()
    for prompt, temperature in ((shop.GOOD, "0.0"), (shop.BAD, "0.5")):
        Path("bad.md").write_text(prompt)
        Path("inspect-bisect.toml").write_text(config.replace("temperature = 0.5", f"temperature = {temperature}"))
        git("add", ".")
        git("commit", "-qm", "Edit")


def test_folder_of_two_revisions_with_a_setting_resumes(project, cli, clerk):
    resumes("revisions", {"revert": [3]}, cli, clerk)


def test_note_is_compared_with_one_that_the_config_makes(project, cli, git):
    git("notes", "--ref", "inspect-bisect", "add", "--file", STORED / "note.jsonl")
    Path("bad.md").write_text(shop.GOOD)
    git("commit", "-qam", "Go back")
    cli("record", "--epochs", 2)
    *_, old, new = cli("log", "--json").json["entries"]
    assert (old["score"]["estimate"], new["change"]["estimate"]) == pytest.approx((1 / 3, 2 / 3))
