"""`blame`: what each hunk adds or costs."""

import math
from collections.abc import Callable
from typing import Any

from ..change.change import read_change
from ..engine import stats
from ..errors import BisectError
from ..evals.choice import choose_eval, with_setting_hunks
from ..evals.draws import Draw
from ..evals.swap import reverted_pieces
from ..report.wording.phrases import count, named
from ..results import BlamedHunk, BlameResult, Command, Effect
from ..session.capping import require_reported, uncapped
from ..session.command_lines import suggest
from ..session.epochs import choose_epochs
from ..session.rows import hunk_row, scored
from ..session.session import Session, open_session
from ..settings import Limits, Settings
from ..spec import recorded
from ..trials import Interval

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
    change = read_change(good, bad, options.paths, options.split_moves)
    choice = choose_eval(change.versions, options)
    if change.settings:
        change = with_setting_hunks(change, choice, options)
    change.require_hunks()
    with open_session("blame", change, choice, options) as session:
        change = session.change
        if session.scale.amount:  # Steering would need the amount's range beforehand.
            epochs = choose_epochs(epochs, len(session.cases), _MOST_EPOCHS)
        evaluator, measured = session.evaluator, _measure(session, epochs, alpha, seed)
        sent = _token_effects(session, lambda draw: draw.input_tokens, alpha)
        answered = _token_effects(session, lambda draw: draw.output_tokens, alpha)

        measures = measured.score, sent, answered
        unmeasured = _unmeasured(session)
        hunks = [
            BlamedHunk(
                **dict(hunk_row(hunk, change)),
                effect=None if number in unmeasured else _effect(session, *(each.hunks[number] for each in measures)),
            )
            for number, hunk in enumerate(change.hunks, 1)
        ]
        total = _effect(session, *(each.total for each in measures))
        session.notes += [
            f"{named('Hunk', [number for number in unmeasured if unmeasured[number] == why])}: {why}."
            for why in dict.fromkeys(unmeasured.values())
        ]
        return session.finish(
            BlameResult,
            alpha=alpha,
            hunks=hunks,
            total=total,
            epochs=measured.epochs,
            finished=measured.finished and not evaluator.out_of_budget,
            missing_cases=_missing(session, unmeasured),
            change_digest=change.digest,
            commands=_next_steps(session, hunks, total, 2 * epochs if epochs else 4 * measured.epochs, alpha),
        )


def _next_steps(session: Session, hunks: list[BlamedHunk], total: Effect, epochs: int, alpha: float) -> list[Command]:
    names, settings = session.change.names, session.settings
    verdicts = {hunk.effect.verdict for hunk in hunks if hunk.effect}
    if "harms" in (total.verdict, *verdicts):
        commands = [suggest("Find the fix", "run", names, settings, *["--regressed"] * (total.verdict != "harms"))]
    else:
        commands = [suggest("Gate", "compare", names, settings)]
    if "unclear" in verdicts and epochs and not session.evaluator.out_of_budget:
        # The rest is room for calls that fail.
        calls = stats.blame_calls(len(session.change.all), len(session.cases), epochs)
        more = ["--epochs", str(epochs), "--max-calls", str(calls + session.evaluator.journal.calls)]
        more += ["--alpha", f"{alpha:g}"] * (alpha != Limits.alpha)
        commands.append(suggest("More epochs", "blame", names, settings, *more, "--dir", str(session.folder)))
    return commands


def _measure(session: Session, epochs: int | None, alpha: float, seed: int) -> stats.Blame:
    evaluate, sizes = session.evaluator.view(session.change.variant), (len(session.change.all), len(session.cases))
    if epochs is None:
        least, most = stats.adaptive_blame_calls(*sizes)
        _announce(session, f"Expect about {least:,} to {most:,} model calls.", least, "--limit")
        return stats.adaptive_blame(evaluate, *sizes, alpha=alpha, seed=seed, earlier=session.earlier_scores("blame"))
    calls = stats.blame_calls(*sizes, epochs)
    plan = f"{count(sizes[0], 'hunk')} at {count(epochs, 'epoch')}: {calls:,} model calls."
    _announce(session, plan, calls, "--epochs or --limit")
    require_reported(session)
    measured = stats.blame(evaluate, *sizes, alpha=alpha, epochs=epochs, seed=seed)
    if amount := session.scale.amount:
        # Only the draws show an amount's range, so the same draws are gone over again.
        evaluator, change = session.evaluator, session.change
        evaluator.measure = uncapped(amount, evaluator.draws_of(change.good), list(evaluator.history.values()))
        return stats.blame(evaluator.fork().view(change.variant), *sizes, alpha=alpha, epochs=epochs, seed=seed)
    return measured


def _announce(session: Session, plan: str, calls: int, ways_to_save: str) -> None:
    session.announce(plan)
    if calls > session.evaluator.budget.calls:
        session.progress.say(f"The budget will end first. Raise --max-calls, or lower {ways_to_save}.")


def _effect(session: Session, score: Interval, sent: Interval, answered: Interval) -> Effect:
    return Effect(
        score=session.scale.gain(score),
        verdict="harms" if score.high < 0 else "helps" if score.low > 0 else "unclear",
        input_tokens=sent if math.isfinite(sent.high) else None,
        output_tokens=answered if math.isfinite(answered.high) else None,
    )


def _token_effects(session: Session, tokens: Callable[[Draw], int], alpha: float) -> stats.Effects:
    amounts = [
        ((frozenset(map(int, variant.hunks or ())), case), math.nan if draw.failed else tokens(draw))
        for (variant, case), draws in session.evaluator.history.items()
        for draw in draws
    ]
    return stats.token_effects(amounts, len(session.change.all), len(session.cases), alpha=alpha)


def _unmeasured(session: Session) -> dict[int, str]:
    """The hunks whose effect is unknown, with why. A hunk that never reached the model must not read as harmless."""
    change, unseen = session.change, set(session.evaluator.unsent_pieces())
    reasons = {}
    for number in sorted(change.all):
        without = change.all - {number}
        if problem := change.variant(without).problem:
            reasons[number] = f"not measured, as the prompt is not valid without it ({problem})"
        elif not any(_has_score(session, without, case) for case in range(len(session.cases))):
            reasons[number] = "not measured, as the prompt without it got no score"
        elif unseen and number not in change.settings and _edited_pieces(session, without) <= unseen:
            reasons[number] = "not measured, as no request held that text"
    return reasons


def _edited_pieces(session: Session, without: frozenset[int]) -> set[str]:
    change = session.change.text
    texts = session.change.variant(without).files
    return {
        name
        for file in {*change.good, *change.bad}
        for name in reverted_pieces(file, change.good.get(file, ""), change.bad.get(file, ""), texts.get(file, ""))
    }


def _missing(session: Session, unmeasured: dict[int, str]) -> list[str | int]:
    every = session.change.all
    prompts = [frozenset[int](), every, *(every - {number} for number in every if number not in unmeasured)]
    return [
        case.id
        for index, case in enumerate(session.cases)
        if not all(_has_score(session, hunks, index) for hunks in prompts)
    ]


def _has_score(session: Session, hunks: frozenset[int], case: int) -> bool:
    return bool(scored(session.evaluator.history[session.change.variant(hunks), case], session.evaluator.measure))
