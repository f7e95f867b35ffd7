"""What the draws show beside their scores, and which of it bars an all-clear."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection

from ..change.change import Change
from ..evals.draws import Draw
from ..evals.evaluator import Evaluator
from ..report.wording.phrases import listing, named
from ..trials import ATTEMPTS

_CHANCE = 0.01
_MOST_WARNINGS = 10
_TURNED_AWAY = {
    "model_length": "did not fit in the model's context window",
    "content_filter": "was blocked by the provider's content filter",
}


def side_findings(evaluator: Evaluator, change: Change) -> list[str]:
    cut_short = _uneven(evaluator, change, lambda draw: draw.cut_short, "Token or time limits")
    warnings = list(dict.fromkeys(text for draw in evaluator.journal.draws for text in draw.warnings))
    return [
        *cut_short,
        *_turned_away(evaluator, change),
        *_failures(evaluator),
        *_served_models(evaluator),
        *(f"The eval warned: {text}" for text in warnings[:_MOST_WARNINGS]),
        *_own_numbering(evaluator, change),
    ]


def blind_spots(evaluator: Evaluator, change: Change, left_out: Collection[str]) -> list[str]:
    """Signs that part of the change was not tested, or did harm that got no score."""
    draws, spots = evaluator.journal.draws, list(change.versions.untested)
    spots += _uneven(evaluator, change, lambda draw: math.isnan(evaluator.measure(draw)), "Errors", only_worse=True)
    if unscored := [str(evaluator.cases[case].id) for case in cases_without_score(evaluator, change)]:
        spots.append(f"The bad prompt never got a score on {listing(unscored, 5)}, though the good one did.")
    if (forfeits := _forfeits(evaluator)) and forfeits == sum(not draw.failed for draw in draws):
        spots.append("Every sample ended on a limit or in a refusal, and none got a score. Check the task's limits.")
    spots += sorted({doubt for draw in draws for doubt in draw.doubts})[:3]
    if draws and (unsent := [piece for piece in evaluator.unsent_pieces() if piece not in left_out]):
        spots.append(
            f"No request held {', '.join(unsent[:5])}, so the edits there were not tested. Leave them out of the "
            "change, or give two git revisions and --checkout to run the files as they are."
        )
    return spots


def cases_without_score(evaluator: Evaluator, change: Change) -> list[int]:
    """Cases that the good prompt has a score on, and that the bad one failed on at every attempt."""

    def has_score(draws: list[Draw]) -> bool:
        return not all(math.isnan(evaluator.measure(draw)) for draw in draws)

    sides = enumerate(zip(evaluator.draws_of(change.good), evaluator.draws_of(change.bad), strict=True))
    return [case for case, (good, bad) in sides if len(bad) >= ATTEMPTS and has_score(good) and not has_score(bad)]


def _uneven(
    evaluator: Evaluator, change: Change, hit: Callable[[Draw], bool], what: str, only_worse: bool = False
) -> list[str]:
    """Whether something hits one prompt more than the other, by a sign test over pairs of draws."""
    sides = zip(evaluator.draws_of(change.good), evaluator.draws_of(change.bad), strict=True)
    signs = Counter(hit(new) - hit(old) for good, bad in sides for old, new in zip(good, bad, strict=False))
    more, fewer = signs[1], signs[-1]
    tail = sum(math.comb(more + fewer, count) for count in range(min(more, fewer) + 1)) / 2 ** (more + fewer)
    if tail > _CHANCE or (only_worse and fewer > more):
        return []
    worse, better = ("bad", "good") if more > fewer else ("good", "bad")
    note = (
        f"{what} hit the {worse} prompt more than the {better} one. Both ran on the same case {signs.total():,} times. "
        f"Only the {worse} prompt was hit in {max(more, fewer):,} of those, and only the {better} one in "
        f"{min(more, fewer):,}."
    )
    return [note + (_common_hunks(evaluator, change, hit) if more > fewer else "")]


def _common_hunks(evaluator: Evaluator, change: Change, hit: Callable[[Draw], bool]) -> str:
    subsets = [variant.hunks for (variant, _), draws in evaluator.history.items() if any(map(hit, draws))]
    common = change.text.all.intersection(*(hunks for hunks in subsets if hunks is not None))
    if not (subsets and common):
        return ""
    applied = "the whole change" if common == change.text.all else named("hunk", sorted(common))
    return f" Every call that was hit had {applied} applied."


def _turned_away(evaluator: Evaluator, change: Change) -> list[str]:
    def note(reason: str, calls: int) -> str:
        return (
            f"In {calls:,} of the calls, the request {_TURNED_AWAY[reason]}. The scorer then scored the provider's "
            f"message, as it does in `inspect eval`."
        ) + _common_hunks(evaluator, change, lambda draw: draw.turned_away == reason)

    reasons = Counter(draw.turned_away for draw in evaluator.journal.draws if draw.turned_away)
    return [note(reason, calls) for reason, calls in reasons.items()]


def _own_numbering(evaluator: Evaluator, change: Change) -> list[str]:
    if change.versions.logs or not evaluator.runner.suite.renumbered:
        return []
    return [
        "The dataset is shuffled and has no ids, so the ids here are not those of your own logs. Look them up in "
        f"{evaluator.journal.path.with_name('logs')}, or give each sample an id."
    ]


def _failures(evaluator: Evaluator) -> list[str]:
    draws = evaluator.journal.draws
    causes = Counter((draw.error or draw.invalid or "")[:300] for draw in draws if _is_lost(draw, evaluator))
    unscored = sum(not draw.failed and math.isnan(evaluator.measure(draw)) for draw in draws)
    notes = [f"The scorer gave no score to {unscored:,} of the answers, so those were left out."] if unscored else []
    if forfeits := _forfeits(evaluator):
        notes.append(
            f"{forfeits:,} of the samples ended on a limit or in a refusal, and got no score. They count as the worst."
        )
    if causes:
        cause = causes.most_common(1)[0][0]
        notes.append(f"{causes.total():,} of the samples failed and were left out. The commonest cause was: {cause}")
    return notes


def _forfeits(evaluator: Evaluator) -> int:
    measure = evaluator.measure
    early = [] if measure.scale.amount else [draw for draw in evaluator.journal.draws if draw.ended_early]
    return sum(math.isnan(measure.scale.score(measure.read(draw))) for draw in early)


def _is_lost(draw: Draw, evaluator: Evaluator) -> bool:
    """A failed sample counts where errors are the measure."""
    return draw.failed and math.isnan(evaluator.measure(draw))


def _served_models(evaluator: Evaluator) -> list[str]:
    setups = {variant.key: variant.setup for variant, _ in evaluator.history}
    served: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for draw in evaluator.journal.draws:
        if draw.served and not draw.cut_short and draw.key.variant in setups:
            served[setups[draw.key.variant]][draw.served] = None
    return [
        f"The provider answered with different models during the run: {', then '.join(names)}. The scores mix them."
        for names in served.values()
        if len(names) > 1
    ]
