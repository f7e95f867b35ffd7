"""A repository whose prompts change through requests."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ...change.sources.files import SourceFile, files_in_commit, is_skipped, prompt_text
from ...change.sources.git import GitError, git, git_text, resolve_commit
from ...errors import BisectError


class BranchMoved(BisectError):
    """Someone else changed a branch after the caller read it."""


@dataclass(frozen=True)
class Repository:
    """Where the prompts are.

    Attributes:
        root: The top level of the work tree.
        base: The branch whose prompts are in use.
        prompts: The prompt files and folders, from the top level.
        remote: The remote that requests are pushed to, if any.
        pushes_base: Whether a merge is pushed there too.
    """

    root: Path
    base: str
    prompts: tuple[str, ...]
    remote: str | None = None
    pushes_base: bool = False

    def tip(self, branch: str) -> str | None:
        return resolve_commit(f"refs/heads/{branch}", self.root)

    def remote_tip(self, branch: str) -> str | None:
        """The branch's commit on the remote, as last fetched or pushed."""
        return resolve_commit(f"refs/remotes/{self.remote}/{branch}", self.root) if self.remote else None

    def holds(self, commit: str, earlier: str) -> bool:
        return not git_text("rev-list", "--max-count=1", earlier, f"^{commit}", cwd=self.root)

    def base_tip(self) -> str:
        """The live commit. It is the remote's if the local branch is missing or behind."""
        local, remote = self.tip(self.base), self.remote_tip(self.base)
        if remote and (local in (None, remote) or (local and self.holds(remote, local))):
            return remote
        if local:
            return local
        raise BisectError(
            f"The repository has no branch {self.base!r}. Commit the prompts to it, or correct `base` in the config."
        )

    def require_current_base(self) -> None:
        """Refuse a base that a merge would leave behind its remote, or whose own commits a merge would push."""
        tip, remote = self.base_tip(), self.remote_tip(self.base)
        if remote and not self.holds(tip, remote):
            raise BisectError(
                f"{self.base} and {self.remote}/{self.base} have each gained commits, so nothing can be merged until "
                "someone pulls and pushes that branch. With `push = true` in the config, they would not drift apart."
            )
        if self.pushes_base and self.remote and tip != remote:
            raise BisectError(f"{self.base} has commits that {self.remote} lacks. Push those first, then try again.")

    def is_prompt(self, name: str) -> bool:
        path = PurePosixPath(name)
        inside = (path.relative_to(prompt) for prompt in self.prompts if path.is_relative_to(prompt))
        return any(not any(map(is_skipped, rest.parts)) for rest in inside)

    def prompt_files(self, commit: str) -> dict[str, SourceFile]:
        """The prompt files of a commit. A link is left out, since it could lead anywhere."""
        return {
            name: file
            for prompt in self.prompts
            for name, file in files_in_commit(self.root, commit[:7], commit, prompt).items()
            if self.is_prompt(name) and file.mode.startswith("100")
        }

    def texts(self, commit: str, names: Sequence[str]) -> dict[str, str]:
        """The text of those of the named prompt files that a commit holds."""
        files = self.prompt_files(commit)
        return {name: prompt_text(files[name]) for name in names if name in files}

    def text_at(self, commit: str, name: str) -> str:
        """A prompt's text under a name that it once had. It is empty if that commit removed the file."""
        file = files_in_commit(self.root, commit[:7], commit, name).get(name)
        return prompt_text(file) if file else ""

    def advance(self, branch: str, old: str, new: str) -> None:
        """Move a branch from `old` to its descendant `new`. Where it is checked out, the files follow.

        A branch that is at `old` only on the remote catches up with that first.

        Raises:
            BranchMoved: If the branch is no longer at `old`.
            BisectError: If git refuses, as it does when uncommitted work is in the way.
        """
        work_tree, local = self._work_tree_of(branch), self.tip(branch)
        if local != old and self.remote_tip(branch) in (old, new) and (not local or self.holds(old, local)):
            old = local or ""
        try:
            if work_tree is None:
                git("update-ref", "-m", "inspect-bisect", f"refs/heads/{branch}", new, old, cwd=self.root)
                return
            if self.tip(branch) == old:
                git("merge", "--ff-only", "--no-autostash", "--no-overwrite-ignore", "--quiet", new, cwd=work_tree)
                return
        except GitError as error:
            if self.tip(branch) == old and "would be overwritten" not in str(error):
                raise
            if self.tip(branch) == old:
                raise BisectError(
                    f"Nothing was changed, because uncommitted work in {work_tree} would be overwritten. "
                    f"Whoever works there must commit or undo it first. Then try again.\n\n{error}"
                ) from error
        raise BranchMoved(f"Someone else has just changed {branch}. Look at it again, then retry.")

    def _work_tree_of(self, branch: str) -> Path | None:
        path = git_text("for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}", cwd=self.root)
        return Path(path) if path else None
