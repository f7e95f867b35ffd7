"""`log`: how a prompt's score moved, commit by commit. It calls no model."""

import math
import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath
from statistics import fmean

from ..engine import stats
from ..english import listing
from ..errors import BisectError
from ..findings import Finding
from ..report.saving import save_result
from ..report.wording.findings import add_findings
from ..report.wording.history import short_name
from ..results import Command, Drop, FallenCase, FlippedSlice, LogEntry, LogResult, SliceRow, Tokens
from ..results.rows import slice_rows
from ..settings import Limits
from ..spec import recorded
from ..store.folder import claim
from ..store.history import NOTES_REF, Snapshot
from ..store.history.commits import Commit
from ..store.history.timelines import GitTimeline, Timeline, timeline_of
from ..trials import Interval
from .hunks import list_hunks

_FOLDER = Path(".bisect/log")
_LOOKS_BACK = 10
_OFFERED_DROPS = 3


@dataclass(eq=False)
class _Score:
    """A snapshot, with the latest one among its commit's ancestors that it can be compared to."""

    commit: Commit
    snapshot: Snapshot
    previous: "_Score | None"
    series: int

    @property
    def table(self) -> list[list[float]]:
        return [case.scores for case in self.snapshot.cases]

    def earlier(self) -> Iterator["_Score"]:
        score = self.previous
        while score:
            yield score
            score = score.previous

    def gain_since(self, other: "_Score", alpha: float) -> Interval:
        return self.snapshot.scale.gain(stats.gain(other.table, self.table, alpha=alpha))

    def slices(self) -> list[SliceRow]:
        means = [fmean(row or [math.nan]) for row in self.table]
        return slice_rows((case.slices for case in self.snapshot.cases), means)


@recorded
def log(prompt: str, *, alpha: float = Limits.alpha, dir: str | Path | None = None) -> LogResult:
    """List a prompt's versions with the scores that `record` attached to them. The team's are fetched first.

    Args:
        prompt: A file or folder in a git repository. `REV:path` gives the history up to that revision.
            `mlflow:NAME` gives the versions of a prompt in a registry.
        alpha: For each change, the chance that noise alone is marked as beyond noise.
        dir: The folder for the report. Defaults to `.bisect/log`.

    Raises:
        BisectError: If the prompt is in no commit.
    """
    prompt = str(prompt)
    stats.check_alpha(alpha)
    timeline = timeline_of(prompt)
    notes, versions = timeline.snapshots, timeline.versions
    entries: list[LogEntry] = []
    scores: list[_Score] = []
    unreadable = 0
    for commit in timeline.commits:
        unreadable += notes.get(commit.sha, []).count(None)
        snapshots = [snapshot for snapshot in notes.get(commit.sha, []) if snapshot]
        if commit.sha in versions and not snapshots:
            entries.append(LogEntry(commit=commit.sha, date=commit.date, subject=commit.subject))
        for snapshot in snapshots:
            alike = (score for score in reversed(scores) if not score.snapshot.differences(snapshot))
            previous = _first_ancestor(timeline, commit, alike)
            scores.append(_Score(commit, snapshot, previous, previous.series if previous else len(scores)))
            entries.append(_entry(scores[-1], _first_ancestor(timeline, commit, reversed(scores)), alpha))

    result = LogResult(good=prompt, bad=prompt, alpha=alpha, entries=entries)
    add_findings(result, timeline.problems)
    for good, bad, gain in reversed(_drops(scores, alpha)):
        _add_drop(result, timeline, good, bad, gain)
    if unreadable:
        add_findings(result, [Finding.of("unreadable_notes", scores=unreadable, ref=NOTES_REF)])
    if scores and not result.commands:
        result.commands = _keep_watch(timeline, entries[-1], scores[-1].snapshot)
    with claim(dir or _FOLDER, {"command": ["log"]}) as folder:
        save_result(result, folder)
    return result


def _first_ancestor(timeline: Timeline, commit: Commit, scores: Iterator[_Score]) -> _Score | None:
    return next((score for score in scores if timeline.descends_from(commit.sha, score.commit.sha)), None)


