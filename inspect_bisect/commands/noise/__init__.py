"""`noise`: can this suite see a drop of this size, and at what cost?"""

import math
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...change.change import read_single
from ...change.sources.git import GitError
from ...draws.measure import Measure
from ...draws.runner import Case
from ...engine import stats
from ...errors import BisectError
from ...results import Command, FlakyRow, JudgeCheck, NoiseResult, Variance, VisibleDrop
from ...results.rows import typical
from ...settings import Limits, Settings
from ...spec import recorded
from ...store.folder import STATE
from ...store.history import find_home
from ..shared.active_run import ActiveRun, start
from ..shared.capping import require_reported, uncapped
from ..shared.command_lines import eval_words
from ..shared.epochs import draw_epochs
from .labels import Label, Outputs, check_judge, read_labels, write_sheet


@recorded
def noise(
    prompt: str,
    *,
    epochs: int = 4,
    gradings: int = 2,
    labels: str | Path | None = None,
    min_drop: float = Limits.min_drop,
    alpha: float = Limits.alpha,
    **settings: Any,
) -> NoiseResult:
    """Measure where a suite's noise comes from, and the smallest drop that it can show.

    Args:
        prompt: A file, a folder or `REV:path`.
        epochs: The runs of the suite, at least 2.
        gradings: How many times each output is scored. With 1, the judge's noise is not told from the model's.
        labels: A JSONL, JSON or CSV file of `id`, `output` and a trusted `label`, such as a run's `outputs.jsonl` with
            some labels filled in. If it is in a run's folder and no `dir` is given, that run is resumed.
        min_drop: The drop to give the cost of seeing, as a share of the score range.
        alpha: The error rate of each interval, and of the comparison that is to see a drop.
        **settings: How to run the eval. See `Settings`.

    Raises:
        BisectError: For bad input or a failed eval.
    """
    if epochs < 2 or gradings < 1 or not 0 < min_drop < 1:
        raise BisectError("noise needs --epochs of 2 or more, --gradings of 1 or more, and a --min-drop from 0 to 1.")
    stats.check_alpha(alpha)
    options = Settings(**settings)
    trusted = read_labels(labels) if labels else []
    if labels and not options.dir and Path(labels).with_name(STATE).exists():
        options = replace(options, dir=Path(labels).parent)
    with start(["noise"], read_single(str(prompt)), options, gradings=gradings) as active:
        _check_before_spending(active, trusted)
        require_reported(active)
        outputs = draw_epochs(active, epochs)
        if amount := active.scale.amount:
            draws = active.evaluator.draws_of(active.experiment.bad)
            measure = uncapped(amount, active.experiment.suite.scorer, draws)
            active = active.on(active.evaluator.measured_by(measure))
            outputs, min_drop = list(map(measure.scored, draws)), measure.scale.share_of_range(min_drop)
        cases, scale = active.cases, active.scale
        measured = _measure(active, outputs, alpha, min_drop)
        sheet = write_sheet(active.folder, cases, outputs)
        span = scale.high - scale.low
        judge = _judge(active, trusted, outputs, alpha)
        again = [str(prompt), *eval_words(options), "--labels", str(sheet)]
        again += ["--epochs", str(epochs)] * (epochs != 4) + ["--gradings", str(gradings)] * (gradings != 2)
        commands = [Command(label="Check the judge", words=["inspect-bisect", "noise", *again])]
        commands = [] if amount else commands
        with suppress(GitError):
            if (home := find_home(str(prompt))) and home.commit:
                words = ["inspect-bisect", "record", str(prompt), *eval_words(options)]
                commands.append(Command(label="Record", words=words))
        if labels and not trusted:
            active.note("no_labels", file=str(labels))
        return active.finish(
            NoiseResult,
            alpha=alpha,
            epochs=epochs,
            gradings=gradings,
            finished=not active.evaluator.stopped,
            score=scale.level(measured.score),
            score_on_new_cases=scale.level(measured.score_on_new_cases),
            variance=Variance(
                prediction=measured.prediction_variance * span**2,
                data=measured.data_variance * span**2,
                judge=measured.judge_variance and measured.judge_variance * span**2,
            ),
            flaky_cases=[_flaky(cases[each.case], each, outputs, active.evaluator.measure) for each in measured.flaky],
            missing_cases=[cases[case].id for case in measured.missing],
            visible_drops=[
                VisibleDrop(
                    epochs=drop.epochs,
                    calls=drop.calls,
                    this_suite=drop.this_suite * span if drop.this_suite < 0.99 else None,
                    new_cases=drop.new_cases * span if drop.new_cases < 0.99 else None,
                )
                for drop in measured.visible_drops
            ],
            min_drop=min_drop * span,
            calls_to_see=measured.calls_to_see,
            cases_to_see=measured.cases_to_see,
            more=measured.more,
            judge=judge,
            outputs=str(sheet),
            commands=commands,
        )


def _check_before_spending(active: ActiveRun, labels: list[Label]) -> None:
    if active.evaluator.budget.calls <= len(active.cases):
        raise BisectError(f"Noise shows only in a second epoch. Raise --max-calls to {2 * len(active.cases)} or more.")
    if labels and active.scale.amount:
        raise BisectError("--labels checks the scorer, so it does not go with --measure. Leave one of them out.")
    if labels and not {label.case for label in labels} & {str(case.id) for case in active.cases}:
        raise BisectError(f"No label is for a case of this suite: it has no case {labels[0].case}. Check --labels.")


def _measure(active: ActiveRun, outputs: Outputs, alpha: float, min_drop: float) -> stats.Noise:
    scale = active.scale
    regraded = not scale.amount and any(
        draw.regrades and not math.isnan(scale.score(draw.regrades[0])) for row in outputs for _, draw in row
    )
    scores = [[score for score, _ in drawn] for drawn in outputs]
    if max(map(len, scores)) < 2:
        raise BisectError("No case got two scores, so noise cannot be measured. Check the scorer and the budget.")
    grades = [[[x, *map(scale.score, draw.regrades)] for x, draw in drawn] for drawn in outputs] if regraded else None
    return stats.noise(scores, grades, alpha=alpha, min_drop=min_drop)


def _flaky(case: Case, flaky: stats.FlakyCase, outputs: Outputs, measure: Measure) -> FlakyRow:
    drawn, scale = outputs[flaky.case], measure.scale
    best, worst = (typical([pick(drawn, key=lambda pair: pair[0])[1]], measure)[0] for pick in (max, min))
    scores = [scale.value(score) for score, _ in drawn]
    return FlakyRow(id=case.id, input=case.input, mean=scale.value(flaky.mean), scores=scores, best=best, worst=worst)


def _judge(active: ActiveRun, labels: list[Label], outputs: Outputs, alpha: float) -> JudgeCheck | None:
    judge = check_judge(labels, active.cases, outputs, alpha) if labels else None
    if unused := len(labels) - (judge.labelled if judge else 0):
        active.note("unused_labels", unused=unused, labels=len(labels))
    return judge
