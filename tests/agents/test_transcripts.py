"""Where a broken case's transcripts part, and the links to them."""

import html
import shutil
import socket
import subprocess
import time
from contextlib import suppress

import depot
import pytest
from depot import QUICK, TEXTS, log_of
from inspect_ai.log import read_eval_log_sample

STEP = {
    "step": 2,
    "before": "The agent auditor calls count(crate=1)",
    "after": 'The agent auditor calls submit(answer="0")',
}


@pytest.fixture
def logs():
    return log_of("green log.eval"), log_of("red.eval", auditor=TEXTS["auditor"] + " Guess.")


def linked_call(transcripts, side):
    link = transcripts[side]
    log = f"{transcripts['view_command'][-1]}/{link['log']}"
    sample = read_eval_log_sample(log, link["sample"], link["epoch"])
    (event,) = [event for event in sample.events if link["url"].endswith(f"?event={event.uuid}")]
    return event.output.message.tool_calls[0].function


@pytest.mark.parametrize(
    "words", [["compare", "--no-rerun", "--json"], pytest.param(["run", *QUICK], marks=pytest.mark.slow)]
)
def test_every_format_shows_the_step_and_the_page_links_to_it(words, logs, cli):
    (case,) = cli(*words, *logs, "--dir", "run").json["cases"]
    transcripts = case["transcripts"]
    assert transcripts["parting"] == STEP
    assert [linked_call(transcripts, side) for side in ("before", "after")] == ["count", "submit"]
    links = [transcripts["before"]["url"], transcripts["after"]["url"], "--log-dir"]
    for options in ([], ["--markdown"], ["--html"]):
        report = html.unescape(cli("report", "run", *options).stdout)
        assert STEP["before"] in report and STEP["after"] in report
        assert [link in report for link in links] == [options == ["--html"]] * 3


@pytest.mark.slow
def test_variants_with_their_own_settings_have_their_own_logs(cli, model):
    model.answer = lambda request: depot.clerk(request, lambda request: "peek" in depot.tools_of(request))
    result = cli("run", log_of("green.eval"), log_of("red.eval", name="peek"), *QUICK).json
    transcripts = result["cases"][0]["transcripts"]
    assert linked_call(transcripts, "after") == "submit"
    assert transcripts["before"]["log"] != transcripts["after"]["log"]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_link_opens_its_sample_in_the_viewer(logs, cli):
    from playwright.sync_api import sync_playwright

    transcripts = cli("compare", *logs, "--no-rerun", "--json").json["cases"][0]["transcripts"]
    with socket.create_server(("127.0.0.1", 0)) as spare:  # The developer's own viewer may have the usual port.
        port = spare.getsockname()[1]
    command = [*transcripts["view_command"], "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as viewer, sync_playwright() as playwright:
        try:
            while viewer.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.2)
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(transcripts["before"]["url"].replace(":7575/", f":{port}/"))
            page.get_by_text("Tool: count").first.wait_for(timeout=120_000)
        finally:
            viewer.terminate()
