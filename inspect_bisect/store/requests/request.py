"""Reading change requests."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal

from ...change.hunks import TextChange, split_change
from ...change.sources.git import GitError, git_text, is_shallow, object_ids
from ...errors import BisectError
from ..history.timeline import ancestors, timeline
from .events import EventKind, RequestEvent, add_event, read_events, trees_of
from .repository import Repository

_BRANCH_FORMAT = "%(refname)%00%(objectname)%00%(authordate:iso-strict)%00%(authorname)%00%(subject)"

EventsByBranch = dict[str, tuple[RequestEvent, ...]]


@dataclass(frozen=True)
class ChangeRequest:
    """A branch as it was when it was read.

    Attributes:
        tip: The branch's commit.
        base_tip: The base's commit. For a merged request, the one that it was merged into.
        events: The oldest first.
    """

    repository: Repository
    branch: str
    tip: str
    base_tip: str
    title: str
    author: str
    changed_at: datetime
    events: tuple[RequestEvent, ...]

    @cached_property
    def fork(self) -> str:
        """The latest commit of the base that the branch holds."""
        return git_text("merge-base", self.base_tip, self.tip, cwd=self.repository.root)

    @property
    def is_behind(self) -> bool:
        return self.fork != self.base_tip

    @property
    def state(self) -> Literal["open", "closed", "merged"]:
        if self.latest("merged"):
            return "merged"
        last = self.latest("closed", "reopened")
        return "closed" if last and last.kind == "closed" else "open"

    @property
    def files(self) -> list[str]:
        """The prompt files that it changes."""
        return [name for name in self._changed if self.repository.is_prompt(name)]

    @property
    def other_files(self) -> list[str]:
        return [name for name in self._changed if not self.repository.is_prompt(name)]

    @cached_property
    def change(self) -> TextChange:
        return split_change(*(self.repository.texts(commit, self.files) for commit in (self.fork, self.tip)))

    @property
    def approvers(self) -> list[str]:
        """Who approved it since it last changed."""
        current = (event for event in self.events if event.commit == self.tip)
        return list(dict.fromkeys(event.author for event in current if event.kind == "approved"))

    def latest(self, *kinds: EventKind) -> RequestEvent | None:
        return next((event for event in reversed(self.events) if event.kind in kinds), None)

    def gate(self, gate_digest: str) -> RequestEvent | None:
        """The latest verdict on exactly these files and the base's, by this eval and these limits."""
        for event in reversed(self.events):
            if (event.kind, event.gate_digest) == ("gate", gate_digest) and (
                (event.base, event.commit) == (self.base_tip, self.tip)
                or event.trees == trees_of(self.repository.root, self.base_tip, self.tip)
            ):
                return event
        return None

    def has_passed(self, gate_digest: str) -> bool:
        verdict = self.gate(gate_digest)
        return verdict is not None and verdict.status == "passed" and not self.is_behind

    def add(self, kind: EventKind, **fields: str | list[str]) -> None:
        """Record an event at this tip."""
        event = RequestEvent.model_validate({"kind": kind, "branch": self.branch, "commit": self.tip, **fields})
        add_event(self.repository.root, event)

    def keep_title(self) -> None:
        """A branch made by hand goes by its last commit's subject and author, which a commit of ours would replace."""
        if not self.latest("opened"):
            self.add("opened", author=self.author, text=self.title)

    @property
    def _changed(self) -> tuple[str, ...]:
        return _changed_since_fork(self.repository.root, self.base_tip, self.tip)


def list_requests(repository: Repository) -> list[ChangeRequest]:
    """Every request, whatever its state, the most recently changed first."""
    base_tip = repository.base_tip()
    merged, unmerged = _histories(repository.root, base_tip)
    requests = _merged_requests(repository, base_tip, merged)
    for branch, (tip, date, author, subject) in _unmerged_branches(repository, base_tip).items():
        if any(event.commit == tip for event in merged.get(branch, ())):
            continue  # It was squashed or rebased, and has not moved since.
        own = unmerged.get(branch, ())
        opened = next((event for event in own if event.kind == "opened"), None)
        title, author = (opened.text, opened.author) if opened else (subject, author)
        changed_at = max([datetime.fromisoformat(date), *(event.at for event in own)])
        request = ChangeRequest(repository, branch, tip, base_tip, title, author, changed_at, own)
        if opened or _proposes_a_change(request):
            requests[branch] = request
    return sorted(requests.values(), key=lambda request: request.changed_at, reverse=True)


