"""What a page handler is given."""

from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import Depends, HTTPException, Request

from ..change.sources.files import MAX_FILE_BYTES
from ..errors import BisectError
from ..report.safety import one_line
from ..store.history.identity import split_author
from .workspace import Workspace

_MOST_BYTES = 8 * MAX_FILE_BYTES  # A draft comes with its original, and a browser may spell a byte as three.
_LONGEST_LINE = 200
_LONGEST_NOTE = 10_000


class Fields(dict[str, str]):
    """A form's values. One that was not sent is empty."""

    def __init__(self, pairs: list[tuple[str, str]]) -> None:
        super().__init__(pairs)
        self._pairs = pairs

    def every(self, name: str) -> list[str]:
        return [value for each, value in self._pairs if each == name]

    def __missing__(self, name: str) -> str:
        return ""

    def line(self, name: str, if_empty: str) -> str:
        """A short text on one line, such as a title."""
        return one_line(self.note(name, if_empty, _LONGEST_LINE))

    def note(self, name: str, if_empty: str, longest: int = _LONGEST_NOTE) -> str:
        text = self[name].strip()
        if not text:
            raise BisectError(if_empty)
        if len(text) > longest:
            raise BisectError(f"The {name} has {len(text):,} characters, and the limit is {longest:,}. Shorten it.")
        return text

    @property
    def author(self) -> str:
        author = self.line("author", "Give your name, so that others can see who did this.")
        split_author(author)
        return author


async def _read_form(request: Request) -> Fields:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MOST_BYTES:
            raise HTTPException(413, f"That is more text than a prompt may hold ({MAX_FILE_BYTES:,} bytes).")
    return Fields(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))


def _workspace(request: Request) -> Workspace:
    workspace: Workspace = request.app.state.workspace
    return workspace


Form = Annotated[Fields, Depends(_read_form)]
CurrentWorkspace = Annotated[Workspace, Depends(_workspace)]
