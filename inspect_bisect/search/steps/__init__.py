"""What to run next. Each step adds the trials that it needs to the round's plan, and an empty plan ends the search.

Nothing here can make a verdict wrong. The constants trade calls against rounds and against missed culprits, and were
set on the worlds in `benchmarks/referee`.
"""

from .next_round import next_round
from .plan import Plan

__all__ = ["Plan", "next_round"]
