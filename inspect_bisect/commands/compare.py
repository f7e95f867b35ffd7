"""`compare`: may this change ship?"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..engine import stats
from ..errors import BisectError
from ..evals.evaluator import Variant
from ..results import Command, CompareResult
from ..results.compare import ReasonCode
from ..settings import Settings
from ..store.history import Home, find_home, home_of_change
from ..trials import Interval, OutOfBudget
from .changes import read_change, require_hunks
from .choosing import choose_eval
from .compare_logs import compare_logs
from .gate import Evidence, Limits, conclude
from .model_check import old_model
from .record import attach_scores
from .session import Session, open_session
from .suggestions import suggest

_GOOD, _BAD = frozenset[int](), frozenset({1})
_TOKEN_LOOKS = 4
_SWEPT_CHANGE = 0.5  # What `run --regressed` looks for.


def compare(
    good: str,
    bad: str,
    *,
    alpha: float = 0.05,
    min_drop: float = 0.02,
    min_change: float = 0.5,
    max_regression_rate: float = 0.01,
    must_hold: Sequence[str] = (),
    max_token_growth: float | None = None,
    require_improvement: bool = False,
    rerun: bool = True,
    record: bool = False,
    seed: int = 0,
    **settings: Any,
) -> CompareResult:
    """Decide whether a candidate prompt may replace the one in use.

    Args:
        good: The version in use: a file, folder, `REV:path`, git revision or Inspect log.
        bad: The candidate, of the same kind.
        alpha: The chance of failing a change that harms nothing, over the mean, the slices and all cases together.
        min_drop: The drop in the mean that a pass must rule out, as a share of the score range.
        min_change: The least change of a case that counts as a win or a loss, as a share of the score range.
        max_regression_rate: The share of cases that may be lost, rounded down to whole cases.
        must_hold: Slices, each as `key=value`, in which no case may be lost.
        max_token_growth: The share by which output tokens may grow: 0.25 allows 25% more.
        require_improvement: Pass only on a confirmed gain in the mean.
        rerun: False compares two logs as they stand, with no model call.
        record: On a pass, attach the candidate's scores to its commit, as `record` does.
        seed: Sets the order of trials.
        **settings: How to run the eval. See `Settings`.

    Raises:
        BisectError: For bad input or a failed eval.
    """
    options = Settings(**settings)
    limits = Limits(
        alpha=alpha,
        min_drop=min_drop,
        min_change=min_change,
        max_regression_rate=max_regression_rate,
        must_hold=[must_hold] if isinstance(must_hold, str) else list(must_hold),
        max_token_growth=max_token_growth,
        require_improvement=require_improvement,
    )
    good, bad = str(good), str(bad)
    if not rerun and not record:
        return compare_logs(good, bad, limits, options)
    versions, change = read_change(good, bad, paths=options.paths, split_moves=options.split_moves)
    if record and (versions.logs or not rerun):
        raise BisectError("--record needs fresh scores of a prompt in git. Give no logs, and leave out --no-rerun.")
    choice = choose_eval(versions, options)
    choice.old_model = old_model(choice, versions, options, None)
    if not choice.old_model and (versions.logs or versions.notes):
        # Something else changed, so that identical prompts are no reason to pass.
        require_hunks(good, bad, versions, change)
    home = None
    if record:
        home = home_of_change(versions.history, [*change.good, *change.bad]) if versions.history else find_home(bad)
    with open_session("compare", good, bad, versions, change, choice, options) as session:
        result = _judge(session, limits, seed)
        if record and result.passed:
            _record(session, home, result)
        result.commands = _next_steps(session, result, limits)
        fields = {name: getattr(result, name) for name in result.model_fields_set - {"scale", "n_cases"}}
        return session.finish(CompareResult, **fields)


def _judge(session: Session, limits: Limits, seed: int) -> CompareResult:
    evaluator, n_cases = session.evaluator, len(session.cases)
    rules = limits.on_scores(session.cases)
    good, bad = Variant(frozenset(), old_model=session.choice.old_model is not None), Variant(session.change.all)
    # The evaluator appends to these lists as it draws.
    sides = ([evaluator.history[variant, case] for case in range(n_cases)] for variant in (good, bad))
    evidence = Evidence(session.cases, next(sides), next(sides), evaluator.scale)
    if good == bad:
        session.notes.append("The two prompts are identical, so no model was called.")
        unlimited = replace(limits, max_token_growth=None)
        return conclude(stats.compare_identical(n_cases, **rules), evidence, unlimited, None, [])

    session.notes += _notes_on_logs(session)
    quiet = stats.calls_to_pass(n_cases, **rules)
    session.announce(f"A pass takes about {quiet:,} model calls, and more if cases are flaky.")
    comparison = stats.gate(
        evaluator.view({_GOOD: good, _BAD: bad}.__getitem__), _GOOD, _BAD, n_cases, seed=seed, **rules
    )
    if comparison.status == "passed" and limits.max_token_growth is not None:
        growth = _settle_tokens(session, evidence, (good, bad), limits)
    else:
        growth = evidence.output_growth(limits.alpha)
    doubts: list[ReasonCode] = ["blind_spot"] if session.blind_spots else []
    if evaluator.out_of_budget and (comparison.reasons or limits.on_tokens(growth)):
        doubts.append("out_of_budget")
    return conclude(comparison, evidence, limits, growth, doubts)


def _notes_on_logs(session: Session) -> list[str]:
    logs = session.versions.logs
    if not logs or not logs.differences:
        return []
    if session.choice.old_model:
        return ["Each prompt was run on its own log's model. All else was run as in the bad log."]
    return ["Only the prompts were compared. Both were run with the bad log's task and settings."]


def _settle_tokens(
    session: Session, evidence: Evidence, variants: tuple[Variant, Variant], limits: Limits
) -> Interval | None:
    """Double the draws until the growth in output tokens is on one side of its limit. The looks share `alpha`."""
    alpha = limits.alpha / _TOKEN_LOOKS
    with suppress(OutOfBudget):
        for _ in range(_TOKEN_LOOKS - 1):
            growth = evidence.output_growth(alpha)
            if growth is None or limits.on_tokens(growth) != ["token_growth_not_ruled_out"]:
                break
            drawn = [min(map(len, pair)) for pair in zip(evidence.good, evidence.bad, strict=True)]
            cases = [case for repeat in range(2 * min(drawn)) for case, had in enumerate(drawn) if had <= repeat]
            session.evaluator.draws([(variant, case) for case in cases for variant in variants])
    return evidence.output_growth(alpha)


def _record(session: Session, home: Home | None, result: CompareResult) -> None:
    bad = Variant(session.change.all)
    draws = [session.evaluator.history[bad, case] for case in range(len(session.cases))]
    scores = [[score for score in map(session.evaluator.score, row) if not math.isnan(score)] for row in draws]
    # Retests went to the cases that looked odd, so only the epochs that all cases have are a fair sample.
    epochs = min((len(row) for row in scores if row), default=0)
    if home is None:
        session.notes.append("Nothing was recorded, since the candidate is not in a git repository.")
    elif home.commit is None:
        session.notes.append(f"Nothing was recorded, since {home.path} is not committed as it stands.")
    elif not epochs:
        session.notes.append("Nothing was recorded, since nothing was measured. `record` scores a single prompt.")
    else:
        attach_scores(session, home, [row[:epochs] for row in scores])
        result.recorded = home.commit


def _next_steps(session: Session, result: CompareResult, limits: Limits) -> list[Command]:
    codes = {reason.code for reason in result.reasons}
    change = session.good, session.bad
    settings, commands = session.settings, []
    if "mean_dropped" in codes:
        # `run` may dismiss a drop below its own --min-drop.
        half = -result.delta.estimate / (result.scale.high - result.scale.low) / 2
        finer = ["--min-drop", f"{half:.1g}"] if half < 0.02 else []
        commands.append(suggest("Find the cause", "run", *change, settings, *finer))
    elif codes & {"regression_rate", "must_hold"} and limits.min_change < _SWEPT_CHANGE:
        commands.append(suggest("Find the cause", "run", *change, replace(settings, cases=result.regressed_cases)))
    elif codes & {"regression_rate", "must_hold"}:
        commands.append(suggest("Find the cause", "run", *change, settings, "--regressed"))
    if "token_growth" in codes and session.change.hunks:
        commands.append(suggest("Tokens by hunk", "blame", *change, settings))
    return commands
