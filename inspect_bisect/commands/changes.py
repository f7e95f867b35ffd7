"""`hunks` and `render`: what changed, with no model call."""

from collections.abc import Sequence

from ..change.hunks import Change, Hunk, split_change
from ..change.sources import Revisions, Versions, read_versions
from ..errors import BisectError
from ..results import HunkRow, HunksResult


def read_change(
    good: str, bad: str, *, paths: Sequence[str] = (), split_moves: bool = False
) -> tuple[Versions, Change]:
    versions = read_versions(str(good), str(bad), paths=paths)
    return versions, split_change(versions.good, versions.bad, split_moves=split_moves)


def list_hunks(good: str, bad: str, *, paths: Sequence[str] = (), split_moves: bool = False) -> HunksResult:
    """Split a change into numbered hunks.

    Args:
        good: The version that works: a file, folder, `REV:path`, git revision or Inspect log.
        bad: The version under suspicion, of the same kind.
        paths: With two revisions, the files or folders that hold the prompt.
        split_moves: Give a moved text's deletion and insertion as two hunks.
    """
    versions, change = read_change(good, bad, paths=paths, split_moves=split_moves)
    return HunksResult(
        hunks=[hunk_row(hunk, versions.history) for hunk in change.hunks],
        parts=[hunk_row(part, versions.history) for number in sorted(change.all) for part in change.parts(number)],
        notes=[*versions.notes, *versions.untested, *change.warnings],
    )


def render(
    good: str, bad: str, hunks: object = "all", *, paths: Sequence[str] = (), split_moves: bool = False
) -> dict[str, str]:
    """The text of each file with just some hunks applied.

    Args:
        good: As for `list_hunks`.
        bad: As for `list_hunks`.
        hunks: Such as `"1-3,7"`, `[1, 3]`, `"none"`, `"all"` or `"all,-7"`.
        paths: As for `list_hunks`.
        split_moves: As for `list_hunks`.
    """
    _, change = read_change(good, bad, paths=paths, split_moves=split_moves)
    return change.render(change.parse_subset(hunks))


def render_file(good: str, bad: str, hunks: object) -> str:
    files = render(good, bad, hunks)
    if len(files) != 1:
        raise BisectError(f"{good} and {bad} differ in {len(files)} files, and one is needed here. Name the file.")
    return next(iter(files.values()))


def hunk_row(hunk: Hunk, history: Revisions | None) -> HunkRow:
    commit = history.commit_of(hunk.file, hunk.good_lines, hunk.bad_lines) if history else None
    return HunkRow(
        id=hunk.id,
        kind=hunk.kind,
        file=hunk.file,
        line=hunk.line,
        heading=hunk.heading,
        before=hunk.before,
        after=hunk.after,
        words=hunk.word_diff(),
        commit=" ".join(commit) if commit else None,
    )


def require_hunks(good: str, bad: str, versions: Versions, change: Change) -> None:
    if change.hunks:
        return
    differences = [difference.what for difference in versions.logs.differences] if versions.logs else []
    others = [f"What does differ: {', '.join(differences)}."] if differences else versions.notes
    raise BisectError(
        " ".join(
            [
                f"The prompts of {good} and {bad} are identical. Give two versions that differ.",
                *others,
                *versions.untested,
            ]
        )
    )
