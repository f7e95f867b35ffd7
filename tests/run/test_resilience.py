"""Paid calls are never lost, and a failed call is never a score."""

import errno
import json
import signal
import subprocess
import sys
import threading
import time
import zipfile
from pathlib import Path

import pytest
import shop
from inspect_ai.log import list_eval_logs, read_eval_log
from loopback import Fault, text_of

import inspect_bisect

QUOTA = Fault.saying(429, "You exceeded your current quota.", "insufficient_quota")


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)])
@pytest.mark.slow
def test_signal_loses_only_the_calls_in_flight(stop, code, bisect, cli, clerk):
    shop.write(cases=4)
    words = ["--dir", "out", "--max-connections", "4"]
    reached, released = threading.Event(), threading.Event()

    def answer(request):
        if len(clerk.requests) > 12:
            reached.set()
            released.wait(60)
        return shop.clerk(request)

    clerk.answer = answer
    command = [sys.executable, "-m", "inspect_bisect", "run", *shop.RUN, *shop.QUICK, *words]
    as_background_job = ["sh", "-c", 'trap "" INT; exec "$@"', "sh"]
    with subprocess.Popen([*as_background_job, *command], stderr=subprocess.PIPE, text=True) as process:
        assert reached.wait(100)
        assert "Another run is using out" in bisect(*words).stderr
        process.send_signal(stop)
        messages = process.communicate(timeout=60)[1]
    released.set()
    assert process.returncode == code
    assert stop == signal.SIGKILL or ("--dir out" in messages and "Traceback" not in messages)
    result = bisect(*words).json
    assert result["revert"] == [3]
    assert 0 <= len(clerk.requests) - result["calls"] <= 4
    draws = [json.loads(line) for line in Path("out/journal.jsonl").read_text().split("\n") if line]
    keys = [tuple(draw["key"]) for draw in draws if "value" in draw]
    assert len(keys) == len(set(keys))


