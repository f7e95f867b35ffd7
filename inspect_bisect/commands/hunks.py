"""`hunks`: what changed, with no model call."""

from collections.abc import Sequence

from ..change.change import read_change
from ..results import HunksResult
from ..session.rows import hunk_row


def list_hunks(good: str, bad: str, *, paths: Sequence[str] = (), split_moves: bool = False) -> HunksResult:
    """Split a change into numbered hunks.

    Args:
        good: The version that works: a file, folder, `REV:path`, git revision or Inspect log.
        bad: The version under suspicion, of the same kind.
        paths: With two revisions, the files or folders that hold the prompt.
        split_moves: Give a moved text's deletion and insertion as two hunks.
    """
    change = read_change(good, bad, paths, split_moves)
    text = change.text
    return HunksResult(
        hunks=[hunk_row(hunk, change) for hunk in change.hunks],
        parts=[hunk_row(part, change) for number in sorted(text.all) for part in text.parts(number)],
        notes=[*change.notes, *change.versions.untested],
    )


hunks = list_hunks
