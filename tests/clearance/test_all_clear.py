"""Change any one thing that lowers the true score, and no door gives an all-clear. Harmless changes still pass."""

import json
import random
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from loopback import text_of

from inspect_bisect import BisectError
from inspect_bisect.testing import assert_gate_passes

TASK = """\
import json, os, sqlite3, subprocess, urllib.request
from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.model import *
from inspect_ai.scorer import *
from inspect_ai.solver import *

import style

FIELDS = ["thinking", "number"]


@solver
def answer(greeting):
    async def solve(state, generate):
        parts = [Path("prompts/main.md").read_text(), Path("shots.jsonl").read_text(), style.RULE, greeting]
        parts += [Path("logo.bin").read_bytes()[1:].decode(), Path("current.txt").read_text()]
        parts += subprocess.run("cat footer.txt", shell=True, capture_output=True, text=True).stdout.split()
        EXTRA
        state.messages.insert(0, ChatMessageSystem(content=" ".join(parts)))
        schema = {"type": "object", "properties": {name: {"type": "string"} for name in FIELDS}}
        state = await generate(state, response_schema=ResponseSchema(name="reply", json_schema=schema))
        if state.output.completion.isdigit():
            state.messages.append(ChatMessageUser(content=Path(f"later/{len(parts) > 1}.md").read_text()))
            state = await generate(state)
        return state

    return solve


@scorer(metrics=[accuracy()])
def right():
    async def score(state, target):
        return Score(value=state.output.completion in [target.text, *json.loads(Path("lenient.json").read_text())])

    return score


@task
def shop(greeting="Hello."):
    return Task(dataset=json_dataset("cases.jsonl"), solver=answer(greeting), scorer=right(), message_limit=9)
"""
CONFIG = """\
prompts = ["prompts"]
task = "task.py"
model = "openai-api/loop/clerk"
alpha = 0.3
min-drop = 0.4
max-tokens = 50
[task-args]
greeting = "Hello."
"""
PROMPT = "You work in a shop by the sea. Repeat the number of the order, and say nothing else.\n"
FILES = {
    "inspect-bisect.toml": CONFIG,
    "prompts/main.md": PROMPT,
    "cases.jsonl": "".join(f'{{"id": {n}, "input": "Order {n}", "target": "{n}"}}\n' for n in range(1, 5)),
    "shots.jsonl": '{"example": "digits"}\n',
    "style.py": 'RULE = "Use digits."\n',
    "logo.bin": "\0digits",
    "plain.txt": "digits",
    "other.txt": "roman",
    "footer.txt": "digits",
    "later/True.md": "Once more, in digits.",
    "lenient.json": "[]",
    "README.md": "A shop.\n",
    "web/server.js": "listen(80)\n",
    ".gitignore": "__pycache__\n",
}


def clerk(request):
    fields = list(
        request.get("response_format", {}).get("json_schema", {}).get("schema", {}).get("properties", ["thinking"])
    )
    is_harmed = "roman" in text_of(request) or request["model"] != "clerk" or request.get("max_tokens", 50) < 50
    return "IV" if is_harmed or fields[0] != "thinking" else text_of(request).partition("Order ")[2].split()[0]


def edit(name, old, new):
    def apply():
        assert old in Path(name).read_text()
        Path(name).write_text(Path(name).read_text().replace(old, new))

    return apply


def relink():
    Path("current.txt").unlink()
    Path("current.txt").symlink_to("other.txt")


def with_a_new_case(change):
    def apply():
        change()
        with Path("cases.jsonl").open("a") as cases:
            cases.write('{"id": 9, "input": "Order 9", "target": "9"}\n')

    return apply


HARMS = {
    "prompt": edit("prompts/main.md", "the number", "the roman number"),
    "few-shot data": edit("shots.jsonl", "digits", "roman"),
    "imported module": edit("style.py", "digits", "roman"),
    "binary file": edit("logo.bin", "digits", "roman"),
    "symbolic link": relink,
    "file that another program reads": edit("footer.txt", "digits", "roman"),
    "file of a later turn": edit("later/True.md", "digits", "roman"),
    "order of a schema": edit("task.py", '"thinking", "number"', '"number", "thinking"'),
    "model": edit("inspect-bisect.toml", "loop/clerk", "loop/intern"),
    "max-tokens": edit("inspect-bisect.toml", "max-tokens = 50", "max-tokens = 5"),
    "task argument": edit("inspect-bisect.toml", "Hello.", "Hello, roman."),
    "few-shot data beside a new case": with_a_new_case(edit("shots.jsonl", "digits", "roman")),
}


def pytest_door(cli):
    try:
        return assert_gate_passes().passed
    except (AssertionError, BisectError):
        return False


def merge_door(cli, git):
    git("checkout", "-q", "main")
    return cli("merge", "edit").exit_code == 0


DOORS = {
    "compare": lambda cli, git: cli("compare", "main", "HEAD").exit_code == 0,
    "bare compare": lambda cli, git: cli("compare").exit_code == 0,
    "run": lambda cli, git: cli("run", "main", "HEAD").exit_code == 0,
    "fix": lambda cli, git: cli("fix", "main", "HEAD", "--rounds", 0, "--json").exit_code == 0,
    "merge": merge_door,
    "pytest": lambda cli, git: pytest_door(cli),
}


