"""`run`: which hunks caused the regression?"""

import math
from dataclasses import replace
from typing import Any, Literal

from ..change.hunks import Hunk, Subset
from ..engine.search import Verdict, estimate_calls
from ..errors import BisectError
from ..results import CaseRow, Cause, RunResult, Step
from ..settings import Settings
from . import aftercare
from .bisection import Bisection, is_large
from .changes import hunk_row, read_change, require_hunks
from .choosing import choose_eval
from .model_check import check_models, old_model
from .session import Session, open_session

# The claims of one run share its error rate. What these do not need goes to the search over the hunks.
_MODEL_CHECK_SHARE = 0.3
_NARROWING_SHARE = 0.2


def run(
    good: str,
    bad: str,
    *,
    strategy: Literal["adaptive", "midpoint"] = "adaptive",
    epochs: int | None = None,
    alpha: float = 0.05,
    min_drop: float = 0.02,
    seed: int = 0,
    regressed: bool = False,
    narrow: bool = True,
    good_model: str | None = None,
    bad_model: str | None = None,
    **settings: Any,
) -> RunResult:
    """Find the hunks that made an eval worse.

    Args:
        good: The version that works: a file, folder, `REV:path`, git revision or Inspect log.
        bad: The version under suspicion, of the same kind.
        strategy: `adaptive` is `find_culprits`. `midpoint` is textbook bisection, with no error guarantee.
        epochs: For `midpoint`, the passes over the suite at each step. Defaults to 1.
        alpha: The chance, over the whole run, of naming a harmless hunk or of dismissing a drop of `min_drop`.
        min_drop: The smallest drop that must not be dismissed, as a share of the score range.
        seed: Sets the order and the choice of trials.
        regressed: Search on the cases that got worse, even if the suite's mean held or rose.
        narrow: Narrow a large culprit down to its parts.
        good_model: The model that the good prompt was scored on, if the model changed too.
        bad_model: The model that the bad prompt was scored on.
        **settings: How to run the eval. See `Settings`.

    Raises:
        BisectError: For bad input or a failed eval.
    """
    if not (0 < alpha < 1 and 0 < min_drop < 1):
        raise BisectError("--alpha and --min-drop are shares between 0 and 1, such as 0.05 and 0.02.")
    if strategy not in ("adaptive", "midpoint") or (epochs is not None and strategy != "midpoint"):
        raise BisectError("The strategies are adaptive and midpoint, and only --strategy midpoint takes --epochs.")
    options = Settings(**settings)
    options = replace(options, model=bad_model or options.model)
    versions, change = read_change(good, bad, paths=options.paths, split_moves=options.split_moves)
    choice = choose_eval(versions, options)
    choice.old_model = old_model(choice, versions, options, good_model)
    if not choice.old_model:
        require_hunks(good, bad, versions, change)
    with open_session("run", good, bad, versions, change, choice, options) as session:
        aftercare.announce(session, _estimate(session, strategy, epochs or 1))
        narrow = narrow and strategy == "adaptive" and any(is_large(change, number) for number in change.all)
        search = Bisection(session, min_drop, seed, list(range(len(session.cases))))
        search_alpha = alpha * (1 - _NARROWING_SHARE * narrow - _MODEL_CHECK_SHARE * bool(choice.old_model))
        if choice.old_model:
            check = check_models(session, alpha * _MODEL_CHECK_SHARE, min_drop, seed)
            session.notes.append(check.note)
            search.old_model = check.on_old_model
            if check.verdict:
                return _model_result(search, check.verdict, alpha)
        regressed = regressed and search.keep_regressed_cases(alpha)
        verdict = search.bisect(search_alpha, epochs or 1) if strategy == "midpoint" else search.find(search_alpha)
        if regressed:
            verdict = search.on_whole_suite(verdict, alpha)
        broken = search.sweep(verdict, alpha)
        parts = search.narrow(verdict, alpha * _NARROWING_SHARE) if narrow else []
        if strategy == "midpoint":
            session.notes.append("Midpoint bisection has no error guarantee. The default strategy has one.")
        return _result(search, verdict, broken, parts, alpha, strategy)


def _estimate(session: Session, strategy: str, epochs: int) -> str:
    n_hunks, n_cases = max(len(session.change.hunks), 1), len(session.cases)
    if strategy == "midpoint":
        return f"Expect about {(2 + math.ceil(math.log2(n_hunks))) * epochs * n_cases:,} model calls."
    least, most = estimate_calls(n_hunks, n_cases)
    return f"Expect about {least:,} to {most:,} model calls, or several times that if the drop is thinly spread."


def _model_result(search: Bisection, verdict: Verdict, alpha: float) -> RunResult:
    """The check's hunks are the model and the prompt, so only its levels and its drop carry over."""
    levels = {name: level for name, level in verdict.levels.items() if name != "repaired"}
    suspects = tuple(sorted(search.session.change.all)) if verdict.status == "inconclusive" else ()
    kept = Verdict(
        verdict.status, suspects=suspects, drop=verdict.drop, levels=levels, calls_to_settle=verdict.calls_to_settle
    )
    return _result(search, kept, [], [], alpha)


def _result(
    search: Bisection, verdict: Verdict, broken: list[int], parts: list[Hunk], alpha: float, strategy: str = "adaptive"
) -> RunResult:
    session = search.session
    change, scale, history = session.change, session.evaluator.scale, session.versions.history
    status: str = verdict.status
    if status == "found" and not verdict.culprits:
        status = "model_changed"
    elif status == "no_regression" and session.blind_spots:
        status = "inconclusive"
    rows = [hunk_row(hunk, history) for hunk in change.hunks]
    repaired = change.all - set(verdict.revert)
    gains = {name: getattr(verdict, name) for name in ("drop", "recovered", "recovered_new_cases", "remaining")}
    span = scale.high - scale.low
    return session.finish(
        RunResult,
        status=status,
        strategy=strategy,
        alpha=alpha,
        min_drop=search.min_drop * span,
        hunks=rows,
        culprits=[rows[number - 1] for number in verdict.culprits],
        causes=[Cause(kind=cause.kind, hunks=list(cause.hunks)) for cause in verdict.causes],
        revert=verdict.revert,
        parts=[hunk_row(part, history) for part in parts],
        suspects=verdict.suspects,
        spread=verdict.spread,
        harm={number: harm * span for number, harm in verdict.harm.items()},
        levels={name: scale.level(level) for name, level in verdict.levels.items()},
        **{name: scale.gain(gain) for name, gain in gains.items() if gain},
        broken_cases=[session.cases[case].id for case in sorted(broken)],
        cases=_broken_rows(search, broken, repaired),
        calls_to_settle=verdict.calls_to_settle,
        trace=[Step(calls=step.calls, suspects=list(step.suspects)) for step in verdict.trace],
        notes=aftercare.notes(session, verdict),
        commands=aftercare.repair(session, verdict),
    )


def _broken_rows(search: Bisection, broken: list[int], repaired: Subset) -> list[CaseRow]:
    session = search.session
    rows = [session.case_row(case, search.variant(repaired), search.variant(session.change.all)) for case in broken]
    # A slice that holds the whole suite says nothing about what broke.
    everywhere = set.intersection(*(set(case.slices) for case in session.cases))
    return [row.model_copy(update={"slices": [name for name in row.slices if name not in everywhere]}) for row in rows]
