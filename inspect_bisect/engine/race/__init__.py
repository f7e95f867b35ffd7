"""The statistics behind `fix`: what a fix must do, which candidate does it best, and the proof that it does."""

from .contest import Race
from .heats import Shortfall
from .scoreboard import BAD, GOOD, REVERT, Call, Observe, Scoreboard
from .summary import observed
from .survey import Survey, survey

__all__ = [
    "BAD",
    "GOOD",
    "REVERT",
    "Call",
    "Observe",
    "Race",
    "Scoreboard",
    "Shortfall",
    "Survey",
    "observed",
    "survey",
]
