"""`compare`: may this change ship?"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from statistics import fmean
from typing import Any

from ...amounts import SCORE
from ...change.sources.git import top_level
from ...draws.measure import ANY_OUTCOME
from ...draws.queue import Budget
from ...engine.gate import Gate, GateRules, compare_identical
from ...errors import BisectError
from ...experiment.experiment import Experiment
from ...report.wording.compare import over_the_limit
from ...results import Command, CompareResult
from ...results.compare import ReasonCode
from ...settings import Limits, Settings
from ...spec import recorded
from ...store.history import find_home, home_of_change, keep
from ...trials import GOOD, OutOfBudget, Scores
from ..shared.active_run import ActiveRun, read_sides, start
from ..shared.capping import capped, doubt_the_cap, require_reported
from ..shared.command_lines import limit_words, other_measure, replay_commands, suggest
from ..shared.snapshots import snapshot_of
from .growth import capped_amounts, gate_growth, growth_reasons, measure_growth
from .rules import gate_calls, rules_of, score_rules
from .scores import amount_check, choose_checks, deciding, left_out, require_readable
from .verdict import Evidence, conclude

ACCEPT = "Accept"
"""The label of the command that accepts a failed gate's losses."""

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
    accept: Sequence[str] = (),
    quick: bool = False,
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
        accept: The ids of cases whose loss is accepted, for this change only.
        quick: Run the candidate about once, and retest only what looks worse. A pass then rules out no small drop.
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
        accept=[accept] if isinstance(accept, str) else list(map(str, accept)),
        quick=quick and rerun,
    )
    good, bad = str(good), str(bad)
    if not rerun and not record:
        from .logs import compare_logs

        return compare_logs(good, bad, limits, options)
    change = read_sides(good, bad, options)
    versions = change.versions
    if record and (versions.logs or not rerun):
        raise BisectError("--record needs fresh scores of a prompt in git. Give no logs, and leave out --no-rerun.")
    if record:
        top_level(versions.root)  # Git may refuse the repository, which must be known before the calls.
    if record and options.measure != SCORE:
        raise BisectError("--record keeps scores, which a gate with --measure does not test. Use --max-growth instead.")
    with start(["compare"], change, options, "gated") as active:
        active, result, aimed = _judge_every_score(active, limits, seed)
        if record and result.passed:
            _record(active, result)
        result.commands = _next_steps(active, result, limits, aimed)
        fields = {name: getattr(result, name) for name in result.model_fields_set - {"scale", "n_cases"}}
        return active.finish(CompareResult, **fields)


def _judge_every_score(active: ActiveRun, limits: Limits, seed: int) -> tuple[ActiveRun, CompareResult, Settings]:
    """Run the gate on each score in turn, on shared draws. What is returned aims at the deciding one."""
    experiment = active.experiment
    score_rules(limits, active.cases, 1)  # It refuses a bad slice or id, which must come before any call.
    if experiment.tested:
        require_reported(active, limits.growth_limits)
        active = capped(active, limits.min_drop)
    evaluator, amounts = active.evaluator, []
    if active.scale.amount:
        checks = [amount_check(evaluator.measure, active.settings, limits)]
    else:
        checks = choose_checks(experiment.aims, limits)
    rules = rules_of(experiment, checks)
    if rules[0].weights and experiment.suite.headline:
        active.note("weighted", name=experiment.suite.headline.name)
    if experiment.tested:
        calls = gate_calls(experiment, checks, evaluator.journal.recalled)
        active.announce(f"If the change is harmless, expect about {active.expect(calls)}.")
        for measure in capped_amounts(active, limits):
            amounts.append(active.on(evaluator.fork(measure)))
            amounts[-1].evaluator.set_aside(measure.scale.question)
        if len(checks) > 1:
            with suppress(OutOfBudget):
                evaluator.fork(ANY_OUTCOME).draws([(experiment.good, 0)])
            require_readable(checks, evaluator.journal.draws)
    runs: list[ActiveRun] = []
    results: list[CompareResult] = []
    for check, own in zip(checks, rules, strict=True):
        # After a failure nothing more is paid for, but the draws so far may show that other scores fell too.
        failed = any(result.status == "failed" for result in results)
        runs.append(active.on(evaluator.fork(check.measure, Budget(calls=0) if failed else None)))
        try:
            results.append(_judge(runs[-1], check.limits, own, [] if results else amounts, seed))
        except BisectError:
            require_readable(checks, evaluator.journal.draws)
            raise
    active.noted.extend(left_out(checks, experiment.suite.unused_scorers, evaluator.journal.draws))
    index = deciding(checks, results)
    return runs[index], results[index], checks[index].settings


