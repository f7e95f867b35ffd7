"""A change to the grader's prompt."""

import shutil
from pathlib import Path

import inspect_ai
import pytest
import shop
from loopback import text_of

OLD = "You check a clerk's work.\n\nAsked: {question}\nReplied: {answer}\n\nBe fair.\n\n{instructions}\n"
NEW = OLD.replace("check a", "check a shop").replace("Be fair.", "Be fair. Fail any bare number.")
EVAL = ["--task", "shop.py", "--model", shop.MODEL, *shop.QUICK, "--json"]


@pytest.fixture
def judge(workdir, provider):
    """The provider, which counts the clerk's answers in `asked`."""
    shop.write(cases=3, scorer='model_graded_qa("rubric.md", model="openai-api/loop/judge")')
    Path("old.md").write_text(OLD)
    Path("rubric.md").write_text(NEW)
    provider.asked = []

    def answer(request):
        if request["model"] == "judge":
            return "GRADE: I" if "bare number" in text_of(request) else "GRADE: C"
        provider.asked.append(request)
        return f"Number {shop.order_of(request)}, reply {len(provider.asked)}"

    provider.answer = answer
    return provider


def log_of(name, rubric):
    Path("rubric.md").write_text(rubric)
    (log,) = inspect_ai.eval("shop.py", shop.MODEL, display="none", ctl_server=False, log_realtime=False)
    return shutil.copy(log.location, name)


def test_each_case_is_answered_once_over_a_resume(cli, judge):
    words = ["run", "old.md", "rubric.md", *EVAL, "--dir", "run"]
    stopped = cli(*words, "--max-calls", "6").json
    assert (stopped["status"], stopped["cost"]["grader_calls"]) == ("inconclusive", 6)
    result = cli(*words).json
    assert [hunk["after"].strip() for hunk in result["culprits"]] == ["Fail any bare number."]
    assert (result["calls"], len(judge.asked)) == (3, 3)
    assert "The change is in the grader's prompt" in result["notes"][0]


def test_stored_outputs_take_no_call_to_the_model_under_test(cli, judge):
    logs = log_of("green.eval", OLD), log_of("red.eval", NEW)
    judge.asked.clear()
    result = cli("run", *logs, *shop.QUICK, "--json").json
    assert [hunk["after"].strip() for hunk in result["culprits"]] == ["Fail any bare number."]
    assert cli("compare", "old.md", "rubric.md", *EVAL, "--outputs", logs[0]).exit_code == 1
    assert not judge.asked


def test_a_rubric_is_never_mixed_with_the_prompt(cli, judge):
    for side, prompt, rubric in (("before", shop.GOOD, OLD), ("after", shop.BAD, NEW)):
        Path(side).mkdir()
        Path(side, "system.md").write_text(prompt)
        Path(side, "rubric.md").write_text(rubric)
    Path("rubric.md").write_text(OLD)
    gate = cli("compare", "before", "after", *EVAL).json
    assert gate["passed"]
    assert "that change was not tested" in str(gate["notes"])
