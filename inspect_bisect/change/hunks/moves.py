"""Sentences that leave one paragraph, string or file and turn up in another, where alignment cannot follow them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from . import prose
from .edit_index import EditIndex
from .edits import EditScript
from .files import ChangedFile
from .text import Passage, length, words
from .tree import Node

# A shorter sentence in two places may be chance.
_FEWEST_WORDS = 4
_MARKER_WORDS = 2


class _Sentence(NamedTuple):
    """A sentence of one version, and the edits that the other version lacks it for."""

    file: ChangedFile
    passage: Passage
    edits: list[int]


def join_moves(script: EditScript, files: Sequence[ChangedFile]) -> None:
    """Bind what takes a sentence away to what brings it back, so that no subset loses it or has it twice."""
    edit_index = EditIndex(script)
    by_words: defaultdict[tuple[str, ...], tuple[list[_Sentence], list[_Sentence]]] = defaultdict(lambda: ([], []))
    for file in files:
        for tree, in_bad in file.trees:
            for passage, found in _changed_sentences(tree, edit_index, file.name, in_bad):
                edits = [edit for edit in found if script.edits[edit].kind != "whitespace"]
                if edits and length(passage.chars) >= _FEWEST_WORDS:
                    by_words[tuple(words(passage.chars))][in_bad].append(_Sentence(file, passage, edits))
    moves = []
    for sources, targets in by_words.values():
        for source, target in zip(sources, targets, strict=False):
            if _travels_alone(script, source) and _travels_alone(script, target):
                moves.append((source.edits, target.edits))
            elif set(source.edits).isdisjoint(target.edits) and _is_unique(source) and _is_unique(target):
                script.inseparable.append(source.edits + target.edits)
    _regroup(script, moves)


def _changed_sentences(
    node: Node, edit_index: EditIndex, file: str, in_bad: bool
) -> Iterator[tuple[Passage, list[int]]]:
    if not (edits := edit_index.within(file, in_bad, node.passage)):
        return
    if node.shape == "sentence":
        yield node.passage, edits
    for child in prose.document(node.content, "").children if node.content else node.children:
        if child.passage.end - child.passage.start > _FEWEST_WORDS:
            yield from _changed_sentences(child, edit_index, file, in_bad)


def _travels_alone(script: EditScript, sentence: _Sentence) -> bool:
    """Say whether a sentence's edits do nothing but insert or delete it."""
    edits = [script.edits[edit] for edit in sentence.edits]
    if sentence.file.presence or any(edit.kind not in ("insert", "delete") for edit in edits):
        return False
    carried = sum(length(passage.chars) for edit in edits for passage in edit.places[0])
    return carried <= length(sentence.passage.chars) + _MARKER_WORDS


def _is_unique(sentence: _Sentence) -> bool:
    """Tell a sentence from a stock phrase, such as the answer that several examples share."""
    source = sentence.passage.text.source
    return source.count(source[slice(*sentence.passage.extent)]) == 1


def _regroup(script: EditScript, moves: Sequence[tuple[list[int], list[int]]]) -> None:
    """Make each run of sentences that moved together a hunk, apart from the text that came or went around it."""
    moved = {edit for source, target in moves for edit in source + target}
    for edit in moved:
        script.edits[edit].kind = "move"
    script.groups = [[edit for edit in group if edit not in moved] for group in script.groups]
    starts = {(source[0], target[0]) for source, target in moves}
    for source, target in moves:
        script.inseparable.append(source + target)
        if (source[-1] + 1, target[-1] + 1) in starts:
            script.groups.append([source[-1], source[-1] + 1])
