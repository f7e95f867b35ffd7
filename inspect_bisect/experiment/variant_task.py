"""The task `inspect_bisect/variant`: a user's task under one subset of hunks, for a plain `inspect eval`."""

import contextlib
import sys

from inspect_ai import Task

from ..change.change import Change, read_change
from ..change.variant import Variant
from ..errors import BisectError
from ..runners.choice import EvalChoice
from ..runners.inspect.harness import DrawState, Lookout, fit
from ..runners.inspect.loading import load_task
from ..runners.inspect.scratch.watch import TreeWatch
from ..runners.inspect.swap import SwapTarget
from ..runners.tree import ScratchTree
from ..settings import Settings
from .delivery import needs_scratch_trees
from .evaluation import choose_eval
from .places import tree_for

_trees: list[ScratchTree] = []
"""A tree is deleted with its last reference, and its task may read from it until the process ends."""


def variant_task(good: str, bad: str, hunks: object, settings: Settings, sent_later: bool = False) -> Task:
    change = read_change(good, bad, settings.paths, settings.split_moves, prompts=settings.prompts)
    change = change.with_settings([change.settings[number] for number in sorted(change.tool_hunks)])
    variant = change.variant(change.parse_subset(hunks) | change.files.keys())
    if variant.problem:
        raise BisectError(f"This subset of hunks cannot be run: {variant.problem}")
    choice = choose_eval(change.versions, settings)
    if needs_scratch_trees(change, choice, settings):
        return _checked_out_task(choice, change, variant)
    task = load_task(choice.task, choice.task_args)
    prompt = SwapTarget.of(change)
    prompt.needs_no_swap |= sent_later
    fit(task, lambda case, epoch: DrawState(variant), Lookout(prompt))
    return task


def _checked_out_task(choice: EvalChoice, change: Change, variant: Variant) -> Task:
    tree, places = tree_for(change)
    _trees.append(tree)
    tree.write(places, variant)
    sys.path[:0] = tree.import_paths(path for paths in places.values() for path in paths)
    watch = TreeWatch(tree.repo, tree.root, places)
    with contextlib.chdir(tree.cwd):
        arguments = {name: tree.translate(value) for name, value in choice.task_args.items()}
        task = load_task(tree.translate(choice.task), arguments)
    if complaint := watch.complaint():
        raise BisectError(complaint)
    fit(task, lambda case, epoch: DrawState(variant, invalid=watch.complaint()), lookout=None)
    return task
