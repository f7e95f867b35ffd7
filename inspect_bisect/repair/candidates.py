"""The candidates that need no writer: the user's own, and partial reverts."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal

from ..change.hunks import Files, HunkId, TextChange
from ..change.hunks.formats import format_of
from ..change.hunks.prose import document
from ..change.sources import read_prompt
from ..errors import BisectError
from .edits import edit_size, styled

MAX_PARTIAL_REVERTS = 6


@dataclass(frozen=True)
class Candidate:
    """A prompt that may mend the regression.

    Attributes:
        source: What the user knows it by. For a file of theirs, its path as they gave it.
        origin: Who made it.
        files: The files that the change or the candidate edits, named as in the bad version.
    """

    source: str
    origin: Literal["user", "writer", "partial_revert"]
    files: Files


def read_candidate(source: str, bad: Files, unchanged: Files) -> Candidate:
    """Read a file or a folder, and put each of its files in place of the bad prompt's file of that name.

    If the change is in one file, a single file takes its place whatever it is called. `unchanged` holds the prompt's
    other files.
    """
    given, known = read_prompt(source), {**unchanged, **bad}
    if len(given) == len(bad) == 1 and Path(*given).name not in {Path(name).name for name in unchanged}:
        names = list(bad)
    else:
        names = [_counterpart(name, known, source) for name in given]
    replaced = {name: styled(text, known[name]) for name, text in zip(names, given.values(), strict=True)}
    return Candidate(source, "user", {**bad, **{k: text for k, text in replaced.items() if text != unchanged.get(k)}})


def _counterpart(name: str, bad: Files, source: str) -> str:
    """The bad prompt's file whose path ends most like `name`."""
    parts = Path(name).parts
    for length in range(1, len(parts) + 1):
        matches = [known for known in bad if PurePosixPath(known).parts[-length:] == parts[-length:]]
        if len(matches) == 1:
            return matches[0]
    raise BisectError(
        f"It is unclear which file {name} of --candidate {source} replaces. Give it the name of one of the prompt's "
        f"files: {', '.join(sorted(bad))}."
    )


def partial_reverts(
    change: TextChange, culprits: Sequence[int], revert: Collection[int], parts_at_fault: Collection[HunkId] = ()
) -> list[Candidate]:
    """Ways to take out less of the culprits than the revert does, or another of them. The likeliest come first.

    Args:
        change: The hunks.
        culprits: The text hunks that harm.
        revert: The fewest of them to take out.
        parts_at_fault: The hunks of a block, and the parts of large hunks, that the harm was narrowed down to.
    """
    parts: dict[int, list[HunkId]] = {
        number: [part.id for part in change.parts(number)] or [number] for number in culprits
    }
    every = [part for number in culprits for part in parts[number]]
    reverted = [part for number in culprits if number in revert for part in parts[number]]

    written = _sentences(change.good) | _sentences(change.bad)
    whole_revert = change.render(change.all - set(revert))

    def candidate(removed: Sequence[HunkId]) -> Candidate | None:
        subset = (change.all - set(culprits)) | (set(every) - set(removed))
        if not removed or removed == reverted or change.problem(subset):
            return None
        files = change.render(subset)
        # Part of a sentence may score well, but nobody would ship "Open with a warm."
        if not _sentences(files) <= written or not edit_size(whole_revert, files):
            return None
        return Candidate(f"revert of {', '.join(map(str, removed))}", "partial_revert", files)

    narrowed = [
        part
        for number in culprits
        if number in revert
        for part in [each for each in parts[number] if each in parts_at_fault] or parts[number]
    ]
    at_fault = [part for number in culprits for part in parts[number] if {number, part} & set(parts_at_fault)]
    singly = [[part] for part in every]
    all_but_one = [[part for part in reverted if part != kept] for kept in reverted]
    others = sorted(filter(None, map(candidate, singly + all_but_one)), key=lambda c: edit_size(change.bad, c.files))
    by_source = {each.source: each for each in (candidate(at_fault), candidate(narrowed), *others) if each}
    return list(by_source.values())[:MAX_PARTIAL_REVERTS]


def _sentences(files: Files) -> set[str]:
    trees = [format_of(name, text).parse(text) for name, text in files.items() if text]
    trees += [document(node.content, node.heading) for tree in trees for node in tree.strings() if node.content]
    return {node.key for tree in trees for node in tree.walk() if node.shape == "sentence"}
