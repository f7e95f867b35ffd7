"""The statistics behind `compare`, `noise`, `blame` and `log`. Pure numpy: scores go in, conclusions come out."""

from .cases import CaseChange
from .comparison import Comparison, calls_to_pass, compare_identical
from .draws import repeat
from .effects import Blame, Effects, blame, blame_calls, token_effects
from .gating import gate
from .intervals import gain, level, token_growth
from .judge import JudgeErrors, judge_errors
from .logged import compare_once
from .sweep import Sweep, broken_cases
from .tables import check_alpha
from .variance import FlakyCase, Noise, VisibleDrop, noise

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
