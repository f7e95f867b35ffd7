"""`split`: a lumped change as one commit for each hunk, on a new branch."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ..change.change import Change, read_change
from ..change.sources import Versions
from ..change.sources.files import files_in_commit, prompt_text
from ..change.sources.git import resolve_commit, top_level
from ..change.sources.places import locate
from ..errors import BisectError
from ..findings import Finding
from ..report.wording.blame import commit_message
from ..report.wording.findings import add_findings
from ..results import BlamedHunk, BlameResult, Command, SplitCommit, SplitResult
from ..results.rows import hunk_row
from ..store.history import CommitDraft, write_branch
from ..text_files import NotText
from .report import load_result


def split(
    good: str,
    bad: str,
    *,
    branch: str | None = None,
    blame_dir: str | Path | None = None,
    paths: Sequence[str] = (),
    prompts: Sequence[str] = (),
    split_moves: bool = False,
) -> SplitResult:
    """Write a change to a new branch, one commit a hunk. No other branch, nor the index or working tree, is altered.

    The branch starts at the good version's commit. If that is not in git, it starts at `HEAD`, with a first commit
    that puts the good text in the bad version's place.

    Args:
        good: The earlier version: a file, folder, `REV:path` or git revision.
        bad: The later version, of the same kind, in a git repository.
        branch: The new branch's name. Defaults to `split/` and a digest of the change.
        blame_dir: The folder of a `blame` of this change, whose effects go into the commit messages. Defaults to the
            latest one under `.bisect/`, if there is one.
        paths: As for `list_hunks`.
        prompts: As for `list_hunks`.
        split_moves: Give a moved text's deletion and insertion as two hunks.

    Raises:
        BisectError: For bad input, or a branch that exists already.
    """
    good, bad = str(good), str(bad)
    change = read_change(good, bad, paths, split_moves, prompts=prompts, all_text=True)
    versions, text = change.versions, change.text
    if versions.logs or versions.results:
        raise BisectError("split commits files, and logs name none. Give the two prompts as files or revisions.")
    if prompt := versions.registered[1]:
        raise BisectError(f"split commits files, and {prompt.reference} is none. Give a file as BAD.")
    if not text.hunks:
        raise BisectError(f"The prompts of {good} and {bad} are identical. Give two versions that differ.")
    start = _start(good, bad, versions)
    blamed = _blame_of(change, blame_dir)
    branch = f"split/{change.digest[:7]}" if branch is None else branch

    hunks = [
        BlamedHunk(**dict(hunk_row(hunk, change)), effect=blamed.hunks[index].effect if blamed else None)
        for index, hunk in enumerate(text.hunks)
    ]
    names = {*text.good, *text.bad, *versions.unchanged, *versions.renamed.values()}
    texts = [versions.unchanged | text.render(range(1, stop + 1)) for stop in range(len(hunks) + 1)]
    opening = _edits(_committed(versions.root, start, names), texts[0])
    steps = [CommitDraft(f"Start from {good}\n", opening)] if opening else []
    steps += [
        CommitDraft(commit_message(hunk, len(hunks), blamed), _edits(before, after))
        for hunk, before, after in zip(hunks, texts, texts[1:], strict=False)
    ]
    shas = [start, *write_branch(versions.root, branch, start, steps)][-len(hunks) - 1 :]
    invalid = [
        Finding.of("invalid_commit", number=stop, problem=problem)
        for stop in range(1, len(hunks))
        if (problem := text.problem(range(1, stop + 1)))
    ]
    result = SplitResult(
        good=good,
        bad=bad,
        branch=branch,
        base=shas[0],
        commits=[
            SplitCommit(commit=sha, subject=step.message.partition("\n")[0], hunk=hunk)
            for sha, step, hunk in zip(shas[1:], steps[-len(hunks) :], hunks, strict=True)
        ],
        blame_dir=blamed.dir if blamed else None,
        **(blamed.model_dump(include={"scale", "alpha"}) if blamed else {}),
        commands=[Command(label="Read", words=["git", "log", "--patch", "--reverse", f"{shas[0][:10]}..{branch}"])],
    )
    add_findings(result, [*versions.findings, *invalid])
    return result


def _start(good: str, bad: str, versions: Versions) -> str:
    if top_level(versions.root) is None:
        raise BisectError(f"{bad} is not in a git repository, so there is nowhere to write a branch. Move it into one.")
    if versions.history:
        return versions.history.good
    place = locate(good)
    start = (place.commit if place.root == versions.root else None) or resolve_commit("HEAD", versions.root)
    if start is None:
        raise BisectError("The repository has no commit for the branch to start from. Make one first.")
    return start


def _committed(repo: Path, commit: str, names: set[str]) -> dict[str, str]:
    texts = {}
    for name, file in files_in_commit(repo, commit[:7], commit).items():
        if name in names:
            with suppress(NotText):
                texts[name] = prompt_text(file)
    return texts


def _edits(before: Mapping[str, str], after: Mapping[str, str]) -> dict[str, str | None]:
    # Removals come first, since a folder may take a file's place.
    return {name: after.get(name) for name in {**before, **after} if before.get(name) != after.get(name)}


def _blame_of(change: Change, folder: str | Path | None) -> BlameResult | None:
    digest = change.digest
    if folder:
        result = load_result(folder)
        if not isinstance(result, BlameResult) or result.change_digest != digest:
            raise BisectError(f"{folder} does not hold a `blame` of this change. Give the folder that it printed.")
        return result
    for file in sorted(Path(".bisect").glob("*/result.json"), key=lambda file: -file.stat().st_mtime):
        if digest.encode() in file.read_bytes():
            with suppress(BisectError):
                return _blame_of(change, file.parent)
    return None
