"""The history between two commits."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from .git import GitError, git, git_text

_BLAME_HEADER = re.compile(r"^([0-9a-f]{40,64}) (\d+) (\d+)(?: \d+)?$", re.MULTILINE)


class Commit(NamedTuple):
    """A commit, by its short sha and subject."""

    sha: str
    subject: str


class _Origin(NamedTuple):
    """The commit that `git blame` names for a line, and the line's number there."""

    sha: str
    line: int


@dataclass(frozen=True)
class Revisions:
    """Two commits of one repository.

    Attributes:
        repo: The top level of the work tree.
        good: The good commit's full sha.
        bad: The bad commit's full sha.
    """

    repo: Path
    good: str
    bad: str
    _added: dict[str, dict[int, str]] = field(default_factory=dict, init=False, repr=False, compare=False)
    _removed: dict[str, dict[int, str]] = field(default_factory=dict, init=False, repr=False, compare=False)

    def commit_of(self, file: str, good_lines: Iterable[int], bad_lines: Iterable[int]) -> Commit | None:
        """The commit in the range that brought an edit: the one that last changed most of its lines.

        Args:
            file: A path from the top level.
            good_lines: The lines that the edit replaces in the good version, from 1.
            bad_lines: The lines that it gives in the bad version. Empty for a pure deletion.
        """
        shas = [sha for line in bad_lines if (sha := self._added_by(file).get(line))] or [
            sha for line in good_lines if (sha := self._removed_by(file).get(line))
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
    def _commits(self) -> dict[str, Commit]:
        rows = self._rev_list("--no-commit-header", "--format=%H %h %s")
        return {sha: Commit(short, subject) for sha, short, subject in (row.split(" ", 2) for row in rows)}

    @cached_property
    def _children(self) -> dict[str, list[str]]:
        children: dict[str, list[str]] = {}
        for sha, *parents in map(str.split, self._rev_list("--reverse", "--topo-order", "--parents")):
            for parent in parents:
                children.setdefault(parent, []).append(sha)
        return children

    def _rev_list(self, *options: str) -> list[str]:
        output = git("rev-list", *options, f"{self.good}..{self.bad}", "--", cwd=self.repo)
        return output.decode(errors="replace").split("\n")[:-1]

    def _added_by(self, file: str) -> dict[int, str]:
        if file not in self._added:
            origins = self._blame(file, f"{self.good}..{self.bad}")
            self._added[file] = {line: origin.sha for line, origin in origins.items() if origin.sha in self._commits}
        return self._added[file]

    def _removed_by(self, file: str) -> dict[int, str]:
        if file not in self._removed:
            self._removed[file] = self._find_removals(file)
        return self._removed[file]

    def _find_removals(self, file: str) -> dict[int, str]:
        # A reverse blame names the last commit that held each line, and must start at an ancestor of the bad one.
        try:
            base = git_text("merge-base", self.good, self.bad, cwd=self.repo)
        except GitError:
            return {}
        last_seen = self._blame(file, "--reverse", f"{base}..{self.bad}")
        removers = {sha: self._next_change(file, sha) for sha in {origin.sha for origin in last_seen.values()}}
        removed = {line: remover for line, origin in last_seen.items() if (remover := removers[origin.sha])}
        if base == self.good:
            return removed
        at_base = self._blame(file, f"{base}..{self.good}")
        return {line: removed[there] for line, (sha, there) in at_base.items() if sha == base and there in removed}

    def _next_change(self, file: str, sha: str) -> str | None:
        for child in self._children.get(sha, []):
            if git("diff-tree", "-r", "--name-only", sha, child, "--", f":(literal){file}", cwd=self.repo):
                return child
        return None

    def _blame(self, file: str, *options: str) -> dict[int, _Origin]:
        try:
            output = git_text("blame", "--porcelain", *options, "--", file, cwd=self.repo)
        except GitError:  # The file is absent at that end.
            return {}
        return {int(line): _Origin(sha, int(there)) for sha, there, line in _BLAME_HEADER.findall(output)}
