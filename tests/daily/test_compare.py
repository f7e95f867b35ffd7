import json
from pathlib import Path

import inspect_ai
import pytest
import shop

import inspect_bisect

EVAL = ["--task", "shop.py", "--model", "desk/clerk"]
COMPARE = ["compare", "good.md", "bad.md", *EVAL]
# A pass then takes a few dozen calls and not five hundred.
LAX = ["--min-drop", "0.4", "--alpha", "0.2"]


def codes(result):
    return [reason["code"] for reason in result.json["reasons"]]


def harmless(prompt, order):
    return str(order)


def logs(epochs=1, model="desk/clerk", cases=(4, 4)):
    for name, n_cases in zip(("good", "bad"), cases, strict=True):
        shop.write(cases=n_cases, solver=f'[system_message("{name}.md"), generate()]', extra="fail_on_error=False")
        chosen = model if name == "bad" else "desk/clerk"
        (log,) = inspect_ai.eval("shop.py", model=chosen, epochs=epochs, display="none", log_realtime=False)
        Path(log.location).rename(f"{name}.eval")
    return ["compare", "good.eval", "bad.eval"]


def test_a_break_fails_with_its_cases_slices_and_a_command_that_finds_the_cause(clerk, cli):
    failed = cli(*COMPARE, "--must-hold", "urgent=true", "--json")
    result = failed.json
    assert (failed.exit_code, result["passed"], codes(failed)) == (1, False, ["regression_rate", "must_hold"])
    assert (result["wins"], result["losses"], result["ties"]) == (0, 2, 2)
    assert (result["win_rate"], result["regression_rate"]) == (0, 0.5)
    assert result["regressed_cases"] == ["order-1", "order-2"]
    assert result["delta"]["low"] <= result["delta"]["estimate"] == -0.5 <= result["delta"]["high"]
    assert result["tokens"] == {"good": {"input": 20, "output": 1}, "bad": {"input": 23, "output": 1}}
    assert [(row["name"], row["cases"], row["passes"], row["verdict"]) for row in result["slices"]] == [
        ("urgent=false", 2, 2, "PASS"),
        ("urgent=true", 2, 0, "FAIL"),
    ]
    case = result["cases"][1]
    assert (case["input"], case["before"]["output"], case["after"]["output"]) == ("Order 2", "2", "II")
    assert (case["before"]["score"], case["after"]["score"], case["after"]["reason"]) == (1, 0, "II")
    assert result["calls"] == len(clerk.asked)

    comment = cli(*COMPARE, "--markdown", "--dir", result["dir"]).stdout
    assert len(clerk.asked) == result["calls"]
    assert comment.startswith("### FAIL: the change breaks 2 of 4 cases, all tagged urgent=true.")
    assert "on 4 cases the limit of 1% allows none" in comment
    assert "| urgent=true | 2 | 2 -> 0 | 0 | 2 | **FAIL** |" in comment
    assert "Order 2" in Path(result["dir"], "report.html").read_text()

    (command,) = result["commands"]
    assert [hunk["id"] for hunk in cli(*command["words"][1:], "--no-narrow", "--json").json["culprits"]] == [3]


@pytest.mark.parametrize(
    ("limits", "code", "reasons"),
    [
        (["--max-regression-rate", "0"], 1, ["regression_rate"]),
        (["--max-regression-rate", "25%"], 0, []),
        (["--max-regression-rate", "25%", "--must-hold", "urgent=true"], 1, ["must_hold"]),
    ],
)
def test_a_better_mean_does_not_excuse_a_broken_case(clerk, cli, limits, code, reasons):
    clerk.answer = lambda prompt, order: str(order) if (order == 1) != ("roman" in prompt) else "no"
    result = cli(*COMPARE, *LAX[:2], *limits, "--json")
    assert (result.exit_code, codes(result), result.json["delta"]["estimate"]) == (code, reasons, 0.5)
    assert (result.json["regressed_cases"], result.json["wins"]) == (["order-1"], 3)


