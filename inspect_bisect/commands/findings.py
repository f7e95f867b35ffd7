"""What the draws show beside their scores, and which of it bars an all-clear."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable

from ..evals.evaluator import Evaluator, Variant
from ..evals.records import Draw
from ..report.wording.phrases import listing

_CHANCE = 0.01
_TRIES = 3


def findings(evaluator: Evaluator) -> list[str]:
    cut_short = _uneven(evaluator, lambda draw: draw.cut_short, "Token or time limits")
    return [*cut_short, *_failures(evaluator), *_served_models(evaluator)]


def blind_spots(evaluator: Evaluator) -> list[str]:
    """Signs that part of the change was not tested, or did harm that got no score."""
    draws = evaluator.journal.draws
    seen = {piece for draw in draws for piece in draw.pieces}
    spots = _uneven(evaluator, lambda draw: not _scored(evaluator, draw), "Errors", only_worse=True)
    if silenced := [str(evaluator.cases[case].id) for case in silenced_cases(evaluator)]:
        spots.append(f"The bad prompt never got a score on {listing(silenced, 5)}, though the good one did.")
    spots += sorted({doubt for draw in draws for doubt in draw.doubts})[:3]
    if draws and (unseen := [piece for piece in evaluator.runner.pieces if piece not in seen]):
        spots.append(
            f"No request held {', '.join(unseen[:5])}, so the edits there were not tested. Leave them out of the "
            "change, or give two git revisions and --checkout to run the files as they are."
        )
    return spots


def _scored(evaluator: Evaluator, draw: Draw) -> bool:
    return not math.isnan(evaluator.score(draw))


def silenced_cases(evaluator: Evaluator) -> list[int]:
    """Cases that the good prompt has a score on, and that the bad one failed on at every try."""
    silenced = []
    for index in range(len(evaluator.cases)):
        good, bad = (
            [_scored(evaluator, draw) for draw in evaluator.history.get((Variant(hunks), index), [])]
            for hunks in (frozenset[int](), evaluator.change.all)
        )
        if any(good) and len(bad) >= _TRIES and not any(bad):
            silenced.append(index)
    return silenced


def _uneven(evaluator: Evaluator, hit: Callable[[Draw], bool], what: str, only_worse: bool = False) -> list[str]:
    """Whether something hits the bad prompt more than the good one or less, by a sign test over the cases."""
    good, bad = Variant(frozenset()), Variant(evaluator.change.all)
    pairs = [
        (evaluator.history.get((good, case)), evaluator.history.get((bad, case)))
        for case in range(len(evaluator.cases))
    ]
    more = fewer = compared = 0
    for before, after in pairs:
        for old, new in zip(before or [], after or [], strict=False):
            more, fewer, compared = more + (hit(new) > hit(old)), fewer + (hit(new) < hit(old)), compared + 1
    tail = sum(math.comb(more + fewer, count) for count in range(min(more, fewer) + 1)) / 2 ** (more + fewer)
    if tail > _CHANCE or (only_worse and fewer > more):
        return []
    worse, better = ("bad", "good") if more > fewer else ("good", "bad")
    return [
        f"{what} hit the {worse} prompt more than the {better} one: in {max(more, fewer):,} of {compared:,} pairs of "
        f"draws only the {worse} prompt's, and in {min(more, fewer):,} only the other. "
        "A longer prompt can regress that way." + _hunks_behind(evaluator, hit, more > fewer)
    ]


def _hunks_behind(evaluator: Evaluator, hit: Callable[[Draw], bool], worse: bool) -> str:
    """The hunks that were applied in every draw that was hit, when that singles some out."""
    subsets = [variant.hunks for (variant, _), draws in evaluator.history.items() if any(map(hit, draws))]
    common = evaluator.change.all.intersection(*subsets)
    if not worse or not common or common == evaluator.change.all:
        return ""
    return f" Every draw that was hit had hunk {' and '.join(map(str, sorted(common)))}."


def _failures(evaluator: Evaluator) -> list[str]:
    causes = Counter((draw.error or draw.invalid or "")[:300] for draw in evaluator.journal.draws if draw.failed)
    unscored = sum(not draw.failed and not _scored(evaluator, draw) for draw in evaluator.journal.draws)
    notes = [f"{unscored:,} draws got no score from the scorer, and were left out."] if unscored else []
    if causes:
        notes.append(f"{causes.total():,} draws failed and were left out, most with: {causes.most_common(1)[0][0]}")
    return notes


def _served_models(evaluator: Evaluator) -> list[str]:
    served: defaultdict[bool, dict[str, None]] = defaultdict(dict)
    for draw in evaluator.journal.draws:
        if draw.served:
            served[draw.key.old_model][draw.served] = None
    return [
        f"The served model changed during the run: {', then '.join(names)}. The scores mix them."
        for names in served.values()
        if len(names) > 1
    ]
