"""A prompt's versions, and the runs."""

import shop

ROMAN = shop.GOOD.replace("digits", "roman numerals").replace("a shop", "a large shop")


def test_a_drop_shows_its_cases_and_is_bisected_and_rolled_back(user, git):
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

    branch = user.post("/roll-back", file="prompt.md", sha=first).url.path.removeprefix("/requests/")
    assert git("show", f"{branch}:prompt.md") + "\n" == shop.GOOD
    assert git("show", "main:prompt.md") + "\n" == ROMAN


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
