"""The recorded score of each version, read from git notes as far as a page needs them."""

import time
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path

from ..change.sources.git import git_text
from ..engine import stats
from ..report.blocks import Tone, TrendPlot
from ..report.wording.phrases import Units
from ..results.history import FallenCase
from ..store.history import NOTES_REF, Snapshot
from ..store.history.notes import note_blobs
from ..store.history.snapshots import snapshots_in
from ..store.history.timeline import Version, names_by_version, timeline
from ..store.requests import Repository
from ..trials import Interval

_ALPHA = 0.05
_LOOKS_BACK = 5
_CHARTED_VERSIONS = 30
_READING_SECONDS = 0.3


@dataclass(frozen=True)
class Score:
    """A commit's score.

    Attributes:
        series: The model, cases and scorer. Only scores of one series can be compared.
        against: The latest earlier commit with a score in the same series.
        change: The gain since then.
        span: The versions of any prompt since then, the latest first. The gain is theirs together.
    """

    commit: str
    units: Units
    level: Interval
    series: str
    against: str = ""
    change: Interval | None = None
    span: tuple[Version, ...] = ()

    @property
    def tone(self) -> Tone:
        """Whether it fell or rose by more than noise."""
        change = self.change
        return "bad" if change and change.high < 0 else "good" if change and change.low > 0 else "plain"


_scores: dict[tuple[Path, str, str], Score | None] = {}
_gains: dict[tuple[str, str], Interval] = {}


class BaseScores:
    """The scores on the base, for one page.

    A large suite's note takes a while to read, so a page reads only for a moment and says if it is `incomplete`.
    What it read is kept for the next.
    """

    def __init__(self, repository: Repository) -> None:
        self._deadline = time.monotonic() + _READING_SECONDS
        self.tip = repository.base_tip()
        self.timeline = timeline(repository.root, self.tip)
        self.incomplete = False
        self._repository = repository
        self._blobs = note_blobs(repository.root, NOTES_REF)
        self._noted = [sha for sha in self.timeline if sha in self._blobs]
        self._next = {version.parent: sha for sha, version in self.timeline.items()}
        self._places = {sha: place for place, sha in enumerate(self.timeline)}
        self._has_read = False

    def versions(self, file: str) -> list[Version]:
        """The commits that changed a prompt file, the latest first."""
        return [self.timeline[sha] for sha in names_by_version(self._repository.root, self.tip, file)]

    def of_version(self, version: Version, file: str) -> Score | None:
        """The first score that was recorded while a file was at this version."""
        changes = names_by_version(self._repository.root, self.tip, file)
        sha: str | None = version.sha
        while sha and sha not in self._blobs:
            sha = None if self._next.get(sha) in changes else self._next.get(sha)
        return self._with_change(sha, file) if sha else None

    def spanning(self, version: Version, file: str) -> Score | None:
        """The next score after a version that has none, if its change includes that version's."""
        later = (sha for sha in reversed(self._noted) if self._places[sha] < self._places[version.sha])
        score = self._with_change(sha, file) if (sha := next(later, None)) else None
        return score if score and version in score.span else None

    def is_live(self, score: Score) -> bool:
        """Whether no prompt has changed since."""
        later = islice(self.timeline, self._places[score.commit])
        return _changing_prompts(self._repository, self.tip).isdisjoint(later)

    def commits_in(self, score: Score) -> list[Version]:
        """All that lies between a score and the one that it is compared with."""
        return list(islice(self.timeline.values(), self._places[score.commit], self._places[score.against]))

    def chart(self, file: str) -> TrendPlot | None:
        scored = [
            (version, score)
            for version in self.versions(file)[:_CHARTED_VERSIONS]
            if (score := self.of_version(version, file))
        ]
        points = [
            score.units.level_point(_label(version), score.level, "plain" if score.span[1:] else score.tone)
            for version, score in reversed(scored)
            if score.series == scored[0][1].series
        ]
        caption = "Score of each version. The bars show how far chance alone could move it."
        return TrendPlot(caption, points, scored[0][1].units.symbol) if points else None

    def fallen_cases(self, score: Score) -> list[FallenCase]:
        """The cases that lost half of the score's range or more, the largest fall first."""
        old, new = (_snapshot(self._repository, self._blobs[sha]) for sha in (score.against, score.commit))
        assert old and new
        means = [
            (after, sum(before.scores) / len(before.scores), sum(after.scores) / len(after.scores))
            for before, after in zip(old.cases, new.cases, strict=True)
            if before.scores and after.scores
        ]
        fallen = sorted((row for row in means if row[1] - row[2] >= 0.5), key=lambda row: row[2] - row[1])
        return [
            FallenCase(id=case.id, slices=case.slices, before=new.scale.value(before), after=new.scale.value(after))
            for case, before, after in fallen
        ]

    def _with_change(self, sha: str, file: str) -> Score | None:
        score = self._score(sha)
        start = self._noted.index(sha) + 1
        for earlier in self._noted[start : start + _LOOKS_BACK] if score else ():
            if score and (other := self._score(earlier)) and other.series == score.series:
                pair = self._blobs[earlier], self._blobs[sha]
                if pair not in _gains and self.may_read():
                    tables = (_table(_snapshot(self._repository, blob)) for blob in pair)
                    _gains[pair] = score.units.scale.gain(stats.gain(*tables, alpha=_ALPHA))
                if pair not in _gains:
                    return score
                score = replace(score, against=earlier, change=_gains[pair])
                own = names_by_version(self._repository.root, self.tip, file)
                others = _changing_prompts(self._repository, self.tip)
                span = (each for each in self.commits_in(score) if each.sha in own or each.sha in others)
                return replace(score, span=tuple(span))
        return score

    def _score(self, sha: str) -> Score | None:
        key = self._repository.root, sha, self._blobs[sha]
        if key not in _scores and self.may_read():
            snapshot = _snapshot(self._repository, self._blobs[sha])
            level = stats.level(_table(snapshot), alpha=_ALPHA) if snapshot else None
            _scores[key] = None
            if snapshot and level:
                series = repr((snapshot.model, snapshot.settings, snapshot.fingerprint, len(snapshot.cases)))
                _scores[key] = Score(sha, Units(snapshot.scale, _ALPHA), snapshot.scale.level(level), series)
        return _scores.get(key)

    def may_read(self) -> bool:
        """Whether the page has time for one more slow step. It always has for the first, so that it gets somewhere."""
        self.incomplete = self._has_read and time.monotonic() > self._deadline
        self._has_read = True
        return not self.incomplete


@lru_cache(maxsize=2)
def _changing_prompts(repository: Repository, tip: str) -> set[str]:
    words = ["--literal-pathspecs", "rev-list", "--first-parent", tip, "--", *repository.prompts]
    return set(git_text(*words, cwd=repository.root).split())


@lru_cache(maxsize=4)
def _snapshot(repository: Repository, blob: str) -> Snapshot | None:
    """The latest of a note's snapshots of the prompts."""
    snapshots = [
        each for each in snapshots_in(repository.root, blob) if each and any(map(each.covers, repository.prompts))
    ]
    return max(snapshots, key=lambda snapshot: snapshot.recorded, default=None)


def _table(snapshot: Snapshot | None) -> list[list[float]]:
    return [case.scores for case in snapshot.cases] if snapshot else []


def _label(version: Version) -> str:
    """A chart's axis shows only the first word, so the date is held together."""
    return f"{version.date:%b}\N{NO-BREAK SPACE}{version.date.day} {version.title}"
