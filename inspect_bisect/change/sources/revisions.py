"""The history between two commits."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ..hunks import Hunk
from ..hunks.text import squeeze, unescape
from .git import GitError, blame, git, git_text, read_blobs
from .renames import ALIKE, likeness

_SENTENCE_END = re.compile(r"(?<=[.!?])\s|(?<=[。！？])|\n(?=\s*(?:\n|[^\w\s]|\d+[.)]))")


class CommitTitle(NamedTuple):
    """A commit, by its short sha and subject."""

    sha: str
    subject: str


class _Text:
    """A version of a file, in which a sentence is found however it is wrapped or escaped."""

    def __init__(self, content: bytes) -> None:
        self._text = unescape(content.decode(errors="replace"))
        self._squeezed = squeeze(self._text)

    def count(self, sentence: str) -> int:
        return self._squeezed.count(squeeze(sentence))

    def wording_of(self, sentence: str, other: "_Text") -> str | None:
        """This version's own wording of a sentence of the other's."""
        own = (each for each in self._sentences - other._sentences if not other.count(each))
        best = max(sorted(own), key=lambda each: likeness(each, sentence), default="")
        return best if likeness(best, sentence) >= ALIKE else None

    @cached_property
    def _sentences(self) -> set[str]:
        return set(_sentences(self._text))


@dataclass(frozen=True)
class Revisions:
    """Two commits, by their full shas, of the repository whose top level is `repo`."""

    repo: Path
    good: str
    bad: str

    def commits_of(self, hunk: Hunk) -> list[CommitTitle]:
        """The commit that brought a hunk, and then those that have reworded it since."""
        edits = _edits(self, hunk.file) if self._commits else []
        if hunk.after:
            shas = _trace(hunk.after, hunk.before, edits)[::-1]
        else:  # A deletion is an insertion with time reversed. What it had been reworded to no longer matters.
            shas = _trace(hunk.before, "", [(sha, new, old) for sha, old, new in reversed(edits)])[-1:]
        if not shas and hunk.bad_lines and self._commits:  # Text was moved or spaced, or a merge resolved a conflict.
            blamed = _blamed(self, hunk.file)
            shas = [sha for sha, _ in Counter(filter(None, map(blamed.get, hunk.bad_lines))).most_common(1)]
        return [self._commits[sha] for sha in shas]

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
        """None at all if a shallow clone ends inside the range, since its first commit would get the blame."""
        revisions = f"{self.good}..{self.bad}"
        if _lines(self, "rev-list", "--max-parents=0", revisions, "--"):
            return {}
        rows = _lines(self, "rev-list", "--no-commit-header", "--format=%H %h %s", revisions, "--")
        return {sha: CommitTitle(short, subject) for sha, short, subject in (row.split(" ", 2) for row in rows)}


def _trace(text: str, original: str, edits: Iterable[tuple[str, _Text, _Text]]) -> list[str]:
    """The commits that made a text out of its original, through any wordings between. Both lists are latest first."""
    shas, sentences, known = [], _sentences(unescape(text)), set(map(squeeze, _sentences(unescape(original))))
    for sha, old, new in edits:
        if not (sentences := [each for each in sentences if squeeze(each) not in known]):
            break
        if written := [each for each in sentences if new.count(each) > old.count(each)]:
            shas.append(sha)
            earlier = filter(None, (old.wording_of(each, new) for each in written))
            sentences = [*(each for each in sentences if each not in written), *earlier]
    return shas


def _sentences(text: str) -> list[str]:
    return [each for each in _SENTENCE_END.split(text) if each.strip()]


@lru_cache(maxsize=16)
def _edits(history: Revisions, file: str) -> list[tuple[str, _Text, _Text]]:
    """Each commit that changed a file, the latest first, with the file before and after it."""
    options = "--follow", "--topo-order", "--no-merges", "--raw", "--no-abbrev", "--no-show-signature", "--format=%H"
    rows = [
        row
        for row in _lines(history, "log", *options, f"{history.good}..{history.bad}", "--", f":(literal){file}")
        if row
    ]
    edits = [(sha, *row.split()[2:4]) for sha, row in pairwise(rows) if row[0] == ":" != sha[0]]
    blobs = list({blob for _, *both in edits for blob in both})
    texts = dict(zip(blobs, map(_Text, read_blobs(history.repo, blobs)), strict=True))
    return [(sha, texts[old], texts[new]) for sha, old, new in edits]


@lru_cache(maxsize=16)
def _blamed(history: Revisions, file: str) -> dict[int, str]:
    try:
        shas = blame(history.repo, file, f"{history.good}..{history.bad}")
    except GitError:  # The file has another name in that commit.
        return {}
    return {line: sha for line, sha in enumerate(shas, 1) if sha in history._commits}


def _lines(history: Revisions, *command: str) -> list[str]:
    return git(*command, cwd=history.repo).decode(errors="replace").split("\n")[:-1]
