"""Runs that fail, hang or are wanted again, against a provider on loopback."""

import re
import threading
import time
from datetime import timedelta
from pathlib import Path

import psutil
import pytest
import shop
from loopback import Fault

from inspect_bisect.web.jobs import WebJobs
from inspect_bisect.web.watcher import catch_up
from inspect_bisect.web.wording import plainly

LARGE = shop.GOOD.replace("a shop", "a large shop")
SPAWN = WebJobs._spawn


def latest(user, branch, command="compare"):
    return user.workspace.request_job(command, user.workspace.request(branch)).name


def wait_until(user, condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)
        catch_up(user.workspace)


@pytest.mark.parametrize("status", [401, *(pytest.param(code, marks=pytest.mark.slow) for code in (400, 500))])
def test_a_provider_that_fails_is_named_plainly_and_the_gate_goes_on_later(visit, provider, status):
    user = visit("--max-retries", 0)
    provider.answer = lambda request: (
        shop.clerk(request) if len(provider.requests) < 2 else Fault.saying(status, "No luck")
    )
    branch = user.submit(LARGE)
    page = user.run(branch)
    assert ("No luck" in page, "Try again" in page, "Not tested" in page) == (True, True, True)
    assert not re.search(r'--\w|"messages"', page + user.read(f"/runs/{latest(user, branch)}"))
    provider.answer = shop.clerk
    user.post("/resume", run=latest(user, branch))
    user.finish_runs()
    assert "The gate passed" in user.read(f"/requests/{branch}")


@pytest.mark.slow
def test_a_try_says_when_the_provider_fails_or_refuses_the_connection(visit, provider, quick_retries):
    user = visit()
    provider.answer = lambda request: Fault.saying(500, "No luck")
    draft = user.hidden("/edit/prompt.md")
    assert "No luck" in user.tried(draft | {"text": LARGE}).partition("could not be run")[2]
    provider.shutdown()
    provider.server_close()
    assert "Connection" in user.tried(draft | {"text": shop.BAD}).partition("could not be run")[2]


@pytest.mark.slow
def test_a_writer_that_is_refused_is_not_taken_for_a_lack_of_fixes(project, visit, provider):
    project('[fix]\nmodel-role = { writer = "openai-api/loop/writer" }')
    provider.answer = lambda request: (
        Fault.saying(401, "Bad key") if request["model"] == "writer" else shop.clerk(request)
    )
    user = visit()
    page = user.run(user.submit(shop.BAD), "fix")
    assert re.search("the model that writes fixes did not answer.*Bad key.*Try again", page)
    assert "No fix was verified" not in page + user.read("/runs")


@pytest.mark.slow
def test_a_gate_is_run_again_with_new_calls_and_its_failure_is_not_forgotten(project, visit, provider):
    project("auto-merge = true")
    user = visit()
    branch = user.submit(shop.BAD)
    assert "Run it again" in user.run(branch)
    provider.answer, failed = lambda request: str(shop.order_of(request)), latest(user, branch)
    for _ in range(2):
        user.post("/again", run=failed)
    assert len(user.queued) == 1
    user.finish_runs()
    assert re.search(
        "The gate passed.*a person must decide.*Before this, the gate failed", user.read(f"/requests/{branch}")
    )
    assert 20_000 - user.workspace.jobs.calls_left() == len(provider.requests)


@pytest.mark.slow
def test_runs_that_hang_block_nobody_and_can_be_seen_and_stopped(user, visit, provider, commit, monkeypatch):
    user.finish_runs()
    branch, released = user.submit(LARGE), threading.Event()
    provider.answer = lambda request: released.wait(300) and shop.clerk(request)
    monkeypatch.setattr(WebJobs, "_spawn", SPAWN)
    monkeypatch.setattr("inspect_bisect.web.jobs._MOST_AT_ONCE", 2)
    monkeypatch.setattr("inspect_bisect.web.views._LONG_SILENCE", timedelta(0))
    jobs = user.workspace.jobs
    try:
        drafts = [user.hidden("/edit/prompt.md") | {"text": shop.BAD, "case": "order-1"} for _ in range(3)]
        assert [user.post("/try", **draft).status_code for draft in drafts] == [204] * 3
        wait_until(user, lambda: len(provider.requests) >= 4 and len(jobs.running()) == 2)
        assert "was stopped" in user.post("/edits", **drafts[0]).text

        user = visit()
        user.act(branch, "start/compare")
        assert re.search("Running now( Try: .* Stop){2} Gate: A change .* Stop", user.read("/runs"))
        assert "may be slow or down" in user.read(f"/requests/{branch}")
        commit("Someone else's change", {"README.md": "Hello.\n"})
        assert re.search("will not count here. Gate: A change .* Stop", user.read(f"/requests/{branch}"))
        hung, frozen, _ = jobs.running()
        user.post("/stop", run=hung.name)
        wait_until(user, lambda: jobs.running() == [frozen])

        psutil.Process(frozen.process[0]).suspend()
        monkeypatch.setattr("inspect_bisect.web.jobs._TIME_TO_STOP", timedelta(0))
        user.post("/stop", run=frozen.name)
        wait_until(user, lambda: not jobs.running())
        assert "has changed since" in user.post("/resume", run=next(Path(".bisect").glob("compare-*")).name).text
    finally:
        released.set()
        jobs.stop_all()


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("A case with a=b regressed, and --must-hold allows none.", "A case with a=b regressed."),
        ("It failed. Run `git merge main` on it. Then try again.", "It failed. Then try again."),
        ("No package a.b.\nInstall it with: pip install a.b", "No package a.b."),
        ('It said: Error: \nRequest:\n{\n  "a": 1\n}\n\nToo long', "It said: Too long"),
        ("It is not in a git repository -- or is it?", "It is not in a git repository -- or is it?"),
    ],
)
def test_a_message_loses_its_commands_and_dumps(message, shown):
    assert plainly(message) == shown
