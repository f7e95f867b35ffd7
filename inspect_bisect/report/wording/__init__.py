"""What each result says, in blocks that any format can draw."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from ...results import HunksResult, Result, RunResult
from ..blocks import Report
from .hunks import describe_hunks
from .run import describe_run

_WRITERS: dict[type[BaseModel], Callable[[Any], Report]] = {HunksResult: describe_hunks, RunResult: describe_run}

STORED = {kind.model_fields["command"].default: kind for kind in _WRITERS if issubclass(kind, Result)}
"""The kinds of result that a folder can hold, by their command."""


def describe(result: BaseModel) -> Report:
    return _WRITERS[type(result)](result)
