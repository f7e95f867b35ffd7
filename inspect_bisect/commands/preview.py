"""`preview`: one case, answered once under each of two prompts, for the web app's editor."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..change.change import read_change
from ..evals.choice import choose_eval
from ..results import PreviewResult
from ..session.rows import case_row
from ..session.session import open_session
from ..settings import Settings
from ..spec import recorded
from ..trials import OutOfBudget


@recorded
def preview(good: str, bad: str, case: str, **settings: Any) -> PreviewResult:
    # The case was chosen from those that the slices let through, and may not be in all of them.
    options = replace(Settings(**settings), cases=[case], slices=())
    change = read_change(good, bad, options.paths)
    choice = choose_eval(change.versions, options)
    choice.all_scorers = choice.scorer is None  # Like the gate, this must work on a task with several.
    with open_session("preview", change, choice, options) as session:
        evaluator, variants = session.evaluator, (change.good, change.bad)
        with suppress(OutOfBudget):
            evaluator.draws([(variant, 0) for variant in variants])
        before, after = (evaluator.draws_of(variant)[0] for variant in variants)
        return session.finish(PreviewResult, case=case_row(session.cases[0], before, after, evaluator.measure))
