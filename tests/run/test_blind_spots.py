"""A change that was not wholly tested is never called safe."""

import shutil
from pathlib import Path

import inspect_ai
import pytest
import shop

SEND = """
import json, yaml
from pathlib import Path
from inspect_ai.model import *

def read(name):
    return Path(name).read_text()

@solver
def send(make):
    async def solve(state, generate):
        state.messages.insert(0, ChatMessageSystem(content=make(state)))
        return await generate(state)
    return solve
"""
BASE = "You work in a shop by the sea.\n"
KIND, CALM = "Be kind to every customer.\n", "Be calm with every customer.\n"
# The old and the new files, what the task sends, and what the result must say.
CHANGES = {
    "file that some cases send in another form": (
        {"a.md": BASE + KIND, "same.md": "Give the number of the order."},
        {"a.md": BASE + CALM, "same.md": "Give the number of the order."},
        f"read('new/same.md') + (json.dumps if state.sample_id == 'order-1' else str)({BASE + CALM!r})",
        "outside either version",
    ),
    "braces that the task may choke on": (
        {"a.md": BASE + "Sign as {name}.\n"},
        {"a.md": BASE + 'Sign as {name}.\nReply as {"order": 1}.\n'},
        repr(BASE + "Sign as Kim.\n"),
        "literal braces",
    ),
}


def write(old, new, sent, cases=2):
    shop.write(code=SEND, solver=f"send(lambda state: {sent})", cases=cases)
    for folder, files in (("old", old), ("new", new)):
        Path(folder).mkdir()
        for name, text in files.items():
            Path(folder, name).write_text(text)


@pytest.mark.parametrize("change", CHANGES)
def test_untested_edit_bars_an_all_clear(change, cli, clerk):
    *files, note = CHANGES[change]
    write(*files)
    result = cli("run", "old", "new", *shop.RUN[2:], "--min-drop", "0.9", "--json").json
    assert result["status"] == "inconclusive"
    assert note in " ".join(result["notes"])


def settings(answer, temperature):
    return f"system: {BASE}temperature: {temperature}\nexamples:\n- ask: Order 9\n  answer: {answer}\n"


FROM_YAML = "(lambda p: p['system'] + ''.join('Q: {ask} A: {answer}'.format(**e) for e in p['examples']))"
FROM_YAML += "(yaml.safe_load(read('new/a.yaml')))"
# The old and the new files, what the task sends, the refusal, and the calls that it takes to know.
UNDELIVERABLE = {
    "code beside a string": (
        {"a.py": f"RULE = {KIND!r}\nLIMIT = 100\n"},
        {"a.py": f"RULE = {CALM!r}\nLIMIT = 1\n"},
        repr(CALM),
        "its code in a form that cannot be replaced in its requests, so hunk 2 cannot",
        0,
    ),
    "third version that holds the good one": (
        {"a.md": BASE},
        {"a.md": BASE + "Be calm.\n"},
        repr(BASE + KIND + "Be calm.\n"),
        "outside either version of new/a.md, where it cannot be replaced. So hunk 1 cannot",
        0,
    ),
    "file that is read and never sent": (
        {"a.md": KIND, "b.md": "Sign with your name."},
        {"a.md": CALM, "b.md": "Sign with your rank."},
        "read('new/b.md') and read('new/a.md')",
        "No request held either version of new/b.md, so hunk 2 cannot",
        2,
    ),
    "file whose words come from elsewhere": (
        {"a.md": KIND, "b.md": "Sign with your name."},
        {"a.md": CALM, "b.md": "Sign with your rank."},
        "read('new/a.md') + 'SIGN WITH YOUR RANK'",
        "No request held either version of new/b.md, so hunk 2 cannot",
        2,
    ),
}


@pytest.mark.parametrize(
    "change", [pytest.param(name, marks=[pytest.mark.slow] * ("is read" in name)) for name in UNDELIVERABLE]
)
def test_hunk_that_cannot_reach_the_model_is_refused_by_number(change, cli, clerk):
    *files, refusal, calls = UNDELIVERABLE[change]
    write(*files)
    for _ in range(2 if calls else 1):  # The second time, the calls come from the folder.
        run = cli("compare", "old", "new", *shop.RUN[2:], "--dir", "out")
        assert (run.exit_code, run.stdout, len(clerk.requests)) == (2, "", calls)
        assert refusal in run.stderr


@pytest.mark.slow
def test_file_that_is_not_sent_whole_is_run_from_a_scratch_tree(cli, clerk):
    write({"a.yaml": settings("nine", 0)}, {"a.yaml": settings("roman", 1)}, FROM_YAML)
    result = cli("run", "old", "new", *shop.RUN[2:], *shop.QUICK, "--json").json
    assert ["roman" in hunk["after"] for hunk in result["culprits"]] == [True]
    assert Path("new/a.yaml").read_text() == settings("roman", 1)


