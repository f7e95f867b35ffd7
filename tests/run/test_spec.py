"""A command as data: `spec.json`, `events.jsonl` and `resume`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import shop

import inspect_bisect
from inspect_bisect.spec import RunSpec

ARGUMENTS = {"good": "good.md", "bad": "bad.md", "task": "shop.py", "model": shop.MODEL, "dir": "out"}


def events():
    return [json.loads(line) for line in Path("out/events.jsonl").read_text().splitlines()]


@pytest.mark.slow
def test_spec_runs_in_a_subprocess_and_resumes_with_a_larger_budget(cli, clerk):
    spec = RunSpec(command="compare", arguments=ARGUMENTS | {"limit": (0, 3), "max_calls": 4})
    Path("job.json").write_text(spec.model_dump_json())
    done = subprocess.run([sys.executable, "-m", "inspect_bisect", "resume", "job.json"], capture_output=True)
    assert done.returncode == 3
    assert list(dict.fromkeys(event["event"] for event in events())) == ["estimate", "note", "progress", "result"]
    assert events()[-1].items() >= {"status": "inconclusive", "exit_code": 3, "calls": 4}.items()

    result = cli("resume", "out", "--max-calls", 500, "--json").json
    assert (result["status"], result["n_cases"], result["calls"]) == ("failed", 3, len(clerk.requests))
    assert [event["status"] for event in events() if event["event"] == "result"] == ["failed"]


def test_bad_input_reaches_a_program_that_follows_the_folder(clerk):
    Path("out").mkdir()
    with pytest.raises(inspect_bisect.BisectError):
        RunSpec(command="run", arguments=ARGUMENTS | {"good": "lost.md"}).run()
    assert [(event["event"], "lost.md" in event["text"]) for event in events()] == [("error", True)]


def test_interruption_is_an_event_and_the_spec_has_no_secret(clerk):
    class Impatient(inspect_bisect.Progress):
        def say(self, text):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        inspect_bisect.run(**ARGUMENTS, task_args={"private_key": "0123456789"}, progress=Impatient())
    assert events()[-1]["event"] == "interrupted"
    assert RunSpec.read("out") == RunSpec(command="run", arguments=ARGUMENTS | {"task_args": {}})


@pytest.mark.parametrize(
    ("spec", "cause"),
    [("[]", "does not describe"), ('{"command": "rm"}', "no command"), ('{"command": "log"}', "prompt")],
)
def test_bad_spec_gets_one_message(spec, cause, cli):
    Path("job.json").write_text(spec)
    run = cli("resume", "job.json")
    assert (run.exit_code, cause in run.stderr, "Traceback" in run.stderr) == (2, True, False)
