"""The main journeys in Chromium, against the real server on loopback."""

import shutil
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import shop
import uvicorn
from playwright.sync_api import expect, sync_playwright

from inspect_bisect.web.address import Address
from inspect_bisect.web.app import create_app
from inspect_bisect.web.jobs import WebJobs
from inspect_bisect.web.workspace import Workspace

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE_MS = 60_000
DRAFT = shop.GOOD.replace("digits", "roman numerals").replace("else", "more")


@contextmanager
def browsing():
    """A page that fails the test on a script error, or on a request to any other place."""
    faults = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS).new_page()
        page.set_default_timeout(PATIENCE_MS)
        expect.set_options(timeout=PATIENCE_MS)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
        yield page
    assert not faults


@pytest.fixture
def page():
    with browsing() as page:
        yield page


@contextmanager
def serving(workspace, address):
    server = uvicorn.Server(uvicorn.Config(create_app(workspace, address.guard), log_config=None))
    thread = threading.Thread(target=server.run, args=([address.socket],))
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()


def press(page, name):
    """With the keyboard."""
    page.get_by_role("button", name=name, exact=True).first.press("Enter")


@pytest.mark.slow
def test_edit_try_submit_gate_stop_resume_drop_and_merge(page, start_ui, provider, monkeypatch):
    # The first gate runs as it does for users. The other runs are in this process, which is much quicker.
    workspace, address = start_ui("--max-connections", 1)[0], Address("127.0.0.1", 0, "the-token")
    real_spawn, started = WebJobs._spawn, []

    def spawn(jobs, job, spec):
        started.append(spec.command)
        if spec.command == "compare" and started.count("compare") == 1:
            return real_spawn(jobs, job, spec)
        runner = threading.Thread(target=spec.run)
        runner.start()
        return runner.join()

    def answer_twice_and_hang(request):
        go_on.wait(0.6 if len(provider.requests) <= 2 else 150)
        return shop.clerk(request)

    go_on = threading.Event()
    monkeypatch.setattr(WebJobs, "_spawn", spawn)
    with serving(workspace, address):
        page.goto(address.url)
        page.get_by_role("link", name="Edit", exact=True).click()
        page.get_by_label("Text", exact=True).fill(DRAFT)
        page.reload()
        expect(page.get_by_label("Text", exact=True)).to_have_value(DRAFT)
        expect(page.locator("#edits ins")).to_have_text(["roman numerals", "more"])

        page.get_by_label("Search the test cases").fill("order 2")
        expect(page.get_by_label("Test case", exact=True)).to_have_value("order-2")
        press(page, "Try")
        expect(page.locator("#tried .sides .text:not(.reason)")).to_have_text(["2", "II"])

        page.get_by_label("What is this change for?").fill("Go roman")
        page.get_by_label("Your name").fill("<>")
        press(page, "Submit change request")
        expect(page.get_by_role("alert")).to_contain_text("Give your name")
        page.get_by_label("Your name").fill("Dana")
        page.get_by_label("Your name").press("Enter")

        provider.requests.clear()
        provider.answer = answer_twice_and_hang
        press(page, "Run the gate")
        expect(page.get_by_text("Running the gate")).to_be_visible()

    expect(page.get_by_text("The app does not answer")).to_be_visible()
    restarted = Workspace(workspace.project, workspace.arguments)
    with serving(restarted, Address("127.0.0.1", urlsplit(address.url).port, "the-token")):
        while len(provider.requests) <= 2:
            time.sleep(0.05)
        expect(page.get_by_text("so far")).to_be_visible()
        press(page, "Stop")
        expect(page.get_by_text("The 2 calls made so far will not be paid for again")).to_be_visible()
        go_on.set()
        press(page, "Resume")
        expect(page.get_by_role("heading", name="The gate failed")).to_be_visible()
        [gate] = [job for job in restarted.jobs.all() if job.command == "compare"]
        assert len(provider.requests) == gate.calls + 1  # The call that hung was never answered in time.

        press(page, "Drop edit 1")
        press(page, "Run the gate")
        press(page, "Merge")
        expect(page.get_by_role("heading", name="This change is merged")).to_be_visible()
        assert Path("prompt.md").read_text() == shop.GOOD.replace("else", "more")

        page.set_viewport_size({"width": 360, "height": 740})
        site = address.url.partition("/?")[0]
        screens = ["/", "/requests", "/history", "/lines/prompt.md", "/culprits", "/runs", f"/runs/{gate.name}"]
        for url in [page.url, *(site + path for path in [*screens, "/edit/prompt.md"])]:
            page.goto(url)
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, url
        expect(page.get_by_text("Draft kept")).to_be_hidden()
        light = page.evaluate("getComputedStyle(document.body).backgroundColor")
        page.emulate_media(color_scheme="dark")
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light


@pytest.mark.slow
def test_the_demo_has_a_history_and_asks_a_newcomer_for_a_name(cli, queued, monkeypatch):
    def look_around(workspace, address):
        with serving(workspace, address), browsing() as page:
            page.goto(address.url)
            expect(page.locator(".chart circle")).to_have_count(4)
            assert "token" not in page.url
            page.get_by_role("link", name="History").first.click()
            page.get_by_role("link", name="Tidy the links").click()
            expect(page.get_by_role("heading", name="The score got worse")).to_be_visible()
            press(page, "To this version")
            page.get_by_label("Name", exact=True).fill("Sam")
            page.keyboard.press("Enter")
            expect(page.get_by_text("Submitted by Sam")).to_be_visible()

    monkeypatch.setattr("inspect_bisect.web.app.serve", look_around)
    done = cli("ui", "--demo", "--port", 0)
    assert done.exit_code == 0, done.output
    assert not list(Path().iterdir())
