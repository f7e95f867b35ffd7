"""Change requests, from the editor to the merge."""

import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path

import pytest
import shop
from loopback import text_of

from inspect_bisect.web.publishing import look_for_pushed_branches

LARGE = shop.GOOD.replace("a shop", "a large shop")
SMALL = shop.GOOD.replace("a shop", "a small shop")
BRIEF = shop.GOOD.replace("nothing else", "nothing more")
BOTH = LARGE.replace("nothing else", "nothing more")


def text_on(git, branch):
    return git("show", f"{branch}:prompt.md") + "\n"


def override(user, branch):
    response = user.act(branch, "merge", override="yes", reason="It is urgent")
    assert response.status_code == 200, response.text


def test_a_submission_is_a_branch_with_a_commit_for_each_hunk_and_leaves_the_working_copy(user, git):
    Path("prompt.md").write_text("Someone's unfinished work.\n")
    branch = user.submit(shop.BAD, "Roman numerals", author="Dana Li <dana@example.com>")
    commits = git("log", "--format=%an %ae %s", f"main..{branch}").splitlines()
    assert len(commits) == 4
    assert commits[1] == "Dana Li dana@example.com now: Write it in roman numerals."
    assert text_on(git, branch) == shop.BAD
    assert git("status", "--short") == "M prompt.md"
    assert "Roman numerals" in user.read("/")


@pytest.mark.slow
def test_from_a_failed_gate_to_a_merge_with_its_score(user, visit, git, provider):
    branch = user.submit(shop.BAD.replace("a large", "a").replace("exact ", ""), "Roman numerals")
    user.finish_runs()
    assert "model calls" in user.read(f"/requests/{branch}").partition("Run the gate")[2][:40]
    assert not provider.requests

    page = user.run(branch)
    assert "The gate failed" in page
    assert re.search("Live version 100% Transcript . .*With this change 0% Transcript I", page)
    link = re.search(r'href="([^"]*)"[^>]*>Transcript', user.client.get(f"/requests/{branch}").text)[1]
    assert re.search("System .* in digits.* User Order .* System .*roman.* Assistant I", user.read(link))
    assert "has not passed" in user.act(branch, "merge").text

    user.act(branch, "start/run")
    user.queued.pop().run()
    # Until the app has seen the run end, its page is the one that the last events give.
    assert "roman numerals" in user.read(f"/requests/{branch}").partition("Leading suspect")[2][:150]
    user.finish_runs()
    assert "Drop this edit" in user.read(f"/requests/{branch}")
    assert "Edit 1 caused the drop" in user.read(f"/requests/{branch}")
    user.act(branch, "drop", hunk="1")
    assert text_on(git, branch) == BRIEF
    assert "The gate passed" in user.run(branch)

    user.act(branch, "approve", author="Sam")
    user = visit()
    user.act(branch, "merge", author="Kim")
    assert Path("prompt.md").read_text() == BRIEF
    assert git("status", "--short") == ""
    assert git("log", "-1", "--format=%an: %B").splitlines() == [
        "Dana: Roman numerals",
        "",
        f"Change-request: {branch}",
        "Gate: passed",
        "Approved-by: Sam",
        "Merged-by: Kim",
    ]
    assert len(json.loads(git("notes", "--ref", "inspect-bisect", "show", "main"))["cases"]) == 3
    assert "100.0% Score of the live version" in user.read("/")
    assert "Kim merged it" in user.read(f"/requests/{branch}")

    # The culprit is remembered in git, not in the run's folder.
    git("clean", "-xdfq")
    user = visit()
    assert "roman numerals" in user.read("/culprits?search=ROMAN+write")
    assert "No culprit matches" in user.read("/culprits?search=greek")
    draft = user.hidden("/edit/prompt.md")
    for wording, warns in {
        "Write it in Roman numerals, please.": True,
        "Write it in digits.\nWrite it in\nroman numerals.": True,
        "Write it in plain digits.": False,
        "Never write it in roman numerals.": False,
    }.items():
        page = user.post("/edits", **draft, text=BRIEF.replace("Write it in digits.", wording))
        assert ("caused a drop before" in page.text) == warns, wording


def test_improved_cases_show_both_outputs_and_a_setting_merges_on_a_pass(project, commit, visit, git):
    commit("Go roman", {"prompt.md": shop.BAD})
    project("auto-merge = true")
    user = visit()
    page = user.run(user.submit(shop.GOOD))
    assert re.search("Cases that improved.*Live version 0% I.*With this change 100% ", page)
    assert "This change is merged" in page
    assert text_on(git, "main") == shop.GOOD


