"""`preview`: one case, answered once under each of two prompts, for the web app's editor."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..results import PreviewResult
from ..results.rows import case_row
from ..settings import Settings
from ..spec import recorded
from ..trials import OutOfBudget
from .shared.active_run import read_sides, start


@recorded
def preview(good: str, bad: str, case: str, **settings: Any) -> PreviewResult:
    # The case was chosen from those that the slices let through, and may not be in all of them.
    options = replace(Settings(**settings), cases=[case], slices=())
    with start(["preview"], read_sides(good, bad, options), options, "any") as active:
        evaluator, variants = active.evaluator, (active.experiment.good, active.experiment.bad)
        with suppress(OutOfBudget):
            evaluator.draws([(variant, 0) for variant in variants])
        before, after = (evaluator.draws_of(variant)[0] for variant in variants)
        return active.finish(PreviewResult, case=case_row(active.cases[0], before, after, evaluator.measure))
