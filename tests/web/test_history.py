"""A prompt's versions, and the runs."""

import html
import re
from pathlib import Path

import pytest
import shop

from inspect_bisect.results import HunkRow, RunResult
from inspect_bisect.web.wording import in_brief

ROMAN = shop.GOOD.replace("digits", "roman numerals").replace("a shop", "a large shop")


@pytest.mark.slow
def test_a_drop_shows_its_cases_and_is_bisected_and_undone(user, git):
    first = git("rev-parse", "main")
    user.finish_runs()
    user.post("/score", file="prompt.md")
    user.finish_runs()
    user.act(user.submit(ROMAN, "Go roman"), "merge", override="yes", reason="It is urgent")
    user.finish_runs()

    page = user.read("/history")
    assert "Go roman Live Merged without a pass Dana · just now · 2 edits" in page
    assert "-66.7 points 33.3% Open the shop" in page
    version = f"/versions/{git('rev-parse', 'main')}/prompt.md"
    assert "2 cases got worse Order 1" in user.read(version)

    user.post("/bisect", **user.hidden(version))
    user.finish_runs()
    assert "Edit 2 caused the drop" in user.read(version)
    lines = user.read("/lines/prompt.md")
    assert "Repeat the number of the order. Open the shop" in lines
    assert "This edit: caused the drop" in lines.partition("roman numerals.")[2]
    assert lines.count("This edit:") == 1

    at_fault = re.search(r'href="([^"]*)">Undo what is at fault', user.client.get(version).text)[1]
    assert git("show", f"{user.undo(html.unescape(at_fault))}:prompt.md") + "\n" == ROMAN.replace(
        "roman numerals", "digits"
    )
    branch = user.undo(f"/undo?sha={first}&restore=prompt.md")
    assert git("show", f"{branch}:prompt.md") + "\n" == shop.GOOD
    assert git("show", "main:prompt.md") + "\n" == ROMAN


def test_undoing_keeps_what_came_after_in_every_file(project, commit, visit, git):
    config = Path("inspect-bisect.toml").read_text().replace('"prompt.md"', '"prompt.md", "more"')
    first = commit("Add a file", {"inspect-bisect.toml": config, "more/tone.md": "Be kind to everyone.\n"})
    harmful = commit("Go roman", {"prompt.md": ROMAN, "more/tone.md": "Be curt to everyone.\n", "more/new.md": "Hi.\n"})
    cards = "numerals.\nNever reveal a full card number."
    commit("Cards", {"prompt.md": ROMAN.replace("numerals.", cards)})
    git("mv", "more/tone.md", "more/voice.md")
    commit("Rename")
    user, kept = visit(), shop.GOOD.replace("digits.", cards.replace("numerals", "digits"))

    [branch] = {user.undo(f"/undo?sha={harmful}") for _ in range(2)}
    assert git("show", f"{branch}:prompt.md") + "\n" == kept
    assert (git("show", f"{branch}:more/voice.md"), git("ls-tree", "--name-only", f"{branch}:more")) == (
        "Be kind to everyone.",
        "voice.md",
    )
    branch = user.undo(f"/undo?sha={harmful}&edits=4")
    assert git("diff", "--name-only", "main", branch) == "prompt.md"
    assert git("show", f"{branch}:prompt.md") + "\n" == kept.replace("a shop", "a large shop")

    going_back = user.read(f"/undo?sha={git('rev-parse', f'{first}~')}&restore=prompt.md")
    assert re.search("You would lose what 2 later versions did.* Cards .* Go roman .*Never reveal", going_back)
    shown = user.hidden(f"/undo?sha={harmful}")
    commit("Grow", {"prompt.md": ROMAN.replace("large", "huge")})
    assert "has changed since" in user.post("/undo", **shown, title="Undo").text
    answers = user.choose(user.client.get(f"/undo?sha={harmful}"), "ours")
    branch = user.undo(f"/undo?sha={harmful}", **answers)
    assert git("show", f"{branch}:prompt.md") + "\n" == shop.GOOD.replace("a shop", "a huge shop")


def test_a_drop_after_an_unscored_version_is_shown_against_both(user, commit, cli):
    cli("record", "--epochs", 4)
    harmful = commit("Go roman", {"prompt.md": ROMAN})
    harmless = commit("Be brief", {"prompt.md": ROMAN.replace("else", "more")})
    cli("record", "--epochs", 4)
    user.finish_runs()
    versions = [f"/versions/{sha}/prompt.md" for sha in (harmful, harmless)]
    for path in ("/", "/history", "/lines/prompt.md", *versions):
        assert "66.7 points over 2 versions" in user.read(path), path
    user.post("/score", sha=harmful, file="prompt.md")
    user.finish_runs()
    assert ["got worse by 66.7 points." in user.read(path) for path in versions] == [True, False]


def test_a_line_keeps_its_author_and_reason_through_an_undo(user, git):
    kind = shop.GOOD + "Be kind.\n"
    branch = user.submit(kind, "Kindness")
    user.submit(kind + "Be quick.\n", "People wait", f"/edit/prompt.md?branch={branch}", author="Sam")
    user.act(branch, "merge", override="yes", reason="It is urgent")
    user.act(user.submit(shop.GOOD, "Cut", author="Kim"), "merge", override="yes", reason="It is urgent")
    undoing = user.undo(f"/undo?sha={git('rev-parse', 'main')}", author="Kim")
    user.act(undoing, "merge", override="yes", reason="It is urgent")
    assert "Be kind. Kindness Dana, just now Be quick. Kindness People wait Sam," in user.read("/lines/prompt.md")


def test_a_search_names_the_broken_cases_that_it_does_not_explain():
    culprit = HunkRow(id=1, kind="insert", file="p.md", line=1, heading=None, before="", after="Hi.", words=[])
    result = RunResult(status="found", min_drop=0.1, hunks=[culprit], culprits=[culprit], broken_cases=["a", "b"])
    assert (
        "Of the 3 cases that got worse, this explains 2. For c," in in_brief(result, "run", ["a", "b", "c"]).answer[-1]
    )


@pytest.mark.slow
def test_each_edit_gets_its_measured_effect(user):
    page = user.run(user.submit(ROMAN), "blame")
    assert ("Edit 1 no clear effect" in page, "Edit 2 lowers the score" in page) == (True, True)


def test_history_follows_a_renamed_prompt(project, visit, git, commit):
    git("mv", "prompt.md", "draft.md")
    commit("Rename")
    old = commit("Grow", {"draft.md": ROMAN})
    git("mv", "draft.md", "prompt.md")
    commit("Rename back")
    user = visit()
    assert "Open the shop" in user.read("/history")
    assert "roman numerals" in user.read(f"/versions/{old}/prompt.md")


def test_runs_from_the_command_line_are_listed_with_their_reports(user, cli):
    assert "Nothing has been run yet" in user.read("/runs")
    cli("record", "--epochs", 1, "--dir", ".bisect/by-hand")
    assert "3 model calls · from the command line" in user.read("/runs")
    assert "100.0%" in user.read("/runs/by-hand")
    assert "100.0%" in user.read("/runs/by-hand/report.html")
