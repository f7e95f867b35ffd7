import csv
import json
from collections import Counter
from pathlib import Path

import pytest
import shop

NOISE = ["noise", "bad.md", "--task", "shop.py", "--model", "desk/clerk"]
MOODY_JUDGE = """
@scorer(metrics=[mean()])
def moody():
    gradings = {}

    async def score(state, target):
        gradings[state.sample_id] = gradings.get(state.sample_id, 0) + 1
        # One output passes and then fails, and the next fails and then passes.
        return Score(value=gradings[state.sample_id] % 4 < 2 if state.sample_id == "order-1" else 1)

    return score
"""


def test_a_flaky_answer_is_prediction_noise(clerk, cli):
    clerk.answer = lambda prompt, order: "no" if order == 1 and Counter(clerk.asked)[1] % 2 else str(order)
    result = cli(*NOISE, "--min-drop", "0.3", "--json")
    assert (result.exit_code, result.json["calls"], result.json["score"]["estimate"]) == (0, 16, 0.875)
    assert result.json["variance"] == pytest.approx({"prediction": 1 / 12, "data": 1 / 16 - 1 / 48, "judge": 0})
    (flaky,) = result.json["flaky_cases"]
    assert (flaky["id"], flaky["best"]["output"], flaky["worst"]["output"]) == ("order-1", "1", "no")
    drops = result.json["visible_drops"]
    enough = [drop["calls"] >= result.json["calls_to_see"] for drop in drops]
    assert enough == [(drop["this_suite"] or 1) <= 0.3 for drop in drops]
    assert 0 < sum(enough) < len(drops)
    assert "order-1" in cli("report", result.json["dir"]).stdout


def test_a_moody_scorer_is_judge_noise_and_regrading_calls_no_model(clerk, cli):
    shop.write(cases=4, code=MOODY_JUDGE, scorer="moody()")
    result = cli(*NOISE, "--epochs", 2, "--json").json
    assert (result["variance"]["judge"], result["variance"]["prediction"], len(clerk.asked)) == (0.125, 0, 8)
    assert cli(*NOISE, "--epochs", 2, "--gradings", 1, "--json").json["variance"]["judge"] is None


def test_trusted_labels_correct_the_score_with_no_new_call(clerk, cli):
    first = cli(*NOISE, "--epochs", 2, "--json").json
    sheet = Path(first["outputs"])
    rows = [json.loads(line) for line in sheet.read_text().splitlines()]
    # Roman numerals are right after all, and the scorer fails them.
    rows = [row | {"label": None if row["id"] == "order-4" else "pass"} for row in rows]
    labelled = "".join(json.dumps(row) + "\n" for row in rows)
    sheet.write_text(labelled)
    judge = cli(*first["commands"][0]["words"][1:], "--json").json["judge"]
    assert (judge["labelled"], judge["judged_score"], judge["false_pass"]) == (3, 0.5, None)
    assert judge["false_fail"]["estimate"] == pytest.approx(2 / 3)
    assert judge["corrected_score"]["low"] < judge["corrected_score"]["estimate"] == 1
    assert (len(clerk.asked), sheet.read_text()) == (8, labelled)

    with Path("labels.csv").open("w", encoding="utf-8-sig", newline="") as file:
        stale = ["order-1", "one", "FAIL"]
        kept = [[row["id"], row["output"], row["label"]] for row in rows]
        csv.writer(file).writerows([["ID", "Output", "Label"], *kept, [], ["", "", ""], stale])
    again = cli(*NOISE, "--epochs", 2, "--labels", "labels.csv", "--dir", first["dir"], "--json").json
    assert again["judge"] == judge
    assert again["notes"][0].startswith("1 label of 4 matched no output")
    assert "Pass rate, corrected" in cli("report", first["dir"]).stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,label\norder-1,pass\n", "needs an `id`, an `output` and a `label`"),
        ("id,output,label\norder-1,1,maybe\n", "has the label 'maybe'"),
        ("id,output,label\norder-1,1,\n", "No row of labels.csv has a label"),
        ("id,output,label\norder-1,1,pass\norder-1,1,fail\n", "both pass and fail"),
        ("id,output,label\norder-9,1,pass\n", "it has no case order-9"),
    ],
)
def test_bad_labels_are_refused_before_any_call(clerk, cli, text, message):
    Path("labels.csv").write_text(text)
    result = cli(*NOISE, "--labels", "labels.csv")
    assert (result.exit_code, clerk.asked) == (2, [])
    assert message in result.stderr


def test_a_short_budget_is_unfinished(clerk, cli):
    result = cli(*NOISE, "--max-calls", 6, "--json")
    assert (result.exit_code, result.json["finished"], len(clerk.asked)) == (3, False, 6)
