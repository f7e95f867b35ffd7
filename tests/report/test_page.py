"""The HTML report in Chromium, on a screen 360 pixels wide. One launch measures every page."""

import html
import json
import os
import re
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from report.specimens import HOSTILE, RESULTS, blamed, compared, hostile, logged

from inspect_bisect import render_report
from inspect_bisect.report import printable
from inspect_bisect.report.safety import shell_line

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")
ATTACK = " ".join(HOSTILE)


def pages():
    drawn = {name: render_report(result, "html") for name, result in RESULTS.items()}
    drawn |= {f"hostile_{make.__name__}": render_report(make(ATTACK), "html") for make in (compared, blamed, logged)}
    attacked = render_report(hostile(ATTACK), "html")
    # The policy would hide a fault in the escaping, so one copy goes without it.
    unguarded, removed = re.subn("Content-Security-Policy", "No-Policy", attacked)
    assert removed == 1
    harmless = render_report(hostile("harmless " * 150), "html")
    return drawn | {"dark": drawn["one"], "hostile": attacked, "unguarded": unguarded, "harmless": harmless}


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    folder, drawn, requests = tmp_path_factory.mktemp("pages"), pages(), []
    shutil.copy(Path(__file__).with_name("probe.html"), folder)
    for name, page in drawn.items():
        (folder / f"{name}.html").write_text(page, encoding="utf-8")

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path.partition("?")[0])

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        words = [
            CHROMIUM,
            *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
            *["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"],
            *["--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
            f"--user-data-dir={folder / 'profile'}",
            "--dump-dom",
            f"http://127.0.0.1:{server.server_port}/probe.html?page={'&page='.join(drawn)}",
        ]
        done = subprocess.run(words, capture_output=True, encoding="utf-8", timeout=150)
        server.shutdown()
    printed = re.search("<body>({.*})</body>", done.stdout, re.DOTALL)
    assert printed, done.stderr
    return SimpleNamespace(seen=json.loads(html.unescape(printed[1])), requests=requests)


def test_no_page_asks_for_anything(browser):
    assert sorted(browser.requests) == sorted(f"/{name}.html" for name in [*browser.seen, "probe"])
    for seen in browser.seen.values():
        assert seen["fetched"] == []
        assert all(address.startswith(("#", "data:")) for address in seen["addresses"])


def test_no_page_scrolls_sideways(browser):
    assert {name: seen["overflow"] for name, seen in browser.seen.items()} == dict.fromkeys(browser.seen, 0)


def test_no_verdict_is_scrolled_out_of_sight(browser):
    assert all(0 < browser.seen[name]["verdicts_end"] <= 360 for name in ("compare", "blame", "log"))


def test_the_answer_is_on_the_first_screen(browser):
    assert [name for name in RESULTS if browser.seen[name]["answer_ends"] > 640] == []


def test_colours_follow_the_readers_choice(browser):
    def brightness(name):
        return [sum(map(int, re.findall(r"\d+", colour))) / 3 for colour in browser.seen[name]["colours"]]

    (dark_ink, light_page), (light_ink, dark_page) = brightness("one"), brightness("dark")
    assert max(dark_ink, dark_page) < 50
    assert min(light_ink, light_page) > 200


def test_the_filter_shows_just_the_cases_of_a_slice(browser):
    assert browser.seen["one"]["slices"] == {
        "priority=urgent (11)": [f"ticket-{number}" for number in range(11)],
        "priority=low (1)": ["ticket-11"],
    }
    assert browser.seen["large"]["slices"]["topic=b (125)"] == [f"ticket-{number}" for number in range(1, 80, 4)]
    assert sorted(map(len, browser.seen["hostile"]["slices"].values())) == [1, 2]


def test_a_button_copies_each_command(browser):
    assert browser.seen["one"]["copied"] == [shell_line(command.words) for command in RESULTS["one"].commands]
    assert browser.seen["hostile"]["copied"] == browser.seen["hostile"]["commands"]


def test_the_evidence_marks_the_culprit_in_the_prompts_that_score_low(browser):
    assert browser.seen["one"]["evidence"] == [[False, "97%"]] * 2 + [[True, "4%"]] * 3


def test_long_lists_fold_but_keep_the_culprit_in_sight(browser):
    folded, unfolded = (browser.seen["large"][state] for state in ("folded", "unfolded"))
    assert (len(folded["cases"]), len(folded["hunks"]), folded["hunks"][-1]) == (20, 21, "Hunk 137")
    assert (len(unfolded["cases"]), len(unfolded["hunks"])) == (500, 200)


@pytest.mark.parametrize("name", ["hostile", "unguarded"])
def test_hostile_text_stays_text(browser, name):
    seen, harmless = browser.seen[name], browser.seen["harmless"]
    assert seen["title"] == "One edit breaks 3 of 600 cases."
    assert seen["elements"] == harmless["elements"]
    assert seen["texts"].count(printable(ATTACK)) == harmless["texts"].count("harmless " * 150) > 0
    assert seen["commands"] == [shell_line(hostile(ATTACK).commands[0].words)]
