"""Statistics of draws whose number was fixed beforehand, as for `noise` and `log`. They ask for no trial."""

from ..checks import check_alpha
from .amounts import choose_cap, first_look, growth, rise_above
from .intervals import gain, level, token_growth
from .judge import JudgeErrors, judge_errors
from .variance import DetectableDrop, FlakyCase, Noise, noise

__all__ = [
    "DetectableDrop",
    "FlakyCase",
    "JudgeErrors",
    "Noise",
    "check_alpha",
    "choose_cap",
    "first_look",
    "gain",
    "growth",
    "judge_errors",
    "level",
    "noise",
    "rise_above",
    "token_growth",
]