def test_a_drop_in_the_mean_fails_though_no_case_falls_far(clerk, cli):
    scorer = """
@scorer(metrics=[mean()])
def stars():
    async def score(state, target):
        return Score(value=int(state.output.completion))
    return score
"""
    shop.write(cases=4, code=scorer, scorer="stars()")
    clerk.answer = lambda prompt, order: "3" if "roman" in prompt else "5"
    result = cli(*COMPARE, "--alpha", "0.2", "--score-range", "0,5", "--json")
    assert (result.exit_code, codes(result), result.json["losses"]) == (1, ["mean_dropped"], 0)
    assert result.json["delta"]["estimate"] == pytest.approx(-2)
    assert result.json["commands"][0]["words"][1:] == ["run", *COMPARE[1:], "--score-range", "0,5"]


def test_the_budget_leaves_it_inconclusive_and_a_larger_one_goes_on(clerk, cli):
    clerk.answer = harmless
    short = cli(*COMPARE, *LAX, "--max-calls", 13, "--dir", "gate", "--json")
    assert (short.exit_code, short.json["passed"], short.json["missing_cases"]) == (3, False, [])
    assert "out_of_budget" in codes(short)
    done = cli(*COMPARE, *LAX, "--dir", "gate", "--json")
    assert (done.exit_code, done.json["passed"], done.json["calls"]) == (0, True, len(clerk.asked))
    assert done.json["delta"]["low"] > -0.4

    unimproved = cli(*COMPARE, *LAX, "--dir", "gate", "--require-improvement", "--json")
    assert (unimproved.exit_code, codes(unimproved)) == (3, ["gain_not_confirmed"])


def test_a_confirmed_gain_meets_require_improvement(clerk):
    options = {"task": "shop.py", "model": "desk/clerk", "alpha": 0.2}
    result = inspect_bisect.compare("bad.md", "good.md", require_improvement=True, **options)
    assert (result.passed, result.improved_cases) == (True, ["order-1", "order-2"])
    assert result.delta.low > 0


@pytest.mark.slow
def test_output_tokens_have_a_limit(clerk, cli):
    clerk.answer = lambda prompt, order: f"{order} it is" if "roman" in prompt else f"{order} please"
    over, under = (
        cli(*COMPARE, *LAX, "--dir", "gate", "--max-token-growth", limit, "--json") for limit in ("40%", "0.6")
    )
    assert (over.exit_code, codes(over), over.json["output_growth"]["estimate"]) == (1, ["token_growth"], 0.5)
    assert over.json["commands"][0]["words"][1] == "blame"
    assert under.exit_code == 0


def test_noisy_tokens_near_their_limit_get_more_draws_and_do_not_pass_unshown(clerk, cli):
    clerk.answer = lambda prompt, order: f"{order}{' um' * clerk.rng.randrange(40)}"
    free = cli(*COMPARE, *LAX, "--dir", "gate", "--json")
    budget = free.json["calls"] + 16
    limited = cli(*COMPARE, *LAX, "--dir", "gate", "--max-token-growth", "0", "--max-calls", budget, "--json")
    assert (free.exit_code, limited.exit_code, limited.json["calls"]) == (0, 3, budget)
    assert codes(limited) == ["token_growth_not_ruled_out", "out_of_budget"]


