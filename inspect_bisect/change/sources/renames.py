"""Which added file is a removed one under a new name."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import product
from pathlib import Path, PurePosixPath

from ...text_files import NotText
from ..hunks.formats import is_structured
from ..hunks.text import words
from .files import SourceFile, files_in_commit, files_on_disk, prompt_text
from .git import git_text, resolve_commit

ALIKE = 0.5
"""Two files that share this much of their words are versions of each other."""


def likeness(one: str, other: str) -> float:
    """The share of their words that two texts have in common."""
    return _shared(set(words(one)), set(words(other)))


def find_renames(old: Mapping[str, SourceFile], new: Mapping[str, SourceFile]) -> dict[str, str]:
    """The old name of each renamed file, by its new name.

    A removed and an added file are one file if their words are alike, or if their names differ only in their digits
    or folders, as `v1.md` and `v2.md` do.
    """
    if old.keys() <= new.keys() or new.keys() <= old.keys():
        return {}
    removed, added = _words_of(old, new), _words_of(new, old)
    candidates = [
        (_shared(removed[was], added[now]) + ALIKE * (_shape(was) == _shape(now)), was, now)
        for was in removed
        for now in added
        if _format(was) == _format(now)
    ]
    renames: dict[str, str] = {}
    for score, was, now in sorted(candidates, key=lambda candidate: (-candidate[0], candidate[1:])):
        if score >= ALIKE and now not in renames and was not in renames.values():
            renames[now] = was
    return renames


def with_new_names(
    good: Mapping[str, str], bad: Mapping[str, str], renames: Mapping[str, str]
) -> dict[str, str] | None:
    """The good version's files under their new names.

    Lines that refer to a file get the new name too, since every subset of hunks must find the file. It is None if code
    seems to build a name, so that such lines cannot be told from edits.
    """
    new_names = {was: now for now, was in renames.items()}
    files = {new_names.get(name, name): text for name, text in good.items()}
    edited = [name for name in files if bad.get(name, files[name]) != files[name]]
    for (was, now), name in product(new_names.items(), edited):
        files[name] = _with_new_name(name, files[name], bad[name], was, now)
    code = product(new_names.items(), filter(is_structured, edited))
    return None if any(_builds_name(files[name], bad[name], *pair) for pair, name in code) else files


def earlier_names(repo: Path, tip: str, path: str) -> Iterator[tuple[str, str]]:
    """Each earlier name of a file or folder, latest first, with the last commit that has it under that name."""
    while True:
        commits = git_text("rev-list", "--topo-order", tip, "--", f":(literal){path}", cwd=repo).split()
        parent = resolve_commit(f"{commits[-1]}^", repo) if commits else tip
        if parent is None:
            return
        old = files_in_commit(repo, parent, parent)
        if commits:
            new = files_in_commit(repo, commits[-1], commits[-1])
        else:  # The rename is not committed yet.
            new = {name: file for name, file in old.items() if (repo / name).exists()}
            new |= {str(PurePosixPath(path, name)): file for name, file in files_on_disk(repo / path).items()}
        if (was := _old_path(path, find_renames(old, new), old.keys() & new.keys())) is None:
            return
        yield was, parent
        path, tip = was, parent


def _old_path(path: str, renames: Mapping[str, str], kept: set[str]) -> str | None:
    """A folder was renamed if a file in it comes from the same place in a folder that is gone."""
    for now, was in renames.items():
        inside = now.removeprefix(path)
        if (now == path or now.startswith(f"{path}/")) and was.endswith(inside):
            folder = was.removesuffix(inside)
            if not any(name.startswith(f"{folder}/") for name in kept):
                return folder
    return None


def _words_of(files: Mapping[str, SourceFile], others: Mapping[str, SourceFile]) -> dict[str, set[str]]:
    found = {}
    for name in files.keys() - others.keys():
        with suppress(NotText):
            found[name] = set(words(prompt_text(files[name])))
    return found


def _shared(one: set[str], other: set[str]) -> float:
    return 2 * len(one & other) / (len(one) + len(other) or 1)


def _shape(name: str) -> str:
    return re.sub(r"[-_. ]?v?\d+", "", PurePosixPath(name).name)


def _format(name: str) -> str:
    return PurePosixPath(name).suffix.lower().replace(".yml", ".yaml") if is_structured(name) else "text"


def _with_new_name(file: str, good: str, bad: str, was: str, now: str) -> str:
    """A good text with the new name wherever it has the old one, as a path, a module or a quoted stem."""
    old, new = PurePosixPath(was), PurePosixPath(now)
    sizes = range(max(len(old.parts), len(new.parts)), 0, -1)
    spellings = [("/".join(old.parts[-size:]), "/".join(new.parts[-size:])) for size in sizes]
    if is_structured(file):
        bare = [(one.removesuffix(old.suffix), other.removesuffix(new.suffix)) for one, other in spellings]
        spellings += [(f"{quote}{old.stem}{quote}", f"{quote}{new.stem}{quote}") for quote in "\"'"]
        spellings += [
            (lead + one.replace("/", "."), lead + other.replace("/", "."))
            for one, other in bare * (old.suffix == ".py")
            for lead in ("from ", "from .", "import ")
        ]
    for one, other in spellings:
        if one != other and _whole(other).search(bad) and not _whole(one).search(bad):
            good = _whole(one).sub(other.replace("\\", r"\\"), good)
    return good


def _whole(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w-]){re.escape(name)}(?![\w-])")


def _builds_name(good: str, bad: str, was: str, now: str) -> bool:
    """Whether code lost a part of the old name and gained one of the new, as `VERSION = 1` to `VERSION = 2` does."""

    def parts(text: str) -> set[str]:
        return set(re.findall(r"\d+|[^\W\d_]+", text))

    good_lines, bad_lines = set(good.splitlines()), set(bad.splitlines())
    old, new = parts("\n".join(good_lines - bad_lines)), parts("\n".join(bad_lines - good_lines))
    return bool((parts(was) - parts(now)) & (old - new) and (parts(now) - parts(was)) & (new - old))
