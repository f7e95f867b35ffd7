"""Hunks, and the result of `hunks`."""

import re
from collections.abc import Sequence
from typing import Literal

from ...change.hunks import show_whitespace
from ...english import count, listing
from ...results import HunkRow, HunksResult
from ..blocks import Block, Diff, Hunks, Notes, Report, Section, Tag
from ..safety import clip, one_line
from .findings import by_level

_GIST_CHARACTERS = 60
_CONTEXT_CHARACTERS, _ABRIDGED_CHARACTERS = 40, 360
_KINDS = {"insert": "added", "delete": "removed", "reword": "reworded", "move": "moved"}


def describe_hunks(result: HunksResult) -> Report:
    files = dict.fromkeys("the settings" if hunk.kind == "setting" else hunk.file for hunk in result.hunks)
    headline = f"{count(len(result.hunks), 'hunk')} in {listing(files, 3)}." if files else "Nothing changed."
    diffs = [diff(row) for hunk in result.hunks for row in (hunk, *parts_of(hunk, result.parts))]
    caveats, asides = by_level(result)
    answer: list[Block] = [Hunks(diffs), *[Notes(caveats)] * bool(caveats)]
    return Report(headline, "plain", answer, [Section("Details", asides, detail=True)])


def parts_of(hunk: HunkRow, parts: Sequence[HunkRow]) -> list[HunkRow]:
    return [part for part in parts if str(part.id).startswith(f"{hunk.id}.")]


def diff(hunk: HunkRow, tag: Tag | None = None, evidence: str = "") -> Diff:
    is_part = "." in str(hunk.id)
    place = [f"{_KINDS.get(hunk.kind, f'{hunk.kind} changed')} at {hunk.file}:{hunk.line}"]
    place += [f'under "{hunk.heading}"'] if hunk.heading else []
    if hunk.kind == "setting":
        place = [f"the setting {hunk.heading}"]
    if hunk.kind == "file":
        place = [f"the whole of {hunk.file}"]
    place += [f"from commit {hunk.commit}"] if hunk.commit else []
    place += [f"reworded in {listing(hunk.rewordings, 3)}"] if hunk.rewordings else []
    words = [(mark, show_whitespace(text) if hunk.kind == "whitespace" else text) for mark, text in hunk.words]
    return Diff(f"{'Part' if is_part else 'Hunk'} {hunk.id}", ", ".join(place), words, tag, evidence, is_part)


def abridged(whole: Diff) -> Diff:
    """A hunk short enough to leave room for the rest of an answer."""
    words: list[tuple[Literal["same", "removed", "added"], str]] = []
    room = _ABRIDGED_CHARACTERS
    for mark, text in whole.words:
        if mark == "same" and len(text) > 3 * _CONTEXT_CHARACTERS:
            text = (f"{text[:_CONTEXT_CHARACTERS]} … " if words else "… ") + text[-_CONTEXT_CHARACTERS:]
        # No run takes all the room, or a long removal would hide what replaced it.
        words.append((mark, clip(text, _ABRIDGED_CHARACTERS // 2)))
        room -= len(words[-1][1])
        if room < 0:
            break
    return whole._replace(words=words, evidence="shortened here" * (words != list(whole.words)), is_excerpt=True)


def noun_of(hunk: HunkRow) -> str:
    """What to call a hunk for someone who does not know the word."""
    if hunk.kind in ("setting", "file"):
        return hunk.kind
    is_sentence = re.fullmatch(r"(?:[^\n.!?。]|\.(?=\w))+[.!?。]", (hunk.after or hunk.before).strip())
    nouns = {"insert": "sentence", "delete": "deleted sentence", "reword": "reworded sentence"}
    return nouns.get(hunk.kind, "edit") if is_sentence else "edit"


def gist(hunk: HunkRow) -> str:
    """A hunk in a few words, for a table."""
    if hunk.kind == "file":
        return one_line(f"the whole of {hunk.file}", _GIST_CHARACTERS)
    if hunk.kind == "setting":
        return one_line(f"{hunk.heading}: {hunk.before} -> {hunk.after}", _GIST_CHARACTERS)
    text = hunk.after or hunk.before
    mark, start = hunk.words[0] if hunk.words else ("added", "")
    if hunk.kind == "reword" and mark == "same" and min(len(text), 2 * len(start)) > _GIST_CHARACTERS:
        # The start would crowd out the words that changed.
        context = start[-_GIST_CHARACTERS // 3 :].split(" ", 1)[-1]
        text = f"…{context}{text[len(start) :]}"
    sign = {"insert": "added", "delete": "removed", "move": "moved"}.get(hunk.kind, "now")
    return f"{sign}: {one_line(show_whitespace(text) if hunk.kind == 'whitespace' else text, _GIST_CHARACTERS)}"
