"""A small application with a script and a pytest file as its evals. It has a stand-in for a model."""

import json
import shlex
import sys

PYTHON = shlex.quote(sys.executable)
SCRIPT = f"{PYTHON} -S eval.py"
PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 PYTHONPATH=. {PYTHON} -m pytest -q"
QUICK = ["--alpha", "0.3", "--min-drop", "0.4"]

PROMPT = "You work in a shop by the sea.\n\nRepeat the number of the order.\n\nSay nothing else.\n"
HARM = {"prompt.md": ("nothing else.", "nothing else.\n\nWrite small numbers in roman numerals.")}

APP = """\
STYLE = "digits"


def answer(number, prompt=None):
    prompt = (open("prompt.md").read() if prompt is None else prompt) + STYLE
    if "Repeat the number" not in prompt:
        return "Pardon?"
    return "I" * number if "roman" in prompt and number < 3 else str(number)
"""
EVAL = """\
import json, os, sys, time
from app import answer

cases = {case["id"]: case for case in map(json.loads, open("cases.jsonl"))}
chosen = os.environ.get("INSPECT_BISECT_CASES")
ids = open(chosen).read().split() if chosen else list(cases)
for count, id in enumerate(ids):
    output = answer(cases[id]["number"])
    line = {"id": id, "score": output == str(cases[id]["number"]), "output": output}
    # HOOK
    with open(os.environ["INSPECT_BISECT_RESULTS"], "a") as results:
        print(json.dumps(line), file=results)
    if os.environ.get("TALLY"):
        print(id, file=open(os.environ["TALLY"], "a"))
"""
TESTS = """\
import pytest
from app import answer


@pytest.mark.parametrize("number", [1, 2, 3, 4])
def test_order(number):
    assert answer(number) == str(number)
"""


def cases(*numbers):
    return "".join(json.dumps({"id": f"order-{number}", "number": number}) + "\n" for number in numbers)


def hook(code):
    """An edit that has the script run some code before it writes each result."""
    return {"eval.py": ("# HOOK", code)}


def kinds(result):
    return {finding["kind"] for finding in result["findings"]}


FILES = {
    "prompt.md": PROMPT,
    "app.py": APP,
    "eval.py": EVAL,
    "cases.jsonl": cases(1, 2, 3, 4),
    "test_orders.py": TESTS,
    "README.md": "A shop.\n",
    "web/server.js": "listen(80)\n",
    ".gitignore": "__pycache__\ndist\n",
}
