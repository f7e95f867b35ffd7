"""Where snapshots are kept, and how they reach the team and the commit that goes live.

A commit's are in its git note. A registry's version has no commit, so those are in the note on git's empty tree, or
outside git in a file.
"""

import os
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path

from filelock import FileLock

from ...change.sources.git import GitError, git_text, is_shallow, resolve_commit, top_level
from ...config import project_of
from ...findings import Finding
from ..folder import write_whole
from ..redaction import Redactor
from .homes import Home
from .notes import edit_note, note_blobs, read_lines
from .remote import fetch, push_notes
from .snapshots import NOTES_REF, Snapshot, latest, parse_snapshot
from .texts import committed_text
from .timeline import timeline

SCORES_FILE = "inspect-bisect-scores.jsonl"
_FIRST_SCORES_FILE = ".bisect/registry-scores.jsonl"


def keep(home: Home, snapshot: Snapshot) -> list[Finding]:
    """Store a snapshot in place of any of the same prompt and setup, and push it. Returns what to tell the user."""
    assert home.commit
    text = None if home.digest else committed_text(home.repo, home.commit, home.path)
    new = snapshot.model_copy(update={"text": text, "version": home.registry_key if home.digest else ""})

    def replacing(lines: list[bytes]) -> list[bytes]:
        return [*(line for line in lines if new.slot not in _slots([line])), new.line]

    if home.digest:
        _edit_registry_scores(home.repo, replacing)
    else:
        edit_note(home.repo, NOTES_REF, home.commit, replacing)
    remote = _remote(home.repo)
    return (publish_notes(home.repo, remote) or [Finding.of("scores_pushed", remote=remote)]) if remote else []


def publish_notes(repo: Path, remote: str) -> list[Finding]:
    """Push the notes. Returns what to tell the user if that failed."""
    try:
        push_notes(repo, remote)
    except GitError as error:
        return [Finding.of("not_pushed", why=Redactor()(str(error)))]
    return []


def fetch_scores(repo: Path, with_history: bool) -> list[Finding]:
    """Get the team's scores, and what a shallow clone lacks. Returns what to tell the user if that failed."""
    problems = []
    if remote := _remote(repo):
        try:
            fetch(repo, remote, branches=with_history and is_shallow(repo))
        except (GitError, OSError) as error:
            problems.append(Finding.of("not_fetched", remote=remote, why=Redactor()(str(error))))
    if with_history and is_shallow(repo):
        problems.append(Finding.of("shallow"))
    return problems


def follow_scores(repo: Path, tip: str) -> None:
    """Copy the scores of other branches to the commits that brought their texts to this one."""
    _follow_once(repo, tip, resolve_commit(NOTES_REF, repo))


@lru_cache(maxsize=1)
def _follow_once(repo: Path, tip: str, notes_commit: str | None) -> None:
    blobs, own = note_blobs(repo, NOTES_REF), timeline(repo, tip)
    copied = {blob for commit, blob in blobs.items() if commit in own}
    sources = {commit: blob for commit, blob in blobs.items() if blob not in copied}
    landed = []
    for commit, lines in zip(sources, read_lines(repo, list(sources.values())), strict=True):
        for line in lines:
            if (snapshot := parse_snapshot(line)) and not snapshot.version:
                text = snapshot.text or committed_text(repo, commit, snapshot.path)
                if text and (target := text.landing(repo, tip)):
                    landed.append((snapshot.recorded, target, line))
    for _, target, line in sorted(landed, reverse=True):
        _add_if_unscored(repo, target, line)


def copy_scores(repo: Path, source: str, target: str) -> None:
    """Give a commit's snapshots to another with the same files."""
    if blob := note_blobs(repo, NOTES_REF).get(source):
        edit_note(repo, NOTES_REF, target, lambda _: read_lines(repo, [blob])[0])


def read_registry_snapshots(root: Path) -> list[Snapshot]:
    return list(filter(None, map(parse_snapshot, _edit_registry_scores(root, list))))


def _add_if_unscored(repo: Path, commit: str, line: bytes) -> None:
    edit_note(repo, NOTES_REF, commit, lambda lines: lines if _slots(lines) & _slots([line]) else [*lines, line])


def _edit_registry_scores(root: Path, edit: Callable[[list[bytes]], list[bytes]]) -> list[bytes]:
    """Scores in a file of the current folder, from the first release or from before `git init`, are taken in first."""
    here = Path(os.path.relpath(Path.cwd().resolve(), root)).as_posix()
    filed = latest(parse_snapshot(line) for name in (_FIRST_SCORES_FILE, SCORES_FILE) for line in _lines_of(Path(name)))
    found = [snapshot.model_copy(update={"folder": here}).line for snapshot in filed if snapshot]

    def with_found(lines: list[bytes]) -> list[bytes]:
        return edit(list(dict.fromkeys([*found, *lines])))

    if top_level(root):
        empty_tree = git_text("hash-object", "-t", "tree", "--stdin", cwd=root)
        return edit_note(root, NOTES_REF, empty_tree, with_found)
    with FileLock(root / ".bisect/scores.lock"):
        old = _lines_of(root / SCORES_FILE)
        if (new := with_found(old)) != old:
            write_whole(root / SCORES_FILE, b"".join(line + b"\n" for line in new).decode(errors="replace"))
    return new


def _lines_of(file: Path) -> list[bytes]:
    return file.read_bytes().splitlines() if file.exists() else []


def _slots(lines: Iterable[bytes]) -> set[tuple[str, ...]]:
    return {snapshot.slot for snapshot in map(parse_snapshot, lines) if snapshot}


def _remote(root: Path) -> str | None:
    return project_of(root).remote_in(root) if top_level(root) else None
