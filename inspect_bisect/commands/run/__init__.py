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
from ...results import CaseRow, Cause, Command, RunResult, Step
from ...session.capping import doubt_the_cap, fix_cap
from ...session.rows import case_row, hunk_row
from ...session.session import Session, open_session
from ...settings import Limits, Settings
from ...spec import recorded
from ...store.events import emit
from . import advice, narrowing
from .live import within_budget
from .model import drop_retired_model, set_model_apart
from .steps import SWEEP_CALLS_A_CASE, Bisection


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
    quick: bool = False,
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
        narrow: Narrow a large culprit or a block down to the piece at fault, if that takes few calls.
        quick: Stop when the answer is likely, before its proof. The result is `inconclusive`, and has `likely`.
        good_model: The model that the good prompt was scored on, if the model changed too.
        bad_model: The model that the bad prompt was scored on.
        **settings: How to run the eval. See `Settings`.

    Raises:
        BisectError: For bad input or a failed eval.
    """
    if strategy not in ("adaptive", "midpoint") or (epochs is not None and strategy != "midpoint"):
        raise BisectError("The strategies are adaptive and midpoint, and only --strategy midpoint takes --epochs.")
    if quick and strategy == "midpoint":
        raise BisectError("--quick stops before a proof, and --strategy midpoint has none. Choose one of them.")
    with open_search("run", good, bad, Settings(**settings), good_model, bad_model) as session:
        result, _ = find_cause(session, alpha, min_drop, seed, regressed, narrow, strategy, epochs, quick)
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
    choice = choose_eval(change.versions, options, every_score=all_scorers)
    choice.all_scorers = all_scorers and not choice.other_scorers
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
    quick: bool = False,
) -> tuple[RunResult, float]:
    """All that `run` does in its folder. Also returns the part of `alpha` that a later step may still spend."""
    if not (0 < alpha < 1 and 0 < min_drop < 1):
        raise BisectError("--alpha and --min-drop are shares between 0 and 1, such as 0.05 and 0.02.")
    fix_cap(session, min_drop)
    min_drop = session.scale.share_of_range(min_drop)
    bisection, adaptive = Bisection(session, alpha, min_drop, seed), strategy == "adaptive"
    advice.announce(session, _estimate(bisection, strategy, epochs or 1))
    if adaptive:
        bisection.set_earlier_draws_aside()
    try:
        drop_retired_model(bisection)
        regressed = regressed and bisection.keep_regressed_cases()
        is_last_word = not regressed and bisection.change.model_hunk is None
        verdict = bisection.find(quick, then_sweep=is_last_word) if adaptive else bisection.bisect(epochs or 1)
        verdict = set_model_apart(bisection, verdict)
        if regressed:
            # Figures from the chosen cases overstate the harm. And cases did regress, so there is no all-clear.
            verdict = replace(bisection.measure_revert(verdict), likely_safe=False)
            verdict = verdict if verdict.status == "found" else replace(verdict, status="inconclusive")
        broken = bisection.sweep(verdict)
        verdict = bisection.as_observed(verdict) if verdict.revert and not regressed else verdict
        parts = narrowing.narrow(bisection, verdict, broken) if narrow and adaptive else []
    except KeyboardInterrupt:
        if bisection.live:
            bisection.live.say_standing()
        raise
    if verdict.status == "no_regression" or verdict.likely_safe:
        doubt_the_cap(session, min_drop)
    if not adaptive:
        session.notes.append("Midpoint bisection has no error guarantee. The default strategy has one.")
    return _result(bisection, verdict, broken, parts, strategy, regressed), bisection.alpha_left


def _estimate(bisection: Bisection, strategy: str, epochs: int) -> str:
    n_hunks, n_cases = len(bisection.change.all), len(bisection.cases)
    if strategy == "midpoint":
        return f"Expect about {(2 + math.ceil(math.log2(n_hunks))) * epochs * n_cases:,} model calls."
    low, high = estimate_calls(n_hunks, n_cases, bisection.min_drop, bisection.alpha)
    low, high = within_budget(bisection.session, low, high + SWEEP_CALLS_A_CASE * n_cases)
    emit("estimate", low=low, high=high, dollars=None)
    return f"Expect about {low:,} to {high:,} model calls. The range narrows as the run learns."


def _result(
    bisection: Bisection, verdict: Verdict, broken: list[int], parts: list[Hunk], strategy: str, regressed: bool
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
    commands = advice.repair(session, verdict)
    if strategy == "adaptive" and not verdict.finished and not session.evaluator.out_of_budget:
        commands.append(Command(label="Prove", words=["inspect-bisect", "resume", str(session.folder), "--prove"]))
    return session.finish(
        RunResult,
        status=status,
        strategy=strategy,
        alpha=bisection.alpha,
        min_drop=bisection.min_drop * span,
        hunks=rows,
        culprits=[rows[number - 1] for number in verdict.culprits],
        causes=[Cause(kind=cause.kind, hunks=list(cause.hunks)) for cause in verdict.causes],
        revert=verdict.revert,
        parts=[hunk_row(part, change) for part in parts],
        suspects=verdict.suspects,
        likely=verdict.likely,
        likely_safe=verdict.likely_safe and not session.blind_spots,
        failing=verdict.failing,
        uneven_failures=verdict.uneven_failures,
        repeats_agree=verdict.repeats_agree,
        regressed_cases=[session.cases[case].id for case in bisection.cases] if regressed else [],
        spread=verdict.spread,
        harm={number: harm * span for number, harm in verdict.harm.items()},
        levels={name: scale.level(level) for name, level in verdict.levels.items()},
        **{name: scale.gain(gain) for name, gain in gains.items() if gain},
        broken_cases=[session.cases[case].id for case in sorted(broken)],
        cases=_broken_rows(bisection, broken, verdict.revert),
        calls_to_settle=verdict.calls_to_settle,
        trace=[Step(calls=step.calls, suspects=list(step.suspects)) for step in verdict.trace],
        commands=commands,
    )


def _broken_rows(bisection: Bisection, broken: list[int], revert: tuple[int, ...]) -> list[CaseRow]:
    session, ends = bisection.session, (bisection.bad - set(revert), bisection.bad)
    draws = {case: [bisection.draws(session.change.variant(hunks), case) for hunks in ends] for case in broken}
    measure = session.evaluator.measure
    rows = [case_row(session.cases[case], old, new, measure, session.transcripts) for case, (old, new) in draws.items()]
    # A slice that holds the whole suite says nothing about what broke.
    everywhere = set.intersection(*(set(case.slices) for case in session.cases))
    return [row.model_copy(update={"slices": [name for name in row.slices if name not in everywhere]}) for row in rows]