def test_a_case_that_errors_cannot_pass(clerk, cli):
    clerk.answer = lambda prompt, order: str(order // (order != 4 or "roman" not in prompt))
    result = cli(*COMPARE, *LAX, "--json")
    assert (result.exit_code, result.json["missing_cases"]) == (3, ["order-4"])
    assert "missing_cases" in codes(result)
    assert result.json["slices"][0]["verdict"] == "OPEN"


def test_an_edit_that_never_reaches_the_model_cannot_pass(clerk, cli):
    for name, text in (("old", shop.GOOD), ("new", shop.BAD)):
        Path(name).mkdir()
        Path(name, "sent.md").write_text(text)
        Path(name, "unsent.md").write_text(f"The {name} rules for refunds.\n")
    clerk.answer = harmless
    result = cli("compare", "old", "new", *EVAL, *LAX, "--json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "new/unsent.md, so hunk 5 cannot be tested" in result.stderr


def test_identical_prompts_pass_with_no_call(clerk, cli):
    result = cli("compare", "bad.md", "bad.md", *EVAL, "--max-token-growth", "0", "--json")
    assert (result.exit_code, result.json["ties"], clerk.asked) == (0, 4, [])


def test_record_stores_the_candidate_only_on_a_pass(clerk, cli, git, commit):
    commit("Start", bad=shop.GOOD)
    sha = commit("Edit", bad=shop.BAD)
    gate = ["compare", "HEAD~1:bad.md", "bad.md", *EVAL, *LAX, "--record", "--json"]
    assert cli(*gate).json["recorded"] is None
    assert not git("notes", "--ref", "inspect-bisect", "list")
    clerk.answer = harmless
    assert cli(*gate).json["recorded"] == sha
    entry = cli("log", "bad.md", "--json").json["entries"][-1]
    assert (entry["commit"], entry["score"]["estimate"], entry["model"]) == (sha, 1, "desk/clerk")


def test_two_logs_as_they_stand_give_unconfirmed_flips_and_a_way_to_retest(clerk, cli):
    compare, asked = logs(), 8
    Path("shop.py").rename("away.py")
    result = cli(*compare, "--no-rerun", "--must-hold", "urgent=true", "--json")
    assert (result.exit_code, result.json["calls"], len(clerk.asked)) == (3, 0, asked)
    assert result.json["regressed_cases"] == result.json["unconfirmed_cases"] == ["order-1", "order-2"]
    assert result.json["tokens"]["bad"] == {"input": 23, "output": 1}
    assert result.json["cases"][1]["after"]["output"] == "II"
    assert "Regressed cases, unconfirmed" in cli("report", result.json["dir"], "--verbose").stdout

    Path("away.py").rename("shop.py")
    retested = cli(*result.json["commands"][0]["words"][1:], "--json")
    assert (retested.exit_code, retested.json["unconfirmed_cases"]) == (1, [])
    assert "must_hold" in codes(retested)


def test_logged_epochs_can_confirm_a_failure(clerk, cli):
    result = cli(*logs(epochs=5), "--no-rerun", "--json")
    assert (result.exit_code, result.json["losses"], result.json["unconfirmed_cases"]) == (1, 2, [])


def test_cases_that_a_log_lacks_or_lost_cannot_pass(clerk, cli):
    clerk.answer = lambda prompt, order: str(order // (order != 2 or "roman" not in prompt))
    result = cli(*logs(cases=(4, 3)), "--no-rerun", "--min-drop", "0.99", "--alpha", "0.9", "--json")
    assert (result.exit_code, result.json["missing_cases"]) == (3, ["order-2", "order-4"])
    assert "missing_cases" in codes(result)


def test_each_log_is_retested_on_its_own_model(clerk, cli):
    clerk.answer = harmless
    result = cli(*logs(model="desk/worse"), *LAX, "--json")
    assert (result.exit_code, result.json["regressed_cases"]) == (1, ["order-1", "order-2"])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--must-hold", "urgent=yes"], "The slices are urgent=false, urgent=true"),
        (["--no-rerun"], "good.md is not one"),
        (["--no-rerun", "--record"], "--record needs fresh scores"),
        (["--max-regression-rate", "5"], "not in the range"),
        (["--json", "--markdown"], "Choose one"),
    ],
)
def test_bad_input_is_refused_before_any_call(clerk, cli, words, message):
    result = cli(*COMPARE, *words)
    assert (result.exit_code, clerk.asked) == (2, [])
    assert message in result.stderr


def test_a_key_is_not_in_the_suggested_command(clerk, cli):
    result = cli(*COMPARE, "--alpha", "0.5", "-M", "api_key=sk-0123456789abcdef", "--json")
    assert result.json["commands"]
    assert "sk-0123456789abcdef" not in json.dumps(result.json)
