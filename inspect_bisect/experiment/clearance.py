"""The one place that says whether an all-clear may be given: only if nothing here is found against it."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean

from ..change.quotes import is_for_people
from ..draws.draw import Draw
from ..draws.evaluator import Evaluator
from ..draws.measure import DrawsByCase, Measure
from ..findings import Finding
from ..trials import ATTEMPTS
from .experiment import Experiment
from .observations import forfeits, unevenly_hit

_MOST_DOUBTS = 3
_NEAR_THE_MINIMUM = 0.02  # Of the score's range.


def bars(experiment: Experiment, evaluator: Evaluator, noted: Sequence[Finding] = ()) -> list[Finding]:
    """All that stands against an all-clear. `noted` is what the command has found itself."""
    found = [finding for finding in (*experiment.findings, *noted) if finding.bars]
    found += untested(experiment, evaluator)
    if experiment.tested and len(set(experiment.change.names)) > 1:
        good, bad = map(evaluator.stored_draws_of, (experiment.good, experiment.bad))
        found += blindness(good, bad, evaluator.measure)
    return found


def untested(experiment: Experiment, evaluator: Evaluator) -> Iterator[Finding]:
    """Signs that part of the change did not arrive, that a draw was not real, or that harm got no score."""
    journal, measure = evaluator.journal, evaluator.measure
    yield from unreached(experiment, journal.draws)
    if journal.draws and (pieces := unsent_pieces(experiment, evaluator)):
        yield Finding.of("unsent", pieces=pieces)
    doubts = sorted({doubt for draw in journal.draws for doubt in draw.doubts})
    yield from (Finding.of("swap_doubt", text=doubt) for doubt in doubts[:_MOST_DOUBTS])
    scorer_files = {file for draw in journal.draws for file in draw.scorer_files}
    if files := sorted(
        file for file in scorer_files if experiment.change.hunks_in([file]) - experiment.with_standing("held")
    ):
        yield Finding.of("read_by_scorer", files=files)
    if journal.replayed:
        yield Finding.of("replayed")
    facts = unevenly_hit(experiment, evaluator, lambda draw: math.isnan(measure(draw)))
    if facts.get("worse") == "bad":
        yield Finding.of("uneven_errors", **facts)
    if cases := cases_without_score(experiment, evaluator):
        yield Finding.of("never_scored", cases=[experiment.cases[case].id for case in cases])
    if 0 < forfeits(evaluator) == sum(not draw.failed for draw in journal.draws):
        yield Finding.of("no_scores")


def unreached(experiment: Experiment, draws: Sequence[Draw]) -> Iterator[Finding]:
    """A changed file that was never read does no harm, unless the model may have got it in some other way."""
    draws = [*experiment.rehearsals, *draws]
    unread = experiment.unread - {piece for draw in draws for piece in draw.pieces}
    answered = [draw for draw in draws if not draw.error]
    calls_out = any(draw.called_out for draw in draws) or (answered and all(draw.external for draw in answered))
    if unread and calls_out:
        yield Finding.of("outside_service", files=sorted(unread))
    elif quoted := unread.intersection(name for draw in draws for name in draw.quoted):
        yield Finding.of("sent_from_elsewhere", files=sorted(quoted))


def blindness(good: DrawsByCase, bad: DrawsByCase, measure: Measure) -> Iterator[Finding]:
    """Whether the suite could have shown a drop. A gain from the minimum shows that it can move."""
    answered = [draw for side in (good, bad) for draws in side for draw in draws if not draw.failed]
    means = [[fmean(scores) for scores in map(measure.scores, side) if scores] for side in (good, bad)]
    if 2 * (refused := sum(bool(draw.turned_away) for draw in answered)) > len(answered):
        yield Finding.of("mostly_refused", refused=refused, calls=len(answered))
    elif any(means) and not measure.scale.amount and all(fmean(side or [0]) < _NEAR_THE_MINIMUM for side in means):
        yield Finding.of("at_the_minimum", score=measure.name)


def unsent_pieces(experiment: Experiment, evaluator: Evaluator) -> list[str]:
    """The changed pieces that no request has held. A README among the prompts need not be, unless it is quoted."""
    unsent, files = evaluator.unsent_pieces(), experiment.change.file_names
    quoted = {name for draw in evaluator.journal.draws for name in draw.quoted}
    unused = tuple(file for file in files if is_for_people(file) and file not in quoted)
    needed = [piece for piece in unsent if not piece.startswith(unused)]
    return unsent if len(unused) == len(files) and not experiment.change.settings else needed


def cases_without_score(experiment: Experiment, evaluator: Evaluator) -> list[int]:
    """Cases that the good prompt has a score on, and that the bad one failed on at every attempt."""
    scores = evaluator.measure.scores
    sides = enumerate(zip(evaluator.draws_of(experiment.good), evaluator.draws_of(experiment.bad), strict=True))
    return [case for case, (good, bad) in sides if len(bad) >= ATTEMPTS and scores(good) and not scores(bad)]
