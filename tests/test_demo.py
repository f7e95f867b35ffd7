import re
from pathlib import Path

import pytest

from inspect_bisect import load_result, render_report
from inspect_bisect.results import DemoResult


@pytest.mark.slow
def test_demo_finds_the_warm_tone_edit_and_a_fix_that_keeps_it(cli):
    run = cli("demo", "--json")
    result = DemoResult.model_validate(run.json)
    (culprit,), fix = result.culprits, result.fix
    assert (run.exit_code, len(result.hunks), result.status, fix.status) == (0, 17, "found", "fixed")
    assert "warm" in culprit.after
    assert [case.slices for case in result.cases] == [["priority=urgent"]] * 12
    assert "urgent" in fix.edits[0].after and fix.prompts["fix"].gains_kept > 0.75
    assert (result.min_drop, result.alpha, result.recovered_new_cases.low > 0) == (0.02, 0.05, True)
    assert all((culprit.id in each.hunks) == (each.score < 0.5) for each in result.tried if each.calls > 3)

    assert "are simulated" in run.stderr
    printed = render_report(result, width=100)
    assert len(printed.splitlines()) <= 35
    for page in (printed, Path(result.dir, "report.html").read_text(encoding="utf-8")):
        assert set(re.findall(r"([\d,]+) model calls", page)) == {f"{fix.calls:,}"}
        assert page.count("The good prompt scores") == 1 and ">Revert<" not in page
    assert len(render_report(load_result(result.dir), width=100).splitlines()) <= 20