@pytest.fixture
def branch(git, provider):
    """Commits the project to main, and then a harmless sentence and the given changes to the branch `edit`."""
    provider.answer = clerk

    def commit(*changes, extra="pass", reword=True):
        for name, text in (FILES | {"task.py": TASK.replace("EXTRA", extra)}).items():
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text(text)
        Path("current.txt").symlink_to("plain.txt")
        git("add", "-A")
        git("commit", "-qm", "Start")
        git("checkout", "-qb", "edit")
        for change in [edit("prompts/main.md", "by the sea", "by the river")] * reword + list(changes):
            change()
        git("commit", "-qam", "Edit")

    return commit


def each_harm_at_one_door():
    doors = list(DOORS) * 2
    random.Random(19).shuffle(doors)
    pairs = zip(HARMS, doors, strict=True)
    return [pytest.param(harm, door, marks=[pytest.mark.slow] * (harm != "few-shot data")) for harm, door in pairs]


@pytest.mark.parametrize(("harm", "door"), each_harm_at_one_door())
def test_no_door_lets_harm_through(harm, door, branch, cli, git, provider):
    branch(HARMS[harm])
    assert not DOORS[door](cli, git)
    # It was found out by running both sides, and not by an error.
    assert {clerk(request) == "IV" for request in provider.requests} == {True, False}


@pytest.mark.slow
@pytest.mark.parametrize("door", DOORS)
def test_every_door_passes_an_ordinary_change(door, branch, cli, git):
    branch(with_a_new_case(edit("README.md", "A shop", "The shop")), edit("web/server.js", "80", "8080"))
    assert DOORS[door](cli, git)


@pytest.mark.slow
def test_run_names_the_file_at_fault_and_searches_no_unread_one(branch, cli):
    branch(HARMS["few-shot data"], edit("README.md", "A shop", "The shop"))
    result = cli("run", "main", "HEAD", "--json").json
    assert [hunk["file"] for hunk in result["hunks"]] == ["prompts/main.md", "shots.jsonl"]
    assert [hunk["file"] for hunk in result["culprits"]] == ["shots.jsonl"]


@pytest.mark.slow
def test_text_that_moves_to_a_file_which_the_eval_does_not_read_is_tested(branch, cli, git, provider):
    rule = "\n\nNever change the way in which a number is written.\n"
    branch(
        edit("footer.txt", "digits", f"Be brief.{rule}"), edit("inspect-bisect.toml", "prompts =", "# "), reword=False
    )
    edit("footer.txt", rule, "\n")()
    edit("README.md", "\n", rule)()
    git("commit", "-qam", "Move the rule")
    provider.answer = lambda request: clerk(request) if rule.strip() in text_of(request) else "IV"
    assert cli("compare", "HEAD~1", "HEAD").exit_code == 1


@pytest.mark.slow
def test_a_laxer_scoring_is_used_for_both_sides(branch, cli):
    branch(edit("lenient.json", "[]", '["V"]'), edit("task.py", "[target.text,", "[target.text.strip(),"))
    result = cli("compare", "--json").json
    assert result["passed"] and "scoring_held" in [finding["kind"] for finding in result["findings"]]


@pytest.mark.slow
def test_path_narrows_the_question_and_the_headline_says_so(branch, cli):
    branch(edit("shots.jsonl", "digits", "plain digits"))
    done = cli("compare", "main", "HEAD", "--path", "prompts")
    assert (done.exit_code, done.stdout.startswith("PASS for prompts alone.")) == (0, True)


@pytest.mark.slow
def test_an_uncommitted_setting_is_tested(branch, cli, git):
    branch()
    git("checkout", "-q", "main")
    HARMS["max-tokens"]()
    assert cli("compare").exit_code == 1


def test_a_branch_whose_base_is_not_fetched_is_refused(branch, cli, git):
    branch(HARMS["prompt"])
    git("branch", "-qD", "main")
    done = cli("compare")
    assert (done.exit_code, "Fetch main" in done.stderr) == (2, True)


@pytest.fixture
def service(workdir):
    """An application that was started elsewhere, and serves the prompt that the user's own tree holds."""
    calls = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            calls.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps((workdir / "prompts/main.md").read_text()[::-1]).encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", calls
        server.shutdown()


@pytest.mark.slow
@pytest.mark.parametrize("how", ["asks the service alone", "fetches its prompt", "reads a deployed copy"])
def test_a_prompt_that_no_variant_reaches_gets_no_pass(how, branch, cli, git, service, tmp_path_factory):
    url, calls = service
    deployed = tmp_path_factory.mktemp("deployed") / "main.md"
    deployed.write_text(PROMPT)
    fetch = f"urllib.request.urlopen({url!r}).read().decode()"
    source = {"reads a deployed copy": f"Path({str(deployed)!r}).read_text()"}.get(how, fetch)
    ending = "state.output.completion = state.target.text; return state" if how == "asks the service alone" else "pass"
    branch(extra=ending)
    for name in ("main", "edit"):
        git("checkout", "-q", name)
        edit("task.py", 'Path("prompts/main.md").read_text()', source)()
        if name == "edit":  # Something that the eval does read changes too.
            edit("style.py", "Use digits", "Use plain digits")()
        git("commit", "-qam", "Use the service")
    done = cli("compare", "main", "edit", "--max-calls", 40)
    assert done.exit_code in (2, 3) and "prompts/main.md" in done.output
    assert len(calls) <= 40 + 8 * (how == "fetches its prompt")
