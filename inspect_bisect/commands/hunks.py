"""`hunks`: what changed, with no model call."""

from collections.abc import Sequence

from ..change.change import read_change
from ..findings import Finding
from ..report.wording.findings import add_findings
from ..results import HunksResult
from ..results.rows import hunk_row


def list_hunks(
    good: str, bad: str, *, paths: Sequence[str] = (), prompts: Sequence[str] = (), split_moves: bool = False
) -> HunksResult:
    """Split a change into numbered hunks.

    Args:
        good: The version that works: a file, folder, `REV:path`, git revision or Inspect log.
        bad: The version under suspicion, of the same kind.
        paths: With two revisions, look only at these files or folders.
        prompts: With two revisions, the files or folders that hold the prompt. Other changed files are only named.
        split_moves: Give a moved text's deletion and insertion as two hunks.
    """
    change = read_change(good, bad, paths, split_moves, prompts=prompts)
    result = HunksResult(
        hunks=[hunk_row(hunk, change) for hunk in change.hunks if hunk.id not in change.files],
        parts=[hunk_row(part, change) for number in sorted(change.text.all) for part in change.text.parts(number)],
    )
    others = [Finding.of("other_files", files=list(change.files.values()))] if change.files else []
    add_findings(result, [*change.findings, *others])
    return result


hunks = list_hunks
