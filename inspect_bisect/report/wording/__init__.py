"""What each result says, in blocks that any format can draw."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from ... import results
from ..blocks import Report
from . import blame, compare, fix, history, hunks, noise, project, run

_WRITERS: dict[type[BaseModel], Callable[[Any], Report]] = {
    results.HunksResult: hunks.describe_hunks,
    results.RunResult: run.describe_run,
    results.FixResult: fix.describe_fix,
    results.DemoResult: fix.describe_demo,
    results.CompareResult: compare.describe_compare,
    results.NoiseResult: noise.describe_noise,
    results.BlameResult: blame.describe_blame,
    results.RecordResult: history.describe_record,
    results.LogResult: history.describe_log,
    results.SplitResult: history.describe_split,
    results.MergeResult: project.describe_merge,
    results.CasesResult: project.describe_cases,
    results.PlanResult: project.describe_plan,
    results.PreviewResult: project.describe_preview,
}


def describe(result: BaseModel) -> Report:
    return _WRITERS[type(result)](result)
