"""What the scores suggest, and where to look next. Nothing here is evidence: a wrong belief costs only calls."""

from .belief import Belief, Focus

__all__ = ["Belief", "Focus"]
