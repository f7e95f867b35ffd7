"""The prompt files that changed between two commits."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from ...errors import BisectError
from ...text_files import NotText
from .files import files_in_commit, prompt_text, same_content
from .git import git_text
from .renames import find_renames
from .revisions import Revisions

_NOT_PROMPTS = {
    **dict.fromkeys(("*.jsonl", "*.ndjson", "*.csv", "*.tsv"), "a data file"),
    **dict.fromkeys(("*.lock", "*-lock.json", "*-lock.yaml", "*-lock.yml", "pylock*.toml", "go.sum"), "a lock file"),
}
_LISTED = 10


def kind_of_file(name: str) -> str | None:
    """What a file is, if its name shows that it is no prompt."""
    return next((kind for glob, kind in _NOT_PROMPTS.items() if PurePosixPath(name.lower()).match(glob)), None)


def read_changes(
    history: Revisions, paths: Sequence[str]
) -> tuple[dict[str, str], dict[str, str], dict[str, str], list[str]]:
    """The good and bad texts of the changed prompt files under `paths`, their renames, and notes on other files."""
    old, new = (files_in_commit(history.repo, sha[:7], sha) for sha in (history.good, history.bad))
    selected = {name for path in paths for name in _changed_under(history, path)}
    renames = {}
    if not paths or selected & (old.keys() ^ new.keys()):
        renames = find_renames(*({name: side[name] for name in side if not kind_of_file(name)} for side in (old, new)))
    selected |= {name for pair in renames.items() if selected.intersection(pair) for name in pair}
    texts: dict[str, list[str | None]] = {}
    left_out = defaultdict(list)
    for name in sorted(name for name in old | new if not same_content(old.get(name), new.get(name))):
        named = _is_named(history.repo / name, paths)
        if paths and name not in selected:
            left_out["outside --path"].append(name)
        elif (kind := kind_of_file(name)) and not named:
            left_out[kind].append(name)
        else:
            try:
                texts[name] = [prompt_text(side[name]) if name in side else None for side in (old, new)]
            except NotText as error:
                if named:
                    raise
                left_out[error.cause].append(name)
    good, bad = ({name: text for name, ends in texts.items() if (text := ends[end]) is not None} for end in (0, 1))
    renames = {now: was for now, was in renames.items() if now in bad and was in good}
    return (
        good,
        bad,
        renames,
        [f"Changed but left out ({reason}): {listed(names)}" for reason, names in left_out.items()],
    )


def _changed_under(history: Revisions, path: str) -> list[str]:
    names = git_text("diff-tree", "-r", "-z", "--name-only", history.good, history.bad, "--", path, cwd=Path.cwd())
    if not names:
        raise BisectError(
            f"Nothing under --path {path} differs between {history.good[:7]} and {history.bad[:7]}. "
            "Check the path, which starts at the current folder."
        )
    return names.split("\0")[:-1]


def _is_named(file: Path, paths: Sequence[str]) -> bool:
    """Whether a path or a pattern names the file itself, and not just a folder above it."""
    return any(Path(path).resolve() == file or ("*" in path and file.match(path)) for path in paths)


def listed(names: list[str]) -> str:
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(names[:_LISTED]) + more
