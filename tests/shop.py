"""A small eval for tests: six orders, four edits, and a model that edit 3 makes wrong on the two urgent orders."""

from pathlib import Path

from loopback import text_of

GOOD = """\
You work in a shop.

Repeat the number of the order.

Write it in digits.

Say nothing else.
"""
BAD = """\
You work in a large shop.

Repeat the exact number of the order.

Write it in roman numerals.

Say nothing more.
"""
TASK = """\
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import *
from inspect_ai.solver import *

SAMPLES = [
    Sample(id=f"order-{{n}}", input=f"Order {{n}}", target=str(n), metadata={{"urgent": n <= 2}})
    for n in range(1, {cases} + 1)
]
{code}

@task
def shop():
    return Task(dataset={dataset}, solver={solver}, scorer={scorer}, {extra})
"""
MODEL = "openai-api/loop/clerk"
RUN = ["good.md", "bad.md", "--task", "shop.py", "--model", MODEL]
QUICK = ["--alpha", "0.4", "--min-drop", "0.3"]


def write(
    solver='[system_message("bad.md"), generate()]',
    scorer="includes()",
    dataset="SAMPLES",
    code="",
    extra="",
    cases=6,
    good=GOOD,
    bad=BAD,
):
    """Write good.md, bad.md and shop.py in the current folder."""
    Path("good.md").write_bytes(good.encode())
    Path("bad.md").write_bytes(bad.encode())
    task = TASK.format(solver=solver, scorer=scorer, dataset=dataset, code=code, extra=extra, cases=cases)
    Path("shop.py").write_text(task, encoding="utf-8")


def order_of(request):
    return int(text_of(request).rpartition("Order ")[2].split()[0])


def clerk(request):
    order = order_of(request)
    return "I" * order if "roman" in text_of(request) and order <= 2 else str(order)
