"""What a run hands the user beside its verdict: the plan, advice, the repaired prompt and the commands to use."""

import math
import shutil
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from statistics import fmean

from ...change.hunks import Files
from ...change.hunks.patch import unified_diff
from ...engine.search import Verdict
from ...engine.stats import gain
from ...english import count
from ...experiment.promptfoo import keys_in
from ...results import Command, TriedPrompt
from ...runners.inspect.logged import logged_scores
from ...store.folder import write_whole
from ..shared.active_run import ActiveRun
from ..shared.command_lines import replay_commands, suggest
from .live import hunk_line

MEND = "Mend"
"""The label of the command that goes on to `fix`."""

_READABLE_HUNKS, _READABLE_CHARACTERS = 2, 400
_HOPELESS_CALLS_A_CASE = 100


def announce(active: ActiveRun, estimate: str) -> None:
    change, progress = active.change, active.progress
    hunks = [change.hunks[n - 1] for n in sorted(active.experiment.tested) if n != change.model_hunk]
    is_small = len(hunks) <= _READABLE_HUNKS and sum(len(h.before + h.after) for h in hunks) <= _READABLE_CHARACTERS
    advice = " The diff is small enough to read, which may be quicker." if hunks and is_small else ""
    progress.say(f"Searching {count(len(hunks), 'hunk')}.{advice}")
    for hunk in hunks:
        (progress.say if is_small else progress.detail)(hunk_line(change, int(hunk.id)))
    active.announce(estimate)
    _roll_back(active)  # Its patch is there from the start, for whoever cannot wait for the answer.


def repair(active: ActiveRun, verdict: Verdict) -> list[Command]:
    """Write the repaired prompt and its patch, and give the commands that apply and replay it."""
    repaired = active.change.text.all - set(verdict.revert)
    replay = replay_commands(active.experiment, verdict.revert)
    if not verdict.revert:
        unsettled = verdict.status == "inconclusive"
        return [*(_roll_back(active) if unsettled else []), *replay, *_other_questions(active, verdict)]
    for hunk in (active.change.hunks[number - 1] for number in verdict.revert):
        if hunk.kind == "setting":
            active.note("setting_to_revert", number=hunk.id, name=hunk.heading)
        elif hunk.kind == "file":
            active.note("file_to_revert", number=hunk.id, file=hunk.file)
    if repaired == active.change.text.all:
        return replay
    mend = Command(label=MEND, words=["inspect-bisect", "fix", str(active.folder)])
    return [hand_over(active, "revert.patch", active.change.text.render(repaired)), mend, *replay]


def hand_over(active: ActiveRun, patch: str, files: Files) -> Command:
    """Write a prompt to `repaired/`, and its patch from the bad prompt. Returns the command that applies the patch."""
    shutil.rmtree(active.folder / "repaired", ignore_errors=True)
    for name, text in files.items():
        if keys_in({name: text}, active.experiment.choice):
            active.note("key_in_file", file=name)
        else:
            write_whole(active.folder / "repaired" / name, text)
    apply = Command(label="Apply", words=_write_patch(active, patch, files))
    return apply if _is_in_files(active) else Command(label="Read", words=["cat", str(active.folder / patch)])


def tried_prompts(active: ActiveRun, broken: Collection[int]) -> list[TriedPrompt]:
    """Each subset of whole hunks that was run on a broken case. Every case weighs the same, however often it ran."""
    rows: defaultdict[tuple[int, ...], list[list[float]]] = defaultdict(list)
    for (variant, case), draws in active.evaluator.history.items():
        # A row has no place for the model, so a change of model has no rows.
        is_subset = variant.hunks is not None and variant.hunks <= active.change.all and not active.change.model_hunk
        if is_subset and case in broken and (scores := active.evaluator.measure.scores(draws)):
            rows[tuple(sorted(map(int, variant.hunks or ())))].append(scores)
    return [
        TriedPrompt(hunks=list(hunks), score=active.scale.value(fmean(map(fmean, row))), calls=sum(map(len, row)))
        for hunks, row in rows.items()
    ]


def note_doubts(active: ActiveRun, verdict: Verdict) -> None:
    too_costly = verdict.calls_to_settle is None or verdict.calls_to_settle > _HOPELESS_CALLS_A_CASE * len(active.cases)
    explained = (
        verdict.spread
        or verdict.uneven_failures
        or not verdict.finished
        or active.evaluator.out_of_budget
        or active.bars
    )
    if verdict.status == "inconclusive" and too_costly and not explained:
        active.note("too_noisy")
    if verdict.unscored:
        active.note("unscored_cases", cases=[active.cases[case].id for case in verdict.unscored])
    if _good_prompt_fell(active):
        active.note("good_prompt_fell")


def _good_prompt_fell(active: ActiveRun) -> bool:
    evaluator, logs = active.evaluator, active.change.versions.logs
    if not logs or active.experiment.regrades or (logs.model_changed and not active.change.settings):
        return False
    logged = logged_scores(logs.good, active.cases, evaluator.runner.suite.scorer, active.scale)
    # Later draws were chosen for what earlier ones showed, so only each case's first is a fair one.
    fresh = [[evaluator.measure(draw) for draw in draws[:1]] for draws in evaluator.draws_of(active.experiment.good)]
    pairs = [(old, new) for old, new in zip(logged, fresh, strict=True) if old and new and not math.isnan(new[0])]
    return bool(pairs) and gain([old for old, _ in pairs], [new for _, new in pairs]).high < 0


def _other_questions(active: ActiveRun, verdict: Verdict) -> list[Command]:
    change = active.change
    if change.settings or not change.text.hunks:
        return []  # The other commands cannot be told about a change of model.
    if verdict.spread:
        return [suggest("Blame", "blame", change.names, active.settings)]
    all_clear = verdict.status == "no_regression" and not active.bars
    return [suggest("Gate", "compare", change.names, active.settings)] if all_clear else []


def _is_in_files(active: ActiveRun) -> bool:
    """Whether a patch fits any file of the user's. It does not for a prompt from logs or from a registry."""
    versions = active.change.versions
    if versions.results:
        return all(Path(name).is_file() for name in versions.bad)
    return not (versions.logs or versions.registered[1])


def _roll_back(active: ActiveRun) -> list[Command]:
    if not _is_in_files(active) or not active.change.text.hunks:
        return []
    return [
        Command(
            label="Roll back",
            words=_write_patch(
                active, "rollback.patch", active.change.text.render(active.change.text.all - active.experiment.tested)
            ),
        )
    ]


def _write_patch(active: ActiveRun, name: str, files: Files) -> list[str]:
    """Write the patch from the bad prompt to these files, and return the command that applies it."""
    file, root = active.folder / name, active.change.versions.root
    shared = {name: text for name, text in active.change.versions.unchanged.items() if name in files}
    bad = {**shared, **active.change.bad.files}
    patch, apply = unified_diff(bad, files, 3), ["apply"]
    if any(key in patch for key in keys_in(bad, active.experiment.choice)):
        patch, apply = unified_diff(bad, files, 0), ["apply", "--unidiff-zero"]
    write_whole(file, patch)
    if root.samefile(Path.cwd()):
        return ["git", *apply, str(file)]
    return ["git", "-C", str(root), *apply, str(file.resolve())]