def _entry(score: _Score, latest: _Score | None, alpha: float) -> LogEntry:
    """`latest` is the score before this one, comparable or not."""
    snapshot, previous = score.snapshot, score.previous
    level = stats.level(score.table, alpha=alpha)
    entry = LogEntry(
        commit=score.commit.sha,
        date=score.commit.date,
        subject=score.commit.subject,
        score=level and snapshot.scale.level(level),
        scale=snapshot.scale,
        tokens=Tokens(**snapshot.tokens) if snapshot.tokens else None,
        task=snapshot.task,
        model=snapshot.model,
        n_cases=len(snapshot.cases),
        missing=sum(not case.scores for case in snapshot.cases),
        fingerprint=snapshot.fingerprint,
        series=score.series,
    )
    if previous:
        entry.against, entry.change = previous.commit.sha, score.gain_since(previous, alpha)
        entry.beyond_noise = entry.change.low > 0 or entry.change.high < 0
        before = {row.name: row for row in previous.slices()}
        entry.flipped_slices = [
            FlippedSlice(**row.model_dump(), passes_before=before[row.name].passes)
            for row in score.slices()
            if row.name in before and {before[row.name].verdict, row.verdict} == {"PASS", "FAIL"}
        ]
    elif latest:
        entry.not_comparable = f"{listing(snapshot.differences(latest.snapshot))} changed"
    return entry


def _drops(scores: list[_Score], alpha: float) -> list[tuple[_Score, _Score, Interval]]:
    """For each score, the nearest earlier one that it is below. So a slow slide shows, though no step of it does."""
    drops: list[tuple[_Score, _Score, Interval]] = []
    for score in scores:
        for steps, earlier in enumerate(islice(score.earlier(), _LOOKS_BACK)):
            gain = score.gain_since(earlier, alpha / _LOOKS_BACK if steps else alpha)
            if gain.high < 0:
                drops.append((earlier, score, gain))
            if gain.high < 0 or any(earlier is end for _, end, _ in drops):
                break
    return drops


def _add_drop(result: LogResult, timeline: Timeline, good: _Score, bad: _Score, gain: Interval) -> None:
    snapshot, shas = bad.snapshot, (good.commit.sha, bad.commit.sha)
    path = min(good.snapshot.path, snapshot.path, key=lambda name: len(PurePosixPath(name).parts))
    versions = timeline.versions_between(*shas, path)
    drop = Drop(good=shas[0], bad=shas[1], change=gain, scale=snapshot.scale, versions=versions)
    ends = [timeline.spec(sha, path) for sha in shas]
    if len(result.drops) < _OFFERED_DROPS:
        drop.cases = _fallen_cases(good, bad)
        with suppress(BisectError):  # The scores are worth showing even if the change is not one of text.
            drop.hunks = list_hunks(*ends).hunks if versions else []
    result.drops.append(drop)
    if versions and len(result.commands) < _OFFERED_DROPS:
        label = f"Bisect {'..'.join(map(short_name, shas))}"
        result.commands.append(_command(label, ["run", *ends], timeline, snapshot))


def _fallen_cases(good: _Score, bad: _Score) -> list[FallenCase]:
    value = bad.snapshot.scale.value
    return [
        FallenCase(id=case.id, slices=case.slices, before=value(fmean(before)), after=value(fmean(case.scores)))
        for before, case in zip(good.table, bad.snapshot.cases, strict=True)
        if before and case.scores and fmean(before) - fmean(case.scores) >= Limits.min_change
    ]


def _keep_watch(timeline: Timeline, latest: LogEntry, snapshot: Snapshot) -> list[Command]:
    """With no drop to explain, score the latest version, or gate the next one."""
    if snapshot.path == "." or snapshot.path.endswith(".py"):
        return []  # Code has to be checked out to be run.
    version = timeline.spec(latest.commit, snapshot.path)
    if not latest.score:
        return [_command("Record", ["record", version], timeline, snapshot)]
    if not isinstance(timeline, GitTimeline):
        return []  # The next edit will be a new version, which has no name yet.
    on_disk = os.path.relpath(timeline.root / snapshot.path, timeline.root / snapshot.folder)
    return [_command("Gate the next edit", ["compare", version, on_disk], timeline, snapshot)]


def _command(label: str, words: list[str], timeline: Timeline, snapshot: Snapshot) -> Command:
    """A command on a snapshot's eval. Its options hold only in the folder where they were given."""
    words = ["inspect-bisect", *words, *snapshot.options]
    folder = os.path.relpath(timeline.root / snapshot.folder)
    if folder != ".":
        words = ["sh", "-c", f"{shlex.join(['cd', f'./{folder}'])} && {shlex.join(words)}"]
    return Command(label=label, words=words)
