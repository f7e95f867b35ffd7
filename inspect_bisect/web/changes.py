"""Hunks to show, and to commit."""

from collections.abc import Mapping
from functools import lru_cache

from ..change.hunks import TextChange, split_change
from ..report.safety import one_line
from ..report.wording.hunks import diff, gist
from ..results import HunkRow
from ..results.rows import hunk_row
from ..store.history import CommitDraft
from ..store.requests import Repository, changed_files

_SUBJECT_CHARACTERS = 72


@lru_cache(maxsize=128)
def change_between(repository: Repository, good: str, bad: str) -> TextChange:
    """How the prompts changed from one commit to another."""
    names = [name for name in changed_files(repository.root, good, bad) if repository.is_prompt(name)]
    return split_change(repository.texts(good, names), repository.texts(bad, names))


def hunk_rows(change: TextChange) -> list[HunkRow]:
    return [hunk_row(hunk) for hunk in change.hunks]


def commit_each_hunk(old: Mapping[str, str], new: Mapping[str, str]) -> list[CommitDraft]:
    change = split_change(old, new)
    return [
        CommitDraft(
            f"{one_line(gist(row), _SUBJECT_CHARACTERS)}\n\n{one_line(diff(row).place)}\n",
            change.render(range(1, stop + 1)),
        )
        for stop, row in enumerate(hunk_rows(change), 1)
    ]
