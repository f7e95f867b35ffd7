"""The project's store saves calls and sets the price. Whatever is in it, the verdict is right."""

import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
import shop
from inspect_ai.model import ModelCost, ModelInfo, set_model_info

from inspect_bisect import check_change
from inspect_bisect.draws import store
from inspect_bisect.draws.store import DrawStore, StoredScore

STORE = Path(".bisect/store/scores.sqlite")
PAIR = ["good.md", "bad.md", "--task", "shop.py", "--model", "desk/clerk", "--alpha", "0.2", "--min-drop", "0.2"]
HARMLESS = shop.GOOD.replace("a shop", "a large shop")


def calls_of_check_change(earlier):
    trials = []
    verdict = check_change(lambda new: trials.extend(new) or [1.0] * len(new), 40, 0.2, 0.2, earlier=earlier)
    assert verdict.status == "passed"
    return trials


@pytest.mark.slow
def test_a_later_gate_is_cheaper_and_costs_what_check_change_does(clerk, cli):
    shop.write(cases=40, bad=HARMLESS)
    first = cli("compare", *PAIR, "--json").json
    shop.write(cases=40, bad=shop.GOOD.replace("a shop", "a small shop"))
    plan, later = (cli("compare", *PAIR, "--json", *more).json for more in (["--plan"], []))
    assert first["passed"] and later["passed"]
    assert len(clerk.asked) == first["calls"] + later["calls"]
    assert later["calls"] < 0.8 * first["calls"]
    assert 1 / 1.5 < plan["price"]["calls"] / later["calls"] < 1.5

    trials = calls_of_check_change(())
    assert first["calls"] == len(trials)
    assert later["calls"] == pytest.approx(
        len(calls_of_check_change([((frozenset(), c), 1.0) for _, c in trials])), 0.2
    )


def test_a_store_that_says_the_change_is_safe_does_not_pass_it(clerk, cli):
    real = clerk.answer
    clerk.answer = lambda prompt, order: str(order)
    assert cli("compare", *PAIR).exit_code == 0
    clerk.answer = real
    for quick in ([], ["--quick"]):
        assert cli("compare", *PAIR, *quick, "--json").json["regressed_cases"] == ["order-1", "order-2"]


def test_a_search_after_a_failed_gate_screens_nothing_again(clerk, cli):
    shop.write(cases=24)
    assert cli("compare", *PAIR, "--quick").exit_code == 1
    with_store, without = (cli("run", *PAIR, "--json", flag).json for flag in ("--store", "--no-store"))
    assert with_store["revert"] == without["revert"] == [3]
    assert with_store["calls"] < without["calls"]


def test_a_resume_asks_for_the_same_draws_though_the_store_has_changed(clerk, cli):
    first = cli("compare", *PAIR, "--json").json
    shutil.rmtree(STORE.parent)
    again = cli("resume", first["dir"], "--json").json
    assert (again["calls"], again["delta"], len(clerk.asked)) == (first["calls"], first["delta"], first["calls"])


def test_a_damaged_store_is_replaced_and_holds_no_text(clerk, cli):
    STORE.parent.mkdir(parents=True)
    STORE.write_bytes(b"not a database" * 100)
    calls = cli("compare", *PAIR, "--json").json["calls"]
    with closing(sqlite3.connect(STORE)) as database:
        assert database.execute("SELECT count(*) FROM scores").fetchone() == (calls,)
    assert not any(word in STORE.read_bytes().lower() for word in (b"order", b"shop", b"clerk", b"roman"))


def test_writers_at_once_lose_nothing_and_the_oldest_scores_give_way(tmp_path, monkeypatch):
    def add(prompt):
        DrawStore(tmp_path).add(StoredScore("m", str(prompt), str(case), 1.0, None) for case in range(50))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(8)))
    assert sorted(map(len, DrawStore(tmp_path).recall("m").scores.values())) == [50] * 8
    monkeypatch.setattr(store, "MOST_SCORES", 50)
    add("latest")
    assert list(DrawStore(tmp_path).recall("m").scores) == ["latest"]


def test_the_plan_calls_no_model_and_is_in_dollars_once_a_price_is_known(clerk, cli):
    price = ModelCost(input=0, output=10_000, input_cache_read=0, input_cache_write=0)
    set_model_info("desk/priced", ModelInfo(cost=price))
    words = [*PAIR[:4], "--model", "desk/priced"]
    for command in ("compare", "run", "fix"):
        plan = cli(command, *words, "--plan")
        assert plan.exit_code == 0 and "Expect about" in plan.stdout and "rough guess" in plan.stdout
    assert not clerk.asked and not Path(".bisect").exists()

    stopped = cli("compare", *words, "--max-cost", "0.1", "--max-connections", 1, "--json")
    assert stopped.exit_code == 3 and 0.08 < stopped.json["cost"]["dollars"] <= 0.1 + 1e-9
    assert "--max-cost" in stopped.json["commands"][-1]["words"]
    events = map(json.loads, Path(stopped.json["dir"], "events.jsonl").read_text().splitlines())
    assert all(each["low"] <= each["calls"] <= each["high"] for each in events if each["event"] == "estimate")

    plan = cli("compare", *words, "--plan", "--json").json
    assert plan["price"]["dollars"] == pytest.approx(0.01 * plan["price"]["calls"])
    assert (
        plan["price"]["calls"]
        > plan["alternatives"]["--min-drop 0.1"]["calls"]
        > plan["alternatives"]["--quick"]["calls"]
    )
