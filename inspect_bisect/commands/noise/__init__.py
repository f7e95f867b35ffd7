"""`noise`: can this suite see a drop of this size, and at what cost?"""

import math
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...change.change import read_single
from ...change.sources.git import GitError
from ...engine import stats
from ...errors import BisectError
from ...evals.choice import choose_eval
from ...evals.draws import Measure
from ...evals.records import Case
from ...report.wording.phrases import count
from ...results import Command, FlakyRow, JudgeCheck, NoiseResult, Variance, VisibleDrop
from ...session.capping import require_reported, uncapped
from ...session.command_lines import eval_words
from ...session.epochs import draw_epochs
from ...session.rows import scored, typical
from ...session.session import Session, open_session
from ...settings import Limits, Settings
from ...spec import recorded
from ...store.folder import STATE
from ...store.history import find_home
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
    change = read_single(str(prompt))
    choice = choose_eval(change.versions, options).model_copy(update={"gradings": gradings})
    with open_session("noise", change, choice, options) as session:
        _check_before_spending(session, trusted)
        require_reported(session)
        outputs = draw_epochs(session, epochs)
        if amount := session.scale.amount:
            draws = session.evaluator.draws_of(change.bad)
            session.evaluator.measure = measure = uncapped(amount, draws)
            outputs, min_drop = [scored(row, measure) for row in draws], measure.scale.share_of_range(min_drop)
        cases, scale = session.cases, session.scale
        measured = _measure(session, outputs, alpha, min_drop)
        sheet = write_sheet(session.folder, cases, outputs)
        span = scale.high - scale.low
        judge = _judge(session, trusted, outputs, alpha)
        again = [str(prompt), *eval_words(options), "--labels", str(sheet)]
        again += ["--epochs", str(epochs)] * (epochs != 4) + ["--gradings", str(gradings)] * (gradings != 2)
        commands = [Command(label="Check the judge", words=["inspect-bisect", "noise", *again])]
        commands = [] if amount else commands
        with suppress(GitError):
            if (home := find_home(str(prompt))) and home.commit:
                words = ["inspect-bisect", "record", str(prompt), *eval_words(options)]
                commands.append(Command(label="Record", words=words))
        if labels and not trusted:
            session.notes.append(f"No row of {labels} has a label yet, so the scorer was not checked.")
        return session.finish(
            NoiseResult,
            alpha=alpha,
            epochs=epochs,
            gradings=gradings,
            finished=not session.evaluator.out_of_budget,
            score=scale.level(measured.score),
            score_on_new_cases=scale.level(measured.score_on_new_cases),
            variance=Variance(
                prediction=measured.prediction_variance * span**2,
                data=measured.data_variance * span**2,
                judge=measured.judge_variance and measured.judge_variance * span**2,
            ),
            flaky_cases=[_flaky(cases[each.case], each, outputs, session.evaluator.measure) for each in measured.flaky],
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


def _check_before_spending(session: Session, labels: list[Label]) -> None:
    if session.evaluator.budget.calls <= len(session.cases):
        raise BisectError(f"Noise shows only in a second epoch. Raise --max-calls to {2 * len(session.cases)} or more.")
    if labels and session.scale.amount:
        raise BisectError("--labels checks the scorer, so it does not go with --measure. Leave one of them out.")
    if labels and not {label.case for label in labels} & {str(case.id) for case in session.cases}:
        raise BisectError(f"No label is for a case of this suite: it has no case {labels[0].case}. Check --labels.")


def _measure(session: Session, outputs: Outputs, alpha: float, min_drop: float) -> stats.Noise:
    scale = session.scale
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


def _judge(session: Session, labels: list[Label], outputs: Outputs, alpha: float) -> JudgeCheck | None:
    judge = check_judge(labels, session.cases, outputs, alpha) if labels else None
    if unused := len(labels) - (judge.labelled if judge else 0):
        session.notes.append(
            f"{count(unused, 'label')} of {len(labels):,} matched no output of this run, and went unused. "
            "Label this run's outputs, or give --dir the folder of the run that the labelled ones came from."
        )
    return judge
