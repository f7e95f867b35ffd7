"""Hunks to show, and to commit."""

from collections.abc import Mapping
from functools import lru_cache

from ..change.hunks import TextChange, split_change
from ..change.merging import as_saved, as_typed
from ..change.sources.files import files_in_commit, prompt_text
from ..report.safety import one_line
from ..report.wording.hunks import diff, gist
from ..results import HunkRow
from ..results.rows import hunk_row
from ..store.history import CommitDraft
from ..store.requests import Repository, changed_files
from ..store.requests.editing import name_now

_SUBJECT_CHARACTERS = 72


def change_between(repository: Repository, good: str, bad: str) -> TextChange:
    """How the prompts changed from one commit to another, under the names that they have now."""
    return _change_between(repository, repository.base_tip(), good, bad)


@lru_cache(maxsize=128)
def _change_between(repository: Repository, tip: str, good: str, bad: str) -> TextChange:
    names = {name: name_now(repository, tip, name) for name in changed_files(repository.root, good, bad)}
    old, new = (
        {
            names[name]: prompt_text(file)
            for name in names
            if repository.is_prompt(names[name])
            and (file := files_in_commit(repository.root, commit[:7], commit, name).get(name))
            and file.mode.startswith("100")
        }
        for commit in (good, bad)
    )
    return split_change(old, new)


def typed_change(old: Mapping[str, str], new: Mapping[str, str]) -> TextChange:
    """A change without regard to line ends, which the browser can neither show nor edit."""
    return split_change(*({name: as_typed(text) for name, text in texts.items()} for texts in (old, new)))


def hunk_rows(change: TextChange) -> list[HunkRow]:
    return [hunk_row(hunk) for hunk in change.hunks]


def commit_each_hunk(old: Mapping[str, str], new: Mapping[str, str], reason: str) -> list[CommitDraft]:
    """Each file keeps the line ends that it has in `old`."""
    change, steps = typed_change(old, new), []
    for stop, row in enumerate(hunk_rows(change), 1):
        texts = {name: as_saved(text, old.get(name, "")) for name, text in change.render(range(1, stop + 1)).items()}
        message = f"{one_line(gist(row), _SUBJECT_CHARACTERS)}\n\n{reason}\n\n{one_line(diff(row).place)}\n"
        steps.append(CommitDraft(message, dict.fromkeys(old) | texts))
    return steps
