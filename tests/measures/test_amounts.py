"""--measure, on each command that takes it."""

import shlex
from pathlib import Path

import pytest
import shop
from loopback import Fault, text_of

import inspect_bisect
from inspect_bisect.engine.stats import choose_cap

RUN = [*shop.RUN, *shop.QUICK, "--dir", "run"]
TOKENS = ["--measure", "output_tokens"]


def test_a_second_question_finds_what_the_first_one_mentions(cli, talker):
    first = cli("run", *RUN, "--json").json
    assert first["status"] == "no_regression"
    assert first["moved"][0] == {"measure": "output_tokens", "good": 4, "bad": 12, "worse": True}
    assert "Output tokens went up by 200%" in cli("report", "run").stdout

    (words,) = [command["words"] for command in first["commands"] if command["label"] == "Other measure"]
    second = cli(*words[1:], "--alpha", "0.4", "--json")
    result = second.json
    assert (second.exit_code, result["revert"], result["measure"], result["capped"]) == (1, [3], "output_tokens", 0)
    assert result["min_drop"] == pytest.approx(0.4)
    assert result["recovered"]["low"] <= 8 <= result["recovered"]["high"]
    assert len(result["broken_cases"]) == 3
    assert "One reworded sentence adds" in cli("report", "run").stdout

    paid = len(talker.requests)
    assert cli("resume", "run", "--json").json["revert"] == [3]
    assert len(talker.requests) == paid


def test_no_all_clear_when_the_rise_is_above_the_cap(cli, talker):
    talker.answer = lambda request: (
        "1 " * {1: 100 if "roman" in text_of(request) else 20}.get(shop.order_of(request), 2)
    )
    result = cli("run", *RUN, *TOKENS, "--cap", "20", "--json").json
    assert result["status"] == "inconclusive"
    assert result["capped"] > 0
    assert "The cap hides a rise" in shlex.join(result["notes"])


@pytest.mark.slow
def test_errors_are_counted_and_not_run_again(cli, talker):
    talker.answer = lambda request: (
        Fault.saying(400, "no") if "roman" in text_of(request) and shop.order_of(request) < 3 else "1"
    )
    result = cli("run", *RUN, "--measure", "errors", "--json").json
    assert (result["status"], result["revert"]) == ("found", [3])
    assert "left out" not in " ".join(result["notes"])


def test_cost_without_a_price_is_refused_after_one_call(cli, talker):
    done = cli("run", *RUN, "--measure", "cost")
    assert (done.exit_code, len(talker.requests)) == (2, 1)
    assert "no price" in done.stderr


def test_blame_answers_a_second_question_with_no_call(cli, talker):
    words = ["blame", *shop.RUN, "--epochs", "4", "--alpha", "0.4", "--dir", "run", "--json"]
    calls = cli(*words).json["calls"]
    result = cli(*words, *TOKENS).json
    assert result["calls"] == calls
    assert [hunk["effect"]["score"]["estimate"] for hunk in result["hunks"]] == pytest.approx([0, 0, -8, 0])
    assert [hunk["id"] for hunk in result["hunks"] if hunk["effect"]["verdict"] == "harms"] == [3]


def test_noise(cli, talker):
    result = cli("noise", "bad.md", *shop.RUN[2:], *TOKENS, "--min-drop", "0.25", "--epochs", "2", "--json").json
    assert (result["score"]["estimate"], result["min_drop"]) == pytest.approx((12, 3))


def test_a_fix_must_be_short_and_still_right(cli, talker):
    wordy = talker.answer
    talker.answer = lambda request: "no" if "curt" in text_of(request) else wordy(request)
    for name in ("curt", "plain"):
        Path(f"{name}.md").write_text(shop.BAD.replace("roman", name))
    given = ["--candidate", "curt.md", "--candidate", "plain.md", "--rounds", "0", "--max-regression-rate", "0.4"]
    result = cli("fix", *RUN, *TOKENS, "--min-drop", "0.9", *given, "--json").json
    assert result["status"] == "fixed"
    assert [row["source"] for row in result["candidates"] if row["outcome"] == "verified"] == ["plain.md"]
    assert result["prompts"]["fix"]["scores"] == pytest.approx({"output_tokens": 4, "includes": 1})


def test_log_shows_tokens(cli, git, talker):
    git("add", ".")
    git("commit", "-m", "Start")
    cli("record", "bad.md", *shop.RUN[2:], "--epochs", "1")
    assert cli("log", "bad.md", "--json").json["entries"][0]["tokens"]["output"] == 12
    assert "Tokens in / out" in cli("log", "bad.md").stdout


@pytest.mark.parametrize("settings", [{"measure": "bytes"}, {"cap": 5}, {"measure": "time", "cap": -1}])
def test_bad_settings(settings):
    with pytest.raises(inspect_bisect.BisectError):
        inspect_bisect.Settings(**settings)


def test_the_cap_makes_room_for_a_rare_runaway():
    assert choose_cap([[10] * 100, [10] * 100], 10) == 20
    assert choose_cap([[10] * 100, [10] * 99 + [1000]], 10) > 1000
