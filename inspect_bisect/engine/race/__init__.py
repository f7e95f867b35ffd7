"""The fix: what a candidate must do, which does it best, and the proof that it does, which is the gate's."""

from .heats import Shortfall
from .question import Race
from .scoreboard import BAD, GOOD, REVERT
from .survey import Survey, observed

__all__ = ["BAD", "GOOD", "REVERT", "Race", "Shortfall", "Survey", "observed"]
