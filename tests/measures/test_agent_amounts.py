"""--measure time, turns, tool_calls and cost."""

import json
import time
from pathlib import Path

import pytest
import shop
from depot import call
from loopback import text_of

RUN = [*shop.RUN, *shop.QUICK, "--dir", "run", "--json"]
LOOK_UP = '''
from inspect_ai.tool import tool

@tool
def look_up():
    async def execute():
        """Looks the order up."""
        return "It is there."
    return execute
'''


def draws():
    lines = [json.loads(line) for line in Path("run/journal.jsonl").read_text().splitlines() if line]
    return [line for line in lines if "key" in line]


@pytest.mark.parametrize(("measure", "good", "bad"), [("turns", 2, 4), ("tool_calls", 2, 6)])
@pytest.mark.slow
def test_an_agent_that_looks_things_up_more_often(measure, good, bad, cli, workdir, provider):
    def answer(request):
        if sum(message["role"] == "assistant" for message in request["messages"]) == (
            3 if "roman" in text_of(request) else 1
        ):
            return "1"
        (one,) = call("look_up")["tool_calls"]
        return {"tool_calls": [one, one | {"id": "another"}]}

    shop.write('[system_message("bad.md"), use_tools(look_up()), generate()]', code=LOOK_UP, cases=2)
    provider.answer = answer
    result = cli("run", *RUN, "--measure", measure).json
    assert (result["revert"], result["scale"]["baseline"]) == ([3], good)
    assert [result["cases"][0][side]["score"] for side in ("before", "after")] == pytest.approx([good, bad])
    assert result["cases"][0]["transcripts"]["parting"]["step"] == 2


def test_cost_is_in_dollars(cli, talker, monkeypatch):
    from inspect_ai.model import ModelCost, ModelInfo, set_model_info

    price = ModelCost(input=0, output=1000, input_cache_read=0, input_cache_write=0)
    set_model_info("openai-api/loop/priced", ModelInfo(cost=price))
    result = cli("run", *RUN, "--model", "openai-api/loop/priced", "--measure", "cost").json
    assert result["revert"] == [3]
    assert (result["cases"][0]["before"]["score"], result["cases"][0]["after"]["score"]) == pytest.approx(
        (0.004, 0.012)
    )


@pytest.mark.slow
def test_time_finds_the_slow_edit(cli, talker):
    talker.answer = lambda request: time.sleep(1.5 * ("roman" in text_of(request))) or "1"
    assert cli("run", *RUN, "--measure", "time", "--cap", "1.5", "--min-drop", "0.9").json["revert"] == [3]


@pytest.mark.slow
def test_time_leaves_out_the_wait_for_a_connection(cli, talker):
    """On one connection, all calls but the first and the last fit between the first arrival and the last."""
    shop.write(cases=8)
    arrivals = []
    talker.answer = lambda request: arrivals.append(time.monotonic()) or time.sleep(0.3) or "1"
    words = ["noise", "bad.md", *shop.RUN[2:], "--measure", "time", "--max-connections", "1", "--max-samples", "8"]
    assert cli(*words, "--epochs", "2", "--dir", "run").exit_code == 0
    times = sorted(draw["time"] for draw in draws())
    assert (len(times), times[0] >= 0.3) == (16, True)
    assert sum(times[:-2]) < arrivals[-1] - arrivals[0]
