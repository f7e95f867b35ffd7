"""`list_cases`: the cases of a suite, for the web app to offer and to estimate calls from. No model is called."""

from typing import Any

from ..change.change import read_single
from ..report.safety import one_line
from ..results import CasesResult, ListedCase
from ..settings import Settings
from ..spec import recorded
from .shared.active_run import start

_INPUT_CHARACTERS = 300


@recorded
def list_cases(prompt: str, **settings: Any) -> CasesResult:
    with start(["list_cases"], read_single(prompt), Settings(**settings), "any") as active:
        cases = [
            ListedCase(id=case.id, input=one_line(case.input, _INPUT_CHARACTERS), slices=case.slices)
            for case in active.cases
        ]
        return active.finish(CasesResult, cases=cases)
