"""A command that goes wrong is named with its last output, loses no result, and leaves no process."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from command_project import HARM, PYTEST, QUICK, SCRIPT, hook

FAULTS = {
    "time.sleep(60)": "gave no result for 1 seconds",
    "os.kill(os.getpid(), 9)": "was ended by signal 9",
    "raise OSError('No network')": "crashed after 2 results",
    "open(os.environ['INSPECT_BISECT_RESULTS'], 'a').write('{\"id\": \"ord'); sys.exit()": "is no result",
    "line['id'] = 'order-9'": "'order-9', which is none of its cases",
}


@pytest.mark.parametrize(
    ("fault", "when"),
    [pytest.param(fault, "chosen", marks=[pytest.mark.slow] * ("raise" not in fault)) for fault in FAULTS]
    + [pytest.param(fault, "True", marks=pytest.mark.slow) for fault in FAULTS if "order-9" not in fault],
)
def test_a_fault_is_told_and_the_run_resumes(fault, when, branch, cli, monkeypatch, tmp_path_factory):
    branch(base=hook(f"if {when} and count == 2 and os.environ.get('BROKEN'): print('Last words'); {fault}"))
    monkeypatch.setenv("TALLY", str(tally := tmp_path_factory.mktemp("tally") / "ids"))
    words = ["compare", "main", "HEAD", "--command", SCRIPT, *QUICK, "--dir", ".bisect/gate", "--json"]
    with monkeypatch.context() as patch:
        patch.setenv("BROKEN", "1")
        done = cli(*words, "--timeout", 1 if "sleep" in fault else 100)
    assert done.exit_code == 2, done.output
    assert FAULTS[fault] in done.stderr and "Last words" in done.stderr and "calls are saved" in done.stderr
    resumed = cli(*words).json
    assert (resumed["passed"], resumed["calls"]) == (True, len(tally.read_text().split()) - ("order-9" in fault))


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("./nothing.sh", "could not be started"),
        ("./README.md", "could not be started"),
        ("echo '<testsuite><testcase name=' > $INSPECT_BISECT_RESULTS", "not whole"),
        ('echo \'{"id": 1, "passed": true}\' > $INSPECT_BISECT_RESULTS', "a `score`"),
        ("cat prompt.md; exit 125", "exit code was 125"),
        pytest.param(
            f"echo 'import nothing' > test_a.py; {PYTEST}", "No module named 'nothing'", marks=pytest.mark.slow
        ),
    ],
)
def test_a_command_that_gives_no_scores_is_an_error(line, complaint, branch, cli):
    branch()
    done = cli("compare", "main", "HEAD", "--command", line)
    assert (done.exit_code, complaint in done.stderr) == (2, True), done.output


@pytest.mark.slow
def test_a_subset_that_does_not_load_does_not_end_the_search(branch, cli):
    edits = {"app.py": ('STYLE = "digits"', "STYLE = open('sty' + 'le.cfg').read()"), "style.cfg": "digits"}
    branch(HARM | edits)
    result = cli("blame", "main", "HEAD", "--command", SCRIPT, "--epochs", 1, "--json").json
    effects = {hunk["file"]: hunk["effect"] and hunk["effect"]["score"]["estimate"] for hunk in result["hunks"]}
    assert (effects["prompt.md"], effects["style.cfg"]) == (-0.5, None)


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_an_interruption(number, branch, tmp_path_factory):
    branch(
        base=hook("if chosen and count == 2: print(os.getpid(), file=open(os.environ['PIDS'], 'a')); time.sleep(99)")
    )
    temp = tmp_path_factory.mktemp("temp")
    pids, daemon = temp / "pids", f"{sys.executable} -Sc 'import os, time; os.setsid(); time.sleep(99)'"
    line = f'if [ "$INSPECT_BISECT_CASES" ]; then {daemon} & echo $! >> {pids}; env -i sleep 99 & echo $! >> {pids}; fi'
    words = ["inspect-bisect", "compare", "main", "HEAD", "--command", f"{line}; {SCRIPT}", "--dir", "run"]
    journal, deadline = Path("run/journal.jsonl"), time.monotonic() + 120

    def wait_until(condition):
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    def is_gone(pid):
        try:
            return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    with subprocess.Popen(words, env=os.environ | {"PIDS": str(pids), "TMPDIR": str(temp)}) as process:
        wait_until(lambda: pids.exists() and len(pids.read_text().split()) == 3)
        wait_until(lambda: journal.read_text().count('"value"') == 10)
        process.send_signal(number)
    assert process.returncode == (-9 if number == signal.SIGKILL else 130)
    deadline = time.monotonic() + 30
    wait_until(lambda: all(map(is_gone, pids.read_text().split())) and list(temp.iterdir()) == [pids])
