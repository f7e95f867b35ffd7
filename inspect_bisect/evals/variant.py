"""A user's task under one subset of hunks, for a plain `inspect eval`."""

import contextlib
import sys
from typing import Any

from inspect_ai import Task

from ..change.hunks import Change, Subset
from ..change.sources import Revisions
from ..errors import BisectError
from .checkout import ScratchTree, Watch
from .harness import Lookout, Probe, fit
from .suite import load_task
from .swap import SwapTarget

_trees: list[ScratchTree] = []
"""A tree is deleted with its last reference, and its task may read from it until the process ends."""


def swapped_task(spec: str, args: dict[str, Any], change: Change, unchanged: dict[str, str], subset: Subset) -> Task:
    task = load_task(spec, args)
    fit(task, lambda case, epoch: Probe(subset), Lookout(SwapTarget(change, unchanged)))
    return task


def checked_out_task(spec: str, args: dict[str, Any], change: Change, history: Revisions, subset: Subset) -> Task:
    files = sorted({*change.good, *change.bad})
    tree = ScratchTree(history.repo, history.bad)
    _trees.append(tree)
    tree.write(files, change.render(subset))
    sys.path[:0] = tree.import_paths(files)
    watch = Watch(history.repo, files)
    with contextlib.chdir(tree.cwd):
        task = load_task(tree.translate(spec), {name: tree.translate(value) for name, value in args.items()})
    if complaint := watch.complaint():
        raise BisectError(complaint)
    fit(task, lambda case, epoch: Probe(subset, invalid=watch.complaint()), lookout=None)
    return task
