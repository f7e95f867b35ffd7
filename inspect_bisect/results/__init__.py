"""What the commands return. Each is what `--json` prints and `result.json` stores, and all that a report needs.

Levels are in the scorer's own units. So are differences, where positive is better even if the scorer counts down.
"""

from .blame import BlamedHunk, BlameResult, Effect
from .common import (
    CaseRow,
    Command,
    Cost,
    Difference,
    HunkRow,
    HunksResult,
    MovedMeasure,
    Parting,
    Price,
    Result,
    Side,
    SuitePart,
    TranscriptLink,
    TranscriptPair,
)
from .compare import CheckedScore, ComparedSlice, CompareResult, Reason, SliceRow, Tokens
from .fix import CandidateOutcome, CandidateRow, DemoResult, FixResult, FixStatus, GateOutcome, PromptFigures
from .history import (
    Drop,
    FailingCase,
    FallenCase,
    FlippedSlice,
    LogEntry,
    LogResult,
    RecordResult,
    SplitCommit,
    SplitResult,
)
from .noise import FlakyRow, JudgeCheck, NoiseResult, Variance, VisibleDrop
from .project import CasesResult, ListedCase, MergeResult, PlanResult, PreviewResult
from .run import Cause, RunResult, TriedPrompt

STORED: dict[str, type[Result]] = {
    kind.model_fields["command"].default: kind
    for kind in (
        BlameResult,
        CompareResult,
        FixResult,
        LogResult,
        NoiseResult,
        RecordResult,
        RunResult,
        SplitResult,
        CasesResult,
        PreviewResult,
    )
}
"""The kinds of result that a run's folder can hold, by their command."""

__all__ = [
    "BlameResult",
    "BlamedHunk",
    "CandidateOutcome",
    "CandidateRow",
    "CaseRow",
    "CasesResult",
    "Cause",
    "CheckedScore",
    "Command",
    "CompareResult",
    "ComparedSlice",
    "Cost",
    "DemoResult",
    "Difference",
    "Drop",
    "Effect",
    "FailingCase",
    "FallenCase",
    "FixResult",
    "FixStatus",
    "FlakyRow",
    "FlippedSlice",
    "GateOutcome",
    "HunkRow",
    "HunksResult",
    "JudgeCheck",
    "ListedCase",
    "LogEntry",
    "LogResult",
    "MergeResult",
    "MovedMeasure",
    "NoiseResult",
    "Parting",
    "PlanResult",
    "PreviewResult",
    "Price",
    "PromptFigures",
    "Reason",
    "RecordResult",
    "Result",
    "RunResult",
    "Side",
    "SliceRow",
    "SplitCommit",
    "SplitResult",
    "SuitePart",
    "Tokens",
    "TranscriptLink",
    "TranscriptPair",
    "TriedPrompt",
    "Variance",
    "VisibleDrop",
]
