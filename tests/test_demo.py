def test_demo_finds_the_warm_tone_edit(cli):
    run = cli("demo", "--json")
    (culprit,) = run.json["culprits"]
    assert (run.exit_code, len(run.json["hunks"])) == (0, 17)
    assert "warm" in culprit["after"]
    assert {tuple(case["slices"]) for case in run.json["cases"]} == {("priority=urgent",)}
    assert "simulated" in run.stderr
