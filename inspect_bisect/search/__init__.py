"""Which trial to run next, and the verdict. Pure numpy: all it sees of an eval is `evaluate(trials) -> scores`."""

from .costs import estimate_calls
from .culprits import find_culprits
from .midpoint import bisect_midpoint
from .verdict import Cause, Step, Verdict

__all__ = ["Cause", "Step", "Verdict", "bisect_midpoint", "estimate_calls", "find_culprits"]
