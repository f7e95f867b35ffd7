"""A prompt's versions in order, with their recorded scores: the commits of git, or the versions of a registry."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import Protocol

from ...change.registries import PromptReference, RegisteredPrompt, fetch_all, parse_reference
from ...change.sources.files import files_in_commit
from ...change.sources.git import object_ids, resolve_commit
from ...change.sources.renames import earlier_names
from ...errors import BisectError
from ...findings import Finding
from .commits import Commit, changed_files, changing, commits_up_to, descends_from
from .homes import find_home, registry_home
from .scores import fetch_scores, follow_scores, read_registry_snapshots
from .snapshots import Snapshot, latest, read_snapshots
from .timeline import timeline

SnapshotsByCommit = Mapping[str, Sequence[Snapshot | None]]


class Timeline(Protocol):
    """What `log` needs to know. A registry's version counts as a commit named like `v3`.

    Attributes:
        root: Where the snapshots' folders start.
        path: The prompt's latest name.
        commits: Oldest first.
        versions: The commits that changed the prompt. A merge counts as one, however many commits it brought.
        snapshots: The prompt's scores by commit, under its latest name. None is one that cannot be read.
        problems: Why scores or versions may be missing.
    """

    root: Path
    path: str
    problems: list[Finding]
    commits: list[Commit]
    versions: set[str]
    snapshots: SnapshotsByCommit

    def descends_from(self, commit: str, ancestor: str) -> bool: ...

    def versions_between(self, good: str, bad: str, path: str) -> int:
        """How many versions lead from one commit to the other. It is 0 if the prompt is the same at both."""

    def spec(self, commit: str, path: str) -> str:
        """The argument that names the prompt at a commit."""

    def versions_since(self, start: str | None) -> list[str]:
        """The version that the user names and all later ones, the oldest first."""

    def text_of(self, version: str) -> str:
        """A digest that is the same for versions with the same text."""

    def scores_of(self, version: str) -> list[Snapshot | None]:
        """The scores that were recorded while the prompt was at a version."""


def timeline_of(prompt: str) -> Timeline:
    reference = parse_reference(prompt)
    return RegistryTimeline(reference) if reference else GitTimeline(prompt)


class GitTimeline:
    def __init__(self, prompt: str) -> None:
        home = find_home(prompt)
        if home is None:
            raise BisectError(f"{prompt} is not in a git repository, which is where scores are kept. Commit it to one.")
        self.root, self._tip = home.repo, home.commit or resolve_commit("HEAD", home.repo) or ""
        self.path, self.problems = home.path, fetch_scores(self.root, with_history=True)
        self._renames: dict[str, list[tuple[str, str]]] = {}
        self.versions = self._changing(home.path) if self._tip else set()
        if not self.versions:
            raise BisectError(f"No commit holds {prompt}. Commit it, then score it with `inspect-bisect record`.")
        self.commits = commits_up_to(self.root, self._tip)
        follow_scores(self.root, self._tip)
        notes, self._own = read_snapshots(self.root), list(reversed(timeline(self.root, self._tip)))
        # A score that has followed its text to this branch is shown there alone.
        followed = {each.line for sha in self._own for each in notes.get(sha, []) if each}
        for sha in notes.keys() - self._own:
            notes[sha] = [each for each in notes[sha] if not (each and each.line in followed)]
        for path in {
            snapshot.path for note in notes.values() for snapshot in note if snapshot and not snapshot.version
        }:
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
        return len({sha for name in names for sha in changing(self.root, f"{good}..{bad}", name)})

    def spec(self, commit: str, path: str) -> str:
        return commit[:10] if path == "." else f"{commit[:10]}:{path}"

    def versions_since(self, start: str | None) -> list[str]:
        versions = [sha for sha in self._own if sha in self.versions]
        if start is None:
            return versions
        if not (commit := resolve_commit(start, self.root)):
            raise BisectError(f"--since takes a git revision, and {start!r} is none. Check the name, or use --last N.")
        later = changing(self.root, f"{commit}..{self._tip}", ".")
        return versions[max(0, sum(sha not in later for sha in versions) - 1) :]

    def text_of(self, version: str) -> str:
        return object_ids(self.root, [f"{version}:./{self.path}"])[0] or version

    def scores_of(self, version: str) -> list[Snapshot | None]:
        later = self._own[self._own.index(version) + 1 :]
        unchanged = [version, *takewhile(lambda sha: sha not in self.versions, later)]
        return [snapshot for sha in unchanged for snapshot in self.snapshots.get(sha, [])]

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
    """A composed prompt's version has a row for each set of included versions that it was scored with."""

    def __init__(self, reference: PromptReference) -> None:
        prompts = fetch_all(reference)
        self.root, self.path = registry_home(prompts[0]).repo, reference.prompt
        self.problems = fetch_scores(self.root, with_history=False)
        self.commits: list[Commit] = []
        self._snapshots: dict[str, list[Snapshot | None]] = {}
        self._digests: dict[str, str] = {}
        stored = [snapshot for snapshot in read_registry_snapshots(self.root) if snapshot.path == self.path]
        for prompt in prompts:
            if prompt.version.number <= (reference.number or prompt.version.number):
                self._add_rows(prompt, stored)
        self.versions = set(self._snapshots)
        self.snapshots: SnapshotsByCommit = self._snapshots

    def descends_from(self, commit: str, ancestor: str) -> bool:
        return _order(commit) > _order(ancestor)

    def versions_between(self, good: str, bad: str, path: str) -> int:
        between = sum(_order(good) < _order(commit) <= _order(bad) for commit in self.versions)
        return between if self._digests[good] != self._digests[bad] else 0

    def spec(self, commit: str, path: str) -> str:
        return f"{path}/{commit.removeprefix('v')}"

    def versions_since(self, start: str | None) -> list[str]:
        first = (start or "0").removeprefix("v")
        versions = [each.sha for each in self.commits if first.isdecimal() and _order(each.sha)[0] >= int(first)]
        if not versions:
            raise BisectError(f"--since takes a number of a version of {self.path}, and {start!r} is none.")
        return versions

    def text_of(self, version: str) -> str:
        return self._digests[version]

    def scores_of(self, version: str) -> list[Snapshot | None]:
        return self._snapshots[version]

    def _add_rows(self, prompt: RegisteredPrompt, stored: list[Snapshot]) -> None:
        version, today = prompt.version, str(registry_home(prompt).commit)
        plain = f"v{version.number}"
        rows: dict[str, list[Snapshot]] = defaultdict(list)
        for snapshot in stored:
            name, _, digest = snapshot.version.removeprefix(f"{self.path} ").rpartition(" ")
            if name.partition("+")[0] == plain and (digest == prompt.digest or version.includes):
                # The first scores do not say which versions were included, but their digest may show it.
                name = today if name == plain and digest == prompt.digest else name
                rows[name].append(snapshot.model_copy(update={"version": name}))
                self._digests[name] = digest
        if version.aliases or not rows:
            rows.setdefault(plain if version.moved and not version.aliases else today, [])
        for name in sorted(rows, key=_order):
            aliases = [f"@{alias}" for alias in version.aliases if name == today]
            self.commits.append(Commit(name, version.date, " ".join([*aliases, version.message]).strip()))
            self._snapshots[name] = latest(rows[name])
            self._digests.setdefault(name, prompt.digest)


def _order(commit: str) -> list[int]:
    """A row's own number, and then those of the versions that it includes."""
    return [int(number) for number in re.findall(r"(?:^v|/)(\d+)(?=\+|$)", commit)]