def unmerged_events(repository: Repository) -> EventsByBranch:
    """The events of each request that is not known to be merged, even if its branch is gone."""
    return _histories(repository.root, repository.base_tip())[1]


def find_request(repository: Repository, branch: str) -> ChangeRequest:
    for request in list_requests(repository):
        if request.branch == branch:
            return request
    if not (repository.tip(branch) or repository.remote_tip(branch)):
        raise BisectError(f"There is no branch {branch!r}. Check the name, or fetch it.")
    if is_shallow(repository.root):
        raise BisectError(f"This clone is too shallow to show what {branch} changes. Run `git fetch --unshallow`.")
    raise BisectError(f"The branch {branch} changes none of the prompts that {repository.base} has now.")


def _unmerged_branches(repository: Repository, base_tip: str) -> dict[str, list[str]]:
    """The tip, date, author and subject of each. The remote's stands in where the local one is missing or behind."""

    def under(prefix: str, *bases: str | None) -> dict[str, list[str]]:
        options = [f"--format={_BRANCH_FORMAT}", *(f"--no-merged={base}" for base in bases if base)]
        rows = (row.split("\0") for row in git_text("for-each-ref", *options, prefix, cwd=repository.root).split("\n"))
        return {name.removeprefix(prefix): about for name, *about in rows if name}

    branches = under("refs/heads/", base_tip)
    if repository.remote:
        pushed = under(f"refs/remotes/{repository.remote}/", base_tip, repository.remote_tip(repository.base))
        for name, about in pushed.items():
            local = branches.get(name)
            if name != "HEAD" and (not local or (local != about and repository.holds(about[0], local[0]))):
                branches[name] = about
    return branches


def _histories(repo: Path, base_tip: str) -> tuple[EventsByBranch, EventsByBranch]:
    """The events of each branch's latest merged request, and those of a request that it has begun since."""
    merged: dict[str, list[RequestEvent]] = defaultdict(list)
    unmerged: dict[str, list[RequestEvent]] = defaultdict(list)
    for event in read_events(repo):
        done = merged[event.branch]
        if event.kind != "merged":
            is_late = any(event.commit in (each.commit, each.merge) for each in done)
            (done if is_late else unmerged[event.branch]).append(event)
        # A merge may never have been pushed, and two clones may each have noted the same one.
        elif event.merge in ancestors(repo, base_tip):
            if any(each.merge == event.merge for each in done):
                done += [*unmerged.pop(event.branch, []), event]
            else:
                merged[event.branch] = [*unmerged.pop(event.branch, []), event]
    past, present = ({name: tuple(own) for name, own in side.items() if name and own} for side in (merged, unmerged))
    return past, present


def _merged_requests(repository: Repository, base_tip: str, histories: EventsByBranch) -> dict[str, ChangeRequest]:
    merges = {name: next(each for each in events if each.kind == "merged") for name, events in histories.items()}
    present = set(object_ids(repository.root, [merge.commit for merge in merges.values()]))
    requests = {}
    for branch, merge in merges.items():
        events = [event for event in histories[branch] if event.kind != "merged" or event is merge]
        landed = timeline(repository.root, base_tip).get(merge.merge)
        title, author = (landed.title, landed.author) if landed else (branch, merge.author)
        title, author = next(((each.text, each.author) for each in events if each.kind == "opened"), (title, author))
        tip = merge.commit
        if tip not in present:  # The squash stands in for a deleted branch.
            tip = merge.merge
            events = [
                each.model_copy(update={"commit": tip}) if each.commit == merge.commit else each for each in events
            ]
        requests[branch] = ChangeRequest(repository, branch, tip, merge.base, title, author, merge.at, tuple(events))
    return requests


def _proposes_a_change(request: ChangeRequest) -> bool:
    """A branch that a forge has squashed into the base still differs from its fork, but no longer from the base."""
    root = request.repository.root
    return bool(request.files and set(request.files) & set(changed_files(root, request.base_tip, request.tip)))


def _changed_since_fork(repo: Path, base: str, tip: str) -> tuple[str, ...]:
    return changed_files(repo, "--merge-base", base, tip)


@lru_cache(maxsize=4096)
def changed_files(repo: Path, *commits: str) -> tuple[str, ...]:
    try:
        return tuple(git_text("diff-tree", "-r", "-z", "--name-only", *commits, cwd=repo).split("\0")[:-1])
    except GitError:  # A branch such as gh-pages shares no commit with the base.
        return ()
