"""`compare`: may this change ship?"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ...amounts import SCORE
from ...change.change import read_change
from ...change.sources.git import top_level
from ...engine import stats
from ...errors import BisectError
from ...evals.choice import choose_eval, with_setting_hunks
from ...evals.draws import Measure
from ...evals.jobs import Budget
from ...report.wording.compare import over_the_limit
from ...report.wording.phrases import listing
from ...results import Command, CompareResult
from ...results.compare import FAILURES, ReasonCode
from ...scale import Scale
from ...session.capping import doubt_the_cap, fix_cap, require_reported
from ...session.command_lines import replay_command, suggest
from ...session.rows import scored
from ...session.session import Session, open_session
from ...session.snapshots import snapshot_of
from ...settings import Limits, Settings
from ...spec import recorded
from ...store.history import find_home, home_of_change, keep
from ...trials import OutOfBudget
from .growth import Growth, growth_reasons, measure_growth
from .logs import compare_logs
from .scores import amount_check, choose_checks, deciding, left_out, require_readable
from .verdict import Evidence, conclude, score_rules

_GROWTH_LOOKS = 4
_SWEPT_CHANGE = 0.5  # What `run --regressed` looks for.


@recorded
def compare(
    good: str,
    bad: str,
    *,
    alpha: float = Limits.alpha,
    min_drop: float = Limits.min_drop,
    min_change: float = Limits.min_change,
    max_regression_rate: float = Limits.max_regression_rate,
    must_hold: Sequence[str] = (),
    max_token_growth: float | None = None,
    max_growth: Mapping[str, float] | None = None,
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
        alpha: The chance of failing a change that harms nothing, over all scorers, slices and cases together.
        min_drop: The drop in the mean that a pass must rule out, as a share of the score range.
        min_change: The least change of a case that counts as a win or a loss, as a share of the score range.
        max_regression_rate: The share of cases that may be lost, rounded down to whole cases.
        must_hold: Slices, each as `key=value`, in which no case may be lost.
        max_token_growth: The share by which output tokens may grow: 0.25 allows 25% more.
        max_growth: The same for any measure but the score, as in `{"cost": 0.1, "turns": 0.5}`.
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
        max_growth=dict(max_growth or {}),
        require_improvement=require_improvement,
    )
    good, bad = str(good), str(bad)
    if not rerun and not record:
        return compare_logs(good, bad, limits, options)
    change = read_change(good, bad, options.paths, options.split_moves)
    versions = change.versions
    if record and (versions.logs or not rerun):
        raise BisectError("--record needs fresh scores of a prompt in git. Give no logs, and leave out --no-rerun.")
    if record:
        top_level(versions.root)  # Git may refuse the repository, which must be known before the calls.
    if record and options.measure != SCORE:
        raise BisectError("--record keeps scores, which a gate with --measure does not test. Use --max-growth instead.")
    choice = choose_eval(versions, options, every_score=options.measure == SCORE)
    change = with_setting_hunks(change, choice, options)
    if versions.logs or versions.notes:
        change.require_hunks()  # Something else changed, so identical prompts are no reason to pass.
    with open_session("compare", change, choice, options) as session:
        session, result = _judge_every_score(session, limits, seed)
        if record and result.passed:
            _record(session, result)
        result.commands = _next_steps(session, result, limits)
        fields = {name: getattr(result, name) for name in result.model_fields_set - {"scale", "n_cases"}}
        return session.finish(CompareResult, **fields)


def _judge_every_score(session: Session, limits: Limits, seed: int) -> tuple[Session, CompareResult]:
    """Run the gate on each score in turn, on shared draws. The session that is returned aims at the deciding one."""
    evaluator, suite, n_cases = session.evaluator, session.evaluator.runner.suite, len(session.cases)
    if session.change.all:
        require_reported(session, limits.max_growth)
        fix_cap(session, limits.min_drop)
    if session.scale.amount:
        checks = [amount_check(suite.scorer, evaluator.measure, session.settings, limits)]
    else:
        checks = choose_checks(session.choice.task, suite.scorers, session.settings, limits)
    if session.change.all:
        session.notes += _notes_on_logs(session)
        calls = stats.calls_to_pass(n_cases, **score_rules(checks[0].limits, session.cases))
        session.announce(
            f"Showing that the change is safe takes about {calls:,} model calls, and more if cases are flaky."
        )
        if len(checks) > 1:
            with suppress(OutOfBudget):
                evaluator.fork(Measure(Scale(), read=lambda draw: 0)).draws([(session.change.good, 0)])
            require_readable(checks, evaluator.journal.draws)
    else:
        session.notes.append("The two prompts are identical, so no model was called.")
    sessions: list[Session] = []
    results: list[CompareResult] = []
    for check in checks:
        # After a failure nothing more is paid for, but the draws so far may show that other scores fell too.
        failed = any(result.status == "failed" for result in results)
        own = evaluator.fork(check.measure, Budget(calls=0) if failed else None)
        sessions.append(replace(session, evaluator=own, settings=check.settings))
        try:
            results.append(_judge(sessions[-1], check.limits, seed))
        except BisectError:
            require_readable(checks, evaluator.journal.draws)
            raise
    session.notes += left_out(checks, suite.unused_scorers, evaluator.journal.draws)
    index = deciding(checks, results)
    return sessions[index], results[index]


def _judge(session: Session, limits: Limits, seed: int) -> CompareResult:
    evaluator, change, n_cases = session.evaluator, session.change, len(session.cases)
    rules = score_rules(limits, session.cases)
    good, bad = evaluator.draws_of(change.good), evaluator.draws_of(change.bad)
    evidence = Evidence(session.cases, good, bad, evaluator.measure, session.transcripts)
    if not change.all:
        return conclude(stats.compare_identical(n_cases, **rules), evidence, limits.without_growth(), {}, [])

    comparison = stats.gate(evaluator.view(change.variant), frozenset(), change.all, n_cases, seed=seed, **rules)
    if comparison.status == "passed" and limits.growth_limits:
        growth = _settle_growth(session, evidence, limits)
    else:
        growth = measure_growth(evidence.good, evidence.bad, limits)
    if comparison.status == "passed":
        doubt_the_cap(session, limits.min_drop)
    doubts: list[ReasonCode] = ["blind_spot"] if session.blind_spots else []
    if evaluator.out_of_budget and (comparison.reasons or growth_reasons(limits, growth)):
        doubts.append("out_of_budget")
    return conclude(comparison, evidence, limits, growth, doubts)


def _notes_on_logs(session: Session) -> list[str]:
    logs = session.change.versions.logs
    if not logs or not logs.differences or session.regrades:
        return []
    if own := [hunk.heading for hunk in session.change.hunks if hunk.kind == "setting"]:
        return [f"Each prompt was run with its own log's {listing(own)}. All else was run as in the bad log."]
    return ["Only the prompts were compared. Both were run with the bad log's task and settings."]


def _settle_growth(session: Session, evidence: Evidence, limits: Limits) -> Growth:
    """Double the draws until each amount's growth is on one side of its limit. The looks share `alpha`."""
    with suppress(OutOfBudget):
        for _ in range(_GROWTH_LOOKS - 1):
            growth = measure_growth(evidence.good, evidence.bad, limits, _GROWTH_LOOKS)
            reasons = growth_reasons(limits, growth)
            if not reasons or set(reasons) & set(FAILURES) or not all(growth[name] for name in limits.growth_limits):
                break
            drawn = [min(map(len, pair)) for pair in zip(evidence.good, evidence.bad, strict=True)]
            cases = [case for repeat in range(2 * min(drawn)) for case, had in enumerate(drawn) if had <= repeat]
            session.evaluator.draws(
                [(variant, case) for case in cases for variant in (session.change.good, session.change.bad)]
            )
    return measure_growth(evidence.good, evidence.bad, limits, _GROWTH_LOOKS)


