"""Tasks as people write them, bisected with no edit."""

from pathlib import Path

import pytest
import shop
from loopback import text_of

PRELUDE = """
from pathlib import Path
from inspect_ai import Epochs
from inspect_ai.model import *
from inspect_ai.util import sandbox

TEXT = Path("bad.md").read_text()

@solver
def direct():
    async def solve(state, generate):
        state.output = await get_model().generate(f"{TEXT}\\n{state.input_text}")
        return state
    return solve

@solver
def from_sandbox():
    async def solve(state, generate):
        state.user_prompt.text = await sandbox().read_file("order.txt")
        return state
    return solve

def each(**fields):
    return [sample.model_copy(update={name: make(sample) for name, make in fields.items()}) for sample in SAMPLES]
"""
TASKS = {
    "system message in the config": {"solver": "generate()", "extra": "config=GenerateConfig(system_message=TEXT)"},
    "prompt in each input": {"solver": "generate()", "dataset": "each(input=lambda s: TEXT + s.input)"},
    "solver that calls the model itself": {"solver": "direct()"},
    "epochs with a reducer": {"extra": "epochs=Epochs(3, 'pass_at_3')"},
    "ids that look alike": {"dataset": "each(id=lambda s: {'1': 'a,b', '2': 'w*', '3': 7}[s.target])"},
    "setup and a sandbox": {
        "dataset": "each(files=lambda s: {'order.txt': s.input}, input=lambda s: f'See file {s.id}.')",
        "extra": "setup=from_sandbox(), sandbox='local'",
    },
}


@pytest.mark.parametrize("kind", TASKS)
def test_kinds_of_task(kind, bisect, clerk):
    shop.write(code=PRELUDE, cases=3, **TASKS[kind])
    run = bisect()
    assert run.json, run.stderr
    assert (run.json["revert"], len(run.json["broken_cases"]), run.json["calls"]) == ([3], 2, len(clerk.requests))


def test_multiple_choice_template(bisect, clerk):
    good, bad = (text + "\n{question}\n\n{choices}\n\nEnd with one of {letters}.\n" for text in (shop.GOOD, shop.BAD))
    dataset = "each(choices=lambda s: ['right', 'wrong'], target=lambda s: 'A')"
    shop.write("multiple_choice(template=TEXT)", "choice()", dataset, PRELUDE, cases=3, good=good, bad=bad)
    clerk.answer = lambda request: "ANSWER: A" if shop.clerk(request).isdigit() else "ANSWER: B"
    assert bisect().json["revert"] == [3]


def test_grader_calls_are_counted_apart(bisect, clerk):
    shop.write(scorer="model_graded_qa(template='Said {answer}. {instructions}')", cases=3)
    clerk.answer = lambda r: (
        shop.clerk(r) if r["model"] == "clerk" else "GRADE: I" if "Said I" in text_of(r) else "GRADE: C"
    )
    result = bisect("--model-role", "grader=openai-api/loop/judge").json
    models = [request["model"] for request in clerk.requests]
    assert result["revert"] == [3]
    assert (result["calls"], result["cost"]["grader_calls"]) == (models.count("clerk"), models.count("judge"))


def test_task_in_another_folder_that_prints(cli, clerk):
    shop.write(code="print('Loading')", cases=3)
    Path("evals").mkdir()
    for name in ("shop.py", "bad.md"):
        Path(name).rename(Path("evals", name))
    words = ["--task", "evals/shop.py@shop", "--model", shop.MODEL, *shop.QUICK]
    assert cli("run", "good.md", "evals/bad.md", *words, "--json").json["revert"] == [3]
