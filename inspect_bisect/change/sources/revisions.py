"""The history between two commits."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from .git import GitError, git, git_text
from .renames import earlier_names

_BLAME_HEADER = re.compile(r"([0-9a-f]{40,64}) \d+ (\d+)(?: \d+)?")


class CommitTitle(NamedTuple):
    """A commit, by its short sha and subject."""

    sha: str
    subject: str


@dataclass(frozen=True)
class Revisions:
    """Two commits, by their full shas, of the repository whose top level is `repo`."""

    repo: Path
    good: str
    bad: str

    def commit_of(self, file: str, good_lines: Iterable[int], bad_lines: Iterable[int]) -> CommitTitle | None:
        """The commit that last changed most of an edit's lines, which count from 1. A deletion has no bad lines."""
        shas = [sha for line in bad_lines if (sha := _added_by(self, file).get(line, "")) in self._commits] or [
            sha for line in good_lines if (sha := _removed_by(self, file).get(line, ""))
        ]
        return self._commits[Counter(shas).most_common(1)[0][0]] if shas else None

    def export(self, folder: Path) -> None:
        """Write the bad commit's files to a scratch folder, leaving the repository as it is."""
        folder.mkdir(parents=True, exist_ok=True)
        # `git archive` would drop export-ignore files, so check out through an index of our own.
        with TemporaryDirectory() as scratch:
            env = {
                "GIT_DIR": git_text("rev-parse", "--absolute-git-dir", cwd=self.repo),
                "GIT_INDEX_FILE": str(Path(scratch, "index")),
                "GIT_WORK_TREE": str(folder.resolve()),
            }
            git("read-tree", "--no-sparse-checkout", self.bad, cwd=folder, env=env)
            git("checkout-index", "--all", "--force", cwd=folder, env=env)

    @cached_property
    def _commits(self) -> dict[str, CommitTitle]:
        rows = _lines(self, "rev-list", "--no-commit-header", "--format=%H %h %s", f"{self.good}..{self.bad}", "--")
        return {sha: CommitTitle(short, subject) for sha, short, subject in (row.split(" ", 2) for row in rows)}


@lru_cache(maxsize=64)
def _added_by(history: Revisions, file: str) -> dict[int, str]:
    """The commit that last changed each line of the bad version."""
    rows = _lines(history, "blame", "--porcelain", f"{history.good}..{history.bad}", "--", file)
    return {int(found[2]): found[1] for row in rows if (found := _BLAME_HEADER.fullmatch(row))}


@lru_cache(maxsize=64)
def _removed_by(history: Revisions, file: str) -> dict[int, str]:
    """The latest commit that removed each line of the good version, which is known by its text."""
    options = "--follow", "--patch", "--unified=0", "--no-color", "--no-show-signature", "--format=commit %H"
    remover: dict[str, str] = {}
    for row in _lines(history, "log", *options, f"{history.good}..{history.bad}", "--", f":(literal){file}"):
        if row.startswith("commit "):
            sha = row.removeprefix("commit ")
        elif row.startswith("-") and row[1:].strip():
            remover.setdefault(row[1:], sha)
    names = chain([file], (name for name, _ in earlier_names(history.repo, history.bad, file)))
    lines = next(filter(None, (_lines(history, "cat-file", "blob", f"{history.good}:{name}") for name in names)), [])
    return {number: remover[line] for number, line in enumerate(lines, 1) if line in remover}


def _lines(history: Revisions, *command: str) -> list[str]:
    try:
        output = git(*command, cwd=history.repo).decode(errors="replace")
    except GitError:  # The file is absent at that end.
        return []
    return output.removesuffix("\n").split("\n") if output else []
