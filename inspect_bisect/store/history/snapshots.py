"""A prompt's scores, kept in a git note on its commit.

A note holds one snapshot a line, so that `git notes merge --strategy cat_sort_uniq` can join two people's notes.
A registry's version has no commit, so its snapshots are lines of a file that a team can commit.
"""

import json
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import BaseModel, Field

from ...scale import Scale
from ...settings import DELIVERY_SETTINGS
from .homes import Home
from .notes import edit_note, note_blobs, read_lines

NOTES_REF = "refs/notes/inspect-bisect"
REGISTRY_SCORES = Path(".bisect/registry-scores.jsonl")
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


def keep(home: Home, snapshot: Snapshot) -> None:
    """Store a snapshot with its prompt's commit, or with its version in a registry."""
    assert home.commit
    if not home.digest:
        attach(home.repo, home.commit, snapshot)
        return
    file = home.repo / REGISTRY_SCORES
    file.parent.mkdir(exist_ok=True)
    with file.open("a", encoding="utf-8") as lines:
        lines.write(json.dumps({"version": home.registry_key, **snapshot.model_dump(mode="json")}) + "\n")


def read_registry_snapshots(root: Path) -> dict[str, list[Snapshot]]:
    """The snapshots by `Home.registry_key`. A later one replaces any of the same model and suite."""
    file = root / REGISTRY_SCORES
    found: dict[str, list[Snapshot]] = {}
    for line in file.read_bytes().splitlines() if file.exists() else ():
        if snapshot := _parse(line):
            key = json.loads(line).get("version")
            found[key] = [*(old for old in found.get(key, []) if not _is_replaced(old, snapshot)), snapshot]
    return found


def attach(repo: Path, commit: str, snapshot: Snapshot) -> None:
    """Add a snapshot to a commit's note, in place of any of the same prompt, model and suite."""
    new = snapshot.model_dump_json(ensure_ascii=True).encode()
    edit_note(
        repo,
        NOTES_REF,
        commit,
        lambda lines: [*(line for line in lines if not _is_replaced(_parse(line), snapshot)), new],
    )


def move_snapshots(repo: Path, source: str, target: str) -> None:
    """Give a commit's snapshots to another with the same files, so that the history shows them once."""
    if blob := note_blobs(repo, NOTES_REF).get(source):
        edit_note(repo, NOTES_REF, target, lambda lines: [*lines, *read_lines(repo, [blob])[0]])
        edit_note(repo, NOTES_REF, source, lambda lines: [])


def read_snapshots(repo: Path) -> dict[str, list[Snapshot | None]]:
    """Each commit's snapshots. None stands for a line that is damaged, or that a newer release wrote."""
    return {commit: snapshots_in(repo, blob) for commit, blob in note_blobs(repo, NOTES_REF).items()}


def snapshots_in(repo: Path, blob: str) -> list[Snapshot | None]:
    return list(map(_parse, read_lines(repo, [blob])[0]))


def _only_cases_differ(one: Snapshot, other: Snapshot) -> bool:
    """Where cases hold their own assertions, a new case changes the scorer's digest too."""
    old, new = ({case.id: case.scoring for case in snapshot.cases} for snapshot in (one, other))
    alike = all(old[case] == new[case] for case in old.keys() & new.keys())
    return old.keys() != new.keys() and any(old.values()) and alike


def _shaping(snapshot: Snapshot) -> dict[str, Any]:
    """The settings that shape an answer. The first notes hold some that do not."""
    generate = snapshot.settings.get("generate", {})
    return snapshot.settings | {"generate": {name: generate[name] for name in generate.keys() - DELIVERY_SETTINGS}}


def _is_replaced(old: Snapshot | None, new: Snapshot) -> bool:
    return old is not None and old.path == new.path and not old.differences(new)


def _parse(line: bytes) -> Snapshot | None:
    try:
        content = json.loads(line)
        return Snapshot.model_validate(content) if content["format"] <= FORMAT else None
    except (ValueError, KeyError, TypeError):
        return None
