"""Finding a commit's prompts again in the commit that a squash, a rebase or a merge made of it."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path, PurePosixPath

from pydantic import BaseModel, field_validator

from ...change.sources.git import git_text, object_ids
from ...config import project_of
from .timeline import timeline


class CommittedText(BaseModel):
    """The prompts of a commit, named so that a clone which lacks the commit still knows them.

    Attributes:
        objects: Git's id of each file or folder, by its path. Empty for one that is absent.
        origin: The commit that brought this text.
        time: When that was committed, in seconds since 1970.
    """

    objects: dict[str, str]
    origin: str
    time: int

    @field_validator("objects")
    @classmethod
    def _inside_the_repository(cls, objects: dict[str, str]) -> dict[str, str]:
        if not objects or any(re.search(r"^$|^/|[\n\0]|(^|/)\.\.(/|$)", path) for path in objects):
            raise ValueError("not paths of a repository")
        return objects

    def landing(self, repo: Path, tip: str) -> str | None:
        """The commit that brought this text to a branch in place of its origin, if one has."""
        if self.origin in timeline(repo, tip):
            return None
        versions = _versions(repo, tip, tuple(self.objects))
        return next((sha for sha, time, objects in versions if time >= self.time and objects == self.objects), None)


def committed_text(repo: Path, commit: str, path: str = ".") -> CommittedText | None:
    """A file or folder together with the configured prompts, since a score depends on those too."""
    paths = project_of(repo).prompts_in(repo)
    if not any(PurePosixPath(prompt).is_relative_to(path) for prompt in paths):
        paths += (path,)
    if not object_ids(repo, [commit])[0] or not (changes := _changes(repo, paths, "--max-count=1", commit)):
        return None
    [(origin, time, objects)] = changes
    return CommittedText(objects=objects, origin=origin, time=time)


@lru_cache(maxsize=16)
def _versions(repo: Path, tip: str, paths: tuple[str, ...]) -> list[tuple[str, int, dict[str, str]]]:
    return _changes(repo, paths, "--first-parent", "--reverse", tip)


def _changes(repo: Path, paths: Sequence[str], *revisions: str) -> list[tuple[str, int, dict[str, str]]]:
    """The commits that changed any of the paths, each with its time and their ids."""
    listing = git_text("--literal-pathspecs", "rev-list", "--timestamp", *revisions, "--", *paths, cwd=repo)
    rows = [row.split() for row in listing.splitlines()]
    ids = iter(object_ids(repo, [f"{sha}:./{path}" for _, sha in rows for path in paths]))
    return [(sha, int(time), {path: next(ids) for path in paths}) for time, sha in rows]