def _judge(
    active: ActiveRun, limits: Limits, rules: GateRules, amounts: Sequence[ActiveRun], seed: int
) -> CompareResult:
    evaluator, experiment = active.evaluator, active.experiment
    good, bad = evaluator.draws_of(experiment.good), evaluator.draws_of(experiment.bad)
    evidence = Evidence(active.cases, good, bad, evaluator.measure, active.transcripts)
    if not experiment.tested:
        unseen: list[ReasonCode] = ["blind_spot"] if active.bars else []
        return conclude(compare_identical(rules), evidence, limits.without_growth(), {}, unseen)

    earlier = active.recalled_scores()
    comparison = evaluator.drive(Gate(GOOD, experiment.tested, rules, seed, earlier), experiment.variant)
    growth, gated = measure_growth(good, bad, limits), amounts if comparison.status == "passed" else []
    for each in gated:
        growth[each.evaluator.measure.name] = gate_growth(each, each.evaluator.measure, limits, seed)
    if comparison.status == "passed":
        doubt_the_cap(active, limits.min_drop)
    doubts: list[ReasonCode] = ["blind_spot"] if active.bars else []
    evaluator.stopped |= any(each.evaluator.stopped for each in gated)
    if evaluator.out_of_budget and (comparison.reasons or growth_reasons(limits, growth)):
        doubts.append("out_of_budget")
    result = conclude(comparison, evidence, limits, growth, doubts)
    result.growth_caps = {each.evaluator.measure.name: each.scale.high for each in gated}
    flipped = _failed_before(earlier, experiment, limits.min_change)
    result.borderline_cases = [active.cases[loss.case].id for loss in comparison.losses if loss.case in flipped]
    return result


def _failed_before(earlier: Scores, experiment: Experiment, min_change: float) -> set[int]:
    """The cases that scored low under some version of the prompt other than these two."""
    scores = defaultdict(list)
    for trial, score in earlier:
        scores[trial].append(score)
    others = ((case, row) for (prompt, case), row in scores.items() if prompt not in (GOOD, experiment.tested))
    return {case for case, row in others if fmean(row) < 1 - min_change}


def _record(active: ActiveRun, result: CompareResult) -> None:
    change, evaluator = active.change, active.evaluator
    history = change.versions.history
    tested = [change.hunks[number - 1].file for number in active.experiment.tested - change.settings.keys()]
    files = sorted(change.versions.named or {*tested} & {*change.text.good, *change.text.bad} or {*tested})
    home = home_of_change(history, files) if history else find_home(change.names[1])
    scores = list(map(evaluator.measure.scores, evaluator.draws_of(active.experiment.bad)))
    # Retests went to the cases that looked odd, so only the epochs that all cases have are a fair sample.
    epochs = min((len(row) for row in scores if row), default=0)
    if active.experiment.regrades:
        active.note("not_recorded", why="regraded")
    elif home is None:
        active.note("not_recorded", why="outside_git")
    elif home.commit is None:
        active.note("not_recorded", why="uncommitted", name=home.path)
    elif not epochs:
        active.note("not_recorded", why="unmeasured")
    else:
        active.noted.extend(keep(home, snapshot_of(active, home, [row[:epochs] for row in scores])))
        result.recorded = home.commit


def _next_steps(active: ActiveRun, result: CompareResult, limits: Limits, settings: Settings) -> list[Command]:
    codes = {reason.code for reason in result.reasons}
    names, commands = active.change.names, []
    if "mean_dropped" in codes:
        # `run` may dismiss a drop below its own --min-drop.
        half = -result.delta.estimate / (result.scale.baseline or result.scale.high - result.scale.low) / 2
        finer = ["--min-drop", f"{half:.1g}"] if half < Limits.min_drop else []
        commands.append(suggest("Find the cause", "run", names, settings, *finer))
    elif codes & {"regression_rate", "must_hold"} and limits.min_change < _SWEPT_CHANGE:
        commands.append(suggest("Find the cause", "run", names, replace(settings, cases=result.regressed_cases)))
    elif codes & {"regression_rate", "must_hold"}:
        commands.append(suggest("Find the cause", "run", names, settings, "--regressed"))
    if result.has_acceptable_losses:
        accepted = replace(limits, accept=[*limits.accept, *map(str, result.regressed_cases)])
        commands.append(suggest(ACCEPT, "compare", names, active.settings, *limit_words(accepted)))
    if "token_growth" in codes and active.change.text.hunks:
        commands.append(suggest("Tokens by hunk", "blame", names, settings))
    if "growth" in codes:
        aimed = replace(settings, measure=over_the_limit(result)[0], cap=None)
        commands.append(suggest("Find the cause", "run", names, aimed, "--min-drop", "0.1"))
    if result.passed and active.experiment.tested and not active.change.settings:
        commands.append(suggest("Blame", "blame", names, settings))
    if result.status == "inconclusive" and not active.evaluator.out_of_budget:
        commands += replay_commands(active.experiment)
    return commands + (other_measure(active, in_same_folder=False) if result.passed else [])
