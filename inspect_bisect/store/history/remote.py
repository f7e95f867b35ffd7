"""Exchanging notes with a remote. Git neither clones, fetches nor pushes them by itself."""

from pathlib import Path

from ...change.sources.git import GitError, git, git_text, is_shallow
from .notes import join_notes, lock

_NOTES = "refs/notes/inspect-bisect"
_SECONDS, _SECONDS_FOR_ALL_HISTORY = 60, 900
_NO_QUESTIONS = {"GIT_TERMINAL_PROMPT": "0", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
_PUSHES_IN_VAIN = 2  # One may have met another job's lock.


def fetch(repo: Path, remote: str, branches: bool = False) -> dict[str, str]:
    """Join the remote's notes with ours, and return its commit of each notes ref.

    With `branches`, the remote-tracking branches are updated too, and a shallow clone gets its history.
    """
    copies = f"refs/inspect-bisect/{remote}/notes"
    refspecs = [f"+{_NOTES}*:{copies}*", *[f"+refs/heads/*:refs/remotes/{remote}/*"] * branches]
    options = ["--prune", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap="]
    with lock(repo, "-fetch"):
        options += ["--unshallow"] if branches and is_shallow(repo) else []
        _reach(repo, "fetch", *options, "--", remote, *refspecs)
        theirs = {name.replace(copies, _NOTES, 1): sha for name, sha in _refs(repo, copies).items()}
    for ref, _ in theirs.items() - _refs(repo, _NOTES).items():
        join_notes(repo, ref, theirs[ref])
    return theirs


def push_branch(repo: Path, remote: str, branch: str, commit: str, *notes: str) -> None:
    """Push a commit to a branch, never by force. Any notes refs arrive with it, or nothing does."""
    _push(repo, *["--atomic"] * bool(notes), "--", remote, f"{commit}:refs/heads/{branch}", *notes)


def push_notes(repo: Path, remote: str, branch: str = "", commit: str = "") -> None:
    """Push our notes, joined with the remote's, again whenever others get theirs in first. A branch may go along."""
    theirs, in_vain = fetch(repo, remote), 0
    while True:
        notes = [f"{sha}:{ref}" for ref, sha in _refs(repo, _NOTES).items() - theirs.items()]
        try:
            if branch:
                push_branch(repo, remote, branch, commit, *notes)
            elif notes:  # A pre-push hook is there to check code, and may well run the gate that is pushing here.
                _push(repo, "--no-verify", "--", remote, *notes)
            return
        except GitError:
            before, theirs = theirs, fetch(repo, remote)
            in_vain += theirs == before
            if in_vain == _PUSHES_IN_VAIN:
                raise


def _push(repo: Path, *words: str) -> None:
    _reach(repo, "push", "--no-follow-tags", *words)


def _reach(repo: Path, command: str, *words: str) -> None:
    seconds = _SECONDS_FOR_ALL_HISTORY if "--unshallow" in words else _SECONDS
    git(command, "--quiet", *words, cwd=repo, env=_NO_QUESTIONS, timeout=seconds)


def _refs(repo: Path, prefix: str) -> dict[str, str]:
    rows = git_text("for-each-ref", "--format=%(refname) %(objectname)", f"{prefix}*", cwd=repo).splitlines()
    return dict(map(str.split, rows))