@pytest.mark.slow
def test_a_pass_counts_only_for_that_text_base_and_eval(user, visit, git, commit):
    branch = user.submit(LARGE)
    user.run(branch)
    passed = user.hidden(f"/requests/{branch}")
    assert "has not passed" in visit("--min-drop", "0.2").act(branch, "merge").text

    commit("Someone else's change", {"prompt.md": BRIEF})
    assert "Bring the request up to date" in user.act(branch, "merge").text
    user.act(branch, "update")
    assert text_on(git, branch) == BOTH
    assert "has not passed" in user.act(branch, "merge").text
    assert "since you opened the page" in user.post("/actions/merge", **passed).text
    user.finish_runs()

    Path("prompt.md").write_text("Someone's unfinished work.\n")
    assert "uncommitted work" in user.act(branch, "merge").text
    assert (Path("prompt.md").read_text(), text_on(git, "main")) == ("Someone's unfinished work.\n", BRIEF)
    git("switch", "--quiet", "--create", "elsewhere")
    user.act(branch, "merge")
    assert (Path("prompt.md").read_text(), text_on(git, "main")) == ("Someone's unfinished work.\n", BOTH)


@pytest.mark.slow
def test_a_reviewer_accepts_named_losses_with_a_reason_which_git_keeps(user, git):
    branch = user.submit(shop.BAD)
    assert "Accept these losses" in user.run(branch)
    ticked = {
        "case-0": "on",
        "case-1": "on",
        "run": user.workspace.request_job("compare", user.workspace.request(branch)).name,
    }
    assert "Say why" in user.act(branch, "accept", **ticked).text
    for _ in ("click", "second click"):
        user.act(branch, "accept", **ticked, reason="Urgent orders have moved.", author="Sam")
    assert len(user.queued) == 1
    user.finish_runs()
    assert "Sam accepted the loss of order-1, order-2" in user.read(f"/requests/{branch}")
    user.act(branch, "merge")
    trailers = "Accepted-loss: order-2\nAccepted-by: Sam\nAccepted-because: Urgent orders have moved."
    assert trailers in git("log", "-1", "--format=%B")


def test_an_override_needs_a_reason_which_git_keeps(user, git):
    branch = user.submit(shop.BAD)
    assert "Say why" in user.act(branch, "merge", override="yes", reason=" ").text
    override(user, branch)
    assert "Gate: not run\nGate-override: It is urgent" in git("log", "-1", "--format=%B")
    assert "Merged without a pass" in user.read("/history")


@pytest.mark.parametrize(("choice", "size"), [("theirs", "large"), ("ours", "small"), ("own", "fine")])
def test_a_conflict_shows_the_words_that_differ_and_keeps_the_chosen(user, git, commit, choice, size):
    branch = user.submit(BOTH)
    commit("Someone else's change", {"prompt.md": SMALL})
    page = user.client.get(f"/requests/{branch}")
    assert re.search("a <ins>small </ins>shop.*a <ins>large </ins>shop", page.text, re.S)
    assert "Choose what" in user.act(branch, "update").text
    assert text_on(git, branch) == BOTH
    user.act(branch, "update", **user.choose(page, choice, "You work in a fine shop."))
    assert text_on(git, branch) == BOTH.replace("large", size)


def test_people_who_save_at_once_all_keep_their_text(user, git):
    with ThreadPoolExecutor() as pool:
        branches = list(pool.map(user.submit, (LARGE, SMALL, BRIEF)))
        assert [text_on(git, branch) for branch in branches] == [LARGE, SMALL, BRIEF]
        list(pool.map(lambda number: user.act(branches[0], "comment", comment=f"Remark {number}."), range(4)))
    assert user.read(f"/requests/{branches[0]}").count("Remark") == 4

    # Three people open the same request. Two edit different words, and the third edits one that one of them did.
    draft = user.hidden(f"/edit/prompt.md?branch={branches[0]}")
    exact, tiny = LARGE.replace("the number", "the exact number"), LARGE.replace("else", "at all")
    assert [user.submit(text, **draft) for text in (BOTH, exact)] == branches[:1] * 2
    assert "the same words" in user.post("/submit", **draft, text=tiny, title="Tiny").text
    answers = user.choose(user.post("/edits", **draft, text=tiny), "theirs")
    assert user.submit(tiny, "Tiny", **draft, **answers) == branches[0]
    assert text_on(git, branches[0]) == exact.replace("else", "at all")
    assert "changed the text: Tiny" in user.read(f"/requests/{branches[0]}")


