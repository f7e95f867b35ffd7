"""A prompt's versions in order, with their recorded scores: the commits of git, or the versions of a registry."""

from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Protocol

from ...change.registries import PromptReference, fetch_all, parse_reference
from ...change.sources.files import files_in_commit
from ...change.sources.git import resolve_commit
from ...change.sources.renames import earlier_names
from ...errors import BisectError
from .commits import Commit, changed_files, changing, commits_up_to, descends_from
from .homes import find_home, registry_home
from .snapshots import Snapshot, read_registry_snapshots, read_snapshots

SnapshotsByCommit = Mapping[str, Sequence[Snapshot | None]]


class Timeline(Protocol):
    """What `log` needs to know. A registry's version counts as a commit named like `v3`.

    Attributes:
        root: Where the snapshots' folders start.
        commits: Oldest first.
        versions: The commits that changed the prompt.
        snapshots: The prompt's scores by commit, under its latest name. None is one that cannot be read.
    """

    root: Path
    commits: list[Commit]
    versions: set[str]
    snapshots: SnapshotsByCommit

    def descends_from(self, commit: str, ancestor: str) -> bool: ...

    def versions_between(self, good: str, bad: str, path: str) -> int:
        """How many versions lead from one commit to the other. It is 0 if the prompt is the same at both."""

    def spec(self, commit: str, path: str) -> str:
        """The argument that names the prompt at a commit."""


def timeline_of(prompt: str) -> Timeline:
    reference = parse_reference(prompt)
    return RegistryTimeline(reference) if reference else GitTimeline(prompt)


class GitTimeline:
    def __init__(self, prompt: str) -> None:
        home = find_home(prompt)
        if home is None:
            raise BisectError(f"{prompt} is not in a git repository, which is where scores are kept. Commit it to one.")
        self.root, self._tip = home.repo, home.commit or resolve_commit("HEAD", home.repo) or ""
        self._renames: dict[str, list[tuple[str, str]]] = {}
        self.versions = self._changing(home.path) if self._tip else set()
        if not self.versions:
            raise BisectError(f"No commit holds {prompt}. Commit it, then score it with `inspect-bisect record`.")
        self.commits = commits_up_to(self.root, self._tip)
        notes = read_snapshots(self.root)
        for path in {snapshot.path for note in notes.values() for snapshot in note if snapshot}:
            if files_in_commit(self.root, self._tip, self._tip, path):
                self._earlier_names(path)
        renamed = {sha: [each and self._renamed(each, sha) for each in note] for sha, note in notes.items()}
        self.snapshots: SnapshotsByCommit = {
            sha: [each for each in note if each is None or each.covers(home.path)] for sha, note in renamed.items()
        }

    def descends_from(self, commit: str, ancestor: str) -> bool:
        return descends_from(self.root, commit, ancestor)

    def versions_between(self, good: str, bad: str, path: str) -> int:
        names = [path, *(name for name, _ in self._earlier_names(path))]
        if not any(changed_files(self.root, good, bad, name) for name in names):
            return 0
        return len(self._changing(path) & changing(self.root, f"{good}..{bad}", "."))

    def spec(self, commit: str, path: str) -> str:
        return commit[:10] if path == "." else f"{commit[:10]}:{path}"

    def _earlier_names(self, path: str) -> list[tuple[str, str]]:
        if path not in self._renames:
            self._renames[path] = list(earlier_names(self.root, self._tip, path))
        return self._renames[path]

    def _changing(self, path: str) -> set[str]:
        eras = [(path, self._tip), *self._earlier_names(path)]
        return {sha for name, last in eras for sha in changing(self.root, last, name)}

    def _renamed(self, snapshot: Snapshot, commit: str) -> Snapshot:
        own = PurePosixPath(snapshot.path)
        for path, earlier in sorted(self._renames.items(), key=lambda each: -len(each[0])):
            for name, last in earlier:
                if own.is_relative_to(name) and (commit == last or self.descends_from(last, commit)):
                    return snapshot.model_copy(update={"path": str(path / own.relative_to(name))})
        return snapshot


class RegistryTimeline:
    def __init__(self, reference: PromptReference) -> None:
        prompts = fetch_all(reference)
        if reference.number is not None:
            prompts = [prompt for prompt in prompts if prompt.version.number <= reference.number]
        homes = [registry_home(prompt) for prompt in prompts]
        self.root = Path.cwd().resolve()
        self.commits = [
            Commit(
                str(home.commit), each.date, " ".join([*(f"@{alias}" for alias in each.aliases), each.message]).strip()
            )
            for home, each in zip(homes, (prompt.version for prompt in prompts), strict=True)
        ]
        self._digests = {str(home.commit): home.digest for home in homes}
        self.versions = set(self._digests)
        stored = read_registry_snapshots(self.root)
        self.snapshots: SnapshotsByCommit = {str(home.commit): stored.get(home.registry_key, []) for home in homes}

    def descends_from(self, commit: str, ancestor: str) -> bool:
        return _number(commit) > _number(ancestor)

    def versions_between(self, good: str, bad: str, path: str) -> int:
        between = sum(_number(good) < _number(commit) <= _number(bad) for commit in self.versions)
        return between if self._digests[good] != self._digests[bad] else 0

    def spec(self, commit: str, path: str) -> str:
        return f"{path}/{_number(commit)}"


def _number(commit: str) -> int:
    return int(commit.removeprefix("v"))
