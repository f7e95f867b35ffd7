"""What each result says, in blocks that any format can draw."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from ...results import (
    BlameResult,
    CompareResult,
    HunksResult,
    LogResult,
    NoiseResult,
    RecordResult,
    Result,
    RunResult,
    SplitResult,
)
from ..blocks import Report
from .blame import describe_blame
from .compare import describe_compare
from .history import describe_log, describe_record, describe_split
from .hunks import describe_hunks
from .noise import describe_noise
from .run import describe_run

_WRITERS: dict[type[BaseModel], Callable[[Any], Report]] = {
    HunksResult: describe_hunks,
    RunResult: describe_run,
    CompareResult: describe_compare,
    NoiseResult: describe_noise,
    BlameResult: describe_blame,
    RecordResult: describe_record,
    LogResult: describe_log,
    SplitResult: describe_split,
}

STORED = {kind.model_fields["command"].default: kind for kind in _WRITERS if issubclass(kind, Result)}
"""The kinds of result that a folder can hold, by their command."""


def describe(result: BaseModel) -> Report:
    return _WRITERS[type(result)](result)
