"""The statistics behind `compare`, `noise`, `blame` and `log`. Pure numpy: scores go in, conclusions come out."""

from inspect_bisect.stats.cases import CaseChange
from inspect_bisect.stats.comparison import Comparison, Reason, Status
from inspect_bisect.stats.effects import Blame, Effects, blame, blame_calls, token_effects
from inspect_bisect.stats.gating import gate
from inspect_bisect.stats.intervals import level, token_growth
from inspect_bisect.stats.judge import JudgeErrors, judge_errors
from inspect_bisect.stats.logged import compare_once
from inspect_bisect.stats.sweep import Sweep, broken_cases
from inspect_bisect.stats.variance import FlakyCase, Noise, VisibleDrop, noise

__all__ = [
    "Blame",
    "CaseChange",
    "Comparison",
    "Effects",
    "FlakyCase",
    "JudgeErrors",
    "Noise",
    "Reason",
    "Status",
    "Sweep",
    "VisibleDrop",
    "blame",
    "blame_calls",
    "broken_cases",
    "compare_once",
    "gate",
    "judge_errors",
    "level",
    "noise",
    "token_effects",
    "token_growth",
]
