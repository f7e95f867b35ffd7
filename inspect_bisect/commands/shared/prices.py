"""What a command is likely to cost, as one figure."""

from collections.abc import Sequence

from ...engine.search import likely_search_calls
from ...experiment.experiment import Experiment
from ...results import Price
from ...trials import Scores
from .numbering import Numbering, among


def price_of(calls: int, dollars_a_call: float | None) -> Price:
    """The figure is good to a factor of about two, so it is rounded to two digits."""
    rounded = round(float(f"{calls:.2g}"))
    return Price(calls=rounded, dollars=dollars_a_call and rounded * dollars_a_call)


def run_calls(experiment: Experiment, cases: Sequence[int], min_drop: float, alpha: float, earlier: Scores) -> int:
    """The search on these cases, and the last sweep of the suite."""
    known = Numbering(experiment.tested).in_places(among(earlier, cases))
    return likely_search_calls(len(experiment.tested), len(cases), min_drop, alpha, known) + len(experiment.cases)
