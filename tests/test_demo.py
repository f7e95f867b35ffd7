import pytest


@pytest.mark.slow
def test_demo_finds_the_warm_tone_edit_and_a_fix_that_keeps_it(cli):
    run = cli("demo", "--json")
    (culprit,) = run.json["culprits"]
    assert (run.exit_code, len(run.json["hunks"])) == (0, 17)
    assert "warm" in culprit["after"]
    assert {tuple(case["slices"]) for case in run.json["cases"]} == {("priority=urgent",)}
    assert "writer is simulated" in run.stderr
    fix = run.json["fix"]
    assert (run.json["status"], fix["status"]) == ("found", "fixed")
    assert "urgent" in fix["edits"][0]["after"] and fix["prompts"]["fix"]["gains_kept"] > 0.75
