"""A request that the forge merges is merged here too, with its comments, its verdict and its score."""

import pytest
import shop

from inspect_bisect.store.requests import find_request

LARGE = shop.GOOD.replace("a shop", "a large shop")
EXACT = LARGE.replace("the number", "the exact number")
BRIEF = shop.GOOD.replace("nothing else", "nothing more")
WAYS = ["squash", *(pytest.param(way, marks=pytest.mark.slow) for way in ("rebase", "merge", "fast-forward"))]


def review(clone, branch, status="passed"):
    request = find_request(clone.repository, branch)
    request.keep_title()
    request.add("comment", text="It has grown.")
    request.add("gate", base=request.base_tip, gate_digest="eval", status=status)
    clone.requests()


@pytest.mark.parametrize("way", WAYS)
def test_a_fresh_clone_sees_the_request_and_the_score_that_a_job_left(way, forge, laptop, cli, scores):
    laptop.propose("large", LARGE, EXACT)
    review(laptop, "large")
    forge.job("large")
    cli("record", "--epochs", 1)
    live = forge.merge("large", way)

    fresh = forge.job()
    assert [row for row in scores() if row[1]] == [(live, 1)]
    assert len(scores()) == (2 if way in ("squash", "merge") else 3)
    for clone in (fresh, laptop, forge.clone()):
        request = clone.requests()["large"]
        assert [event.kind for event in request.events] == ["opened", "comment", "gate", "merged"]
        assert (request.state, request.title, request.latest("merged").merge) == ("merged", "large 2", live)
        assert (request.latest("gate").commit, request.change.bad) == (request.tip, {"prompt.md": EXACT})
        assert clone.git("notes", "--ref", "inspect-bisect", "show", live)


@pytest.mark.parametrize("way", WAYS[:3])
@pytest.mark.slow
def test_a_merge_among_other_edits_is_found_but_gets_no_score_of_another_text(way, forge, laptop, cli, scores):
    laptop.propose("large", LARGE, EXACT)
    laptop.propose("brief", BRIEF)
    laptop.propose("waiting", shop.GOOD.replace("digits", "figures"))
    review(laptop, "large", "failed")
    cli("record", "large:prompt.md", "--epochs", 1)
    forge.merge("brief", "squash")
    landed = forge.merge("large", way, delete=False)
    laptop.git("pull", "-q", "--ff-only")
    laptop.commit("Go back", shop.GOOD)

    requests = laptop.requests()
    assert {name: each.state for name, each in requests.items()} == {
        "large": "merged",
        "brief": "merged",
        "waiting": "open",
    }
    merge = requests["large"].latest("merged")
    assert (merge.merge, bool(merge.text), dict(scores())[landed]) == (landed, True, None)
    assert "is merged" in cli("merge", "large").stderr

    laptop.git("switch", "-q", "large")
    laptop.commit("Go on", EXACT + "Smile.\n")
    request = laptop.requests()["large"]
    assert (request.state, request.events) == ("open", ())


@pytest.mark.slow
def test_two_clones_that_each_notice_a_merge_agree(forge, laptop):
    laptop.propose("large", LARGE)
    review(laptop, "large")
    colleague = forge.clone()
    colleague.requests()
    find_request(colleague.repository, "large").add("comment", text="One more thing.")
    forge.merge("large", "squash")
    for clone in (laptop, colleague):
        clone.git("fetch", "-q")
        clone.git("remote", "rename", "origin", "away")
        clone.git("branch", "--force", "live", "away/main")
        clone.git("merge", "-q", "live")
        assert clone.requests()["large"].state == "merged"
        clone.git("remote", "rename", "away", "origin")
    colleague.requests()
    kinds = [event.kind for event in laptop.requests()["large"].events]
    assert sorted(kinds) == ["comment", "comment", "gate", "merged", "opened"]


def test_a_verdict_follows_the_same_files_to_a_new_commit_and_no_others(laptop):
    laptop.propose("large", LARGE)
    review(laptop, "large")
    laptop.git("switch", "-q", "large")
    laptop.git("commit", "-q", "--amend", "-m", "A better subject")
    assert find_request(laptop.repository, "large").has_passed("eval")
    laptop.commit("Loosen the task", "", "shop.py")
    assert not find_request(laptop.repository, "large").has_passed("eval")


def test_the_score_of_a_branch_that_leaves_the_prompt_alone_stays_there(forge, laptop, cli, scores):
    laptop.git("switch", "-qc", "code")
    laptop.commit("Change the code", "print()\n", "app.py")
    cli("record", "--epochs", 1)
    laptop.git("switch", "-q", "main")
    assert scores() == [(forge.git("rev-parse", "main"), None)]
