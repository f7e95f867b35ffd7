"""`fix`: what small edit mends the regression, and keeps what the change gained?"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...errors import BisectError
from ...evals.writer import ROLE, Writer
from ...repair.candidates import read_candidate
from ...results import FixResult
from ...settings import Limits, Settings
from ...spec import recorded
from ..run import find_cause, open_search
from .applying import check_can_apply
from .earlier_run import or_run_folder
from .figures import fix_result
from .search import FixSearch


@or_run_folder
@recorded
def fix(
    good: str,
    bad: str | None = None,
    *,
    candidates: Sequence[str] = (),
    rounds: int = 3,
    intent: str | None = None,
    apply: bool = False,
    alpha: float = Limits.alpha,
    min_drop: float = Limits.min_drop,
    max_regression_rate: float = Limits.max_regression_rate,
    seed: int = 0,
    regressed: bool = False,
    narrow: bool = True,
    good_model: str | None = None,
    bad_model: str | None = None,
    **settings: Any,
) -> FixResult:
    """Find the hunks that made an eval worse, then a small edit that mends it and keeps what the change gained.

    Args:
        good: The version that works, as for `run`. Or, with no `bad`, the folder of an earlier run to go on from.
        bad: The version with the regression.
        candidates: The user's own fixes, each a file or folder that holds the whole prompt.
        rounds: The most times that the writer is asked. The writer is `model_roles["writer"]`, or else the model
            under test.
        intent: What the edit was for, in the user's words. The writer is told.
        apply: Write a verified fix into the bad prompt's files.
        alpha: The chance, over the whole command, of naming a harmless hunk or of calling an unsound candidate fixed.
        min_drop: The drop from the good prompt that must be ruled out, as a share of the score range.
        max_regression_rate: The share of cases that a fix may lose against the good prompt, rounded down.
        seed: Sets the order and the choice of trials.
        regressed: As for `run`.
        narrow: As for `run`.
        good_model: As for `run`.
        bad_model: As for `run`.
        **settings: How to run the eval. See `Settings`.

    Raises:
        BisectError: For bad input or a failed eval.
    """
    assert bad is not None
    if rounds < 0 or not 0 <= max_regression_rate <= 1:
        raise BisectError("--rounds is a number from 0 up, and --max-regression-rate is a share from 0 to 1.")
    options = Settings(**settings)
    # The writer is no part of the eval, so a folder's draws stay valid whichever model it is.
    roles = dict(options.model_roles)
    role = roles.pop(ROLE, None)
    options = replace(options, model_roles=roles)
    with open_search("fix", good, bad, options, good_model, bad_model, all_scorers=True) as session:
        # Whatever can be refused is refused before the first call.
        if session.regrades:
            raise BisectError("The change is in the grader's prompt, and a laxer grader is no fix. Use `run`.")
        versions, evaluator = session.change.versions, session.evaluator
        given = [read_candidate(str(source), versions.bad, versions.unchanged) for source in candidates]
        if apply:
            check_can_apply(versions)
        tested = evaluator.runner.suite.model
        writer = Writer(role, session.choice, tested, session.folder, evaluator.journal.redact) if rounds else None

        cause, alpha_left = find_cause(session, alpha, min_drop, seed, regressed, narrow)
        search = FixSearch(session, cause, seed)
        found = cause.status in ("found", "model_changed")
        if found and alpha_left <= 0:
            session.notes.append("The search used up the error rate, so no fix can be verified. Raise --alpha.")
        elif found and not session.blind_spots:
            least = session.scale.share_of_range(min_drop)
            limits = Limits(alpha=alpha_left, min_drop=least, max_regression_rate=max_regression_rate)
            search.run(given, writer, rounds, intent, limits)
        return fix_result(search, given, writer, apply)