def test_full_disk_stops_the_run_and_the_torn_journal_resumes(bisect, clerk, monkeypatch):
    real_open = Path.open

    def open_on_full_disk(path, *arguments, **options):
        if path.name == "journal.jsonl" and "ab" in arguments and len(clerk.requests) > 14:
            with real_open(path, "ab") as file:
                file.write(b'\n{"key":["no')
            raise OSError(errno.ENOSPC, "No space left on device")
        return real_open(path, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", open_on_full_disk)
        run = bisect("--dir", "out", "--max-connections", 4)
    assert run.exit_code == 2
    assert "No space left" in run.stderr and "--dir out" in run.stderr
    result = bisect("--dir", "out").json
    assert result["revert"] == [3]
    assert len(clerk.requests) - result["calls"] <= 6


def test_passing_faults_are_retried_or_left_out(cli, clerk, quick_retries):
    faults = {5: Fault.saying(429, "slow down"), 9: Fault.saying(500, "oops"), 13: Fault(200, "<html>")}
    numbers = iter(range(10**6))

    def answer(request):
        number = next(numbers)
        if number == 20:
            time.sleep(4)
        return faults.get(number) or shop.clerk(request)

    clerk.answer = answer
    result = cli("run", *shop.RUN, "--attempt-timeout", 3, "--json").json
    assert (result["revert"], result["broken_cases"]) == ([3], ["order-1", "order-2"])
    assert result["cost"]["retries"] >= 3
    assert result["cost"]["failed"] == 1


@pytest.mark.slow
def test_quota_that_runs_out_stops_the_run_and_it_resumes(bisect, clerk, quick_retries):
    shop.write(cases=12)
    clerk.answer = lambda request: QUOTA if len(clerk.answered) >= 15 else shop.clerk(request)
    run = bisect("--dir", "out", "--max-retries", 0, "--max-connections", 4)
    assert (run.exit_code, run.stdout) == (2, "")
    assert "You exceeded your current quota." in run.stderr and "--dir out" in run.stderr
    clerk.answer = shop.clerk
    # Two of the twelve cases break, so a larger --min-drop would rightly dismiss the drop.
    result = bisect("--dir", "out", "--min-drop", 0.1).json
    assert (result["revert"], result["calls"]) == ([3], len(clerk.answered))
    assert 0 < result["cost"]["failed"] <= 20


@pytest.mark.slow
def test_errors_that_hit_one_prompt_are_a_finding_and_no_score(cli, clerk):
    shop.write(cases=2)
    too_long = Fault.saying(400, "The request is too large.")
    clerk.answer = lambda r: too_long if "roman" in text_of(r) and shop.order_of(r) == 1 else str(shop.order_of(r))
    result = cli("run", *shop.RUN, "--min-drop", "0.5", "--json").json
    assert (result["status"], result["culprits"], result["suspects"]) == ("inconclusive", [], [3])
    assert "never got a score on order-1" in " ".join(result["notes"])
    assert "fail because of hunk 3" in " ".join(result["notes"])


def test_token_limits_that_hit_one_prompt_are_a_finding(bisect, clerk):
    shop.write(cases=10)
    cut = {"content": "Well,", "finish_reason": "length"}
    clerk.answer = lambda request: cut if "roman" in text_of(request) else str(shop.order_of(request))
    assert "limits hit the bad prompt more" in " ".join(bisect("--max-calls", 40).json["notes"])


@pytest.mark.parametrize(
    ("what", "task", "words"),
    [
        ("prompt", {"good": shop.GOOD + "Thanks.\n"}, []),
        ("dataset", {"cases": 7}, []),
        ("scorer", {"scorer": "includes(ignore_case=False)"}, []),
        ("model", {}, ["--temperature", "0.5"]),
    ],
)
def test_old_draws_are_not_mixed_with_those_of_a_changed_run(what, task, words, bisect, clerk):
    bisect("--dir", "out", "--max-calls", 3)
    journal = Path("out/journal.jsonl").read_bytes()
    shop.write(**task)
    run = bisect("--dir", "out", *words)
    assert run.exit_code == 2
    assert f"The {what} changed" in run.stderr
    assert (Path("out/journal.jsonl").read_bytes(), len(clerk.requests)) == (journal, 3)


def test_changed_constant_of_a_scorer_is_noticed(bisect, clerk):
    code = "WORDS = [{!r}]\n@scorer(metrics=[])\ndef custom():\n    async def score(state, target):\n"
    code += "        return Score(value=any(text in WORDS for text in [state.output.completion]))\n    return score"
    shop.write(code=code.format("1"), scorer="custom()")
    bisect("--dir", "out", "--max-calls", 2)
    shop.write(code=code.format("22"), scorer="custom()")
    assert "The scorer changed" in bisect("--dir", "out").stderr


def test_no_file_holds_the_api_key(bisect, clerk):
    leak = Fault.saying(401, f"Incorrect API key provided: {clerk.key}")
    clerk.answer = lambda request: leak if len(clerk.requests) == 1 else shop.clerk(request)
    run = bisect("--dir", "out", "-M", f"api_key={clerk.key}", "--max-connections", 1, "--max-calls", 4)
    assert run.json["cost"]["failed"] == 1
    assert Path("out/spec.json").exists()
    texts = [run.stdout, run.stderr]
    texts += [file.read_text() for file in Path("out").rglob("*") if file.is_file() and not zipfile.is_zipfile(file)]
    texts += [read_eval_log(log).model_dump_json() for log in list_eval_logs("out/logs")]
    assert not any(clerk.key in text for text in texts)


def test_delivery_settings_do_not_block_a_resume(clerk):
    for seconds, generate in ((30, {}), (60, {"stream_idle_timeout": 5})):
        shop.write(
            code="from inspect_ai.model import GenerateConfig", extra=f"config=GenerateConfig(timeout={seconds})"
        )
        settings = {"task": "shop.py", "model": shop.MODEL, "generate": generate}
        result = inspect_bisect.run("good.md", "bad.md", dir="out", max_calls=2, **settings)
    assert result.calls == len(clerk.requests) == 2


def test_folder_of_a_later_format_is_refused(cli):
    Path("out").mkdir()
    Path("out/result.json").write_text('{"format": 99}')
    assert "Upgrade" in cli("report", "out").stderr
