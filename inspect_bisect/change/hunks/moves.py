"""Sentences that leave one paragraph, string or file and turn up in another, where alignment cannot follow them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from . import prose
from .files import File
from .ledger import Ledger
from .owners import Owners
from .text import Passage, length, words
from .tree import Node

# A shorter sentence in two places may be chance.
_FEWEST_WORDS = 4
_MARKER_WORDS = 2


class _Sentence(NamedTuple):
    """A sentence of one version, and the edits that the other version lacks it for."""

    file: File
    passage: Passage
    edits: list[int]


def join_moves(ledger: Ledger, files: Sequence[File]) -> None:
    """Bind what takes a sentence away to what brings it back, so that no subset loses it or has it twice."""
    owners = Owners(ledger)
    by_words: defaultdict[tuple[str, ...], tuple[list[_Sentence], list[_Sentence]]] = defaultdict(lambda: ([], []))
    for file in files:
        for tree, in_bad in file.trees:
            for passage, found in _changed_sentences(tree, owners, file.name, in_bad):
                edits = [edit for edit in found if ledger.edits[edit].kind != "whitespace"]
                if edits and length(passage.chars) >= _FEWEST_WORDS:
                    by_words[tuple(words(passage.chars))][in_bad].append(_Sentence(file, passage, edits))
    moves = []
    for sources, targets in by_words.values():
        for source, target in zip(sources, targets, strict=False):
            if _travels_alone(ledger, source) and _travels_alone(ledger, target):
                moves.append((source.edits, target.edits))
            elif set(source.edits).isdisjoint(target.edits) and _is_unique(source) and _is_unique(target):
                ledger.bonds.append(source.edits + target.edits)
    _regroup(ledger, moves)


def _changed_sentences(node: Node, owners: Owners, file: str, in_bad: bool) -> Iterator[tuple[Passage, list[int]]]:
    if not (edits := owners.within(file, in_bad, node.passage)):
        return
    if node.shape == "sentence":
        yield node.passage, edits
    for child in prose.document(node.content, "").children if node.content else node.children:
        yield from _changed_sentences(child, owners, file, in_bad)


def _travels_alone(ledger: Ledger, sentence: _Sentence) -> bool:
    """Say whether a sentence's edits do nothing but insert or delete it."""
    edits = [ledger.edits[edit] for edit in sentence.edits]
    if sentence.file.presence or any(edit.kind not in ("insert", "delete") for edit in edits):
        return False
    carried = sum(length(passage.chars) for edit in edits for passage in edit.places[0])
    return carried <= length(sentence.passage.chars) + _MARKER_WORDS


def _is_unique(sentence: _Sentence) -> bool:
    """Tell a sentence from a stock phrase, such as the answer that several examples share."""
    source = sentence.passage.text.source
    return source.count(source[slice(*sentence.passage.extent)]) == 1


def _regroup(ledger: Ledger, moves: Sequence[tuple[list[int], list[int]]]) -> None:
    """Make each run of sentences that moved together a hunk, apart from the text that came or went around it."""
    moved = {edit for source, target in moves for edit in source + target}
    for edit in moved:
        ledger.edits[edit].kind = "move"
    ledger.groups = [[edit for edit in group if edit not in moved] for group in ledger.groups]
    starts = {(source[0], target[0]) for source, target in moves}
    for source, target in moves:
        ledger.bonds.append(source + target)
        if (source[-1] + 1, target[-1] + 1) in starts:
            ledger.groups.append([source[-1], source[-1] + 1])
