"""What `run` shows before it has a proof, and the claims that it words with care."""

import json
from collections import Counter
from pathlib import Path

import pytest
import shop
from inspect_ai.model import ModelCost, ModelInfo, set_model_info
from loopback import text_of

import inspect_bisect


def events(name):
    lines = Path("out/events.jsonl").read_text().splitlines()
    return [event for event in map(json.loads, lines) if event["event"] == name]


def said(run):
    return " ".join(run.stdout.split())


def test_quick_answer_is_unproven_and_resumes_to_a_proof_with_no_call_repeated(cli, clerk):
    quick = cli("run", *shop.RUN, "--quick", "--dir", "out", "--json")
    assert (quick.exit_code, quick.json["likely"], quick.json["culprits"]) == (3, [3], [])
    assert said(cli("report", "out")).startswith("Unproven: hunk 3 of 4 is the likely cause.")
    (prove,) = (command["words"] for command in quick.json["commands"] if command["label"] == "Prove")
    proven = cli(*prove[1:], "--json").json
    assert (proven["revert"], proven["calls"]) == ([3], len(clerk.requests))
    assert quick.json["calls"] < proven["calls"]

    report = said(cli("report", "out", "--verbose"))
    assert "rests on that agreement" in report and "The verdict is about these cases" in report
    assert "only part of the drop" not in report


def test_suspects_and_a_price_are_shown_live_and_on_an_interrupt(clerk):
    model = "openai-api/loop/priced"
    set_model_info(model, ModelInfo(cost=ModelCost(input=1e3, output=1e3, input_cache_write=0, input_cache_read=0)))
    lines = []

    class Impatient(inspect_bisect.Progress):
        def say(self, text):
            lines.append(text)

        def update(self, round, done, total, calls):
            if sum("Leading suspect," in line for line in lines) == 1:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        inspect_bisect.run("good.md", "bad.md", task="shop.py", model=model, dir="out", progress=Impatient())
    assert lines[-1] == "Leading suspect, unconfirmed: hunk 3, now: Write it in roman numerals."
    assert lines.count(lines[-1]) == 2
    assert events("suspects")[-1]["suspects"] == [{"id": 3, "text": "Write it in roman numerals."}]
    first, *_, last = events("estimate")
    assert first["dollars"] is None and last["low"] < last["calls"] < last["high"]
    assert 0 < last["dollars"]["low"] <= last["dollars"]["high"]
    assert any("$" in line for line in lines)


def test_adjacent_hunks_that_each_suffice_are_one_edit(cli, clerk):
    rules = ["Write it in roman numerals.", "Prefer the roman style of old.", "Never use what is not roman."]
    shop.write(cases=3, bad=shop.BAD.replace(rules[0], "Write it in digits.\n\n" + "\n\n".join(rules)))
    result = cli("run", *shop.RUN, "--dir", "out", "--json").json
    assert result["causes"] == [{"kind": "block", "hunks": [3, 4, 5]}]
    assert (result["revert"], result["parts"]) == ([3, 4, 5], [])
    assert said(cli("report", "out")).startswith("A block of 3 edits breaks 2 of 3 cases")


def test_failures_that_depend_on_the_answer_name_no_culprit(cli, clerk):
    code = "@scorer(metrics=[])\ndef filtered():\n    async def score(state, target):\n"
    code += "        return Score(value=float(state.output.completion))\n    return score"
    shop.write(code=code, scorer="filtered()")
    asked = Counter()

    def answer(request):
        """Every other answer is right under any prompt, but edit 3 leaves the right ones without a score."""
        text = text_of(request)
        asked[text] += 1
        return "0" if asked[text] % 2 == 0 else "nan" if "roman" in text else "1"

    clerk.answer = answer
    result = cli("run", *shop.RUN, "--dir", "out", "--json").json
    assert (result["status"], result["culprits"], result["uneven_failures"]) == ("inconclusive", [], True)
    assert said(cli("report", "out")).startswith("Inconclusive: the prompts cannot be compared")
