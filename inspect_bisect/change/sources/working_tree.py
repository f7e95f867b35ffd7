"""The files on disk as a revision, so that they can be compared with any other."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from ...errors import BisectError
from .git import git, git_text, resolve_commit

# The same edits then make the same commit, so a run on them can be resumed.
NOBODY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "inspect-bisect"), ("EMAIL", ""), ("DATE", "@0 +0000"))
}


def commit_working_tree(root: Path, prompts: Sequence[str]) -> str:
    """HEAD, or a commit on top of it with every edit to a tracked file, and any new prompt. No branch leads to it."""
    head = resolve_commit("HEAD", root)
    if head is None:
        raise BisectError("The repository has no commit to compare the prompts with. Commit them first.")
    with TemporaryDirectory() as scratch:
        own_index = {"GIT_INDEX_FILE": str(Path(scratch, "index"))}
        shutil.copy2(root / git_text("rev-parse", "--git-path", "index", cwd=root), own_index["GIT_INDEX_FILE"])
        git("add", "--update", cwd=root, env=own_index)
        if existing := [str(Path(prompt).resolve()) for prompt in prompts if Path(prompt).exists()]:
            git("--literal-pathspecs", "add", "--all", "--", *existing, cwd=root, env=own_index)
        tree = git("write-tree", cwd=root, env=own_index).decode().strip()
    if tree == git_text("rev-parse", f"{head}^{{tree}}", cwd=root):
        return "HEAD"
    options = "--no-gpg-sign", "-p", head, "-m", "Uncommitted edits"
    return git("commit-tree", *options, tree, cwd=root, env=NOBODY).decode().strip()[:12]
