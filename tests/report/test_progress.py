"""What a run says on stderr, and that nothing is said twice."""

import re
import sys
from pathlib import Path

import click
import pytest
import shop
from loopback import Fault

from inspect_bisect.cli.progress import TerminalProgress

RUN = ["run", *shop.RUN, *shop.QUICK, "--dir", "out"]


@pytest.fixture
def clerk(workdir, provider):
    shop.write(cases=3)
    provider.answer = shop.clerk
    return provider


def test_a_log_gets_the_plan_and_verbose_gets_every_step(cli, clerk):
    brief, verbose = cli(*RUN, "--limit", 2), cli(*RUN, "--dir", "again", "--verbose")
    assert len(brief.stderr.splitlines()) <= 8 and len(brief.stdout.splitlines()) <= 20
    assert "only 2 of the suite's 3 cases" in brief.stdout and "of the suite's" not in verbose.stdout
    for text in ("hunk 4, now: Say nothing more.", "Round ", "Hunks applied", "Set-up and cost"):
        assert (text in brief.output, text in verbose.output) == (False, True)
    assert "roll back" not in brief.output.lower() and Path("out/rollback.patch").exists()


@pytest.mark.slow
def test_a_finding_that_is_known_before_the_run_is_said_once(cli, clerk, git):
    for prompt, scorer in ((shop.GOOD, "match()"), (shop.BAD, "includes()")):
        shop.write(cases=3, bad=prompt, scorer=scorer)
        git("add", "-A")
        git("commit", "-qm", "Edit")
    words, finding = ["run", "HEAD~1", "HEAD", *RUN[3:], "--max-calls", 9], "The scoring changed too"
    done = cli(*words)
    assert (done.stderr.count(finding), " ".join(done.stdout.split()).count(finding)) == (0, 1)
    assert cli(*words, "--json").stderr.count(finding) == 1
    clerk.answer = lambda request: Fault.saying(401, "Wrong key.")
    failed = cli(*words, "--dir", "again")
    assert (failed.exit_code, failed.stderr.count(finding)) == (2, 1)


@pytest.mark.slow
def test_many_failed_samples_are_one_note_with_their_cause(cli, clerk):
    clerk.answer = lambda request: (
        Fault.saying(400, "Odd body.") if len(clerk.requests) % 3 == 0 else shop.clerk(request)
    )
    done = cli(*RUN, "--max-connections", 1)
    said = " ".join(done.output.split())
    assert (said.count("Note:"), said.count("Odd body."), "Request:" in said) == (1, 1, False)


def test_in_a_terminal_a_warning_stands_until_the_result_comes(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with click.Context(click.Command("run")), TerminalProgress(result_is_read=True) as progress:
        progress.warn("That was not tested.")
        progress.update(1, 4, 4, 4)
        assert re.search("That was not tested.\nRound 1", capsys.readouterr().err)
    assert capsys.readouterr().err == "\r\x1b[K\x1b[A\x1b[K"


def test_a_long_run_writes_few_lines_to_a_log(monkeypatch, capsys):
    now = [0]
    monkeypatch.setattr("inspect_bisect.cli.progress.time.monotonic", lambda: now[0])
    with click.Context(click.Command("run")), TerminalProgress(result_is_read=True) as progress:
        for round in range(1, 61):
            now[0] += 10
            progress.update(round, 8, 8, 8 * round)
    assert [line.split(":")[0] for line in capsys.readouterr().err.splitlines()] == [
        f"Round {n}" for n in (3, 9, 21, 45)
    ]
