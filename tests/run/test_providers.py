"""A provider that is slow or down, a run that is stopped or killed, and two logs of different days."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import inspect_ai
import pytest
import shop
from inspect_ai.log import list_eval_logs, read_eval_log
from loopback import Fault, text_of

GATE = ["compare", *shop.RUN, *shop.QUICK, "--dir", "out"]


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("inspect_bisect.draws.waiting.SECONDS_OF_SILENCE", 0.3)


def test_a_hung_call_is_reported_and_times_out(cli, clerk, impatient, quick_retries):
    def answer(request):
        time.sleep(3 * (len(clerk.requests) == 1))
        return shop.clerk(request)

    clerk.answer = answer
    done = cli(*GATE, "--attempt-timeout", 1, "--max-connections", 1, "--max-calls", 2, "--json")
    assert f"Still waiting for {shop.MODEL}" in done.stderr
    assert (done.json["calls"], done.json["cost"]["retries"]) == (2, 1)


def test_a_server_error_is_named_while_it_is_retried(cli, clerk, impatient, quick_retries):
    clerk.answer = lambda request: time.sleep(0.1) or Fault.saying(500, "Down.")
    done = cli(*GATE)
    assert done.exit_code == 2 and "The last error was: InternalServerError (HTTP 500)" in done.stderr
    assert len(clerk.requests) < 60


def test_a_rate_limit_is_waited_out(cli, clerk, quick_retries):
    clerk.answer = lambda request: Fault.saying(429, "Slow down.") if len(clerk.requests) < 22 else shop.clerk(request)
    result = cli(*GATE, "--max-connections", 1, "--max-calls", 1, "--json").json
    assert (result["calls"], result["cost"]["failed"]) == (1, 0)


@pytest.mark.parametrize("way", [[], pytest.param(["--checkout"], marks=pytest.mark.slow)])
def test_a_first_interrupt_keeps_the_calls_under_way(way, cli, clerk):
    once = threading.Semaphore()

    def answer(request):
        if len(clerk.requests) >= 5:
            if once.acquire(blocking=False):
                os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.5)
        return shop.clerk(request)

    clerk.answer = answer
    stopped = cli(*GATE, *way)
    assert stopped.exit_code == 130 and f"{len(clerk.requests)} calls are saved" in stopped.stderr
    clerk.answer = shop.clerk
    assert cli(*GATE, *way, "--json").json["calls"] == len(clerk.requests)


SECRET = "hunter2-hunter2-hunter2"


def with_a_password():
    Path("shop.py").write_text(Path("shop.py").read_text().replace("def shop()", "def shop(password)"))
    return [*GATE, "-T", f"password={SECRET}"]


def test_logs_of_a_task_with_a_secret_argument_are_kept_without_it(cli, clerk):
    assert cli(*with_a_password(), "--json").json["cases"][0]["transcripts"]
    logs = [read_eval_log(log) for log in list_eval_logs("out/logs")]
    assert all(log.samples and SECRET not in log.model_dump_json() for log in logs)


@pytest.mark.slow
def test_a_killed_run_has_never_written_a_secret_argument(clerk):
    with subprocess.Popen([sys.executable, "-m", "inspect_bisect", *with_a_password()]) as command:
        clerk.answer = lambda request: command.kill() if len(clerk.requests) > 1 else shop.clerk(request)
    assert Path("out/state.json").exists() and not list(Path("out").rglob("*.eval"))
    assert not any(SECRET.encode() in file.read_bytes() for file in Path("out").rglob("*") if file.is_file())


DATED = "import datetime, os\nDAY = datetime.date(2020, 1, 1) + datetime.timedelta(int(os.environ['DAY']))"


def two_logs(monkeypatch, line, bad=shop.BAD):
    for name, prompt, day in (("green.eval", shop.GOOD, "1"), ("red.eval", bad, "40")):
        monkeypatch.setenv("DAY", day)
        Path("sent.md").write_text(prompt + "Today is {today}.\n")
        shop.write(f"[system_message('sent.md', today=DAY.strftime({line!r})), generate()]", code=DATED, cases=3)
        (log,) = inspect_ai.eval("shop.py", model=shop.MODEL, display="none", ctl_server=False, log_realtime=False)
        shutil.copy(log.location, name)


@pytest.mark.parametrize("line", ["%A, %B %d, %Y", "%Y-%m-%d %H:%M", "%d/%m/%Y"])
def test_the_days_date_is_no_edit(line, cli, clerk, monkeypatch):
    two_logs(monkeypatch, line)
    monkeypatch.setenv("DAY", "400")
    clerk.requests.clear()
    result = cli("run", "green.eval", "red.eval", *shop.QUICK, "--json").json
    assert (len(result["hunks"]), result["revert"]) == (4, [3])
    assert all("2021" in text_of(request) for request in clerk.requests)


def test_a_date_that_may_have_been_edited_bars_an_all_clear(cli, clerk, monkeypatch):
    two_logs(monkeypatch, "%Y-%m-%d", bad=shop.GOOD.replace("a shop", "a large shop"))
    result = cli("compare", "green.eval", "red.eval", *shop.QUICK, "--json").json
    assert (result["status"], result["findings"][0]["kind"]) == ("inconclusive", "maybe_edited")
