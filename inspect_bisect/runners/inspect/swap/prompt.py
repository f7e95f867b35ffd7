"""A prompt of one or more files, and the swap of all of it in one sample's requests."""

import difflib
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePosixPath

from ....change.change import Change
from ....change.hunks import TextChange
from ....change.registries import fetch_all
from ....change.sources.recovered import LATER, Recovered
from ....text_files import with_lf
from .blocks import has_blocks
from .matching import PADDING, Match, Unswappable, pooled
from .pieces import BlockEdit, KeyPath, Piece, block_edits, is_chat, is_lines, is_tool, pieces_of, strings_in
from .request import OutgoingRequest, Turn

# A shorter string of a structured file, such as a label, could stand in a sample's own text by chance.
_DISTINCTIVE = 20
_SENTENCE = re.compile(r".*\w \w.*[.!?]$")  # Even a short one is distinctive.
_LIST_JOINERS = ("\n", "\n- ", "\n* ", "\n\n", " ", ", ", "")


class StoredText(str):
    """A source that comes from a file of results. That may be from anywhere, so it must not be run as code."""


class SwapTarget:
    """Both versions of a prompt, and the other texts that a task might send in their place.

    Args:
        change: The two versions.
        unchanged: The prompt's files that are the same in both.
        others: Further versions of each file. A task that sends one of these has it replaced too.
        longer: Texts that hold all of a file and more, by file and by where they are. Sending one is an error.
        recovered: What two logs show of the places where the files stand, and of the tools.

    Attributes:
        needs_no_swap: Whether a sample counts though it was sent no part of the prompt.
        block_edits: The hunks in a template's blocks, which some samples may never be sent.
        later: The changed pieces that two logs show only after a first request.
        versions_sent: By setup and file, the versions of a later message that the task itself has sent.
    """

    def __init__(
        self,
        change: TextChange,
        unchanged: Mapping[str, str],
        others: Mapping[str, Sequence[str]] | None = None,
        longer: Mapping[str, Mapping[str, str]] | None = None,
        recovered: Recovered | None = None,
    ) -> None:
        self.others, self.longer, self.recovered = others or {}, longer or {}, recovered or Recovered()
        good, bad = {**unchanged, **change.good}, {**unchanged, **change.bad}
        self.versions = {file: (good.get(file, ""), bad.get(file, "")) for file in good | bad}
        if self.recovered.stems:  # One agent's prompt may stand inside another's.
            self.versions = dict(sorted(self.versions.items(), key=lambda item: -max(map(len, item[1]))))
        pieces = [piece for file, texts in self.versions.items() for piece in pieces_of(file, *texts)]
        self.changed = [piece for piece in pieces if piece.good != piece.bad]
        self.unchanged, self._hunks = unchanged, change.hunks
        templates = [file for file, texts in self.versions.items() if any(map(has_blocks, texts))]
        self.block_edits = [
            edit
            for hunk in change.hunks
            if hunk.file in templates
            for without in [change.render(change.all - {hunk.id}).get(hunk.file, "")]
            for edit in block_edits(hunk.file, *self.versions[hunk.file], without)
        ]
        self.needs_no_swap = False
        self.source_type: type[str] = str
        self.later = {piece.name for piece in self.changed if piece.file.startswith(LATER)}
        self.versions_sent: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        same = [piece.good for piece in pieces if piece.good == piece.bad]
        same += [old for old, new in self.versions.values() if old == new]
        shortest = _DISTINCTIVE if self.changed else 1
        self.constant_texts = [value for value in same if isinstance(value, str) and len(value) >= shortest]
        self.constant_chats = [value for value in same if is_chat(value)]
        known = [
            *self.versions.items(),
            *self.others.items(),
            *((file, [*texts.values()]) for file, texts in self.longer.items()),
        ]
        self.chats = [chat for file, texts in known for text in texts for chat in _chats(file, text)]
        self.own_lines = {file: self._own_lines(file) for file, (old, new) in self.versions.items() if old != new}

    @classmethod
    def of(cls, change: Change) -> "SwapTarget":
        """A task that fetches its prompt from a registry may get any version, so all of them are looked for."""
        versions, others = change.versions, {}
        if prompt := versions.registered[1] or versions.registered[0]:
            texts = [each.text for each in fetch_all(prompt.reference) if each.is_chat == prompt.is_chat]
            others = {file: [text for text in reversed(texts) if len(text) >= _DISTINCTIVE] for file in versions.bad}
        target = cls(change.text, versions.unchanged, others, versions.longer, versions.recovered)
        only_settings = bool(versions.provider or change.tool_hunks) and not change.text.hunks
        target.needs_no_swap = only_settings or versions.sent_later
        target.source_type = StoredText if versions.results else str
        return target

    @property
    def pieces(self) -> list[str]:
        """The names of all that must be seen in a request for the whole change to be tested."""
        names = [*(piece.name for piece in self.changed), *dict.fromkeys(edit.name for edit in self.block_edits)]
        return [*names, *(edit.name for edit in self.recovered.tool_edits)]

    def _own_lines(self, file: str) -> tuple[set[str], set[str]]:
        """The lines that only this file has: all of them, and those that the change adds or removes."""
        old, new = (_lines(text) for text in self.versions[file])
        shared = {line for name, texts in self.versions.items() if name != file for line in _lines("\n".join(texts))}
        return (old | new) - shared, (old ^ new) - shared

    def is_constant_in(self, request: OutgoingRequest) -> bool:
        """Whether a request holds an unchanged part of the prompt."""
        return any(map(request.holds, self.constant_texts)) or any(map(request.holds_turns, self.constant_chats))

    def hunk_with(self, file: str, line: str) -> str:
        """The name of the hunk that adds or removes a line."""
        sides = ((hunk.id, side) for hunk in self._hunks if hunk.file == file for side in (hunk.before, hunk.after))
        found = (number for number, side in sides if line in side or any(each in line for each in _lines(side)))
        return next((f"hunk {number}" for number in found), "the change")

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

    prompt: SwapTarget
    files: Mapping[str, str]
    """The variant to send. It need not hold the files that are the same in both versions."""
    seen: set[str] = field(default_factory=set)
    """The names of the changed pieces that the sample has sent."""
    confirmed: bool = False
    """Whether it has sent any part of the prompt. A sample that uses only unchanged parts needs no swap."""
    setup: str = ""
    """Names the variant's settings, on which it may depend which version the task sends."""
    _swapped_at_source: set[str] = field(default_factory=set)
    _other_sent: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.confirmed |= self.prompt.needs_no_swap

    def source(self, source: str) -> str:
        """The variant of a file or string that a solver is about to render."""
        self._notice_other_versions(lambda file, text: len(text) * (_bare(text) == _bare(source)))
        for file, good, bad, variant in self._edited_files():
            if _bare(source) in (_bare(good), _bare(bad)):
                self._swapped_at_source.add(file)
                self._saw(file)
                return self.prompt.source_type(variant)
        for piece in (piece for edited in self._edited_files() for piece in _edited_pieces(*edited)):
            if source in (piece.good, piece.bad):
                self._swapped_at_source.add(piece.file)
                self._saw(piece.file, piece.path)
                return self.prompt.source_type(piece.variant)
        self.confirmed |= _bare(source) in map(_bare, self.prompt.constant_texts)
        return source

    def request(self, request: OutgoingRequest) -> None:
        """Swap every part of the prompt that the request holds."""
        request.separate_turns(self.prompt.chats)
        self._notice_other_versions(lambda file, text: request.weight_of(text, _chats(file, text)))
        for file, good, bad, variant in self._edited_files():
            if file in self._swapped_at_source:
                self._notice_rendered_blocks(request, file, variant)
                continue
            if stems := self.prompt.recovered.stems.get(file):
                self._swap_in_place(request, file, stems, variant)
                continue
            pieces = _edited_pieces(file, good, bad, variant)
            chats = [version for piece in pieces for version in (piece.good, piece.bad) if is_chat(version)]
            # Turns come first: a version that has none would match as text inside the other's system message.
            if not any(map(request.holds_turns, chats)) and request.swap_text(good, bad, variant):
                self._saw(file, writers=request.writers)
                continue
            usual = {piece.path for piece in pieces_of(file, good, bad)}
            for piece in pieces:
                request.writers = []
                if _swap_piece(request, piece):
                    self._saw(file, piece.path, request.writers)
                elif piece.path not in usual and any(map(request.holds, strings_in([piece.good, piece.bad]))):
                    raise Unswappable(
                        f"This variant adds or removes items in {piece.name}, and it is not known how the task would "
                        "send them. Commit both versions, and give two git revisions with --checkout."
                    )
        self.confirmed = self.confirmed or self.prompt.is_constant_in(request)
        self._look_for_unswapped_lines(request)

    def _swap_in_place(self, request: OutgoingRequest, file: str, stems: frozenset[str], variant: str) -> None:
        """Two logs can make two messages look like two versions of one. The task then sends both, and they stay."""
        good, bad = self.prompt.versions[file]
        is_message = not stems.isdisjoint(("system", "user", "assistant"))
        sent = self.prompt.versions_sent[self.setup, file]
        sent |= request.versions_in(stems, good, bad) if is_message else set()
        if len(sent) > 1:
            request.context.doubts.add(
                f"The task sends both {good.strip()[:80]!r} and {bad.strip()[:80]!r}. So they are two messages, and "
                f"not two versions of one. They were sent as they are, and the hunks of {file} were not tested."
            )
            self._swapped_at_source.add(file)
            self._saw(file)
            return
        whole = not is_message or min(len(good), len(bad)) < _DISTINCTIVE
        if request.swap_text(good, bad, variant, whole=whole, stems=stems):
            self._saw(file, writers=request.writers)

    def _notice_rendered_blocks(self, request: OutgoingRequest, file: str, variant: str) -> None:
        """The solver has rendered the variant itself. Where the branches that it took cannot be read, all count."""
        for edit in self._unseen_block_edits(file):
            pieces = pieces_of(file, *self.prompt.versions[file], variant)
            texts = [text for piece in pieces if piece.path == edit.path for text in strings_in(piece.variant)]
            matches = [match for text in filter(has_blocks, texts) for match in request.find(text)[:1]]
            if not matches or _changes_request(edit, pooled(matches)) is not False:
                self.seen.add(edit.name)

    def _notice_other_versions(self, weight: Callable[[str, str], int]) -> None:
        """One version may stand inside another, so the one that is sent is the one of which the most is found."""
        for file in {*self.prompt.others, *self.prompt.longer} - self._swapped_at_source:
            own = max(weight(file, text) for text in self.prompt.versions[file])
            for place, text in self.prompt.longer.get(file, {}).items():
                if weight(file, text) > own:
                    raise Unswappable(
                        f"The task sends {place}, which holds all of {file} and more. A score would not be that of "
                        f"{file}. Make the task use {file}, or give the prompt that it does use."
                    )
            other = max(self.prompt.others.get(file, ()), key=partial(weight, file), default="")
            if other and weight(file, other) > own:
                self._other_sent[file] = other

    def _look_for_unswapped_lines(self, request: OutgoingRequest) -> None:
        """A third version that holds one of the two, or a copy in another form, keeps its lines in every variant."""
        untouched, question = request.untouched(), request.context.input
        quoted = untouched.count(question)  # A template may quote a question that is also an example in the prompt.
        swapped = {piece.file for piece in self.prompt.changed if piece.name in self.seen}
        for file, (every, edited) in self.prompt.own_lines.items():
            lines = () if file in self._swapped_at_source else edited if file in swapped else every
            left = {line for line in lines if untouched.count(line) > quoted * question.count(line)}
            if example := min(left, default=None):
                request.context.doubts.add(
                    f"Some requests held this line of {file} outside either version of the prompt: {example[:80]!r}. "
                    "It could not be replaced there. "
                    "Check that the task sends one of the two versions unchanged."
                )
            if self.confirmed and (stray := min(left & edited, default=None)):
                raise Unswappable(
                    f"The task sends {stray[:80]!r} outside either version of {file}, where it cannot be replaced. So "
                    f"{self.prompt.hunk_with(file, stray)} cannot be tested. Make the task send one of the two "
                    "versions unchanged, or commit both and give two git revisions."
                )

    def _edited_files(self) -> Iterator[tuple[str, str, str, str]]:
        """Each file's name with its good, bad and variant text, unless all three are the same."""
        for file, (good, bad) in self.prompt.versions.items():
            good = self._other_sent.get(file, good)
            variant = self.files.get(file, self.prompt.unchanged.get(file, ""))
            if not good == bad == variant:
                yield file, good, bad, variant

    def _unseen_block_edits(self, file: str, path: KeyPath = ()) -> list[BlockEdit]:
        edits = (edit for edit in self.prompt.block_edits if edit.name not in self.seen)
        return [edit for edit in edits if (edit.file, edit.path[: len(path)]) == (file, path)]

    def _saw(self, file: str, path: KeyPath = (), writers: Sequence[Match] = ()) -> None:
        for edit in self._unseen_block_edits(file, path) if file not in self._swapped_at_source else ():
            if not writers or any(_changes_request(edit, writer) for writer in writers):
                self.seen.add(edit.name)
        self.seen |= {each.name for each in self.prompt.changed if (each.file, each.path[: len(path)]) == (file, path)}
        self.confirmed = True


def _changes_request(edit: BlockEdit, writer: Match) -> bool | None:
    """None if what would be sent with the edit, or without it, is not known."""
    try:
        return writer.write(edit.applied) != writer.write(edit.reverted)
    except Unswappable:
        return None


def _chats(file: str, text: str) -> list[list[Turn]]:
    return [piece.good for piece in pieces_of(file, text, text) if is_chat(piece.good)]


def _edited_pieces(file: str, good: str, bad: str, variant: str) -> list[Piece]:
    return [piece for piece in pieces_of(file, good, bad, variant) if not piece.good == piece.bad == piece.variant]


def _swap_piece(request: OutgoingRequest, piece: Piece) -> bool:
    good, bad, variant = piece.good, piece.bad, piece.variant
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
    return {line for line in map(_bare, text.splitlines()) if len(line) >= _DISTINCTIVE or _SENTENCE.match(line)}


def _bare(text: str) -> str:
    return with_lf(text).strip(PADDING)


def _overlap(one: str, other: str) -> float:
    words, others = set(one.split()), set(other.split())
    return len(words & others) / max(len(words | others), 1)
