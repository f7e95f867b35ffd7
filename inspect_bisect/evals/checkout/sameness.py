"""Decides whether the swap would run exactly what the scratch tree does. In any doubt, it would not."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from ...change.change import Change
from ...change.sources.git import git_text
from ...change.variant import Variant
from ...errors import BisectError
from ...settings import Settings
from ..choice import choose_cases
from ..draws import CaseId
from ..in_process import SwapRunner
from ..records import Case, TaskOutline
from .child import TaskInTree
from .flow import Code, same_but_for_strings
from .runner import CheckoutRunner, loads_weights
from .tree import modules_in

_CASES_TO_FIND_EDITS = 20
_CASES_OF_GOOD, _CASES_OF_OTHERS = 200, 3  # The good variant is the one in which the most is swapped.


class _Differs(Exception):
    """Its text completes "The swap is not used, because"."""


def checked_swap(scratch: CheckoutRunner, change: Change, settings: Settings) -> SwapRunner | str:
    """A runner that swaps the prompt in this process, or the reason why that might not be the same."""
    try:
        _require_only_text_edits(change)
        _require_same_working_tree(change)
        try:
            swap = SwapRunner(scratch.choice, change)
        except BisectError:
            raise _Differs("the task does not load from your working tree") from None
        if loads_weights(swap.suite):
            raise _Differs("the check would load the model several times")
        if swap.has_sandbox:  # The check would start many, and a process costs little beside one.
            raise _Differs("the task has a sandbox")
        cases = choose_cases(swap.suite.cases, settings, None, swap.suite.shuffled)
        # This process has its first eval now, while the warm one is still importing.
        if swap.dry_run(_spread(cases, _CASES_TO_FIND_EDITS)).unseen:
            raise _Differs("some edits do not stand in the task's first requests as they are written")
        _require_text_is_only_sent(scratch, change)
        _require_same_runs(scratch, swap, change, cases)
    except _Differs as reason:
        return str(reason)
    # A folder that either runner began can then be resumed by the other.
    swap.suite, swap.pieces = scratch.suite, []
    return swap


def _require_only_text_edits(change: Change) -> None:
    if any(hunk.name.startswith("task_args.") for hunk in change.settings.values()):
        raise _Differs("an argument of the task changed")
    text = change.text
    subsets = [each for number in text.all for each in (frozenset({number}), text.all - {number})]
    for name in sorted({*text.good, *text.bad}):
        if not (text.good.get(name) and text.bad.get(name)):
            raise _Differs(f"{name} was added or removed")
        if name.endswith(".py"):
            versions = {text.good[name], *(text.render(each)[name] for each in subsets if not text.problem(each))}
            try:
                if not all(same_but_for_strings(version, text.bad[name]) for version in versions):
                    raise _Differs(f"code changed in {name}, and not only its strings")
            except SyntaxError:
                raise _Differs(f"a version of {name} is not valid Python") from None


def _require_same_working_tree(change: Change) -> None:
    history = change.versions.history
    assert history
    differing = git_text("diff", "--name-only", "--no-renames", "-z", history.bad, "--", cwd=history.repo)
    for name in filter(None, differing.split("\0")):
        path, good = history.repo / name, change.text.good.get(name)
        if not (good and path.is_file() and path.read_bytes() == good.encode()):
            raise _Differs(f"{name} in your working tree is not as in the bad revision")
    if modules_in(history.repo):
        raise _Differs("this process has already imported some of your project, perhaps in another version")


def _require_text_is_only_sent(scratch: CheckoutRunner, change: Change) -> None:
    root, loaded = scratch.tree.root, scratch.description.code
    try:
        code = _with_late_imports(root, loaded, change.versions.root)
    except (SyntaxError, ValueError, OSError):
        raise _Differs("some of the task's code could not be read") from None
    if code.reads_the_conversation():
        raise _Differs("the task's code reads a sample's messages, which the swap leaves as they were")
    is_built_in = scratch.choice.task.startswith("inspect_bisect/")
    for name, good in change.text.good.items():
        if name.endswith(".py"):
            is_only_sent = code.edits_are_only_sent(name, good)
        else:
            is_only_sent = is_built_in or code.file_is_only_sent(name)
        if not is_only_sent:
            raise _Differs(f"the task's code may do more with the edited text of {name} than send it")


def _with_late_imports(root: Path, loaded: set[str], repo: Path) -> Code:
    """The code that loading the task read, and any file of the project that it may import later."""
    listed = git_text("ls-files", "-z", "--cached", "--others", "--exclude-standard", "*.py", cwd=repo)
    others = [PurePosixPath(name) for name in listed.split("\0") if name]
    while True:
        code = Code({name: (root / name).read_text(encoding="utf-8-sig") for name in sorted(loaded)})
        words = code.imported_names()
        named = {str(path) for path in others if (path.parent.name if path.stem == "__init__" else path.stem) in words}
        if named <= loaded:
            return code
        loaded = loaded | named


def _require_same_runs(scratch: CheckoutRunner, swap: SwapRunner, change: Change, cases: Sequence[Case]) -> None:
    if not scratch.description.modules <= modules_in(change.versions.root):
        raise _Differs("your project is imported from somewhere other than your working tree")
    numbers = sorted(change.text.all)
    sizes = {frozenset(each): _CASES_OF_OTHERS for each in (numbers, numbers[::2], numbers[1::2])}
    sizes[frozenset()] = _CASES_OF_GOOD
    plan: dict[Variant, list[CaseId]] = {}
    for subset, size in sizes.items():
        if not (variant := change.variant(subset | set(change.settings))).problem:
            plan[variant] = [case.sample_id for case in _spread(cases, size)]
    try:
        for variant, ids in plan.items():
            child = scratch.child_for(variant)
            description: TaskInTree = child.ask("describe")
            if _scoring(description.suite) != _scoring(swap.suite):
                raise _Differs("the edits change the task's cases or its scorer")
            child.send(("rehearse", ids))
        swapped = swap.first_requests([(variant, case) for variant, ids in plan.items() for case in ids])
        real = [request for variant in plan for request in scratch.child_for(variant).receive()]
    except BisectError:
        raise _Differs("the task could not be tried without a model") from None
    finally:
        scratch.dismiss_all()
    if swapped != real or None in real:
        raise _Differs("it would not send exactly the requests that the edited files do")


def _scoring(suite: TaskOutline) -> Any:
    return sorted(case.model_dump_json() for case in suite.cases), suite.portable_scorer_digests, suite.scoring


def _spread(cases: Sequence[Case], most: int) -> Sequence[Case]:
    return cases[:: -(-len(cases) // most)]
