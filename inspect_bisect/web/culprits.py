"""The edits that were shown to cause a regression, and whether a draft brings one back."""

import re
from collections.abc import Sequence
from datetime import datetime
from difflib import SequenceMatcher
from typing import NamedTuple

from ..change.hunks import Hunk, HunkId, TextChange
from ..change.hunks.text import unescape, words
from ..store.requests import MeasuredEdit, read_events
from .folders import run_folders
from .outcomes import measured_edits
from .workspace import Workspace

_RUNS_SEARCHED = 200
_ALIKE = 0.8
_NEGATION = re.compile(r"never|not?|nor|avoid|without|cannot|\w+n['’]t|[不别別勿禁]")
_SENTENCE_END = re.compile(r"[.!?](?!\S)|[。！？]|\n(?=\s*[-*A-Z])")


class PastCulprit(NamedTuple):
    """A culprit, with the change request and the run in which it was found. Either name may be empty.

    `fixes` holds the edits of each fix for it that was verified.
    """

    edit: MeasuredEdit
    found_at: datetime
    title: str
    branch: str
    run: str
    fixes: list[list[MeasuredEdit]]


def past_culprits(workspace: Workspace) -> list[PastCulprit]:
    """Those in git's notes, and those that the command line has found. The latest first."""
    folders = run_folders(workspace.jobs.runs)
    findings = [
        (event.edits, event.at, event.text, event.branch, run if run in folders else "")
        for event in reversed(read_events(workspace.repository.root))
        for run in [event.dir.rpartition("/")[2]]
    ]
    for name, folder in list(folders.items())[:_RUNS_SEARCHED]:
        if folder.command in ("run", "fix", None) and folder.result:
            findings.append((measured_edits(folder.result), folder.changed_at, "", "", name))
    distinct: dict[tuple[str, str], PastCulprit] = {}
    for edits, found_at, title, branch, run in findings:
        for edit in (edit for edit in edits if edit.verdict in ("culprit", "harms")):
            culprit = distinct.setdefault(
                (edit.before, edit.after), PastCulprit(edit, found_at, title, branch, run, [])
            )
            culprit.fixes.extend(filter(None, [[each for each in edits if each.verdict == "fix"]]))
    return sorted(distinct.values(), key=lambda culprit: culprit.found_at, reverse=True)


def brought_back(change: TextChange, culprits: list[PastCulprit]) -> dict[HunkId, PastCulprit]:
    """The past culprit that each hunk repeats, in the same words or nearly, and without a verified fix."""
    text = _spaced(unescape("\n".join(change.bad.values())))
    unfixed = [each for each in culprits if not any(_has_fix(text, fix) for fix in each.fixes)]
    found: dict[HunkId, PastCulprit] = {}
    # A sentence that is wrapped over lines may be a hunk for each.
    runs = [[change.hunks[number - 1] for number in run] for run in change.runs()]
    for hunks in [*([hunk] for hunk in change.hunks), *runs]:
        culprit = next((each for each in unfixed if _repeats(hunks, each.edit)), None)
        if culprit and not any(hunk.id in found for hunk in hunks):
            found[hunks[0].id] = culprit
    return found


def _repeats(hunks: Sequence[Hunk], edit: MeasuredEdit) -> bool:
    before, after = "\n".join(hunk.before for hunk in hunks), "\n".join(hunk.after for hunk in hunks)
    if not edit.after.strip():
        return _likeness(before, edit.before) >= _ALIKE > _likeness(after, edit.before)
    # Nearer to the harmful wording than the text was, and than it is to the wording that was fine.
    likeness = _likeness(after, edit.after)
    if likeness < _ALIKE or likeness <= _likeness(before, edit.after):
        return False
    return likeness == 1 or likeness > _likeness(after, edit.before)


def _likeness(text: str, wording: str) -> float:
    """The share of a wording's words that a text holds, in order. It is 0 if the text says the opposite."""
    sentences, wanted = [words(each) for each in _SENTENCE_END.split(text)], words(wording)
    held = [(word, number) for number, sentence in enumerate(sentences) for word in sentence]
    blocks = SequenceMatcher(None, [word for word, _ in held], wanted).get_matching_blocks()
    matched = {number for block in blocks for _, number in held[block.a : block.a + block.size]}
    if _is_negated([word for word, number in held if number in matched]) != _is_negated(wanted):
        return 0
    return sum(block.size for block in blocks) / max(len(wanted), 1)


def _is_negated(sentence: list[str]) -> bool:
    return any(map(_NEGATION.fullmatch, sentence))


def _has_fix(text: str, fix: list[MeasuredEdit]) -> bool:
    pairs = ((_spaced(edit.before), _spaced(edit.after)) for edit in fix)
    return all(after in text and (before in after or before not in text) for before, after in pairs)


def _spaced(text: str) -> str:
    """The words, so that a text is found in another however either is wrapped."""
    return " ".join(["", *words(text), ""])
