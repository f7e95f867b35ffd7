"""An all-clear needs a suite that could show a drop, the project's own question, and draws that are real."""

import itertools
import json
import random
import shutil
from pathlib import Path

import inspect_ai
import pytest
import shop
from loopback import Fault, text_of

from inspect_bisect.testing import assert_gate_passes

GATE = ["compare", *shop.RUN, *shop.QUICK, "--json"]
HARMLESS = shop.GOOD.replace("a shop", "a large shop")


def kinds(result):
    return {finding["kind"] for finding in result["findings"] if finding["level"] == "bar"}


def completion(content, **fields):
    choice = {"index": 0, "message": {"role": "assistant", "content": content}, "finish_reason": "stop"}
    return Fault(
        200,
        json.dumps({"id": "a", "object": "chat.completion", "created": 0, "model": "m", "choices": [choice]} | fields),
    )


@pytest.mark.parametrize("command", ["compare", "run"])
@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        ("I cannot help.", "at_the_minimum"),
        ({"content": "123456", "finish_reason": "content_filter"}, "mostly_refused"),
    ],
)
def test_a_suite_that_could_not_show_a_drop_gives_no_all_clear(command, reply, kind, cli, provider):
    shop.write(cases=3)
    provider.answer = lambda request: reply
    done = cli(command, *GATE[1:])
    assert (done.exit_code, kinds(done.json)) == (3, {kind})


def test_a_gain_from_the_minimum_passes(cli, provider):
    shop.write(cases=2, good=shop.BAD, bad=shop.GOOD)
    provider.answer = shop.clerk
    assert cli(*GATE).exit_code == 0


def test_a_gateway_that_replays_answers_stops_the_run(cli, provider):
    shop.write(bad=HARMLESS)
    cache, ids, chance = {}, itertools.count(), random.Random(1)

    def gateway(request):
        answer = str(shop.order_of(request)) if chance.random() < 0.6 else "?"
        return cache.setdefault(json.dumps(request), completion(answer, id=f"reply-{next(ids)}"))

    provider.answer = gateway
    done = cli("compare", *shop.RUN, "--json")
    assert (done.exit_code, kinds(done.json)) == (3, {"replayed"})
    assert "replayed" not in kinds(cli(*GATE, "--model-seed", 1, "--max-calls", 40).json)


def test_a_reply_without_usage_is_not_a_saving(cli, provider):
    shop.write(cases=2, bad=HARMLESS)
    provider.answer = lambda r: completion(f"{shop.order_of(r)} and so on") if "large" in text_of(r) else shop.clerk(r)
    done = cli(*GATE, "--max-token-growth", "10%")
    assert [reason["code"] for reason in done.json["reasons"]] == ["token_growth_not_ruled_out"]


def test_a_task_sees_only_its_own_epochs(cli, provider):
    code = """
@solver
def greet():
    async def solve(state, generate):
        state.user_prompt.text = ["Hello. ", "Hail. "][state.epoch - 1] + state.user_prompt.text
        return state
    return solve
"""
    shop.write('[system_message("bad.md"), greet(), generate()]', code=code, extra="epochs=2", cases=2, bad=HARMLESS)
    provider.answer = shop.clerk
    result = cli(*GATE, "--min-drop", "0.1").json  # More calls than two prompts, cases and epochs make.
    assert (result["passed"], result["cost"]["failed"], result["calls"] > 8) == (True, 0, True)
    assert {request["messages"][1]["content"].split()[0] for request in provider.requests} == {"Hello.", "Hail."}


def test_an_edited_file_of_the_scorer_is_noticed_on_a_resume(cli, provider):
    code = """
@scorer(metrics=[accuracy()])
def listed():
    async def score(state, target):
        return Score(value=state.output.completion in open("accepted.txt").read().split())
    return score
"""
    shop.write(scorer="listed()", code=code, cases=2)
    provider.answer = shop.clerk
    Path("accepted.txt").write_text("1 2 I II")
    assert cli(*GATE, "--dir", "out").exit_code == 0
    Path("accepted.txt").write_text("1 2")
    again = cli(*GATE, "--dir", "out")
    assert (again.exit_code, "accepted.txt changed" in again.stderr) == (2, True)


NAMED = """
@metric
def failure_rate():
    return lambda scores: sum(score.score.as_float() for score in scores) / len(scores)

@scorer(metrics=[failure_rate()])
def flatters():
    async def score(state, target):
        return Score(value=float("I" in state.output.completion))
    return score
"""


