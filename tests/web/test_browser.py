"""The main journeys in Chromium, against the real server on loopback."""

import json
import shutil
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import shop
import uvicorn
from loopback import Fault
from playwright.sync_api import expect, sync_playwright

from inspect_bisect import BisectError
from inspect_bisect.web.address import Address
from inspect_bisect.web.app import create_app
from inspect_bisect.web.demo import demo_workspace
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


@pytest.fixture(scope="module")
def browser():
    """It holds this thread's event loop, so evals must run in another thread."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)


@contextmanager
def browsing(browser):
    """A page that fails the test on a script error, or on a request to any other place."""
    faults = []
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE_MS)
        expect.set_options(timeout=PATIENCE_MS)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        context.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
        yield context.new_page()
    assert not faults


@pytest.fixture
def page(browser):
    with browsing(browser) as page:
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


def in_a_thread(function, *arguments):
    with ThreadPoolExecutor() as pool:
        return pool.submit(function, *arguments).result()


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
        in_a_thread(spec.run)
        return None

    def answer_twice_and_hang(request):
        go_on.wait(0.6 if len(provider.requests) <= 2 else 150)
        return shop.clerk(request)

    go_on = threading.Event()
    monkeypatch.setattr(WebJobs, "_spawn", spawn)
    with serving(workspace, address):
        page.goto(address.url)
        page.get_by_role("link", name="Edit", exact=True).click()
        page.get_by_label("Text", exact=True).fill(DRAFT)
        expect(page.get_by_text("Draft saved")).to_be_visible()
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
        assert not restarted.drafts.all()
        light = page.evaluate("getComputedStyle(document.body).backgroundColor")
        page.emulate_media(color_scheme="dark")
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light


@pytest.mark.slow
def test_the_demo_has_a_harmful_version_that_a_newcomer_can_undo(page, workdir, queued):
    address = Address("127.0.0.1", 0, "the-token")
    with ExitStack() as cleanup:
        workspace = in_a_thread(cleanup.enter_context, demo_workspace(workdir / "demo"))
        with serving(workspace, address):
            page.goto(address.url)
            expect(page.locator(".chart circle")).to_have_count(4)
            assert "token" not in page.url
            page.get_by_role("link", name="History").first.click()
            page.get_by_role("link", name="Tidy the links").click()
            expect(page.get_by_role("heading", name="The score got worse")).to_be_visible()
            page.get_by_role("link", name="Undo this version").click()
            expect(page.locator(".edits del")).to_contain_text(["brief", "payments"])
            expect(page.locator(".edits")).not_to_contain_text("card number")
            press(page, "Submit change request")
            page.get_by_label("Name", exact=True).fill("Sam")
            page.keyboard.press("Enter")
            expect(page.get_by_text("Submitted by Sam")).to_be_visible()


@pytest.fixture
def app(page, start_ui, monkeypatch):
    """Serves the project and opens its first page. A run ends before its button answers, which is quickest."""

    def spawn(jobs, job, spec):
        with suppress(BisectError):
            in_a_thread(spec.run)

    def start(*words):
        servers.close()
        workspace, address = start_ui(*words)[0], Address("127.0.0.1", 0, "the-token")
        servers.enter_context(serving(workspace, address))
        page.goto(address.url)
        return workspace

    monkeypatch.setattr(WebJobs, "_spawn", spawn)
    with ExitStack() as servers:
        page.add_init_script("localStorage.setItem('author', 'Dana')")
        yield start


def follow(page, *links):
    for name in links:
        page.get_by_role("link", name=name).first.click()


def write(page, text):
    with page.expect_response("**/drafts"):
        page.get_by_label("Text", exact=True).fill(text)
    expect(page.get_by_text("Draft saved")).to_be_visible()


def submit(page, title="A change"):
    page.get_by_label("What is this change for?").fill(title)
    page.get_by_role("button", name="Submit change request").dblclick()
    expect(page.get_by_text("Submitted by Dana")).to_be_visible()


def requested(git, file="prompt.md"):
    """The text of the only request."""
    [branch] = git("branch", "--list", "prompt/*").split()
    return subprocess.check_output(["git", "show", f"{branch}:{file}"]).decode()


@pytest.mark.slow
def test_a_conflict_is_settled_by_the_word_and_the_rest_is_combined(app, page, commit, git):
    commit("Save on an old Mac", {"prompt.md": shop.GOOD.replace("\n", "\r")})
    app()
    follow(page, "Edit")
    commit(
        "Grow", {"prompt.md": shop.GOOD.replace("a shop", "a large shop").replace("else", "more").replace("\n", "\r")}
    )
    write(page, shop.GOOD.replace("a shop", "a small shop") + "Be kind.\n")
    expect(page.locator(".conflict ins")).to_have_text(["large", "small"])
    page.get_by_label("write it another way").check()
    page.get_by_label("Your wording").fill("You work in a fine shop.")
    submit(page)
    merged = shop.GOOD.replace("a shop", "a fine shop").replace("else", "more") + "Be kind.\n"
    assert requested(git) == merged.replace("\n", "\r")


@pytest.mark.slow
def test_drafts_survive_a_second_tab_and_a_restart_on_another_port(app, page):
    app()
    follow(page, "Edit")
    write(page, DRAFT)
    second = page.context.new_page()
    second.goto(page.url)
    write(second, shop.BAD)
    page.get_by_label("What is this change for?").fill("Go roman")
    expect(page.get_by_text("Saved as a copy")).to_be_visible()
    page.route("**/drafts", lambda route: route.abort())
    page.get_by_label("Text", exact=True).fill(DRAFT + "Hi.")
    expect(page.get_by_text("Your latest typing is not saved")).to_be_visible()
    page.unroute("**/drafts")
    expect(page.get_by_text("Your latest typing is not saved")).to_be_hidden()
    app()
    for title, text in {"Go roman": DRAFT + "Hi.", "Untitled draft": shop.BAD}.items():
        follow(page, title)
        expect(page.get_by_label("Text", exact=True)).to_have_value(text)
        page.once("dialog", lambda dialog: dialog.accept())
        press(page, "Discard")
        expect(page.get_by_role("heading", name="Prompts")).to_be_visible()
    expect(page.get_by_role("heading", name="Drafts")).to_be_hidden()


@pytest.mark.slow
def test_an_old_try_is_not_called_the_drafts(app, page):
    app()
    follow(page, "Edit")
    write(page, DRAFT)
    expect(page.get_by_label("Test case", exact=True)).to_have_value("order-1")
    press(page, "Try")
    expect(page.locator("#tried b")).to_have_text(["Live version", "Your draft"])
    write(page, shop.BAD)
    expect(page.locator("#tried b")).to_have_text(["Live at the time", "Your draft at the time"])


@pytest.mark.slow
def test_a_failed_run_is_tried_again_and_its_transcripts_open(app, page, provider):
    provider.answer = lambda request: Fault.saying(400, "Too long")
    app()
    follow(page, "Edit")
    write(page, DRAFT)
    submit(page)
    press(page, "Run the gate")
    expect(page.locator(".problem")).to_contain_text("Too long")
    expect(page.locator(".problem")).not_to_contain_text("messages")
    provider.answer = shop.clerk
    press(page, "Try again")
    press(page, "Run it again")
    expect(page.get_by_text("tested 2 times")).to_be_visible()
    follow(page, "Runs", "Gate: A change")
    page.goto(page.get_by_role("link", name="Transcript").first.evaluate("link => link.href"))
    expect(page.locator(".transcripts section")).to_contain_text(["in digits", "in roman numerals"])


@pytest.mark.slow
def test_a_failed_gate_is_no_dead_end(app, page, git):
    app()
    follow(page, "Edit")
    write(page, shop.BAD)
    submit(page)
    page.get_by_role("button", name="Run the gate").click()
    page.get_by_text("Accept these losses").click()
    for case in ("order-1", "order-2"):
        page.get_by_role("checkbox", name=case).check()
    page.get_by_label("Why may these cases get worse?").fill("They have moved.")
    page.get_by_role("button", name="Accept and run the gate").click()
    page.get_by_role("button", name="Merge", exact=True).click(timeout=60_000)
    expect(page.get_by_text("This change is merged.")).to_be_visible()
    assert "Accepted-because: They have moved." in git("log", "-1", "--format=%B")


@pytest.mark.slow
def test_a_chat_prompt_is_edited_as_messages(app, page, commit, git):
    chat = [{"role": "system", "content": "你是客服。"}, {"role": "assistant", "content": "Hello."}]
    config = Path("inspect-bisect.toml").read_text().replace('["prompt.md"]', '["chat.json", "prompt.md"]')
    commit("Chat", {"chat.json": json.dumps(chat, indent=2, ensure_ascii=False), "inspect-bisect.toml": config})
    app()
    follow(page, "Edit")
    chat[0]["content"] = "请回答是/否。"
    chat[1] = {"role": "user", "content": 'Say "yes"\nor \\no, as in {yes, no or maybe.}'}
    page.get_by_label("Content").first.fill(chat[0]["content"])
    press(page, "Add a message")
    page.get_by_label("Content").last.fill(chat[1]["content"])
    page.get_by_role("button", name="Move up").last.click()
    page.get_by_role("button", name="Remove").last.click()
    expect(page.locator("#edits")).to_contain_text("maybe")
    page.wait_for_function("() => !saving")
    page.reload()
    expect(page.get_by_label("Content").last).to_have_value(chat[1]["content"])
    submit(page)
    assert requested(git, "chat.json") == json.dumps(chat, indent=2, ensure_ascii=False)


@pytest.mark.slow
def test_a_branch_with_code_has_no_button_that_runs_it(app, page, branch):
    branch("code", {"prompt.md": DRAFT, "shop.py": ""})
    app()
    expect(page.get_by_text("Needs an engineer")).to_be_visible()
    follow(page, "Work on code")
    expect(page.get_by_text("It changes shop.py, which is not a prompt")).to_be_visible()
    expect(page.locator("form[action*=start], form[action*=merge]")).to_have_count(0)
