"""The search: which hunks lowered the score?

`question` has the search. Each round, `posterior` is fitted to the `tally`, `policy` picks one of the `rounds`, and
`engine.proof` keeps the bets on it. `conclusion` and `figures` write the verdict.

The error rate rests on `engine.betting`, `engine.proof`, and the claims in `groups`. A mistake anywhere else costs
calls, or a figure its accuracy.
"""

from .costs import likely_search_calls
from .groups import HunkGroup
from .midpoint import MidpointSearch
from .question import CulpritSearch, find_culprits
from .verdict import Verdict

__all__ = [
    "CulpritSearch",
    "HunkGroup",
    "MidpointSearch",
    "Verdict",
    "find_culprits",
    "likely_search_calls",
]
