"""The files that changed between two commits."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ...errors import BisectError
from ...text_files import NotText
from ..hunks.change import MAX_CHARACTERS, MAX_HUNKS
from ..hunks.formats import format_of
from .files import SourceFile, files_in_commit, prompt_text, same_content
from .git import git_text
from .renames import find_renames
from .revisions import Revisions

_MOST_FILES_TO_SPLIT = 50
_NOT_PROMPTS = {
    **dict.fromkeys(("*.jsonl", "*.ndjson", "*.csv", "*.tsv"), "a data file"),
    **dict.fromkeys(("*.lock", "*-lock.json", "*-lock.yaml", "*-lock.yml", "pylock*.toml", "go.sum"), "a lock file"),
}


def kind_of_file(name: str) -> str | None:
    """What a file is, if its name shows that it is no prompt."""
    return next((kind for glob, kind in _NOT_PROMPTS.items() if PurePosixPath(name.lower()).match(glob)), None)


class ChangedFiles(NamedTuple):
    """What differs between two commits.

    Attributes:
        good: The text of each file that is to be split into hunks.
        bad: Likewise.
        renames: The old name of each of those that was renamed, by its new one.
        whole: Both versions of each other file that is part of the question. None stands for no file.
        named: The changed files that the user calls prompts.
        outside: The changed files that `--path` leaves out of the question.
    """

    good: dict[str, str]
    bad: dict[str, str]
    renames: dict[str, str]
    whole: dict[str, tuple[SourceFile | None, SourceFile | None]]
    named: frozenset[str]
    outside: list[str]


def read_changes(
    history: Revisions, paths: Sequence[str], prompts: Sequence[str] = (), also: Collection[str] = ()
) -> ChangedFiles:
    """The changes under `paths`. Every text file is split, unless some `prompts` changed: then those and `also` are.

    A renamed file that is in `also` is an added file, beside a removed one.
    """
    old, new = (files_in_commit(history.repo, sha[:7], sha) for sha in (history.good, history.bad))
    changed = [name for name in sorted(old | new) if _version(old.get(name)) != _version(new.get(name))]
    under = {path: _changed_under(history, path) for path in paths or prompts}
    for path in (path for path in paths if not under[path]):
        raise BisectError(
            f"Nothing under --path {path} differs between {history.good[:7]} and {history.bad[:7]}. "
            "Check the path, which starts at the current folder."
        )
    named, renames = {name for names in under.values() for name in names}, {}
    if not named or named & (old.keys() ^ new.keys()):
        renames = find_renames(*({name: side[name] for name in side if not kind_of_file(name)} for side in (old, new)))
    moved = {name for pair in renames.items() if named.intersection(pair) for name in pair}
    named |= moved
    inside = [name for name in changed if name in named or not paths]
    # To follow a prompt's new name, the code that names it must be read too.
    splits_all = moved or not (named or (prompts and len(inside) > _MOST_FILES_TO_SPLIT))
    to_split = [name for name in inside if splits_all or name in named or name in also]
    texts: dict[str, list[str | None]] = {}
    for name in (name for name in to_split if not same_content(old.get(name), new.get(name))):
        is_named = _is_named(history.repo / name, paths or prompts)
        try:
            if is_named or not kind_of_file(name):
                texts[name] = [prompt_text(side[name]) if name in side else None for side in (old, new)]
        except NotText:
            if is_named:
                raise
    for name in _unsplittable({name: ends for name, ends in texts.items() if name not in named}, also):
        del texts[name]
    good, bad = ({name: text for name, ends in texts.items() if (text := ends[end]) is not None} for end in (0, 1))
    renames = {now: was for now, was in renames.items() if now in bad and was in good and now not in also}
    whole = {name: (old.get(name), new.get(name)) for name in inside if name not in texts}
    return ChangedFiles(good, bad, renames, whole, frozenset(named), sorted({*changed} - {*inside}))


def _version(file: SourceFile | None) -> tuple[str | None, str] | None:
    return file and (file.sha, file.mode)


def _unsplittable(texts: Mapping[str, Sequence[str | None]], first: Collection[str]) -> Iterator[str]:
    """A file that nobody called a prompt must not stop a command, though it does not parse or is one of too many."""
    characters, lines = MAX_CHARACTERS // 2, MAX_HUNKS // 2
    for name in sorted(texts, key=lambda name: (name not in first, sum(len(text or "") for text in texts[name]))):
        old, new = (text or "" for text in texts[name])
        characters -= max(len(old), len(new))
        lines -= (Counter(new.splitlines()) - Counter(old.splitlines())).total() if old else 1
        if min(characters, lines) < 0 or any(
            "syntax" in format_of(name, text)[1](text) for text in texts[name] if text
        ):
            yield name


def _changed_under(history: Revisions, path: str) -> list[str]:
    names = git_text("diff-tree", "-r", "-z", "--name-only", history.good, history.bad, "--", path, cwd=Path.cwd())
    return names.split("\0")[:-1]


def _is_named(file: Path, paths: Sequence[str]) -> bool:
    """Whether a path or a pattern names the file itself, and not just a folder above it."""
    return any(Path(path).resolve() == file or ("*" in path and file.match(path)) for path in paths)
