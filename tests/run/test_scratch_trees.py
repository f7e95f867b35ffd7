"""How variants are run from scratch trees."""

import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest
import shop
from loopback import text_of

WORDS = ["--task", "shop.py", "--model", shop.MODEL, *shop.QUICK, "--json"]
SENDS = "[system_message(PROMPT), generate()]"


def commit_both(git, write):
    for text in (shop.GOOD, shop.BAD):
        write(text)
        git("add", "-A")
        git("commit", "-qm", "Edit")


def prompt_in_code(git, solver=SENDS, code="", **task):
    commit_both(git, lambda text: shop.write(solver, code=f'PROMPT = """{text}"""\n{code}', **task))


@pytest.mark.slow
def test_prompt_in_a_python_string_resumes_whatever_the_working_tree_holds(cli, clerk, git):
    prompt_in_code(git)
    others = set(psutil.Process().children())
    first = cli("run", "HEAD~1", "HEAD", *WORDS, "--dir", ".bisect/a", "--max-calls", 14, "--verbose")
    assert "the rest takes about" in first.stderr
    assert shop.GOOD in [request["messages"][0]["content"] for request in clerk.requests]
    Path("shop.py").write_text("Uncommitted work")
    run = cli("run", "HEAD~1", "HEAD", *WORDS, "--dir", ".bisect/a")
    assert [hunk["id"] for hunk in run.json["culprits"]] == [3]
    assert run.json["calls"] == len(clerk.requests)
    assert set(psutil.Process().children()) <= others


@pytest.mark.slow
def test_folder_at_two_revisions(cli, clerk, git):
    def write(text):
        Path("prompts").mkdir(exist_ok=True)
        for name, part in zip("ab", text.split("order.\n\n"), strict=True):
            Path(f"prompts/{name}.md").write_text(part)

    shop.write("[system_message('prompts/a.md'), system_message('prompts/b.md'), generate()]")
    commit_both(git, write)
    run = cli("run", "HEAD~1:prompts", "HEAD:prompts", *WORDS)
    assert ["roman" in hunk["after"] for hunk in run.json["culprits"]] == [True]


LOOKS_AT = """
@scorer(metrics=[accuracy()])
def plain():
    async def score(state, target):
        return Score(value="roman" not in {} or not state.metadata["urgent"])
    return score
"""


@pytest.mark.slow
@pytest.mark.parametrize(("text", "culprits"), [("PROMPT", []), ("state.messages[0].text", [3])])
def test_scorer_is_the_bad_sides_and_sees_what_each_variant_sent(cli, provider, git, text, culprits):
    prompt_in_code(git, code=LOOKS_AT.format(text), scorer="plain()")
    run = cli("run", "HEAD~1", "HEAD", *WORDS)
    assert [hunk["id"] for hunk in run.json["culprits"]] == culprits


AGENT = '''
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import GenerateConfig
from inspect_ai.scorer import includes
from inspect_ai.solver import generate, system_message, use_tools
from inspect_ai.tool import tool


@tool
def stock():
    async def execute():
        """{}"""

    return execute


@task
def shop(shelves={}):
    return Task(
        dataset=[Sample(input=f"Order {{n}}", target=str(n)) for n in (1, 2, 3)],
        solver=[system_message(f"You have {{shelves}} shelves."), use_tools(stock()), generate()],
        scorer=includes(),
        config=GenerateConfig(max_tokens={}),
    )
'''
HARMS = {
    "Guess": lambda request: "Guess" in request["tools"][0]["function"]["description"],
    "shelves=7": lambda request: "7 shelves" in text_of(request),
    "max_tokens=55": lambda request: request["max_tokens"] == 55,
}


@pytest.mark.slow
def test_tool_description_task_argument_and_setting_in_code_are_found(cli, provider, git):
    def answer(request):
        order = shop.order_of(request)
        return "No" if list(HARMS.values())[order - 1](request) else str(order)

    provider.answer = answer
    values = {shop.GOOD: ("Count the stock.", 4, 100), shop.BAD: ("Guess the stock.", 7, 55)}
    commit_both(git, lambda text: Path("shop.py").write_text(AGENT.format(*values[text])))
    run = cli("run", "HEAD~1", "HEAD", *WORDS, "--min-drop", 0.2)
    assert all(harm in hunk["after"] for harm, hunk in zip(HARMS, run.json["culprits"], strict=True))


