"""The subprocess's side. Run as a module it describes the suite; as the task `inspect_bisect/probe` it runs trials."""

import os
import re
import sys
from pathlib import Path

from inspect_ai import Task
from inspect_ai.dataset import Sample
from pydantic import BaseModel

from ...change.hunks import Subset
from ...errors import BisectError
from ..feed import Feed, Round
from ..journal import append_entry
from ..records import Draw, EvalChoice, Suite
from ..suite import describe, digest, input_text, load_eval
from .tree import Watch

CHOICE_VARIABLE = "INSPECT_BISECT_EVAL"
"""Holds the `EvalChoice`, which may have an API key in it and so is never written to a file."""

_WORD = re.compile(r"[A-Za-z0-9]+|\w")


class Order(BaseModel):
    """What the subprocess is to do. It answers in files beside the order."""

    parent: int
    repo: Path
    files: list[str]
    hunk_text: str
    identities: dict[str, str] = {}
    round: Round | None = None
    subset: Subset = frozenset()


class Description(BaseModel):
    suite: Suite
    identities: dict[str, str]


def probe_task(order_file: Path) -> Task:
    order, choice = _read(order_file)
    assert order.round
    watch = Watch(order.repo, order.files)

    def record(draw: Draw) -> None:
        complaint = watch.complaint() if not draw.failed else None
        append_entry(
            order_file.with_name("draws"),
            draw.model_copy(update={"invalid": complaint, "value": None}) if complaint else draw,
        )
        if complaint or os.getppid() != order.parent:
            order_file.with_name("failure").write_text(complaint or "", encoding="utf-8")
            raise BisectError(complaint)

    task = load_eval(choice)
    identities = _identities(task, order)
    keys = []
    for key in order.round.keys:
        if identities.get(str(key.case)) == order.identities[str(key.case)]:
            keys.append(key)
        else:
            record(Draw(key=key, invalid="its id names another input under this subset"))
    round = order.round.model_copy(update={"keys": keys})
    old_model = order.round.keys[0].old_model
    return Feed(round, task, lambda _: order.subset, record).task(choice, old_model, lookout=None)


def _describe(order_file: Path) -> None:
    order, choice = _read(order_file)
    watch = Watch(order.repo, order.files)
    task = load_eval(choice)
    if complaint := watch.complaint():
        raise BisectError(complaint)
    description = Description(suite=describe(task, choice), identities=_identities(task, order))
    order_file.with_name("description").write_text(description.model_dump_json(), encoding="utf-8")


def _read(order_file: Path) -> tuple[Order, EvalChoice]:
    order = Order.model_validate_json(order_file.read_bytes())
    return order, EvalChoice.model_validate_json(os.environ[CHOICE_VARIABLE])


def _identities(task: Task, order: Order) -> dict[str, str]:
    """What each id names. Many tasks build the prompt into the input, so words of the hunks are left out."""
    ignored = set(_WORD.findall(order.hunk_text))

    def identity(sample: Sample) -> str:
        return digest(sorted({*_WORD.findall(input_text(sample))} - ignored))

    return {str(sample.id): identity(sample) for sample in task.dataset}


if __name__ == "__main__":
    try:
        _describe(Path(sys.argv[1]))
    except BisectError as error:
        Path(sys.argv[1]).with_name("failure").write_text(str(error), encoding="utf-8")
