"""Tells a file that the task has no use for, such as a README, from one that it uses in a form that no swap finds."""

import re
import sys
from collections.abc import Iterable
from functools import cache
from itertools import takewhile
from pathlib import PurePath
from typing import Any

from ..change.change import Change
from ..evals.evaluator import Evaluator
from ..evals.journal import Bookmark

_PHRASE_WORDS = 4
# A task that loads a whole folder opens these too.
_FOR_PEOPLE = re.compile(r"(readme|changelog|changes|history|licen[cs]e|notes|contributing)\b", re.I)
_listeners: set["Usage"] = set()


class Usage:
    """The signs that a task uses each changed file.

    Attributes:
        used: The files that it has opened, or whose words it has sent in any form.
    """

    def __init__(self, change: Change) -> None:
        good, bad = ({**change.versions.unchanged, **side} for side in (change.text.good, change.text.bad))
        self._versions = {file: (good.get(file, ""), bad.get(file, "")) for file in good | bad}
        self._names = {PurePath(file).name for file in self._versions if not _FOR_PEOPLE.match(PurePath(file).name)}
        self.used: set[str] = set(self._versions if change.versions.logs else ())

    def listen(self) -> None:
        if len(self._versions) > 1:
            _hook_opens()
            _listeners.add(self)

    def close(self) -> None:
        _listeners.discard(self)

    def hear(self, path: PurePath) -> None:
        """The task may read a copy of the folder, so a path stands for the files that it ends most like."""
        if path.name in self._names:
            fits = {file: _shared_ending(PurePath(file), path) for file in self._versions}
            self.used |= {file for file, fit in fits.items() if fit == max(fits.values())}

    def read(self, requests: Iterable[str]) -> None:
        """Look for each file's own phrases, whatever their case, spacing and punctuation."""
        sent = f" {' '.join(_words(' '.join(requests)))} "
        phrases = {file: [*map(_phrases, texts)] for file, texts in self._versions.items()}
        for file, (good, bad) in phrases.items():
            others = {phrase for name, sides in phrases.items() if name != file for side in sides for phrase in side}
            held = {phrase for phrase in (good | bad) - others if good != bad and phrase in sent}
            if held & (good ^ bad) or 2 * len(held) > len((good & bad) - others):
                self.used.add(file)

    def unused(self, evaluator: Evaluator) -> dict[str, str]:
        """The changed pieces of the files that show no sign of use, each with its file."""
        pieces, unsent = evaluator.runner.pieces, evaluator.unsent_pieces()
        for file in sorted(self.used) if unsent else ():  # A resumed command runs no sample that it has a draw of.
            if f"uses {file}" not in evaluator.journal.bookmarks:
                evaluator.journal.append(Bookmark(bookmark=f"uses {file}"))
        files = {piece: max(filter(piece.startswith, self._versions), key=len, default="") for piece in pieces}
        in_use = {"", *(file for piece, file in files.items() if piece not in unsent)}
        in_use |= {name.removeprefix("uses ") for name in evaluator.journal.bookmarks}
        return {piece: file for piece, file in files.items() if file not in in_use}


def _shared_ending(one: PurePath, other: PurePath) -> int:
    return sum(takewhile(bool, map(str.__eq__, reversed(one.parts), reversed(other.parts))))


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"\\[nrt]", " ", text).casefold())


def _phrases(text: str) -> set[str]:
    words = _words(text)
    starts = range(max(len(words) - _PHRASE_WORDS, 0) + 1) if words else ()
    return {f" {' '.join(words[start : start + _PHRASE_WORDS])} " for start in starts}


@cache
def _hook_opens() -> None:
    """An audit hook cannot be removed, so one serves every command of the process."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], str | PurePath):
            for listener in tuple(_listeners):
                listener.hear(PurePath(arguments[0]))

    sys.addaudithook(hook)
