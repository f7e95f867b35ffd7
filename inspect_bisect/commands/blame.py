"""`blame`: what each hunk adds or costs."""

import math
from collections.abc import Callable, Collection
from typing import Any

from ..change.variant import Variant
from ..draws.draw import Draw
from ..engine import stats
from ..engine.blame import Blame, Effects, HunkBlame, blame_calls, token_effects
from ..english import count
from ..errors import BisectError
from ..results import BlamedHunk, BlameResult, Command, Effect
from ..results.rows import hunk_row
from ..settings import Limits, Settings
from ..spec import recorded
from ..trials import Interval
from .shared.active_run import SEARCHES, ActiveRun, read_sides, start
from .shared.capping import require_reported, uncapped
from .shared.command_lines import suggest
from .shared.epochs import choose_epochs
from .shared.numbering import Numbering

_MOST_EPOCHS = 8


@recorded
def blame(
    good: str, bad: str, *, epochs: int | None = None, alpha: float = Limits.alpha, seed: int = 0, **settings: Any
) -> BlameResult:
    """Measure what each hunk does to the score and to the tokens, beside all the other hunks.

    Args:
        good: The earlier version: a file, folder, `REV:path`, git revision or Inspect log.
        bad: The later version, of the same kind.
        epochs: The runs of the suite for each hunk. By default there is one, and more where a hunk is in doubt.
        alpha: For each measure, the chance that any hunk's interval misses.
        seed: Sets the order of trials.
        **settings: How to run the eval. See `Settings`.

    Raises:
        BisectError: For bad input or a failed eval.
    """
    stats.check_alpha(alpha)
    if epochs is not None and epochs < 1:
        raise BisectError(f"--epochs is {epochs}. Give 1 or more.")
    options = Settings(**settings)
    with start(SEARCHES, read_sides(good, bad, options), options, needs_hunks=True) as active:
        change, numbering = active.change, Numbering(active.experiment.tested)
        if active.scale.amount:  # Steering would need the amount's range beforehand.
            epochs = choose_epochs(epochs, len(active.cases), _MOST_EPOCHS)
        active, measured = _measure(active, numbering, epochs, alpha, seed)
        sent = _token_effects(active, numbering, lambda draw: draw.input_tokens, alpha)
        answered = _token_effects(active, numbering, lambda draw: draw.output_tokens, alpha)

        measures = measured.score, sent, answered
        unmeasured = _unmeasured(active)
        hunks = [
            BlamedHunk(
                **dict(hunk_row(change.hunks[number - 1], change)),
                effect=None if number in unmeasured else _effect(active, *(each.hunks[place] for each in measures)),
            )
            for place, number in enumerate(numbering.hunks, 1)
        ]
        total = _effect(active, *(each.total for each in measures))
        for why, problem in dict.fromkeys(unmeasured.values()):
            numbers = [number for number in unmeasured if unmeasured[number] == (why, problem)]
            active.note("unmeasured_hunks", numbers=numbers, why=why, problem=problem)
        return active.finish(
            BlameResult,
            alpha=alpha,
            hunks=hunks,
            total=total,
            epochs=measured.epochs,
            finished=measured.finished and not active.evaluator.stopped,
            missing_cases=_missing(active, unmeasured),
            change_digest=change.digest,
            commands=_next_steps(active, hunks, total, 2 * epochs if epochs else 4 * measured.epochs, alpha),
        )


def _next_steps(active: ActiveRun, hunks: list[BlamedHunk], total: Effect, epochs: int, alpha: float) -> list[Command]:
    names, settings = active.change.names, active.settings
    verdicts = {hunk.effect.verdict for hunk in hunks if hunk.effect}
    if "harms" in (total.verdict, *verdicts):
        commands = [suggest("Find the fix", "run", names, settings, *["--regressed"] * (total.verdict != "harms"))]
    else:
        commands = [suggest("Gate", "compare", names, settings)]
    if "unclear" in verdicts and epochs and not active.evaluator.out_of_budget:
        # The rest is room for calls that fail.
        calls = blame_calls(len(active.experiment.tested), len(active.cases), epochs)
        more = ["--epochs", str(epochs), "--max-calls", str(calls + active.evaluator.journal.calls)]
        more += ["--alpha", f"{alpha:g}"] * (alpha != Limits.alpha)
        commands.append(suggest("More epochs", "blame", names, settings, *more, "--dir", str(active.folder)))
    return commands


