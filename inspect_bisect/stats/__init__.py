"""The statistics behind `compare`, `noise`, `blame` and `log`. Pure numpy: scores go in, conclusions come out."""

from inspect_bisect.stats.cases import CaseChange
from inspect_bisect.stats.sweep import Sweep, broken_cases

__all__ = ["CaseChange", "Sweep", "broken_cases"]