@pytest.mark.slow
@pytest.mark.parametrize("most_processes", [2, 12])
def test_variants_run_side_by_side_within_the_limits(cli, provider, git, monkeypatch, most_processes):
    monkeypatch.setattr("inspect_bisect.runners.inspect.scratch.runner.MOST_PROCESSES", most_processes)
    running, crowds, lock = [], [], threading.Lock()

    def answer(request):
        with lock:
            running.append(request["messages"][0]["content"])
            crowds.append(list(running))
        time.sleep(0.2)
        running.remove(request["messages"][0]["content"])
        return shop.clerk(request)

    provider.answer = answer
    loads = Path("../loads").resolve().with_suffix(f".{most_processes}")
    prompt_in_code(git, code=f"open({str(loads)!r}, 'a').write('.')")
    run = cli("run", "HEAD~1", "HEAD", *WORDS, "--checkout", "--max-connections", 3)
    assert [hunk["id"] for hunk in run.json["culprits"]] == [3]
    assert max(map(len, crowds)) == 3
    assert 2 <= max(len(set(crowd)) for crowd in crowds) <= most_processes
    if most_processes == 12:  # Each variant is loaded once, and each side once more for the plan.
        assert len(loads.read_text()) == len({text for crowd in crowds for text in crowd}) + 2


@pytest.mark.slow
@pytest.mark.parametrize(("failure", "told"), [("1 / 0", "ZeroDivisionError"), ("os._exit(1)", "ended unexpectedly")])
def test_subset_that_does_not_load_gets_no_score(cli, clerk, git, failure, told):
    prompt_in_code(git, cases=2, code=f"import os\nif 'roman' not in PROMPT:\n    {failure}")
    run = cli("compare", "HEAD~1", "HEAD", *WORDS, "--max-calls", 8)
    assert run.exit_code in (2, 3) and told in run.output
    assert all("roman" in text_of(request) for request in clerk.requests)


@pytest.mark.slow
def test_library_that_the_project_holds_is_imported_anew_for_each_variant(cli, clerk, git, monkeypatch):
    """Python imports `sitecustomize` as it starts, so the warm process has one version of it already."""
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()), prepend=os.pathsep)
    monkeypatch.syspath_prepend(Path.cwd())
    shop.write(SENDS, code="from sitecustomize import PROMPT", cases=1)
    commit_both(git, lambda text: Path("sitecustomize.py").write_text(f'PROMPT = """{text}"""'))
    cli("compare", "HEAD~1", "HEAD", *WORDS, "--checkout", "--max-calls", 2)
    assert {request["messages"][0]["content"] for request in clerk.requests} == {shop.GOOD, shop.BAD}


@pytest.mark.slow
@pytest.mark.parametrize(("stop", "exit_code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_stopped_run_leaves_nothing_behind_and_resumes(cli, provider, git, tmp_path_factory, stop, exit_code):
    reached, released = threading.Event(), threading.Event()

    def answer(request):
        if len(provider.requests) > 8:
            reached.set()
            released.wait(120)
        return shop.clerk(request)

    provider.answer = answer
    prompt_in_code(git)
    words, temporary = (
        ["run", "HEAD~1", "HEAD", *WORDS, "--checkout", "--dir", ".bisect/a"],
        tmp_path_factory.mktemp("t"),
    )
    environment = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen(
        [sys.executable, "-m", "inspect_bisect", *words], env=environment, process_group=0
    ) as command:
        assert reached.wait(120)
        family = psutil.Process(command.pid).children(recursive=True)
        os.killpg(command.pid, stop)
    assert command.returncode == exit_code and len(family) == 3
    _, alive = psutil.wait_procs(family, timeout=10)
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []
    assert not list(temporary.glob("inspect-bisect-*"))

    released.set()
    saved, before = Path(".bisect/a/journal.jsonl").read_text().count('"requests"'), len(provider.requests)
    result = cli(*words).json
    assert saved and [hunk["id"] for hunk in result["culprits"]] == [3]
    assert result["calls"] == saved + len(provider.requests) - before