def _measure(
    active: ActiveRun, numbering: Numbering, epochs: int | None, alpha: float, seed: int
) -> tuple[ActiveRun, Blame]:
    """The run that is returned has the measure's final scale."""

    def variant(places: frozenset[int]) -> Variant:
        return active.experiment.variant(numbering.subset(places))

    evaluator, experiment = active.evaluator, active.experiment
    sizes = len(experiment.tested), len(active.cases)
    if epochs is None:
        most = blame_calls(*sizes)
        _announce(active, f"Expect at most about {active.expect(most)}.", most, "--limit")
        earlier = numbering.in_places([*active.recalled_scores(), *active.scores_of(evaluator.set_aside("blame"))])
        return active, evaluator.drive(HunkBlame(*sizes, alpha=alpha, seed=seed, earlier=earlier), variant)
    calls = blame_calls(*sizes, epochs)
    plan = f"{count(sizes[0], 'hunk')} at {count(epochs, 'epoch')}: {calls:,} model calls."
    _announce(active, plan, calls, "--epochs or --limit")
    require_reported(active)
    measured = evaluator.drive(HunkBlame(*sizes, alpha=alpha, epochs=epochs, seed=seed), variant)
    if amount := active.scale.amount:
        # Only the draws show an amount's range, so the same draws are gone over again.
        draws = evaluator.draws_of(experiment.good), list(evaluator.history.values())
        active = active.on(evaluator.measured_by(uncapped(amount, experiment.suite.scorer, *draws)))
        measured = active.evaluator.fork().drive(HunkBlame(*sizes, alpha=alpha, epochs=epochs, seed=seed), variant)
    return active, measured


def _announce(active: ActiveRun, plan: str, calls: int, ways_to_save: str) -> None:
    active.announce(plan)
    if calls > active.evaluator.budget.calls:
        active.progress.say(f"The budget may end first. Raise --max-calls, or lower {ways_to_save}.")


def _effect(active: ActiveRun, score: Interval, sent: Interval, answered: Interval) -> Effect:
    return Effect(
        score=active.scale.gain(score),
        verdict="harms" if score.high < 0 else "helps" if score.low > 0 else "unclear",
        input_tokens=sent if math.isfinite(sent.high) else None,
        output_tokens=answered if math.isfinite(answered.high) else None,
    )


def _token_effects(
    active: ActiveRun, numbering: Numbering, tokens: Callable[[Draw], int | None], alpha: float
) -> Effects:
    amounts = [
        (
            (numbering.places(map(int, variant.hunks or ())), case),
            math.nan if draw.failed or (n := tokens(draw)) is None else n,
        )
        for (variant, case), draws in active.evaluator.history.items()
        for draw in draws
    ]
    return token_effects(amounts, len(active.experiment.tested), len(active.cases), alpha=alpha)


def _unmeasured(active: ActiveRun) -> dict[int, tuple[str, str]]:
    """The hunks whose effect is unknown, with why. A hunk that never reached the model must not read as harmless."""
    experiment, unseen = active.experiment, set(active.evaluator.unsent_pieces())
    reasons = {}
    for number in sorted(experiment.tested):
        without = experiment.tested - {number}
        if problem := experiment.variant(without).problem:
            reasons[number] = "invalid", problem
        elif not any(_has_score(active, without, case) for case in range(len(active.cases))):
            reasons[number] = "unscored", ""
        elif unseen and number in active.change.text.all and _edited_pieces(active, without) <= unseen:
            reasons[number] = "unsent", ""
    return reasons


def _edited_pieces(active: ActiveRun, without: frozenset[int]) -> set[str]:
    from ..runners.inspect.swap import reverted_pieces

    change = active.change.text
    texts = active.experiment.variant(without).files
    return {
        name
        for file in {*change.good, *change.bad}
        for name in reverted_pieces(file, change.good.get(file, ""), change.bad.get(file, ""), texts.get(file, ""))
    }


def _missing(active: ActiveRun, unmeasured: Collection[int]) -> list[str | int]:
    every = active.experiment.tested
    prompts = [frozenset[int](), every, *(every - {number} for number in every if number not in unmeasured)]
    return [
        case.id
        for index, case in enumerate(active.cases)
        if not all(_has_score(active, hunks, index) for hunks in prompts)
    ]


def _has_score(active: ActiveRun, hunks: frozenset[int], case: int) -> bool:
    return bool(active.evaluator.measure.scores(active.evaluator.history[active.experiment.variant(hunks), case]))
