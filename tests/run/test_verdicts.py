"""`run`, from the command line to a loopback server."""

import random
import subprocess
from pathlib import Path

import shop
from inspect_ai.log import list_eval_logs, read_eval_log
from loopback import text_of

import inspect_bisect

REPAIRED = shop.BAD.replace("roman numerals", "digits")


def ids(hunks):
    return [hunk["id"] for hunk in hunks]


def test_culprit_is_named_and_everything_that_is_offered_works(cli, clerk):
    run = cli("run", *shop.RUN, "--dir", "out", "--json")
    result = run.json
    assert (run.exit_code, result["status"], result["revert"]) == (1, "found", [3])
    assert [(hunk["id"], hunk["line"]) for hunk in result["culprits"]] == [(3, 5)]
    assert result["broken_cases"] == ["order-1", "order-2"]
    assert result["recovered"]["low"] <= 2 / 6 <= result["recovered"]["high"]
    assert result["calls"] == len(clerk.requests)
    assert run.stderr.index("4 hunks") < run.stderr.index("Expect about")
    assert "small enough to read" not in run.stderr

    logs = [read_eval_log(log) for log in list_eval_logs("out/logs")]
    assert sum(len(log.samples) for log in logs) == result["calls"]
    assert not Path("logs").exists()
    assert Path("out/repaired/bad.md").read_text() == REPAIRED
    assert "One reworded sentence breaks 2 of 6 cases" in cli("report", "out").stdout
    assert "roman numerals" in Path("out/report.html").read_text(encoding="utf-8")

    commands = {command["label"]: command["words"] for command in result["commands"]}
    clerk.requests.clear()
    subprocess.run([*commands["Replay"], "--display", "none"], check=True)
    assert {request["messages"][0]["content"] for request in clerk.requests} == {REPAIRED}
    subprocess.run(commands["Apply"], check=True)
    assert Path("bad.md").read_text() == REPAIRED


def test_harmless_change_is_no_regression(cli, clerk):
    shop.write(bad=REPAIRED)
    run = cli("run", *shop.RUN, "--min-drop", "0.3", "--json")
    assert (run.exit_code, run.json["status"], run.json["culprits"]) == (0, "no_regression", [])


def test_budget_is_never_exceeded_and_a_larger_one_goes_on(cli, clerk):
    short = cli("run", *shop.RUN, "--dir", "out", "--max-calls", 17, "--json")
    assert (short.exit_code, short.json["status"], len(clerk.requests)) == (3, "inconclusive", 17)
    assert 3 in short.json["suspects"]
    assert short.json["commands"][0]["words"] == ["git", "apply", "out/rollback.patch"]
    longer = cli("run", *shop.RUN, "--dir", "out", "--json").json
    assert (longer["revert"], longer["calls"]) == ([3], len(clerk.requests))
    again = cli("run", *shop.RUN, "--dir", "out", "--json").json
    assert (again, len(clerk.requests)) == (longer, longer["calls"])


def test_token_budget(cli, clerk):
    result = cli("run", *shop.RUN, "--token-budget", 500, "--json").json
    assert result["status"] == "inconclusive"
    assert 400 < result["cost"]["input_tokens"] + result["cost"]["output_tokens"] <= 500


def test_midpoint_runs_both_ends_and_then_halves(bisect, clerk):
    assert ids(bisect("--strategy", "midpoint", "--epochs", 2).json["culprits"]) == [3]
    prompts = list(dict.fromkeys(request["messages"][0]["content"] for request in clerk.requests))
    assert set(prompts[:2]) == {shop.GOOD, shop.BAD}
    assert prompts[2] == inspect_bisect.render("good.md", "bad.md", "1-2")["bad.md"]


def test_midpoint_is_inconclusive_when_the_ends_look_alike(bisect, clerk):
    clerk.answer = lambda request: str(shop.order_of(request))
    run = bisect("--strategy", "midpoint")
    assert (run.exit_code, run.json["status"], run.json["calls"]) == (3, "inconclusive", 12)


def test_regressed_finds_the_hunk_that_broke_cases_while_the_mean_held(cli, clerk):
    def trade(request):
        order = shop.order_of(request)
        return "?" if order in ((1, 2) if "roman" in text_of(request) else (5, 6)) else str(order)

    clerk.answer = trade
    result = cli("run", *shop.RUN, "--regressed", "--json").json
    assert (ids(result["culprits"]), result["broken_cases"]) == ([3], ["order-1", "order-2"])
    assert cli("report", result["dir"]).stdout.count("Only the cases that got worse") == 1
    assert (result["recovered"]["estimate"], result["drop"]) == (0, None)


def test_regressed_with_no_broken_case_still_has_to_rule_out_a_drop(cli, clerk):
    shop.write(bad=REPAIRED)
    result = cli("run", *shop.RUN, "--regressed", "--min-drop", "0.9", "--json").json
    assert result["status"] == "no_regression"
    assert result["drop"]["high"] <= 0.9


