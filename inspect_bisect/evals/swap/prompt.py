"""A prompt of one or more files, and the swap of all of it in one sample's requests."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any

from ...change.hunks import Change, Subset
from .matching import PADDING
from .pieces import Piece, is_chat, is_lines, is_tool, pieces_of
from .request import Request

# A shorter string of a structured file, such as a label, could stand in a sample's own text by chance.
_DISTINCTIVE = 20
_LIST_JOINERS = ("\n", "\n- ", "\n* ", "\n\n", " ", ", ", "")


class Prompt:
    """Both versions of a prompt. `unchanged` holds its files that are the same in both."""

    def __init__(self, change: Change, unchanged: Mapping[str, str]) -> None:
        good, bad = {**unchanged, **change.good}, {**unchanged, **change.bad}
        self.versions = {file: (good.get(file, ""), bad.get(file, "")) for file in good | bad}
        pieces = [piece for file, texts in self.versions.items() for piece in pieces_of(file, *texts)]
        # Longer pieces go first, as a short one may stand inside a long one.
        self.changed = sorted((p for p in pieces if p.good != p.bad), key=lambda piece: -len(str(piece.bad)))
        same = [piece.good for piece in pieces if piece.good == piece.bad]
        same += [old for old, new in self.versions.values() if old == new]
        shortest = _DISTINCTIVE if self.changed else 1
        self.constant_texts = [value for value in same if isinstance(value, str) and len(value) >= shortest]
        self.constant_chats = [value for value in same if is_chat(value)]
        self.telltales = {file: self._telltales(file) for file, (old, new) in self.versions.items() if old != new}
        self.render = lru_cache(maxsize=64)(change.render)

    def _telltales(self, file: str) -> tuple[set[str], set[str]]:
        """The lines that only this file has: all of them, and those that the change adds or removes."""
        old, new = (_lines(text) for text in self.versions[file])
        shared = {line for name, texts in self.versions.items() if name != file for line in _lines("\n".join(texts))}
        return (old | new) - shared, (old ^ new) - shared

    def closest(self, sent: list[str]) -> str:
        """How the sent text that is most like either version differs from that version."""
        pairs = [(version, text) for texts in self.versions.values() for version in texts for text in sent]
        if not pairs:
            return "It sent no request."
        version, text = max(pairs, key=lambda pair: _overlap(*pair))
        lines = difflib.unified_diff(version.splitlines(), text.splitlines(), "your file", "sent", n=1, lineterm="")
        shown = text[:1500] if _overlap(version, text) < 0.3 else "\n".join(lines)[:1500]
        return f"The closest text that it did send:\n\n{shown}\n"


@dataclass
class Swap:
    """One sample's swap."""

    prompt: Prompt
    subset: Subset
    seen: set[str] = field(default_factory=set)
    """The names of the changed pieces that the sample has sent."""
    confirmed: bool = False
    """Whether it has sent any part of the prompt. A sample that uses only unchanged parts needs no swap."""
    _swapped_at_source: set[str] = field(default_factory=set)

    def source(self, source: str) -> str:
        """The variant of a file or string that a solver is about to render."""
        for file, (good, bad) in self.prompt.versions.items():
            if good != bad and _bare(source) in (_bare(good), _bare(bad)):
                self._swapped_at_source.add(file)
                self._saw_file(file)
                return self._text(file)
        for piece in self.prompt.changed:
            if source in (piece.good, piece.bad):
                self._swapped_at_source.add(piece.file)
                self._saw(piece)
                return str(piece.within(self._text(piece.file)))
        self.confirmed |= _bare(source) in map(_bare, self.prompt.constant_texts)
        return source

    def request(self, request: Request) -> None:
        """Swap every part of the prompt that the request holds."""
        for file, (good, bad) in self.prompt.versions.items():
            if file in self._swapped_at_source or good == bad:
                continue
            pieces = [piece for piece in self.prompt.changed if piece.file == file]
            chats = [version for piece in pieces for version in (piece.good, piece.bad) if is_chat(version)]
            # Turns come first: a version that has none would match as text inside the other's system message.
            if not any(map(request.holds_turns, chats)) and request.swap_text(good, bad, self._text(file)):
                self._saw_file(file)
                continue
            for piece in pieces:
                if _swap_piece(request, piece, piece.within(self._text(file))):
                    self._saw(piece)
        self._look_for_strays(request)
        self.confirmed = (
            self.confirmed
            or any(map(request.holds, self.prompt.constant_texts))
            or any(map(request.holds_turns, self.prompt.constant_chats))
        )

    def _look_for_strays(self, request: Request) -> None:
        """A third version that holds one of the two, or a copy in another form, keeps its lines in every variant."""
        untouched, question = request.untouched(), request.context.input
        quoted = untouched.count(question)  # A template may quote a question that is also an example in the prompt.
        swapped = {piece.file for piece in self.prompt.changed if piece.name in self.seen}
        for file, (every, edited) in self.prompt.telltales.items():
            lines = () if file in self._swapped_at_source else edited if file in swapped else every
            strays = (line for line in lines if untouched.count(line) > quoted * question.count(line))
            if stray := min(strays, default=None):
                request.context.doubts.add(
                    f"Some requests held a line of {file} outside either version, where it could not be swapped: "
                    f"{stray[:80]!r}. Check that the task sends one of the two versions as it is."
                )

    def _text(self, file: str) -> str:
        return self.prompt.render(self.subset).get(file, "")

    def _saw(self, piece: Piece) -> None:
        self.seen.add(piece.name)
        self.confirmed = True

    def _saw_file(self, file: str) -> None:
        self.seen |= {piece.name for piece in self.prompt.changed if piece.file == file}
        self.confirmed = True


def _swap_piece(request: Request, piece: Piece, variant: Any) -> bool:
    good, bad = piece.good, piece.bad
    if is_chat(good) and is_chat(bad):
        # An absent message has no text to find it by. Its place is known only for turns and for `system.*`.
        placed = (good or bad)[0]["role"] != "system" or PurePosixPath(piece.file).stem == "system"
        return request.swap_chat(good, bad, variant or [], may_be_absent=placed)
    if is_tool(good) and is_tool(bad):
        return is_tool(variant) and request.swap_tool(good, bad, variant)
    if is_lines(good) and is_lines(bad):
        return any(request.swap_text(*map(joiner.join, (good, bad, variant or []))) for joiner in _LIST_JOINERS)
    if isinstance(good, str | None) and isinstance(bad, str | None):
        short = min(len(text) for text in (good, bad) if text is not None) < _DISTINCTIVE
        return request.swap_text(good or "", bad or "", variant or "", whole=short)
    return False


def _lines(text: str) -> set[str]:
    return {line for line in map(_bare, text.splitlines()) if len(line) >= _DISTINCTIVE}


def _bare(text: str) -> str:
    return text.replace("\r\n", "\n").strip(PADDING)


def _overlap(one: str, other: str) -> float:
    words, others = set(one.split()), set(other.split())
    return len(words & others) / max(len(words | others), 1)
