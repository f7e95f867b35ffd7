"""The gate on a task with several scores."""

import shutil

import inspect_ai
import pytest
import shop

EVAL = ["--task", "shop.py", "--model", "desk/clerk"]
LAX = ["--alpha", "0.4", "--min-drop", "0.5"]
SCORERS = """
@scorer(metrics=[mean()])
def rudeness():
    async def score(state, target):
        return Score(value=5 if "!" in state.output.completion else 1)
    return score

@scorer(metrics={"*": [mean()]})
def style():
    async def score(state, target):
        return Score(value={"short": 1, "calm": "!" not in state.output.completion, "unused": 0})
    return score
"""
RUDENESS = ["--score-range", "rudeness=1,5", "--lower-is-better-for", "rudeness"]


@pytest.fixture(autouse=True)
def shouting(clerk):
    """Edit 3 leaves the answers right, and makes them rude."""
    shop.write(code=SCORERS, scorer="[includes(), rudeness()]", cases=2)
    clerk.answer = lambda prompt, order: f"{order}{'!' * ('roman' in prompt)}"


def statuses(result):
    return {row["name"]: row["status"] for row in result["scores"]}


def test_every_scorer_is_checked_on_shared_draws_and_the_next_step_aims_at_the_one_that_fell(cli, clerk):
    run = cli("compare", "good.md", "bad.md", *EVAL, *LAX, *RUDENESS, "--json")
    assert (run.exit_code, statuses(run.json)) == (1, {"includes": "passed", "rudeness": "failed"})
    assert (run.json["scorer"], run.json["delta"]["estimate"], run.json["alpha"]) == ("rudeness", -4, 0.4)
    assert "as scored by rudeness" in cli("report", run.json["dir"]).stdout

    by_itself = ["compare", "good.md", "bad.md", *EVAL, *LAX[2:], "--alpha", "0.2", "--no-store", "--json", "--scorer"]
    alone, other = cli(*by_itself, "includes"), cli(*by_itself, "rudeness", *RUDENESS)
    assert (alone.exit_code, alone.json["notes"]) == (0, ["The gate did not check rudeness."])
    assert run.json["calls"] < alone.json["calls"] + other.json["calls"]

    found = cli(*run.json["commands"][0]["words"][1:], *shop.QUICK, "--json").json
    assert (found["scorer"], found["revert"]) == ("rudeness", [3])


def test_score_that_cannot_be_read_stops_the_gate_at_the_first_call(cli, clerk):
    shop.write(code=SCORERS, scorer="[includes(), style()]", cases=2)
    run = cli("compare", "good.md", "bad.md", *EVAL)
    assert (run.exit_code, len(clerk.asked)) == (2, 1)
    assert "--key style=KEY" in run.stderr
    assert "the scorer 'stile'" in cli("compare", "good.md", "bad.md", *EVAL, "--key", "stile=calm").stderr


def test_named_scorers_and_keys_of_two_logs(cli):
    for name, prompt in (("green.eval", shop.GOOD), ("red.eval", shop.BAD)):
        shop.write(code=SCORERS, scorer="[includes(), rudeness(), style()]", cases=1, bad=prompt)
        (log,) = inspect_ai.eval(
            "shop.py", "desk/clerk", epochs=8, display="none", ctl_server=False, log_realtime=False
        )
        shutil.copy(log.location, name)
    chosen = ["--scorer", "style", "--scorer", "includes", "--key", "style=calm", "--key", "style=short"]
    result = cli("compare", "green.eval", "red.eval", "--no-rerun", *LAX, *chosen, "--json").json
    assert statuses(result) == {"style.calm": "failed", "style.short": "passed", "includes": "passed"}
    assert result["notes"] == ["The gate did not check rudeness and style.unused."]


def test_no_retest_is_offered_for_logs_that_differ_only_in_the_scorer(cli):
    for name, scorer in (("green.eval", "includes()"), ("red.eval", "includes(ignore_case=False)")):
        shop.write(scorer=scorer, cases=1)
        (log,) = inspect_ai.eval("shop.py", "desk/clerk", display="none", ctl_server=False, log_realtime=False)
        shutil.copy(log.location, name)
    result = cli("compare", "green.eval", "red.eval", "--no-rerun", "--json").json
    assert (result["status"], result["commands"]) == ("inconclusive", [])
    assert "cannot be retested" in result["notes"][-1]