def test_large_culprit_is_narrowed_to_its_sentence(cli, clerk):
    added = "\n## Style\n\nBe kind to everyone. Use roman numerals for numbers. Thank them at the end.\n"
    shop.write(cases=2, bad=shop.GOOD.replace("a shop", "a large shop") + added)
    result = cli("run", *shop.RUN, "--json").json
    assert ids(result["culprits"]) == [2]
    assert [part["after"].strip() for part in result["parts"]] == ["Use roman numerals for numbers."]


def test_culprit_is_not_narrowed_on_cases_that_hold_little_of_its_harm(cli, clerk):
    """One sentence breaks the first order. Another takes 40 points off each of the other seven."""
    added = "\n## Style\n\nBe kind to everyone. Use roman numerals for numbers. Thank them at the end.\n"
    code = "@scorer(metrics=[mean()])\ndef as_said():\n    async def score(state, target):\n"
    code += "        return Score(value=float(state.output.completion))\n    return score"
    shop.write(cases=8, bad=shop.GOOD + added, code=code, scorer="as_said()")

    def answer(request):
        if shop.order_of(request) == 1:
            return "0" if "roman" in text_of(request) else "1"
        return "0.6" if "Thank them" in text_of(request) else "1"

    clerk.answer = answer
    result = cli("run", *shop.RUN, "--json").json
    assert (ids(result["culprits"]), result["broken_cases"], result["parts"]) == ([1], ["order-1"], [])


def test_slices_and_cases_choose_the_suite(bisect, clerk):
    assert bisect("--slice", "urgent=true", "--max-calls", 4).json["n_cases"] == 2
    assert {shop.order_of(request) for request in clerk.requests} == {1, 2}
    clerk.requests.clear()
    bisect("--cases", "order-2,order-5", "--max-calls", 4, "--no-store")
    assert {shop.order_of(request) for request in clerk.requests} == {2, 5}


def test_variants_of_a_round_are_interleaved(bisect, clerk):
    bisect("--max-connections", 1, "--max-calls", 6)
    bad_first = ["roman" in text_of(request) for request in clerk.requests[:6]]
    assert 2 <= sum(bad_first) <= 4


def test_change_of_the_served_model_is_reported(bisect, clerk):
    clerk.answer = lambda request: {"content": shop.clerk(request), "model": f"v{1 + (len(clerk.requests) > 8)}"}
    assert "v1, then v2" in " ".join(bisect("--max-calls", 10).json["notes"])


def test_cache_and_seed_do_not_turn_repeats_into_copies(bisect, clerk):
    solver = "[system_message('bad.md'), generate(cache=True)]"
    shop.write(solver=solver, code="from inspect_ai.model import GenerateConfig", extra="config=GenerateConfig(seed=7)")
    result = bisect().json
    assert result["cost"]["failed"] == 0
    assert result["calls"] == len({request["seed"] for request in clerk.requests}) == len(clerk.requests)


def test_shuffled_dataset_without_ids_resumes(bisect, clerk):
    dataset = "MemoryDataset([Sample(input=s.input, target=s.target) for s in SAMPLES])"
    shop.write(dataset="DATA", code=f"from inspect_ai.dataset import MemoryDataset\nDATA = {dataset}\nDATA.shuffle()")
    first = bisect("--dir", "out").json
    random.seed()
    assert bisect("--dir", "out").json == first
    assert sorted(case["input"] for case in first["cases"]) == ["Order 1", "Order 2"]


def test_folders_in_which_a_case_uses_one_file_of_several(cli, clerk):
    pick = "@solver\ndef pick():\n    async def solve(state, generate):\n"
    pick += "        name = 'urgent' if state.metadata['urgent'] else 'other'\n"
    pick += "        return await system_message(f'new/{name}.md')(state, generate)\n    return solve"
    shop.write(code=pick, solver="[pick(), generate()]")
    for folder, text in (("old", shop.GOOD), ("new", shop.BAD)):
        Path(folder).mkdir()
        Path(folder, "urgent.md").write_text(text)
        Path(folder, "other.md").write_text("Give the number of this ordinary order.")
    result = cli("run", "old", "new", *shop.RUN[2:], "--json").json
    assert [(hunk["id"], hunk["file"]) for hunk in result["culprits"]] == [(3, "new/urgent.md")]
    assert result["cost"]["failed"] == 0


def test_dotenv_means_what_it_means_to_inspect(cli, clerk, monkeypatch):
    settings = {"LOOP_API_KEY": clerk.key, "INSPECT_EVAL_MODEL": shop.MODEL, "INSPECT_EVAL_TEMPERATURE": "0.25"}
    for name in settings:
        monkeypatch.setenv(name, "")  # So that what .env sets is undone after the test.
        monkeypatch.delenv(name)
    Path(".env").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    cli("run", *shop.RUN[:4], "--max-calls", 2)
    assert [request["temperature"] for request in clerk.requests] == [0.25, 0.25]
