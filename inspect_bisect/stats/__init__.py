"""The statistics behind `compare`, `noise`, `blame` and `log`. Pure numpy: scores go in, conclusions come out."""

from inspect_bisect.stats.cases import CaseChange
from inspect_bisect.stats.comparison import Comparison, calls_to_pass, compare_identical
from inspect_bisect.stats.draws import repeat
from inspect_bisect.stats.effects import Blame, Effects, blame, blame_calls, token_effects
from inspect_bisect.stats.gating import gate
from inspect_bisect.stats.intervals import gain, level, token_growth
from inspect_bisect.stats.judge import JudgeErrors, judge_errors
from inspect_bisect.stats.logged import compare_once
from inspect_bisect.stats.sweep import Sweep, broken_cases
from inspect_bisect.stats.tables import check_alpha
from inspect_bisect.stats.variance import FlakyCase, Noise, VisibleDrop, noise

__all__ = [
    "Blame",
    "CaseChange",
    "Comparison",
    "Effects",
    "FlakyCase",
    "JudgeErrors",
    "Noise",
    "Sweep",
    "VisibleDrop",
    "blame",
    "blame_calls",
    "broken_cases",
    "calls_to_pass",
    "check_alpha",
    "compare_identical",
    "compare_once",
    "gain",
    "gate",
    "judge_errors",
    "level",
    "noise",
    "repeat",
    "token_effects",
    "token_growth",
]
