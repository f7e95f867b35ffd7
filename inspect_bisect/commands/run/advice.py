"""What a run hands the user beside its verdict: the plan, advice, the repaired prompt and the commands to use."""

import math
import shutil
from pathlib import Path

from ...change.hunks import Files, format_subset
from ...change.hunks.patch import unified_diff
from ...engine.search import Verdict
from ...engine.stats import compare_once
from ...evals.logged import logged_scores
from ...evals.promptfoo import keys_in
from ...report.safety import shell_line
from ...report.wording.phrases import count, named
from ...results import Command
from ...session.command_lines import replay_command, suggest
from ...session.session import Session
from ...store.folder import write_whole
from .live import hunk_line

MEND = "Mend"
"""The label of the command that goes on to `fix`."""

_READABLE_HUNKS, _READABLE_CHARACTERS = 2, 400
_LISTED_HUNKS = 40
_HOPELESS_CALLS_A_CASE = 100


def announce(session: Session, estimate: str) -> None:
    change = session.change
    say, hunks = session.progress.say, [each for each in change.hunks if each.id != change.model_hunk]
    say(f"{count(len(hunks), 'hunk')}:")
    for hunk in hunks[:_LISTED_HUNKS]:
        say(hunk_line(change, int(hunk.id)))
    if len(hunks) > _LISTED_HUNKS:
        say(f"     and {len(hunks) - _LISTED_HUNKS} more; `inspect-bisect hunks` lists them all.")
    session.announce(estimate)
    if (
        0 < len(hunks) <= _READABLE_HUNKS
        and sum(len(hunk.before + hunk.after) for hunk in hunks) <= _READABLE_CHARACTERS
    ):
        say("This diff is small enough to read. That may be quicker than a search.")
    for command in _roll_back(session):
        say(f"If users are getting the bad prompt, roll back first: {shell_line(command.words)}")


def repair(session: Session, verdict: Verdict) -> list[Command]:
    """Write the repaired prompt and its patch, and give the commands that apply and replay it."""
    repaired = session.change.text.all - set(verdict.revert)
    choice = session.choice.under(session.change.variant(session.change.all - set(verdict.revert)))
    tools = session.change.tool_hunks - set(verdict.revert)
    replay = replay_command(session.change, format_subset(repaired | tools), choice, session.settings)
    if not verdict.revert:
        unsettled = verdict.status == "inconclusive"
        return [*(_roll_back(session) if unsettled else []), replay, *_other_questions(session, verdict)]
    for hunk in session.change.hunks:
        if hunk.kind == "setting" and hunk.id in verdict.revert:
            session.notes.append(
                f"Hunk {hunk.id} is a setting, which no patch changes. To revert it, put {hunk.heading} back yourself."
            )
    if repaired == session.change.text.all:
        return [replay]
    mend = Command(label=MEND, words=["inspect-bisect", "fix", str(session.folder)])
    return [hand_over(session, "revert.patch", session.change.text.render(repaired)), mend, replay]


def hand_over(session: Session, patch: str, files: Files) -> Command:
    """Write a prompt to `repaired/`, and its patch from the bad prompt. Returns the command that applies the patch."""
    shutil.rmtree(session.folder / "repaired", ignore_errors=True)
    for name, text in files.items():
        if keys_in({name: text}, session.choice):
            session.notes.append(f"{name} holds an API key, so no repaired copy of it was written. Apply the patch.")
        else:
            write_whole(session.folder / "repaired" / name, text)
    apply = Command(label="Apply", words=_write_patch(session, patch, files))
    return apply if _is_in_files(session) else Command(label="Read", words=["cat", str(session.folder / patch)])


def notes(session: Session, verdict: Verdict) -> list[str]:
    found = []
    too_costly = verdict.calls_to_settle is None or verdict.calls_to_settle > _HOPELESS_CALLS_A_CASE * len(
        session.cases
    )
    explained = (
        verdict.spread
        or verdict.uneven_failures
        or not verdict.finished
        or session.evaluator.out_of_budget
        or session.blind_spots
    )
    if verdict.status == "inconclusive" and too_costly and not explained:
        found.append("The suite may be too noisy for a drop this small. `inspect-bisect noise` says what would help.")
    if verdict.unscored:
        ids = (session.cases[case].id for case in verdict.unscored)
        found.append(f"The scores leave out {named('case', ids)}, where a prompt's calls kept failing.")
    if _good_prompt_fell(session):
        found.append("The good prompt no longer reaches its logged score. The provider has probably changed the model.")
    return found


def _good_prompt_fell(session: Session) -> bool:
    evaluator, logs = session.evaluator, session.change.versions.logs
    if not logs or session.regrades or (logs.model_changed and not session.change.settings):
        return False
    logged = logged_scores(logs.good, session.cases, evaluator.runner.suite.scorer, session.scale)
    # Later draws were chosen for what earlier ones showed, so only each case's first is a fair one.
    fresh = [[evaluator.measure(draw) for draw in draws[:1]] for draws in evaluator.draws_of(session.change.good)]
    pairs = [(old, new) for old, new in zip(logged, fresh, strict=True) if old and new and not math.isnan(new[0])]
    delta = compare_once([old for old, _ in pairs], [new for _, new in pairs]).delta if pairs else None
    return delta is not None and delta.high < 0


def _other_questions(session: Session, verdict: Verdict) -> list[Command]:
    change = session.change
    if change.settings or not change.text.hunks:
        return []  # The other commands cannot be told about a change of model.
    if verdict.spread:
        return [suggest("Blame", "blame", change.names, session.settings)]
    all_clear = verdict.status == "no_regression" and not session.blind_spots
    return [suggest("Gate", "compare", change.names, session.settings)] if all_clear else []


def _is_in_files(session: Session) -> bool:
    """Whether a patch fits any file of the user's. It does not for a prompt from logs or from a registry."""
    versions = session.change.versions
    if versions.results:
        return all(Path(name).is_file() for name in versions.bad)
    return not (versions.logs or versions.registered[1])


def _roll_back(session: Session) -> list[Command]:
    if not _is_in_files(session) or not session.change.text.hunks:
        return []
    return [Command(label="Roll back", words=_write_patch(session, "rollback.patch", session.change.good.files))]


def _write_patch(session: Session, name: str, files: Files) -> list[str]:
    """Write the patch from the bad prompt to these files, and return the command that applies it."""
    file, root = session.folder / name, session.change.versions.root
    shared = {name: text for name, text in session.change.versions.unchanged.items() if name in files}
    bad = {**shared, **session.change.bad.files}
    patch, apply = unified_diff(bad, files, 3), ["apply"]
    if any(key in patch for key in keys_in(bad, session.choice)):
        patch, apply = unified_diff(bad, files, 0), ["apply", "--unidiff-zero"]
    write_whole(file, patch)
    if root.samefile(Path.cwd()):
        return ["git", *apply, str(file)]
    return ["git", "-C", str(root), *apply, str(file.resolve())]