def _record(session: Session, result: CompareResult) -> None:
    change, evaluator = session.change, session.evaluator
    history = change.versions.history
    home = home_of_change(history, [*change.good.files, *change.bad.files]) if history else find_home(change.names[1])
    scores = [[score for score, _ in scored(draws, evaluator.measure)] for draws in evaluator.draws_of(change.bad)]
    # Retests went to the cases that looked odd, so only the epochs that all cases have are a fair sample.
    epochs = min((len(row) for row in scores if row), default=0)
    if session.regrades:
        session.notes.append("Nothing was recorded, since only the grader's prompt changed.")
    elif home is None:
        session.notes.append("Nothing was recorded, since the candidate is not in a git repository.")
    elif home.commit is None:
        session.notes.append(f"Nothing was recorded, since {home.path} is not committed as it stands.")
    elif not epochs:
        session.notes.append("Nothing was recorded, since nothing was measured. `record` scores a single prompt.")
    else:
        session.notes += keep(home, snapshot_of(session, home, [row[:epochs] for row in scores]))
        result.recorded = home.commit


def _next_steps(session: Session, result: CompareResult, limits: Limits) -> list[Command]:
    codes = {reason.code for reason in result.reasons}
    names, settings, commands = session.change.names, session.settings, []
    if "mean_dropped" in codes:
        # `run` may dismiss a drop below its own --min-drop.
        half = -result.delta.estimate / (result.scale.baseline or result.scale.high - result.scale.low) / 2
        finer = ["--min-drop", f"{half:.1g}"] if half < Limits.min_drop else []
        commands.append(suggest("Find the cause", "run", names, settings, *finer))
    elif codes & {"regression_rate", "must_hold"} and limits.min_change < _SWEPT_CHANGE:
        commands.append(suggest("Find the cause", "run", names, replace(settings, cases=result.regressed_cases)))
    elif codes & {"regression_rate", "must_hold"}:
        commands.append(suggest("Find the cause", "run", names, settings, "--regressed"))
    if "token_growth" in codes and session.change.text.hunks:
        commands.append(suggest("Tokens by hunk", "blame", names, settings))
    if "growth" in codes:
        aimed = replace(settings, measure=over_the_limit(result)[0], cap=None)
        commands.append(suggest("Find the cause", "run", names, aimed, "--min-drop", "0.1"))
    if result.passed and session.change.text.hunks and not session.change.settings:
        commands.append(suggest("Blame", "blame", names, settings))
    if result.status == "inconclusive" and not session.evaluator.out_of_budget:
        commands.append(replay_command(session.change, "all", session.choice, settings))
    return commands
