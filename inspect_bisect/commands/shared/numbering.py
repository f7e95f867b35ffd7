"""The engine counts the hunks that it is given from 1. An experiment may test only some of a change's hunks."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from ...engine.search import Verdict
from ...trials import Prompt, Scores, Trial


class Numbering:
    """Between the hunks' own numbers and their places among those that are searched."""

    def __init__(self, hunks: Iterable[int]) -> None:
        self.hunks = sorted(hunks)
        self._places = {number: place for place, number in enumerate(self.hunks, 1)}

    def numbers(self, places: Iterable[int]) -> tuple[int, ...]:
        return tuple(self.hunks[place - 1] for place in places)

    def subset(self, places: Prompt) -> Prompt:
        return frozenset(self.numbers(places))

    def places(self, numbers: Iterable[int]) -> Prompt:
        return frozenset(self._places[number] for number in numbers if number in self._places)

    def in_places(self, scores: Iterable[tuple[Trial, float]]) -> Sequence[tuple[Trial, float]]:
        """An older prompt is no subset of the hunks, and keeps its name."""
        return [
            ((hunks if min(hunks, default=1) < 1 else self.places(hunks), case), score)
            for (hunks, case), score in scores
        ]


def renumbered(verdict: Verdict, numbers: Callable[[Iterable[int]], tuple[int, ...]]) -> Verdict:
    """A verdict with other numbers for its hunks. `numbers` may leave some out."""
    lists = {name: numbers(getattr(verdict, name)) for name in ("culprits", "revert", "suspects", "likely", "failing")}
    return replace(
        verdict,
        **lists,  # type: ignore[arg-type]
        causes=tuple(cause._replace(hunks=numbers(cause.hunks)) for cause in verdict.causes if numbers(cause.hunks)),
        harm={new: harm for old, harm in verdict.harm.items() for new in numbers([old])},
    )


def among(scores: Scores, cases: Sequence[int]) -> Scores:
    """The scores of these cases, each under its place in the list. A case may be listed several times."""
    places: dict[int, list[int]] = {}
    for place, case in enumerate(cases):
        places.setdefault(case, []).append(place)
    return [((prompt, place), score) for (prompt, case), score in scores for place in places.get(case, ())]
