"""Which trial to run next, and the verdict. Pure numpy: all it sees of an eval is `evaluate(trials) -> scores`.

`culprits` has the loop. Each round, `steps` plans trials from the state in `inquiry`, `rounds` runs them, and the
models in `steering` are fitted again. `conclusion` writes the verdict.

The error rate rests on `batches`, `betting`, `claims`, `charges` and `Inquiry.convict`, and on no bet being staked
beyond `Forecast.max_weights`. A mistake anywhere else costs calls, or a rough figure its accuracy.
"""

from .costs import estimate_calls
from .culprits import find_culprits
from .midpoint import bisect_midpoint
from .verdict import Cause, Step, Verdict

__all__ = ["Cause", "Step", "Verdict", "bisect_midpoint", "estimate_calls", "find_culprits"]
