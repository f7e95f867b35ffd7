"""The task `inspect_bisect/variant`: a user's task under one subset of hunks, for a plain `inspect eval`."""

import contextlib
import sys

from inspect_ai import Task

from ..change.change import Change, read_change
from ..change.variant import Variant
from ..errors import BisectError
from ..settings import Settings
from .checkout import ScratchTree, Watch
from .choice import choose_eval, needs_checkout
from .harness import Lookout, Probe, fit
from .records import EvalChoice
from .suite import load_task
from .swap import SwapTarget

_trees: list[ScratchTree] = []
"""A tree is deleted with its last reference, and its task may read from it until the process ends."""


def variant_task(good: str, bad: str, hunks: object, settings: Settings, sent_later: bool = False) -> Task:
    change = read_change(good, bad, settings.paths, settings.split_moves)
    change = change.with_settings([change.settings[number] for number in sorted(change.tool_hunks)])
    variant = change.variant(change.parse_subset(hunks))
    if variant.problem:
        raise BisectError(f"This subset of hunks cannot be run: {variant.problem}")
    choice = choose_eval(change.versions, settings)
    if needs_checkout(change.versions, choice, settings):
        return _checked_out_task(choice, change, variant)
    task = load_task(choice.task, choice.task_args)
    prompt = SwapTarget.of(change)
    prompt.needs_no_swap |= sent_later
    fit(task, lambda case, epoch: Probe(variant), Lookout(prompt))
    return task


def _checked_out_task(choice: EvalChoice, change: Change, variant: Variant) -> Task:
    history, files = change.versions.history, sorted({*change.good.files, *change.bad.files})
    assert history
    tree = ScratchTree(history.repo, history.bad)
    _trees.append(tree)
    tree.write(files, variant.files)
    sys.path[:0] = tree.import_paths(files)
    watch = Watch(history.repo, files)
    with contextlib.chdir(tree.cwd):
        arguments = {name: tree.translate(value) for name, value in choice.task_args.items()}
        task = load_task(tree.translate(choice.task), arguments)
    if complaint := watch.complaint():
        raise BisectError(complaint)
    fit(task, lambda case, epoch: Probe(variant, invalid=watch.complaint()), lookout=None)
    return task