def test_a_line_under_a_sentence_and_its_rewording_are_combined(user, git, commit):
    added = shop.GOOD.replace("shop.", "shop.\nBe kind.")
    draft, earlier = user.hidden("/edit/prompt.md"), user.submit(added)
    commit("Someone else's change", {"prompt.md": LARGE})
    assert "do not overlap" in user.post("/edits", **draft, text=added).text
    user.act(earlier, "update")
    for branch in (earlier, user.submit(added, "From a draft", **draft)):
        assert text_on(git, branch) == added.replace("a shop", "a large shop")


def test_a_branch_made_by_hand_is_a_request_but_only_its_prompts_can_be_merged_here(user, git, branch):
    branch("tone/größe#1", {"prompt.md": LARGE})
    branch("with-code", {"prompt.md": BRIEF, "app.py": "print()\n"})
    branch("no-prompt", {"app.py": "print()\n"})
    branch("binary", {"prompt.md": "\0"})
    assert "cannot be read" in user.read("/requests/binary")
    page = user.read("/requests")
    assert ("Work on tone/größe#1" in page, "Work on with-code" in page, "no-prompt" in page) == (True, True, False)
    assert "Only an engineer can merge" in user.act("with-code", "merge", override="yes", reason="Why not").text
    override(user, "tone/größe%231")
    git("branch", "--delete", "tone/größe#1")
    assert "Work on tone/größe#1" in user.read("/requests?state=merged")


def test_close_reopen_and_an_approval_that_goes_stale(user):
    branch = user.submit(BOTH)
    user.act(branch, "approve", author="Sam")
    assert "Approved by Sam" in user.read(f"/requests/{branch}")
    user.act(branch, "close")
    assert "Nothing is waiting" in user.read("/")
    assert "has been closed" in user.act(branch, "drop", hunk="1").text
    user.act(branch, "reopen")
    user.act(branch, "drop", hunk="1")
    assert "Nobody has approved" in user.read(f"/requests/{branch}")
    user.act(branch, "drop", hunk="1")
    assert "No edit is left" in user.read(f"/requests/{branch}")


def test_a_request_is_pushed_and_links_to_the_forge(project, visit, git, tmp_path_factory):
    remote = tmp_path_factory.mktemp("remote")
    git("remote", "add", "origin", "https://robot:hunter22@forge.example/team/shop.git")
    git("config", f"url.{remote}.insteadOf", "https://robot:hunter22@forge.example/team/shop.git")
    user = visit()
    branch = user.submit(LARGE)
    assert "it could not be pushed" in user.read(f"/requests/{branch}")
    git("init", "--quiet", "--bare", remote)
    page = user.act(branch, "push").text
    assert f'href="https://forge.example/team/shop/compare/main...{branch}?expand=1"' in page
    assert "hunter22" not in page
    assert git("-C", remote, "rev-parse", branch) == git("rev-parse", branch)


def test_a_branch_that_an_engineer_pushed_is_a_request(project, git, visit, tmp_path_factory):
    remote, clone = tmp_path_factory.mktemp("remote"), tmp_path_factory.mktemp("clone")
    git("clone", "--quiet", "--bare", ".", remote)
    git("clone", "--quiet", remote, clone)
    git("remote", "add", "origin", remote)
    user = visit()

    def push(branch, text):
        (clone / "prompt.md").write_text(text)
        git("-C", clone, "commit", "-qam", "Pushed by hand")
        git("-C", clone, "push", "--quiet", "origin", f"HEAD:refs/heads/{branch}")
        look_for_pushed_branches(user.workspace.repository)

    push("theirs", shop.BAD)
    assert "Open (1)" in user.read("/requests") and not git("branch", "--list", "theirs")
    user.act("theirs", "drop", hunk="1")
    assert git("-C", remote, "rev-parse", "theirs") == git("rev-parse", "theirs")
    git("-C", clone, "pull", "--quiet", "origin", "theirs")
    push("theirs", LARGE)
    assert "1 edit " in user.read("/requests/theirs")
    user.act("theirs", "merge", override="yes", reason="It is urgent")
    assert Path("prompt.md").read_text() == LARGE
    push("main", shop.BAD)
    assert "Open (0)" in user.read("/requests")
    remote.rename(remote.with_name("gone"))
    look_for_pushed_branches(user.workspace.repository)
    assert "origin could not be read" in user.read("/requests")


