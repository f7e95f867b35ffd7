"""What the draws show beside their scores. None of it bars an all-clear, unless `clearance.py` says so."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from ..change.hunks import HunkId
from ..draws.draw import Draw
from ..draws.evaluator import Evaluator
from ..findings import Finding
from .experiment import Experiment

_CHANCE = 0.01
_MOST_WARNINGS = 10


def observations(experiment: Experiment, evaluator: Evaluator) -> Iterator[Finding]:
    draws, measure = evaluator.journal.draws, evaluator.measure
    if facts := unevenly_hit(experiment, evaluator, lambda draw: draw.cut_short):
        yield Finding.of("uneven_limits", **facts)
    for reason, calls in Counter(draw.turned_away for draw in draws if draw.turned_away).items():
        hunks = _common_hunks(experiment, evaluator, lambda draw: draw.turned_away == reason)  # noqa: B023
        yield Finding.of("turned_away", reason=reason, calls=calls, **hunks)
    if unscored := sum(not draw.failed and math.isnan(measure(draw)) for draw in draws):
        yield Finding.of("unscored_answers", calls=unscored)
    if calls := forfeits(evaluator):
        yield Finding.of("forfeits", calls=calls)
    # A failed sample counts where errors are the measure.
    lost = Counter(
        (draw.error or draw.invalid or "")[:300] for draw in draws if draw.failed and math.isnan(measure(draw))
    )
    if lost and not evaluator.journal.replayed:
        yield Finding.of("failed_samples", calls=lost.total(), cause=lost.most_common(1)[0][0])
    yield from (Finding.of("mixed_models", models=models) for models in _served_models(evaluator) if len(models) > 1)
    warnings = list(dict.fromkeys(text for draw in draws for text in draw.warnings))
    yield from (Finding.of("eval_warning", text=text) for text in warnings[:_MOST_WARNINGS])
    if experiment.suite.renumbered and not experiment.change.versions.logs:
        yield Finding.of("own_numbering", logs=str(evaluator.journal.path.with_name("logs")))


def unevenly_hit(experiment: Experiment, evaluator: Evaluator, hit: Callable[[Draw], bool]) -> dict[str, Any]:
    """The facts, if something hits one prompt more than the other, by a sign test over pairs of draws."""
    sides = zip(evaluator.draws_of(experiment.good), evaluator.draws_of(experiment.bad), strict=True)
    signs = Counter(hit(new) - hit(old) for good, bad in sides for old, new in zip(good, bad, strict=False))
    fewer, more = sorted((signs[1], signs[-1]))
    if sum(math.comb(more + fewer, count) for count in range(fewer + 1)) / 2 ** (more + fewer) > _CHANCE:
        return {}
    worse, better = ("bad", "good") if signs[1] > signs[-1] else ("good", "bad")
    hunks = _common_hunks(experiment, evaluator, hit) if worse == "bad" else {}
    return {"worse": worse, "better": better, "pairs": signs.total(), "more": more, "fewer": fewer, **hunks}


def forfeits(evaluator: Evaluator) -> int:
    """How many samples ended on a limit or in a refusal, got no score, and so count as the worst."""
    measure = evaluator.measure
    early = [] if measure.scale.amount else [draw for draw in evaluator.journal.draws if draw.ended_early]
    return sum(math.isnan(measure.scale.score(measure.value(draw))) for draw in early)


def _common_hunks(experiment: Experiment, evaluator: Evaluator, hit: Callable[[Draw], bool]) -> dict[str, Any]:
    subsets = [variant.hunks for (variant, _), draws in evaluator.history.items() if any(map(hit, draws))]
    every = frozenset[HunkId](experiment.tested - experiment.change.settings.keys())
    common = every.intersection(*(hunks for hunks in subsets if hunks is not None))
    return {"hunks": "all" if common == every else sorted(map(int, common))} if subsets and common else {}


def _served_models(evaluator: Evaluator) -> list[list[str]]:
    setups = {variant.key: variant.setup for variant, _ in evaluator.history}
    served: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for draw in evaluator.journal.draws:
        if draw.served and not draw.cut_short and draw.key.variant in setups:
            served[setups[draw.key.variant]][draw.served] = None
    return list(map(list, served.values()))
