"""`run`: which hunks caused the regression?"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from ...change.hunks import Hunk
from ...engine.search import Verdict
from ...errors import BisectError
from ...results import CaseRow, Cause, Command, RunResult
from ...results.rows import case_row, hunk_row
from ...settings import Limits, Settings
from ...spec import recorded
from ..shared.active_run import SEARCHES, ActiveRun, read_sides, start
from ..shared.capping import capped, doubt_the_cap
from ..shared.command_lines import other_measure
from ..shared.prices import run_calls
from . import advice, narrowing
from .model import drop_retired_model, set_model_apart
from .steps import Bisection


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
    options = Settings(**settings)
    options = replace(options, model=bad_model or options.model)
    with start(SEARCHES, read_sides(good, bad, options), options, needs_hunks=True, good_model=good_model) as active:
        result, _ = find_cause(
            capped(active, min_drop), alpha, min_drop, seed, regressed, narrow, strategy, epochs, quick
        )
        return result


def find_cause(
    active: ActiveRun,
    alpha: float,
    min_drop: float,
    seed: int,
    regressed: bool,
    narrow: bool,
    strategy: str = "adaptive",
    epochs: int | None = None,
    quick: bool = False,
    focus: Sequence[int] | None = None,
) -> tuple[RunResult, float]:
    """All that `run` does in its folder, on the cases in `focus` or on all. Also returns what is left of `alpha`."""
    if not (0 < alpha < 1 and 0 < min_drop < 1):
        raise BisectError("--alpha and --min-drop are shares between 0 and 1, such as 0.05 and 0.02.")
    min_drop = active.scale.share_of_range(min_drop)
    bisection, adaptive = Bisection(active, alpha, min_drop, seed, focus), strategy == "adaptive"
    advice.announce(active, _estimate(bisection, strategy, epochs or 1))
    if adaptive:
        bisection.set_earlier_draws_aside()
    try:
        drop_retired_model(bisection)
        regressed = regressed and bisection.keep_regressed_cases()
        is_last_word = not regressed and bisection.change.model_hunk not in bisection.hunks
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
        doubt_the_cap(active, min_drop)
    if not adaptive:
        active.note("no_guarantee")
    return _result(bisection, verdict, broken, parts, strategy, regressed), bisection.alpha_left


def _estimate(bisection: Bisection, strategy: str, epochs: int) -> str:
    n_hunks, n_cases = len(bisection.hunks), len(bisection.cases)
    if strategy == "midpoint":
        return f"Expect about {(2 + math.ceil(math.log2(n_hunks))) * epochs * n_cases:,} model calls."
    active = bisection.active
    calls = run_calls(active.experiment, bisection.cases, bisection.min_drop, bisection.alpha, active.recalled_scores())
    return f"Expect about {active.expect(calls)} to find the cause."


def _result(
    bisection: Bisection, verdict: Verdict, broken: list[int], parts: list[Hunk], strategy: str, regressed: bool
) -> RunResult:
    active = bisection.active
    change, scale = active.change, active.scale
    status: str = verdict.status
    if status == "found" and not verdict.culprits:
        status = "model_changed"
    elif status == "no_regression" and active.bars:
        status = "inconclusive"
    rows = {n: hunk_row(change.hunks[n - 1], change) for n in sorted(bisection.hunks) if n != change.model_hunk}
    advice.note_doubts(active, verdict)
    gains = {name: getattr(verdict, name) for name in ("drop", "recovered", "recovered_new_cases", "remaining")}
    span = scale.high - scale.low
    commands = advice.repair(active, verdict)
    if strategy == "adaptive" and not verdict.finished and not active.evaluator.stopped:
        commands.append(Command(label="Prove", words=["inspect-bisect", "resume", str(active.folder), "--prove"]))
    if status == "no_regression":
        commands += other_measure(active, in_same_folder=True)
    return active.finish(
        RunResult,
        status=status,
        strategy=strategy,
        alpha=bisection.alpha,
        min_drop=bisection.min_drop * span,
        hunks=list(rows.values()),
        culprits=[rows[number] for number in verdict.culprits],
        causes=[Cause(kind=cause.kind, hunks=list(cause.hunks)) for cause in verdict.causes],
        revert=verdict.revert,
        parts=[hunk_row(part, change) for part in parts],
        suspects=verdict.suspects,
        likely=verdict.likely,
        likely_safe=verdict.likely_safe and not active.bars,
        failing=verdict.failing,
        uneven_failures=verdict.uneven_failures,
        repeats_agree=verdict.repeats_agree,
        regressed_cases=[active.cases[case].id for case in bisection.cases] if regressed else [],
        spread=verdict.spread,
        harm={number: harm * span for number, harm in verdict.harm.items()},
        levels={name: scale.level(level) for name, level in verdict.levels.items()},
        **{name: scale.gain(gain) for name, gain in gains.items() if gain},
        broken_cases=[active.cases[case].id for case in sorted(broken)],
        cases=_broken_rows(bisection, broken, verdict.revert),
        calls_to_settle=verdict.calls_to_settle,
        tried=advice.tried_prompts(active, broken),
        part_of_suite=active.part_of_suite(len(set(bisection.suite))),
        commands=commands,
    )


def _broken_rows(bisection: Bisection, broken: list[int], revert: tuple[int, ...]) -> list[CaseRow]:
    active, ends = bisection.active, (bisection.bad - set(revert), bisection.bad)
    draws = {case: [bisection.draws(bisection.variant(hunks), case) for hunks in ends] for case in broken}
    measure = active.evaluator.measure
    rows = [case_row(active.cases[case], old, new, measure, active.transcripts) for case, (old, new) in draws.items()]
    # A slice that holds the whole suite says nothing about what broke.
    everywhere = set.intersection(*(set(case.slices) for case in active.cases))
    return [row.model_copy(update={"slices": [name for name in row.slices if name not in everywhere]}) for row in rows]
