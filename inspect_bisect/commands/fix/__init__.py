"""`fix`: what small edit mends the regression, and keeps what the change gained?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...errors import BisectError
from ...experiment.cases import choose_cases, in_slices
from ...repair.candidates import read_candidate
from ...results import FixResult
from ...runners.inspect.writer import ROLE, Writer
from ...settings import Limits, Settings
from ...spec import recorded
from ..run import find_cause
from ..shared.active_run import SEARCHES, read_sides, start
from ..shared.capping import capped, require_reported
from .applying import check_can_apply
from .earlier_run import or_run_folder
from .figures import fix_result
from .measures import fix_aims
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
    options = replace(options, model_roles=roles, model=bad_model or options.model)
    # The search may look at some of the cases, but a fix must not break the others.
    focus, options = Settings(slices=options.slices, cases=options.cases), replace(options, slices=(), cases=())
    change = read_sides(good, bad, options)
    with start(SEARCHES, change, options, "all", needs_hunks=True, focus=focus, good_model=good_model) as active:
        # Whatever can be refused is refused before the first call.
        if active.experiment.regrades:
            raise BisectError("The change is in the grader's prompt, and a laxer grader is no fix. Use `run`.")
        versions, evaluator = active.change.versions, active.evaluator
        given = [read_candidate(str(source), versions.bad, versions.unchanged) for source in candidates]
        if apply:
            check_can_apply(versions)
        in_slices(active.cases, limits.must_hold)
        choice, writer = active.experiment.choice, None
        if rounds and ((tested := active.experiment.suite.model or choice.model.name or "") or role):
            writer = Writer(role, choice, tested, active.folder, evaluator.journal.redact)
        elif rounds:
            active.note("no_writer")
        aims = fix_aims(active.experiment)
        require_reported(active, limits.growth_limits)
        active, chosen = capped(active, min_drop), {case.id for case in choose_cases(list(active.cases), focus)}
        in_focus = [index for index, case in enumerate(active.cases) if case.id in chosen]

        cause, alpha_left = find_cause(
            active,
            alpha,
            min_drop,
            seed,
            regressed,
            narrow,
            focus=in_focus if len(chosen) < len(active.cases) else None,
        )
        search = FixSearch(active, aims, cause, limits, seed)
        found = cause.status in ("found", "model_changed")
        if found and alpha_left <= 0:
            active.note("no_alpha_left")
        elif found and not active.bars:
            search.run(given, writer, rounds, intent, alpha_left)
        return fix_result(search, given, writer, apply)