@pytest.mark.slow
def test_the_cause_is_sought_on_the_scorer_that_failed(project, commit, visit, provider):
    lax = """
@scorer(metrics=[accuracy()])
def lax():
    async def score(state, target):
        return Score(value="C")
    return score
"""
    commit("Add a scorer", {"shop.py": Path("shop.py").read_text().replace("includes()", "[lax(), includes()]") + lax})
    user = visit()
    branch = user.submit(shop.BAD)
    assert "as scored by includes" in user.run(branch)
    assert "Edit 3 of 4" in user.run(branch, "run")
    provider.answer = lambda request: "No idea." if len(text_of(request)) > 1000 else shop.clerk(request)  # The writer.
    assert "Undoing edit 3 is the way back" in user.run(branch, "fix")


@pytest.mark.slow
def test_a_gate_that_ends_while_its_page_is_read_shows_its_verdict(user, monkeypatch):
    branch = user.submit(shop.BAD)
    user.finish_runs()
    user.act(branch, "start/compare")
    find = user.workspace.request

    def find_and_finish(*arguments):
        request = find(*arguments)
        user.finish_runs()
        return request

    monkeypatch.setattr(user.workspace, "request", find_and_finish)
    assert "The gate failed" in user.read(f"/requests/{branch}")


@pytest.mark.slow
def test_the_budget_caps_all_runs_together_and_outlasts_a_restart(project, visit, provider):
    project("ui-budget = 4")
    user = visit()
    branch = user.submit(LARGE)
    user.finish_runs()
    user.act(branch, "start/compare")
    assert "held by other runs" in user.act(branch, "start/blame").text
    user.finish_runs()
    assert "Resume" in user.read(f"/requests/{branch}")
    assert "budget of 4 model calls" in visit().act(branch, "start/compare").text
    assert len(provider.requests) == 4


def test_a_task_that_cannot_be_loaded_is_reported(project, commit, visit):
    commit("Break the task", {"shop.py": "import no_such_module\n" + Path("shop.py").read_text()})
    user = visit()
    user.finish_runs()
    assert "no_such_module" in user.read("/").partition("could not be loaded")[2]


@pytest.mark.parametrize("attributes", ["", "* text=auto\n"])
@pytest.mark.parametrize("ends", [["\r\n"], ["\r"], ["\r\n", "\n", "\n"]])
def test_an_edit_changes_no_line_end_and_no_byte_order_mark(project, commit, visit, git, ends, attributes):
    saved = "\ufeff" + "".join(line + end for line, end in zip(shop.GOOD.splitlines(), cycle(ends)))
    commit("Save elsewhere", {"prompt.md": saved})
    Path(".git/info").mkdir(exist_ok=True)
    Path(".git/info/attributes").write_text(attributes)
    branch = visit().submit(LARGE.replace("\n", "\r\n"))
    assert subprocess.check_output(["git", "show", f"{branch}:prompt.md"]).decode() == saved.replace(
        "a shop", "a large shop"
    )
    assert git("rev-list", "--count", f"main..{branch}") == "1"


@pytest.mark.slow
def test_a_proposed_fix_goes_on_from_the_search_and_can_be_taken(project, visit, git, provider):
    roman, condition = "Write it in roman numerals.", " Use digits if it is urgent."

    def answer(request):
        if request["model"] == "writer":
            return f"<fix>{roman}{condition}</fix>"
        return str(shop.order_of(request)) if condition in text_of(request) else shop.clerk(request)

    provider.answer = answer
    project('[fix]\nmodel-role = { writer = "openai-api/loop/writer" }')
    user, draft = visit(), BRIEF.replace("Write it in digits.", roman)
    branch = user.submit(draft)
    user.run(branch, "run")
    assert "Take this fix" in user.run(branch, "fix")
    tested = [request for request in provider.requests if request["model"] != "writer"]
    [fix] = [job for job in user.workspace.jobs.all() if job.command == "fix"]
    assert len(tested) == fix.calls == 20_000 - user.workspace.jobs.calls_left()
    user.act(branch, "take-fix")
    assert text_on(git, branch) == draft.replace(roman, roman + condition)
    assert "caused a drop before" not in user.read(f"/requests/{branch}")
    assert "caused a drop before" in user.post("/edits", **user.hidden("/edit/prompt.md"), text=draft).text


def test_a_task_with_several_scorers_can_be_tried(project, commit, visit):
    commit("Score twice", {"shop.py": Path("shop.py").read_text().replace("includes()", "[includes(), match()]")})
    for user in (visit(), visit("--scorer", "includes", "--scorer", "match")):
        assert "Your draft 0% II" in user.tried(user.hidden("/edit/prompt.md") | {"text": shop.BAD})
