"""Sending each case its prompt."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path, PurePosixPath

from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem
from inspect_ai.solver import TaskState

from ...change.registries import parse_reference
from ...change.sources.files import SourceFile, prompt_text
from ...change.sources.versions import unread_prompt
from ...errors import BisectError
from ...runners.inspect.active import swap_source
from .dataset import slice_value

_INPUT = "{input}"
_REGISTRY_INPUT = re.compile(r"\{\{\s*input\s*\}\}")


class Prompts:
    """One prompt for all cases, or a folder with one for each value of a column.

    Args:
        spec: A file, a folder or `REV:path`.
        slice_by: The column that names each case's file in a folder.
    """

    def __init__(self, spec: str, slice_by: str | None) -> None:
        self._spec = spec
        self._slice_by = slice_by
        self._files: dict[str, SourceFile] = {}
        # A file that no case names is never opened, so a scratch tree does not count it as used.
        self._text = cache(lambda stem: prompt_text(self._files[stem]))
        for name, file in unread_prompt(spec).items():
            stem = PurePosixPath(name).stem
            if stem in self._files:
                raise BisectError(f"Two files in {spec} are named {stem}. Keep one for each slice.")
            self._files[stem] = file

    def column_for(self, samples: Sequence[Sample]) -> str | None:
        """The column that gives every case a file, or None if one prompt serves all.

        Raises:
            BisectError: If no column does, or several do.
        """
        if len(self._files) == 1 and not Path(self._spec).is_dir() and not self._slice_by:
            self._text(*self._files)  # A file that is not text is refused now.
            return None
        rows = [sample.metadata or {} for sample in samples]
        columns = [self._slice_by] if self._slice_by else list(dict.fromkeys(name for row in rows for name in row))
        lacking = {
            column: [
                s.id for s, row in zip(samples, rows, strict=True) if slice_value(row.get(column)) not in self._files
            ]
            for column in columns
        }
        fitting = [column for column, ids in lacking.items() if not ids]
        if len(fitting) > 1:
            raise BisectError(f"The columns {fitting} all name files in {self._spec}. Choose with -T slice_by=COLUMN.")
        if fitting:
            for row in rows:
                self._text(slice_value(row[fitting[0]]))
            return fitting[0]
        nearest = min(lacking, key=lambda column: len(lacking[column]), default=None)
        hint = f" The `{nearest}` of case {lacking[nearest][0]} is none of them." if nearest else ""
        raise BisectError(
            f"Every case needs a column that names its prompt in {self._spec}: one of {list(self._files)}.{hint}"
        )

    def apply(self, state: TaskState) -> None:
        """Put a case's prompt into its conversation."""
        stem = slice_value(state.metadata[self._slice_by]) if self._slice_by else next(iter(self._files))
        text = swap_source(self._text(stem)).removeprefix("\ufeff").replace("\r\n", "\n")
        if parse_reference(self._spec):
            text = _REGISTRY_INPUT.sub(_INPUT, text)
        if _INPUT in text:
            state.user_prompt.text = text.replace(_INPUT, state.user_prompt.text)
        elif text.strip():
            state.messages.insert(0, ChatMessageSystem(content=text))
