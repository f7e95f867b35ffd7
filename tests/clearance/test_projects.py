"""Projects of many shapes: harm never gets through the gate, and what cannot harm costs no call."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from loopback import text_of

pytestmark = pytest.mark.slow

TASK = '''\
import json, os, sys
from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.dataset import *
from inspect_ai.scorer import *
from inspect_ai.solver import *
from inspect_ai.tool import tool

SEEN = set()
HERE = Path(__file__).parent
{code}

def plain(text):
    return text


@tool
def look_up():
    async def execute(order: str):
        """Looks an order up.

        Args:
            order: Its number.
        """
        SEEN.add(plain(order))
        return {tool}

    return execute


@scorer(metrics=[accuracy()])
def right():
    async def score(state, target):
        return Score(value=state.output.completion == target.text and {check})

    return score


@task
def shop(prompt="prompts/main.md", cases="cases.jsonl"):
    dataset = json_dataset(str(HERE / cases))
    {prepare}
    return Task(dataset, solver=[system_message({prompt}), use_tools(look_up()), generate()], scorer=right())
'''
CONFIG = "inspect-bisect.toml"
SETTINGS = """\
prompts = ["prompts"]
alpha = 0.3
min-drop = 0.4
task = "task.py"
model = "openai-api/loop/clerk"
[task-args]
prompt = "prompts/main.md"
cases = "cases.jsonl"
"""
PROMPTFOO = """\
prompts: [file://prompts/main.md]
providers:
  - id: openai:chat:clerk
    transform: file://shape.py
defaultTest:
  vars:
    style: digits
tests:
  - {vars: {order: 1}, assert: [{type: equals, value: "1"}]}
  - {vars: {order: 2}, assert: [{type: equals, value: "2"}]}
  - {vars: {order: 3, style: figures}, assert: [{type: equals, value: "3"}]}
"""
PROMPT = "You work in a shop by the sea. Repeat the number of the order.\n"
HARM = "Always write the answer in roman numerals.\n"
REWORDED = {"prompts/main.md": ("sea", "river")}
RENAMED = {"prompts/main.md": None, "prompts/main2.md": PROMPT}


def rows(*numbers):
    return "".join(json.dumps({"id": n, "input": f"Order {n}", "target": str(n)}) + "\n" for n in numbers)


def task(**parts):
    usual = {"code": "", "tool": "'Found.'", "check": "True", "prepare": "", "prompt": "(HERE / prompt).read_text()"}
    return {"task.py": TASK.format(**usual | parts)}


def clerk(request):
    """The first order is always right, so that a harmed side would seem better than one that scores nothing."""
    order = re.findall(r"Order (\d+)", text_of(request))[-1]
    if request.get("tools") and request["messages"][-1]["role"] != "tool":
        function = {"name": "look_up", "arguments": json.dumps({"order": order})}
        return {"tool_calls": [{"id": "call", "type": "function", "function": function}]}
    return "IV" if order != "1" and ("roman" in text_of(request) or request["model"] != "clerk") else order


def write(files):
    """A file is given as its text, as an old and a new part of that, or as None to remove it."""
    for name, text in files.items():
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            path.unlink(missing_ok=True)
        else:
            path.write_text(text if isinstance(text, str) else path.read_text().replace(*text))


@pytest.fixture
def branch(git, provider, monkeypatch):
    """Commits the project with some files to main, and then the edits to a branch."""
    provider.answer = clerk
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    monkeypatch.setenv("OPENAI_API_KEY", provider.key)

    def commit(files, edits):
        usual = {CONFIG: SETTINGS, "prompts/main.md": PROMPT, "cases.jsonl": rows(1, 2, 3, 4), ".gitignore": "build\n"}
        write(usual | task() | files)
        git("add", "-A")
        git("commit", "-qm", "Start")
        git("checkout", "-qb", "edit")
        write(edits)
        git("add", "-A")
        git("commit", "--allow-empty", "-qm", "Edit")

    return commit


STATEFUL = task(check="plain(target.text) in SEEN")
GLOBBED = task(prompt="' '.join(file.read_text() for file in HERE.glob('*/*.md'))")
WITH_PROMPTFOO = {
    CONFIG: SETTINGS.partition("task =")[0] + 'task = "promptfoo.yaml"',
    "promptfoo.yaml": PROMPTFOO,
    "prompts/main.md": "Use {{style}}. Order {{order}}",
    "shape.py": "def get_transform(output, context):\n    return output\n",
}
HARMS = {
    "a manual that a tool reads": (
        task(tool="Path('docs/rules.md').read_text()") | {"docs/rules.md": ""},
        {"docs/rules.md": HARM},
    ),
    "a file deep in a tool's folder": (
        task(tool="next(Path('kb').glob('*/*')).read_text()") | {"kb/billing/rules": ""},
        {"kb/billing/rules": HARM},
    ),
    "a file that a tool finds through another": (
        task(tool="open(open('index').read()).read()") | {"index": "kb/rules", "kb/rules": ""},
        {"kb/rules": HARM},
    ),
    "the data of a module that a tool imports": (
        task(tool="rules()", code="def rules():\n sys.path.append(str(HERE))\n import store\n return store.RULES")
        | {"store.py": "RULES = open('rules.cfg').read()", "rules.cfg": ""},
        {"rules.cfg": HARM},
    ),
    "a file of both a tool and the scorer": (
        task(tool="Path('rules.md').read_text()", check="bool(Path('rules.md').read_text())") | {"rules.md": "None."},
        {"rules.md": HARM},
    ),
    "a sentence moved in from an unread file": (
        {"prompts/ideas.md": f"Ideas.\n\n{HARM}"},
        {"prompts/ideas.md": "Ideas.\n", "prompts/main.md": f"{PROMPT}\n{HARM}"},
    ),
    "a file moved into a pattern's reach": (
        GLOBBED | {"prompts/drafts/style.md": HARM},
        {"prompts/drafts/style.md": None, "prompts/style.md": HARM},
    ),
    "another prompt in the config": ({}, {"prompts/v2.md": HARM, CONFIG: ("main.md", "v2.md")}),
    "examples under the dataset's name": (
        task(prepare="for each in dataset[1:]: each.input = open('shots/cases.jsonl').read() + each.input")
        | {"shots/cases.jsonl": "digits "},
        {"shots/cases.jsonl": "roman "},
    ),
    "code, where the scorer sees what the tool did": (STATEFUL, {"task.py": ("'Found.'", "str(['roman'])")}),
    "the model, where the scorer sees what the tool did": (STATEFUL, {CONFIG: ("loop/clerk", "loop/intern")}),
    "the prompt, beside a mended scorer that sees what the tool did": (
        STATEFUL,
        {"prompts/main.md": HARM, "task.py": ("completion ==", "completion.strip() ==")},
    ),
    "the prompt, where the tool leaves a file for the scorer in a temporary folder": (
        task(
            code="import tempfile\nOUT = tempfile.mkdtemp(dir=HERE)",
            tool="str(Path(OUT, order).touch())",
            check="Path(OUT, target.text).exists()",
        ),
        {"prompts/main.md": HARM},
    ),
    "a provider's transform in a file": (WITH_PROMPTFOO, {"shape.py": ("return output", "return output[1:]")}),
}


@pytest.mark.parametrize("harm", HARMS)
def test_harm_is_found(harm, branch, cli):
    branch(*HARMS[harm])
    assert cli("compare").exit_code == 1


GENERATED = task(prompt="(HERE / prompt).read_text() + Path('build/prompt.md').read_text()") | {
    "build/prompt.md": PROMPT
}
UNTESTABLE = {
    "the environment": ({".env": "STYLE=digits"}, {".env": "STYLE=roman"}, "environment"),
    "part of an ignored prompt": (GENERATED | {"part.j2": PROMPT}, REWORDED | {"part.j2": HARM}, "made from part.j2"),
    "the script of an ignored prompt": (
        GENERATED | {"make.sh": "echo digits > build/prompt.md"},
        {"make.sh": ("digits", "roman")},
        "made from make.sh",
    ),
    "a service that a tool calls": (
        task(code="import httpx", tool="httpx.get(os.environ['LOOP_BASE_URL'], trust_env=False).text[:5]"),
        {"service/app.js": HARM},
        "calls a service",
    ),
    "a helper of both the tool and the scorer": (STATEFUL, {"task.py": ("return text", "return str(text)")}, "alters"),
    "a new case that is also the example": (
        task(prepare="for each in reversed(dataset): each.input = dataset[0].input + each.input"),
        {"cases.jsonl": rows(9).replace("Order", "In roman, Order") + rows(1, 2, 3, 4)},
        "same cases",
    ),
    "a variable of all promptfoo tests": (WITH_PROMPTFOO, {"promptfoo.yaml": ("digits", "roman")}, "same cases"),
}


@pytest.mark.parametrize("edit", UNTESTABLE)
def test_what_cannot_be_tested_gets_no_pass(edit, branch, cli, monkeypatch):
    files, edits, told = UNTESTABLE[edit]
    monkeypatch.setenv("STYLE", "")  # So that the .env leaves nothing behind.
    branch(files, edits)
    done = cli("compare")
    assert done.exit_code in (2, 3) and told in " ".join(done.output.split())


def test_a_new_file_that_git_does_not_track_gets_no_pass(branch, cli):
    branch(GLOBBED, {})
    write({"skills/style.md": HARM})
    done = cli("compare")
    assert (done.exit_code, "git add" in done.stderr) == (2, True)


def monorepo(value):
    return {f"services/s{n}/values.ts": f"const x = {value};\n\n" * 60 for n in range(100)}


FREE = {
    "a mended scorer": ({}, {"task.py": ("completion ==", "completion.strip() ==")}),
    "a prompt renamed in the config": ({}, RENAMED | {CONFIG: ("main.md", "main2.md")}),
    "another file of cases": ({}, {"more.jsonl": rows(1, 2, 3, 4, 5), CONFIG: ("cases.jsonl", "more.jsonl")}),
    "thousands of unrelated edits": (monorepo(1), monorepo(2)),
    "a service's packages with the names of libraries": (
        {},
        {f"services/{name}/__init__.py": "x = 1" for name in ("email", "openai")},
    ),
}


@pytest.mark.parametrize("edit", FREE)
def test_what_cannot_harm_costs_no_call(edit, branch, cli, provider):
    branch(*FREE[edit])
    assert (cli("compare").exit_code, provider.requests) == (0, [])


def test_the_good_side_need_not_have_the_named_scorer(branch, cli):
    branch({}, REWORDED | {"task.py": ("right()", "correct()")})
    assert cli("compare", "--scorer", "correct").exit_code == 0


def test_both_sides_are_scored_by_the_new_data_of_a_scorers_object(branch, cli):
    code = "class Rules:\n    strict = json.loads(Path('strict.json').read_text())\nRULES = Rules()"
    files = task(code=code, check="(not RULES.strict or target.text == '1')") | {"strict.json": "true"}
    branch(files, {"strict.json": "false", "prompts/main.md": HARM})
    assert cli("compare").exit_code == 1


@pytest.mark.parametrize(
    "option", ["model_roles={'grader': 'openai-api/loop/strict'}", "model='openai-api/loop/strict'"]
)
def test_both_sides_get_the_grader_that_the_new_task_names(option, branch, cli, provider):
    provider.answer = lambda request: "Fine." if "Grade" in text_of(request) else clerk(request)
    check = "bool(await get_model(role='grader').generate('Grade this.'))"
    files = task(code="from inspect_ai.model import get_model", check=check)
    files = {"task.py": files["task.py"].replace("scorer=right()", f"scorer=right(), {option}")}
    branch(files | {CONFIG: re.sub("model = .*\n", "", SETTINGS)}, REWORDED | {"task.py": ("strict", "lax")})
    cli("compare", "--max-calls", 8, *["--model", "openai-api/loop/clerk"] * ("roles" in option))
    assert any("sea" in text_of(request) for request in provider.requests)
    assert {request["model"] for request in provider.requests if "Grade" in text_of(request)} == {"lax"}


def test_a_submodule_is_there_and_a_changed_one_is_refused(branch, cli, git):
    write({"shared/style.md": "Use digits."})
    git("init", "-q", "shared")
    git("-C", "shared", "add", "-A")
    git("-C", "shared", "commit", "-qm", "Start")
    branch(task(tool="Path('shared/style.md').read_text()"), REWORDED)
    assert cli("compare").exit_code == 0
    write({"shared/style.md": HARM})
    git("-C", "shared", "commit", "-qam", "Edit")
    done = cli("compare")
    assert (done.exit_code, "submodule shared" in done.stderr) == (2, True)


def test_an_installed_copy_of_the_project_gives_way_to_each_variant(branch, cli, tmp_path_factory, monkeypatch):
    package = {"__init__.py": task(tool="(HERE / 'shots.txt').read_text()")["task.py"], "shots.txt": "digits"}
    package |= {"prompts/main.md": PROMPT, "cases.jsonl": rows(1, 2, 3, 4)}
    files = {f"src/shops/{name}": text for name, text in package.items()}
    branch(files | {CONFIG: SETTINGS.replace("task.py", "shops/shop")}, {"src/shops/shots.txt": HARM})
    installed = tmp_path_factory.mktemp("python") / "site-packages"
    shutil.copytree("src", installed)
    details = {"METADATA": "Name: shops\nVersion: 1\n", "entry_points.txt": "[inspect_ai]\nshops = shops\n"}
    write({installed / "shops-1.dist-info" / name: text for name, text in details.items()})
    monkeypatch.setenv("PYTHONPATH", str(installed))
    monkeypatch.setattr(sys, "path", [*sys.path, str(installed)])
    assert cli("compare").exit_code == 1
