"""Texts that have been typed in the web app and not yet submitted."""

import secrets
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock
from pydantic import AwareDatetime, BaseModel, Field

from ..change.sources.git import git_text
from .folder import write_whole


def _token() -> str:
    return secrets.token_hex(8)


class Draft(BaseModel):
    """A prompt as one person is editing it. It needs no commit or branch to last.

    Attributes:
        branch: The change request that it revises, if any.
        original: The text that it was started from.
        choices: The author's answers to its conflicts with what others have saved since.
        page: Names the open page that saved it last.
        revision: Changes at each save. In a draft that is yet to be saved, it is the one that its page loaded.
    """

    id: str = Field(default_factory=_token, pattern="^[0-9a-f]{16}$")
    file: str
    branch: str = ""
    original: str
    text: str
    title: str = ""
    author: str = ""
    choices: dict[str, str] = {}
    page: str = Field(default_factory=_token)
    revision: str = ""
    saved_at: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))

    def for_a_new_page(self) -> "Draft":
        return self.model_copy(update={"page": _token()})


class Drafts:
    """The drafts of a repository. They are in git's own folder, where `git clean` does not reach."""

    def __init__(self, repo: Path) -> None:
        self._folder = repo / git_text("rev-parse", "--git-common-dir", cwd=repo) / "inspect-bisect-drafts"
        self._lock = FileLock(self._folder.with_suffix(".lock"))

    def all(self) -> list[Draft]:
        """The latest first."""
        drafts = filter(None, (self.find(file.stem) for file in self._folder.glob("*.json")))
        return sorted(drafts, key=lambda draft: draft.saved_at, reverse=True)

    def find(self, id: str) -> Draft | None:
        with suppress(OSError, ValueError):
            return Draft.model_validate_json(self._file(id).read_bytes()) if id.isalnum() else None
        return None

    def save(self, draft: Draft) -> Draft | None:
        """Keep a draft, unless it is blank. It becomes a copy where it would replace someone else's text."""
        with self._lock:
            stored = self.find(draft.id)
            update = {"revision": _token()}
            if stored and stored.page != draft.page:
                is_a_colleagues = stored.author and draft.author not in ("", stored.author)
                update |= {"id": _token()} if is_a_colleagues or stored.revision != draft.revision else {}
            draft = draft.model_copy(update=update)
            if draft.text == draft.original and not draft.title:
                self._file(draft.id).unlink(missing_ok=True)
                return None
            write_whole(self._file(draft.id), draft.model_dump_json())
            return draft

    def discard(self, draft: Draft) -> None:
        """Delete a draft, unless another page has added to it."""
        with self._lock:
            if (stored := self.find(draft.id)) and (stored.page == draft.page or stored.revision == draft.revision):
                self._file(draft.id).unlink()

    def _file(self, id: str) -> Path:
        return self._folder / f"{id}.json"
