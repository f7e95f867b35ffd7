"""The gate on measures other than the score."""

import shutil
from pathlib import Path

import inspect_ai
import pytest
import shop

GATE = ["compare", *shop.RUN, *shop.QUICK, "--json"]


def test_the_gate_aims_at_a_measure_on_fresh_draws(cli, talker):
    done = cli(*GATE, "--measure", "output_tokens", "--min-change", "0.9")
    assert (done.exit_code, done.json["reasons"][0]["code"]) == (1, "mean_dropped")
    assert (round(done.json["delta"]["estimate"]), done.json["capped"]) == (-8, 0)
    assert done.json["calls"] > 24  # The first look alone takes 24.
    assert "output_tokens" in done.json["commands"][0]["words"]


@pytest.mark.slow
def test_each_measure_takes_a_limit(cli, talker):
    limits = ["--max-growth", "turns=0", "--max-growth", "errors=5%", "--dir", "gate"]
    assert cli(*GATE, *limits, "--max-growth", "total_tokens=100%").json["passed"]
    assert "as at most 96.0 tokens, so it does not cover rare runaways." in cli("report", "gate").stdout
    result = cli(*GATE, *limits, "--max-growth", "total_tokens=25%").json
    assert [reason["code"] for reason in result["reasons"]] == ["growth"]
    assert round(result["growth"]["total_tokens"]["estimate"], 3) == round(35 / 24 - 1, 3)
    assert "FAIL: total tokens grew too far." in cli("report", "gate").stdout
    assert cli(*GATE, "--max-growth", "score=1").exit_code == 2


def test_two_logs_as_they_stand(cli, talker):
    for name, prompt in (("green.eval", shop.GOOD), ("red.eval", shop.BAD)):
        Path("bad.md").write_text(prompt)
        (log,) = inspect_ai.eval("shop.py", shop.MODEL, epochs=4, display="none", ctl_server=False, log_realtime=False)
        shutil.copy(log.location, name)
    words = ["compare", "green.eval", "red.eval", "--no-rerun", "--json"]
    assert cli(*words).json["moved"][0]["measure"] == "output_tokens"
    assert cli(*words, "--measure", "output_tokens").json["status"] == "failed"