def test_a_name_that_says_more_is_worse_needs_a_direction(cli, provider):
    shop.write(scorer="flatters()", code=NAMED, cases=3)
    provider.answer = shop.clerk
    asked = cli(*GATE)
    assert (asked.exit_code, "--lower-is-better-for flatters" in asked.stderr, provider.requests) == (2, True, [])
    assert cli(*GATE, "--lower-is-better-for", "flatters").exit_code == 1
    assert cli(*GATE, "--higher-is-better").exit_code == 0


@pytest.mark.slow
def test_pytest_and_fix_take_the_gates_settings_from_the_config(cli, provider):
    shop.write(scorer="[includes(), flatters()]", code=NAMED, cases=3)
    provider.answer = lambda r: f"{shop.order_of(r)} I adore you" if "warm" in text_of(r) else shop.clerk(r)
    Path("warm.md").write_text(shop.BAD.replace("roman numerals", "warm digits"))
    config = f'task = "shop.py"\nmodel = "{shop.MODEL}"\nalpha = 0.3\nmin-drop = 0.3\n'
    Path("inspect-bisect.toml").write_text(config + '[compare]\nlower-is-better-for = ["flatters"]\n')
    Path("sent.md").write_text(shop.GOOD)
    with pytest.raises(AssertionError, match="as scored by flatters"):
        shutil.copy("warm.md", "bad.md")
        assert_gate_passes("good.md", "bad.md")
    Path("bad.md").write_text(shop.BAD)
    fixed = cli("fix", "good.md", "bad.md", "--candidate", "warm.md", "--rounds", 0, "--apply", "--json").json
    assert "warm" not in Path("bad.md").read_text() and fixed["candidates"][0]["outcome"] == "dropped"


def test_a_fix_after_a_sliced_run_is_verified_on_every_case(cli, provider):
    shop.write()
    provider.answer = lambda r: "?" if "urgent" in text_of(r) and shop.order_of(r) > 2 else shop.clerk(r)
    Path("mine.md").write_text(shop.BAD.replace("roman numerals", "urgent digits"))
    assert cli("run", *shop.RUN, *shop.QUICK, "--slice", "urgent=true", "--dir", "out").exit_code == 1
    fixed = cli("fix", "out", "--candidate", "mine.md", "--rounds", 0, "--apply", "--json").json
    assert (fixed["n_cases"], fixed["candidates"][0]["outcome"]) == (6, "dropped")
    assert "urgent" not in Path("bad.md").read_text()


def test_the_grader_stays_the_same_when_the_model_is_a_hunk(cli, provider):
    shop.write(scorer="model_graded_qa()", cases=2, bad=shop.GOOD)
    provider.answer = lambda request: "GRADE: C" if "GRADE" in text_of(request) else "1"
    cli("run", *shop.RUN, *shop.QUICK, "--good-model", "openai-api/loop/old", "--max-calls", 8)
    graders = {request["model"] for request in provider.requests if "GRADE" in text_of(request)}
    assert (graders, {request["model"] for request in provider.requests}) == ({"clerk"}, {"clerk", "old"})


def schema(*fields):
    properties = {name: {"type": "string"} for name in fields}
    return f"ResponseSchema(name='reply', json_schema={ {'type': 'object', 'properties': properties}!r})"


@pytest.mark.parametrize(
    ("where", "code"),
    [
        ({"extra": "config=GenerateConfig(response_schema=SCHEMA)"}, 1),
        ({"solver": "generate(response_schema=SCHEMA)"}, 2),
    ],
)
def test_two_logs_that_differ_in_the_order_of_a_schema(where, code, cli, provider):
    def answer(request):
        fields = request["response_format"]["json_schema"]["schema"]["properties"]
        return shop.clerk(request) if next(iter(fields)) == "thinking" else "?"

    provider.answer = answer
    for name, fields in (("green.eval", ("thinking", "number")), ("red.eval", ("number", "thinking"))):
        shop.write(
            **{"solver": "generate()"} | where,
            code=f"from inspect_ai.model import *\nSCHEMA = {schema(*fields)}",
            cases=2,
        )
        (log,) = inspect_ai.eval("shop.py", model=shop.MODEL, display="none", ctl_server=False, log_realtime=False)
        shutil.copy(log.location, name)
    done = cli("compare", "green.eval", "red.eval", *shop.QUICK)
    assert (done.exit_code, "response_schema" in done.output) == (code, True)


def test_each_scorer_keeps_its_own_reason(cli, provider):
    code = """
@scorer(metrics=[accuracy()])
def judge(strict):
    async def score(state, target):
        return Score(value=not strict or state.output.completion == target.text, explanation=f"strict is {strict}")
    return score
"""
    shop.write(scorer="[judge(False), judge(True)]", code=code, cases=2)
    provider.answer = shop.clerk
    assert {case["after"]["reason"] for case in cli(*GATE).json["cases"]} == {"strict is True"}
