"""What to run next. Each step adds the trials that it needs to the round's plan, and an empty plan ends the search.

Nothing here can make a verdict wrong. The constants trade calls against rounds and against missed culprits, and were
set on the worlds in `benchmarks/referee`. Start reading at `next_round`.
"""

from .charge import worth_charging
from .next_round import next_round

__all__ = ["next_round", "worth_charging"]
