"""promptfoo's assertions. To add a type, write a function from `Given` to `Verdict` and list it in `table.py`."""

from .graded import Graders
from .judge import Outcome, judge, metric_name
from .model import Answer
from .preflight import vet
from .table import PROMPTFOO_TYPES, all_assertions, require_known_types
from .text import split_commas

__all__ = [
    "PROMPTFOO_TYPES",
    "Answer",
    "Graders",
    "Outcome",
    "all_assertions",
    "judge",
    "metric_name",
    "require_known_types",
    "split_commas",
    "vet",
]
