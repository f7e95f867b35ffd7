"""The search for the hunks that lowered the score. Pure numpy and SciPy: all it sees of an eval is trials and scores.

`culprits` has the search. Each round, `posterior` is fitted to the `tally`, `policy` picks one of the `rounds`, and
`engine.proof` draws it and keeps the bets. `conclusion` and `figures` write the verdict.

The error rate rests on `engine.betting`, `engine.proof`, and the claims in `groups`. A mistake anywhere else costs
calls, or a figure its accuracy.
"""

from .costs import estimate_calls
from .culprits import CulpritSearch, find_culprits
from .groups import HunkGroup
from .midpoint import bisect_midpoint
from .verdict import Checkpoint, Verdict

__all__ = ["Checkpoint", "CulpritSearch", "HunkGroup", "Verdict", "bisect_midpoint", "estimate_calls", "find_culprits"]
