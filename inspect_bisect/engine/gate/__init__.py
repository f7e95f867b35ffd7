"""The gate: may a candidate replace the prompt in use?

`question` has the gate. Each round, `standing` reads the `evidence` and the model of the cases, and `policy` chooses
the draws and the stakes. The error rate rests on `evidence` alone, and `rules` turns what it shows into a verdict.
"""

from .logged import compare_once
from .question import Gate, check_change, likely_gate_calls
from .rules import Comparison, GateRules, compare_identical

__all__ = ["Comparison", "Gate", "GateRules", "check_change", "compare_identical", "compare_once", "likely_gate_calls"]
