"""A prompt's scores, as a line of a git note. With one snapshot a line, two people's notes can be joined."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import BaseModel, Field

from ...scale import Scale
from ...settings import DELIVERY_SETTINGS
from .notes import note_blobs, read_lines
from .texts import CommittedText

NOTES_REF = "refs/notes/inspect-bisect"
FORMAT = 1


class ScoredCase(BaseModel):
    """A case with its score in each epoch that has one, from 0 to 1, where higher is better."""

    id: str | int
    slices: list[str]
    scores: list[float]
    scoring: str | None = Field(default=None, exclude_if=lambda digest: digest is None)
    """Names how this case is scored, if it holds its own assertions."""


class Snapshot(BaseModel):
    """One prompt's scores on one suite and model.

    Attributes:
        recorded: When, in UTC.
        path: The prompt's file or folder, from the top level.
        settings: The model's arguments and generation settings, without secrets.
        dataset_digest: Names the cases.
        scorer_digest: Names the scorer, its graders and its scale.
        options: The command-line options that run the same eval.
        folder: Where those options were given, from the top level.
        tokens: The mean `input` and `output` tokens of a call. The first snapshots have none.
        text: What was scored, if it is in git. The first snapshots have none.
        version: What was scored, if it is in a registry. See `Home.registry_key`.
    """

    format: int = FORMAT
    recorded: str
    path: str
    task: str
    model: str
    settings: dict[str, Any]
    scorer: str
    scale: Scale
    dataset_digest: str
    scorer_digest: str
    options: list[str]
    folder: str
    cases: list[ScoredCase] = Field(min_length=1)
    tokens: dict[str, float] | None = Field(default=None, exclude_if=lambda tokens: tokens is None)
    text: CommittedText | None = Field(default=None, exclude_if=lambda text: text is None)
    version: str = Field(default="", exclude_if=lambda version: not version)

    @property
    def line(self) -> bytes:
        return self.model_dump_json(ensure_ascii=True).encode()

    @property
    def setup(self) -> str:
        """Names the model, its settings, the cases and the scorer. Scores with the same setup can be compared."""
        parts = [self.model, _shaping(self), self.dataset_digest, self.scorer_digest, len(self.cases)]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]

    @property
    def slot(self) -> tuple[str, ...]:
        """A later snapshot replaces one of the same note that has the same slot."""
        return self.path, self.version, self.setup

    @property
    def fingerprint(self) -> str:
        """Names the suite."""
        return f"{self.dataset_digest[:8]}-{self.scorer_digest[:8]}"

    def covers(self, path: str) -> bool:
        """Whether this is a score of that file or folder, of one that holds it, or of one inside it."""
        own, other = PurePosixPath(self.path), PurePosixPath(path)
        return own.is_relative_to(other) or other.is_relative_to(own)

    def differences(self, other: "Snapshot") -> list[str]:
        """What keeps two snapshots' scores from being compared."""
        differs = {
            "the prompt's path": not self.covers(other.path),
            "the model": self.model != other.model,
            "the model's settings": self.model == other.model and _shaping(self) != _shaping(other),
            "the cases": self.dataset_digest != other.dataset_digest or len(self.cases) != len(other.cases),
            "the scorer": self.scorer_digest != other.scorer_digest and not _only_cases_differ(self, other),
        }
        return [what for what, applies in differs.items() if applies]


def read_snapshots(repo: Path) -> dict[str, list[Snapshot | None]]:
    """Each commit's snapshots. None stands for a line that is damaged, or that a newer release wrote."""
    return {commit: snapshots_in(repo, blob) for commit, blob in note_blobs(repo, NOTES_REF).items()}


def snapshots_in(repo: Path, blob: str) -> list[Snapshot | None]:
    return latest(map(parse_snapshot, read_lines(repo, [blob])[0]))


def latest(snapshots: Iterable[Snapshot | None]) -> list[Snapshot | None]:
    """Those that no later one has replaced, the oldest first. Joining two notes brings replaced ones back."""
    in_order = sorted(snapshots, key=lambda snapshot: snapshot.recorded if snapshot else "")
    return list({each.slot if each else number: each for number, each in enumerate(in_order)}.values())


def parse_snapshot(line: bytes) -> Snapshot | None:
    try:
        content = json.loads(line)
        return Snapshot.model_validate(content) if content["format"] <= FORMAT else None
    except (ValueError, KeyError, TypeError):
        return None


def _only_cases_differ(one: Snapshot, other: Snapshot) -> bool:
    """Where cases hold their own assertions, a new case changes the scorer's digest too."""
    old, new = ({case.id: case.scoring for case in snapshot.cases} for snapshot in (one, other))
    alike = all(old[case] == new[case] for case in old.keys() & new.keys())
    return old.keys() != new.keys() and any(old.values()) and alike


def _shaping(snapshot: Snapshot) -> dict[str, Any]:
    """The settings that shape an answer. The first notes hold some that do not."""
    generate = snapshot.settings.get("generate", {})
    return snapshot.settings | {"generate": {name: generate[name] for name in generate.keys() - DELIVERY_SETTINGS}}
