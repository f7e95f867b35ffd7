"""Tells whether a request holds a changed file's words, whatever their case, spacing and punctuation."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from .change import Change

_PHRASE_WORDS = 4
_FOR_PEOPLE = re.compile(r"(readme|changelog|licen[cs]e|contributing)\b", re.I)


def is_for_people(file: str) -> bool:
    """Whether a file's name says that it is no prompt, though it may lie among prompts."""
    return bool(_FOR_PEOPLE.match(PurePosixPath(file).name))


class Quotes:
    """Each changed file's own phrases. A file is quoted if a request holds most of them, or one that was edited.

    Among the files of two revisions the latter holds only for prompts, since a test or a manual may well quote one.
    """

    def __init__(self, change: Change) -> None:
        versions, self._phrases = change.versions, dict[str, tuple[set[str], set[str]]]()
        good, bad = ({**versions.unchanged, **side} for side in (change.text.good, change.text.bad))
        sides = {file: (_phrases(good.get(file, "")), _phrases(bad.get(file, ""))) for file in good | bad}
        for file in (file for file in sides if good.get(file) != bad.get(file)):
            is_prompt = file in versions.named or not versions.is_whole_revisions
            others = {phrase for name, both in sides.items() if name != file for side in both for phrase in side}
            old, new = (side - others for side in sides[file])
            self._phrases[file] = (old & new or old | new), (old ^ new if is_prompt else set())

    @property
    def files(self) -> set[str]:
        """The files that are long enough to be found."""
        return {file for file, (own, _) in self._phrases.items() if own}

    def first_found_in(self, requests: Iterable[str]) -> list[str]:
        """The files that these texts quote, and that no earlier ones did."""
        if not self._phrases:
            return []
        sent = _phrases(" ".join(requests))
        found = [
            file for file, (own, edited) in self._phrases.items() if edited & sent or 2 * len(own & sent) > len(own)
        ]
        self._phrases = {file: phrases for file, phrases in self._phrases.items() if file not in found}
        return found


def _phrases(text: str) -> set[str]:
    words = re.findall(r"[^\W_]+", re.sub(r"\\[nrt]", " ", text).casefold())
    return {" ".join(words[start : start + _PHRASE_WORDS]) for start in range(len(words) - _PHRASE_WORDS + 1)}
