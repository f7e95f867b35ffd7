"""The statistics behind `compare`, `noise`, `blame` and `log`. Scores go in, and conclusions come out."""

from .amounts import choose_cap, first_look, growth, rise_above
from .attribution import adaptive_blame, adaptive_blame_calls
from .cases import CaseChange
from .comparison import Comparison, GateRules, calls_to_pass, compare_identical
from .effects import Blame, Effects, blame, blame_calls, token_effects
from .gating import gate
from .intervals import gain, level, token_growth
from .judge import JudgeErrors, judge_errors
from .logged import compare_once
from .sweep import Sweep, broken_cases
from .tables import check_alpha
from .variance import DetectableDrop, FlakyCase, Noise, noise

__all__ = [
    "Blame",
    "CaseChange",
    "Comparison",
    "DetectableDrop",
    "Effects",
    "FlakyCase",
    "GateRules",
    "JudgeErrors",
    "Noise",
    "Sweep",
    "adaptive_blame",
    "adaptive_blame_calls",
    "blame",
    "blame_calls",
    "broken_cases",
    "calls_to_pass",
    "check_alpha",
    "choose_cap",
    "compare_identical",
    "compare_once",
    "first_look",
    "gain",
    "gate",
    "growth",
    "judge_errors",
    "level",
    "noise",
    "rise_above",
    "token_effects",
    "token_growth",
]
