"""`run`: which hunks caused the regression?"""

import math
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any, Literal

from ...change.change import read_change
from ...change.hunks import Hunk
from ...engine.search import Verdict, estimate_calls
from ...errors import BisectError
from ...evals.choice import choose_eval, with_setting_hunks
from ...results import CaseRow, Cause, RunResult, Step
from ...session.rows import case_row, hunk_row
from ...session.session import Session, open_session
from ...settings import Limits, Settings
from ...spec import recorded
from . import advice
from .model import drop_retired_model, set_model_apart
from .steps import Bisection, is_large

# The claims of one run share its error rate. What narrowing does not need goes to the search over the hunks.
_NARROWING_SHARE = 0.2


@recorded
def run(
    good: str,
    bad: str,
    *,
    strategy: Literal["adaptive", "midpoint"] = "adaptive",
    epochs: int | None = None,
    alpha: float = Limits.alpha,
    min_drop: float = Limits.min_drop,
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
        epochs: For `midpoint`, the runs of the suite at each step. Defaults to 1.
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
    if strategy not in ("adaptive", "midpoint") or (epochs is not None and strategy != "midpoint"):
        raise BisectError("The strategies are adaptive and midpoint, and only --strategy midpoint takes --epochs.")
    with open_search("run", good, bad, Settings(**settings), good_model, bad_model) as session:
        result, _ = find_cause(session, alpha, min_drop, seed, regressed, narrow, strategy, epochs)
        return result


def open_search(
    command: str,
    good: str,
    bad: str,
    options: Settings,
    good_model: str | None,
    bad_model: str | None,
    all_scorers: bool = False,
) -> AbstractContextManager[Session]:
    """Read the change and open its run folder, for `run` or a command that starts as `run` does."""
    options = replace(options, model=bad_model or options.model)
    change = read_change(good, bad, options.paths, options.split_moves)
    choice = choose_eval(change.versions, options).model_copy(update={"all_scorers": all_scorers})
    change = with_setting_hunks(change, choice, options, good_model)
    change.require_hunks()
    return open_session(command, change, choice, options)


def find_cause(
    session: Session,
    alpha: float,
    min_drop: float,
    seed: int,
    regressed: bool,
    narrow: bool,
    strategy: str = "adaptive",
    epochs: int | None = None,
) -> tuple[RunResult, float]:
    """All that `run` does in its folder. Also returns the part of `alpha` that a later step may still spend."""
    if not (0 < alpha < 1 and 0 < min_drop < 1):
        raise BisectError("--alpha and --min-drop are shares between 0 and 1, such as 0.05 and 0.02.")
    change = session.change
    advice.announce(session, _estimate(session, strategy, epochs or 1))
    drop_retired_model(session)
    bisection = Bisection(session, min_drop, seed)
    narrow = narrow and strategy == "adaptive" and any(is_large(change, number) for number in change.all)
    regressed = regressed and bisection.keep_regressed_cases(alpha)
    if strategy == "midpoint":
        verdict = bisection.bisect(alpha, epochs or 1)
        session.notes.append("Midpoint bisection has no error guarantee. The default strategy has one.")
    else:
        verdict = bisection.find(alpha * (1 - _NARROWING_SHARE * narrow))
    verdict = set_model_apart(bisection, verdict, alpha)
    if regressed:
        # Figures from the chosen cases overstate the harm. And cases did regress, so there is no all-clear.
        verdict = bisection.measure_revert(verdict, alpha)
        verdict = verdict if verdict.status == "found" else replace(verdict, status="inconclusive")
    broken = bisection.sweep(verdict, alpha)
    parts = bisection.narrow(verdict, alpha * _NARROWING_SHARE) if narrow else []
    return _result(bisection, verdict, broken, parts, alpha, strategy), verdict.alpha_left


def _estimate(session: Session, strategy: str, epochs: int) -> str:
    n_hunks, n_cases = len(session.change.all), len(session.cases)
    if strategy == "midpoint":
        return f"Expect about {(2 + math.ceil(math.log2(n_hunks))) * epochs * n_cases:,} model calls."
    least, most = estimate_calls(n_hunks, n_cases)
    return f"Expect about {least:,} to {most:,} model calls, or several times that if the drop is thinly spread."


def _result(
    bisection: Bisection, verdict: Verdict, broken: list[int], parts: list[Hunk], alpha: float, strategy: str
) -> RunResult:
    session = bisection.session
    change, scale = session.change, session.scale
    status: str = verdict.status
    if status == "found" and not verdict.culprits:
        status = "model_changed"
    elif status == "no_regression" and session.blind_spots:
        status = "inconclusive"
    rows = [hunk_row(hunk, change) for hunk in change.hunks if hunk.id != change.model_hunk]
    session.notes += advice.notes(session, verdict)
    gains = {name: getattr(verdict, name) for name in ("drop", "recovered", "recovered_new_cases", "remaining")}
    span = scale.high - scale.low
    return session.finish(
        RunResult,
        status=status,
        strategy=strategy,
        alpha=alpha,
        min_drop=bisection.min_drop * span,
        hunks=rows,
        culprits=[rows[number - 1] for number in verdict.culprits],
        causes=[Cause(kind=cause.kind, hunks=list(cause.hunks)) for cause in verdict.causes],
        revert=verdict.revert,
        parts=[hunk_row(part, change) for part in parts],
        suspects=verdict.suspects,
        spread=verdict.spread,
        harm={number: harm * span for number, harm in verdict.harm.items()},
        levels={name: scale.level(level) for name, level in verdict.levels.items()},
        **{name: scale.gain(gain) for name, gain in gains.items() if gain},
        broken_cases=[session.cases[case].id for case in sorted(broken)],
        cases=_broken_rows(bisection, broken, verdict.revert),
        calls_to_settle=verdict.calls_to_settle,
        trace=[Step(calls=step.calls, suspects=list(step.suspects)) for step in verdict.trace],
        commands=advice.repair(session, verdict),
    )


def _broken_rows(bisection: Bisection, broken: list[int], revert: tuple[int, ...]) -> list[CaseRow]:
    session, evaluator = bisection.session, bisection.evaluator
    before, after = (evaluator.draws_of(session.change.variant(bisection.bad - set(out))) for out in (revert, ()))
    rows = [case_row(session.cases[case], before[case], after[case], evaluator.measure) for case in broken]
    # A slice that holds the whole suite says nothing about what broke.
    everywhere = set.intersection(*(set(case.slices) for case in session.cases))
    return [row.model_copy(update={"slices": [name for name in row.slices if name not in everywhere]}) for row in rows]
