"""`list_cases`: the cases of a suite, for the web app to offer and to estimate calls from. No model is called."""

from typing import Any

from ..change.change import read_single
from ..evals.choice import choose_eval
from ..report.safety import one_line
from ..results import CasesResult, ListedCase
from ..session.session import open_session
from ..settings import Settings
from ..spec import recorded

_INPUT_CHARACTERS = 300


@recorded
def list_cases(prompt: str, **settings: Any) -> CasesResult:
    options, change = Settings(**settings), read_single(prompt)
    choice = choose_eval(change.versions, options)
    choice.all_scorers = choice.scorer is None  # Like the gate, this must work on a task with several.
    with open_session("list_cases", change, choice, options) as session:
        cases = [
            ListedCase(id=case.id, input=one_line(case.input, _INPUT_CHARACTERS), slices=case.slices)
            for case in session.cases
        ]
        return session.finish(CasesResult, cases=cases)
