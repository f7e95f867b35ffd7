"""Tells a changed README, which the task has no use for, from a prompt that it should have sent."""

import re
from collections.abc import Iterable
from pathlib import PurePath

from ..change.change import Change
from ..evals.evaluator import Evaluator

_PHRASE_WORDS = 4
_FOR_PEOPLE = re.compile(r"(readme|changelog|licen[cs]e|contributing)\b", re.I)


class Usage:
    """The changed files that the task may use: all but those for people, unless it sends their words in any form."""

    def __init__(self, change: Change) -> None:
        good, bad = ({**change.versions.unchanged, **side} for side in (change.text.good, change.text.bad))
        self._versions = {file: (good.get(file, ""), bad.get(file, "")) for file in good | bad}
        self._used = {file for file in self._versions if not _FOR_PEOPLE.match(PurePath(file).name)}

    def read(self, requests: Iterable[str]) -> None:
        """Look for each file's own phrases, whatever their case, spacing and punctuation."""
        sent = f" {' '.join(_words(' '.join(requests)))} "
        phrases = {file: [*map(_phrases, texts)] for file, texts in self._versions.items()}
        for file, (good, bad) in phrases.items():
            others = {phrase for name, sides in phrases.items() if name != file for side in sides for phrase in side}
            held = {phrase for phrase in (good | bad) - others if good != bad and phrase in sent}
            if held & (good ^ bad) or 2 * len(held) > len((good & bad) - others):
                self._used.add(file)

    def unused(self, evaluator: Evaluator) -> dict[str, str]:
        """The changed pieces of the files that show no sign of use, each with its file."""
        pieces, unsent = evaluator.runner.pieces, evaluator.unsent_pieces()
        files = {piece: max(filter(piece.startswith, self._versions), key=len, default="") for piece in pieces}
        in_use = {"", *self._used, *(file for piece, file in files.items() if piece not in unsent)}
        return {piece: file for piece, file in files.items() if file not in in_use}


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"\\[nrt]", " ", text).casefold())


def _phrases(text: str) -> set[str]:
    words = _words(text)
    starts = range(max(len(words) - _PHRASE_WORDS, 0) + 1) if words else ()
    return {f" {' '.join(words[start : start + _PHRASE_WORDS])} " for start in starts}
