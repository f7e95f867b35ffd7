"""`fix`: what small edit mends the regression, and keeps what the change gained?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...errors import BisectError
from ...evals.choice import in_slices
from ...evals.writer import ROLE, Writer
from ...repair.candidates import read_candidate
from ...results import FixResult
from ...session.capping import require_reported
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
    min_change: float = Limits.min_change,
    max_regression_rate: float = Limits.max_regression_rate,
    must_hold: Sequence[str] = (),
    max_token_growth: float | None = None,
    max_growth: Mapping[str, float] | None = None,
    require_improvement: bool = False,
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
        min_change: This and the next five are the limits of `compare`. A fix must meet them against the good prompt.
        max_regression_rate: As for `compare`.
        must_hold: As for `compare`.
        max_token_growth: As for `compare`.
        max_growth: As for `compare`.
        require_improvement: As for `compare`.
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
    if rounds < 0 or not (0 <= max_regression_rate <= 1 and 0 < min_change <= 1):
        raise BisectError("--rounds is a number from 0 up. --max-regression-rate and --min-change are shares up to 1.")
    limits = Limits(
        alpha=alpha,
        min_drop=min_drop,
        min_change=min_change,
        max_regression_rate=max_regression_rate,
        must_hold=[must_hold] if isinstance(must_hold, str) else list(must_hold),
        max_token_growth=max_token_growth,
        max_growth=dict(max_growth or {}),
        require_improvement=require_improvement,
    )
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
        in_slices(session.cases, limits.must_hold)
        tested = evaluator.runner.suite.model
        writer = Writer(role, session.choice, tested, session.folder, evaluator.journal.redact) if rounds else None
        require_reported(session, limits.growth_limits)

        cause, alpha_left = find_cause(session, alpha, min_drop, seed, regressed, narrow)
        search = FixSearch(session, cause, limits, seed)
        found = cause.status in ("found", "model_changed")
        if found and alpha_left <= 0:
            session.notes.append("The search used up the error rate, so no fix can be verified. Raise --alpha.")
        elif found and not session.blind_spots:
            search.run(given, writer, rounds, intent, alpha_left)
        return fix_result(search, given, writer, apply)