def test_a_readme_that_the_task_does_not_send_is_left_out(cli, clerk):
    old = {"README.md": "Our prompts now say:\n", "a.md": KIND}
    new = {"README.md": f"Our prompts now say:\n{CALM}", "a.md": CALM}
    write(old, new, "read('new/README.md') and read('new/a.md')")
    result = cli("run", "old", "new", *shop.RUN[2:], "--min-drop", "0.9", "--json").json
    assert result["status"] == "no_regression"
    blamed = cli("blame", "old", "new", *shop.RUN[2:], "--epochs", 1, "--json").json["hunks"]
    assert [bool(hunk["effect"]) for hunk in blamed] == [False, True]


@pytest.mark.slow
def test_text_of_a_later_turn_is_found_with_draws_that_are_used_again(cli, clerk):
    write({"a.md": KIND, "b.md": "Say it once more."}, {"a.md": CALM, "b.md": "Say it one more time."}, "")
    shop.write(solver="[system_message('new/a.md'), generate(), user_message('new/b.md'), generate()]", cases=2)
    result = cli("blame", "old", "new", *shop.RUN[2:], "--epochs", 1, "--json")
    assert (result.exit_code, result.json["calls"]) == (0, 8)
    assert "Say it once more." in str(clerk.requests)


@pytest.mark.slow
def test_two_revisions_go_to_the_scratch_tree_when_a_swap_cannot_deliver(cli, clerk, git):
    write({"a.yaml": ""}, {"a.yaml": ""}, FROM_YAML, cases=1)
    for answer in ("nine", "roman"):
        Path("new/a.yaml").write_text(settings(answer, 0))
        git("add", "-A")
        git("commit", "-qm", answer)
    result = cli("compare", "HEAD~1", "HEAD", *shop.RUN[2:], "--max-calls", 2, "--json").json
    assert (result["levels"]["good"]["estimate"], result["levels"]["bad"]["estimate"]) == (1, 0)


MATHS = "Write $x$ as x^{n} or a_{i}, and \\frac{a}{b} in \\boxed{answer}.\n"
# The good prompt, what the bad one adds, and what the task sends.
HARMLESS = {
    "JSON in a plain prompt": (BASE, 'Reply as {"order": 1}.\n', "read('old/a.md')"),
    "LaTeX in a plain prompt": (BASE, MATHS, "read('old/a.md')"),
    "LaTeX in a template": (BASE + "Sign as {{ name }}.\n", MATHS, "read('old/a.md').replace('{{ name }}', 'Kim')"),
}


@pytest.mark.parametrize("change", HARMLESS)
def test_braces_that_the_task_leaves_alone_are_sent_as_written(change, cli, clerk):
    good, added, sent = HARMLESS[change]
    write({"a.md": good}, {"a.md": good + added}, sent)
    result = cli("run", "old", "new", *shop.RUN[2:], "--min-drop", "0.9", "--json").json
    assert result["status"] == "no_regression"
    assert any(request["messages"][0]["content"].endswith(added) for request in clerk.requests)


def test_example_that_repeats_a_case_is_no_stray(cli, clerk):
    question = "Order 1 was placed on a Monday."
    dataset = f"[Sample(input={question!r}, target='1')]"
    solver = '[system_message("good.md"), prompt_template("Read this: {prompt}"), generate()]'
    shop.write(good=BASE, bad=f"{BASE}For example:\n{question}\n", solver=solver, dataset=dataset)
    assert cli("run", *shop.RUN, "--min-drop", "0.9", "--json").json["status"] == "no_regression"


def test_task_that_sends_the_empty_version_is_told_to_send_the_other(cli, clerk):
    shop.write(bad="")
    run = cli("run", *shop.RUN)
    assert run.exit_code == 2
    assert "Point the task at the one with text" in " ".join(run.stderr.split())


def test_placeholder_of_the_other_version_is_not_sent_as_text(cli, clerk):
    write({"a.md": BASE + "Policy: {policy}\n"}, {"a.md": BASE}, "read('new/a.md').format(policy='none')")
    run = cli("compare", "old", "new", *shop.RUN[2:], "--max-calls", 6)
    assert run.exit_code in (2, 3)
    assert "{policy}, so its value is unknown" in " ".join(run.output.split())
    assert "limits hit" not in " ".join(run.output.split())
    assert "{policy}" not in str(clerk.requests)


def test_run_stops_once_no_case_has_sent_a_changed_file(cli, clerk):
    write({"a.md": KIND, "same.md": BASE}, {"a.md": CALM, "same.md": BASE}, "read('new/same.md')")
    run = cli("run", "old", "new", *shop.RUN[2:])
    assert run.exit_code == 2
    assert "No request held either version of new/a.md" in run.stderr
    assert len(clerk.requests) <= 10


def test_a_later_turn_that_only_one_log_has(cli, clerk):
    for name, first, later in (("green.eval", KIND, ""), ("red.eval", CALM, "user_message('Once more.'), generate()")):
        shop.write(solver=f"[system_message({first!r}), generate(), {later}]", cases=2)
        (log,) = inspect_ai.eval("shop.py", model=shop.MODEL, display="none", ctl_server=False, log_realtime=False)
        shutil.copy(log.location, name)
    run = cli("compare", "green.eval", "red.eval", "--min-drop", "0.9", "--json")
    assert run.exit_code == 3
    assert "After the first request, the bad log sent a user message" in " ".join(run.json["notes"])
