"""The prompt files that changed between two commits."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from ...errors import BisectError
from ...text_files import NotText
from .files import GitFile, files_in_commit, prompt_text
from .git import git_text
from .revisions import Revisions

_NOT_PROMPTS = {
    "a data file": ("*.jsonl", "*.ndjson", "*.csv", "*.tsv"),
    "a lock file": ("*.lock", "*-lock.json", "*-lock.yaml", "*-lock.yml", "pylock*.toml", "go.sum"),
}
_LISTED = 10


def read_changes(history: Revisions, paths: Sequence[str]) -> tuple[dict[str, str], dict[str, str], list[str]]:
    """The good and the bad text of each changed prompt file, and notes on the other changed files.

    Args:
        history: The two commits.
        paths: Git pathspecs, from the current folder. With none, the whole repository.
    """
    sides = [files_in_commit(history.repo, sha[:7], sha) for sha in (history.good, history.bad)]
    for path in paths:
        if not _changed(history, [path]):
            raise BisectError(
                f"Nothing under --path {path} differs between {history.good[:7]} and {history.bad[:7]}. "
                "Check the path, which starts at the current folder."
            )

    good: dict[str, str] = {}
    bad: dict[str, str] = {}
    left_out: dict[str, list[str]] = {}
    selected = set(_changed(history, paths))
    for name in _changed(history, []):
        ends = [(texts, side[name]) for texts, side in zip((good, bad), sides, strict=True) if name in side]
        if len(ends) == 2 and ends[0][1].sha == ends[1][1].sha:  # Only its mode changed.
            continue
        named = _is_named(history.repo, name, paths)
        if reason := _admit(name, ends, named) if name in selected else "outside --path":
            left_out.setdefault(reason, []).append(name)
    return good, bad, [f"Changed but left out ({reason}): {_list(names)}" for reason, names in left_out.items()]


def _admit(name: str, ends: list[tuple[dict[str, str], GitFile]], named: bool) -> str | None:
    """Put a file's text at each end, or give the reason not to."""
    for reason, patterns in _NOT_PROMPTS.items():
        if not named and any(PurePosixPath(name.lower()).match(pattern) for pattern in patterns):
            return reason
    try:
        contents = [prompt_text(file) for _, file in ends]
    except NotText as error:
        if named:
            raise
        return error.cause
    for (texts, _), content in zip(ends, contents, strict=True):
        texts[name] = content
    return None


def _changed(history: Revisions, paths: Sequence[str]) -> list[str]:
    # With no pathspec, diff-tree looks only at the folder that it runs in.
    cwd = Path.cwd() if paths else history.repo
    names = git_text("diff-tree", "-r", "-z", "--name-only", history.good, history.bad, "--", *paths, cwd=cwd)
    return names.split("\0")[:-1]


def _is_named(repo: Path, name: str, paths: Sequence[str]) -> bool:
    """Whether a path or a pattern names the file itself, and not just a folder above it."""
    file = repo / name
    return any(Path(path).resolve() == file or ("*" in path and file.match(path)) for path in paths)


def _list(names: list[str]) -> str:
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(names[:_LISTED]) + more
