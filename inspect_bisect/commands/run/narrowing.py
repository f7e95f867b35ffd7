"""Looks inside a large hunk or a block for the piece that breaks the cases, as far as a few calls go."""

from collections.abc import Sequence

from ...change.change import Change
from ...change.hunks import Hunk
from ...change.variant import Variant
from ...engine.search import CulpritSearch, Verdict
from ...trials import Trial
from .steps import Bisection

_ONE_GLANCE = 80
_SHARE_OF_CALLS, _FEW_CALLS = 0.05, 80
_MIN_DROP = 0.25  # Of the broken cases. Any rewording may flip one or two of them.


def narrow(bisection: Bisection, verdict: Verdict, broken: list[int]) -> list[Hunk]:
    """The pieces at fault, from searches that add the pieces of one reverted edit to the repaired prompt.

    Only the broken cases are searched, which is what makes it cheap. If most of the harm lies elsewhere, the piece that
    breaks them need not be the one that lowered the score, so none is named.
    """
    repaired = bisection.bad - set(verdict.revert)
    if verdict.recovered and bisection.gain_from(broken, repaired) < verdict.recovered.estimate / 2:
        return []
    edits, at_fault = _divisible(bisection.change, verdict), []
    last_call = bisection.calls + max(round(_SHARE_OF_CALLS * bisection.calls), _FEW_CALLS)
    for hunks, pieces in edits:
        if not broken or not bisection.alpha_left:
            break
        whole = frozenset(range(1, len(pieces) + 1))

        def variant(applied: frozenset[int], hunks: set[int] = hunks, pieces: Sequence[Hunk] = pieces) -> Variant:
            chosen = hunks if len(applied) == len(pieces) else {pieces[index - 1].id for index in applied}
            return bisection.variant(repaired | chosen)

        earlier = bisection.seen({repaired: frozenset(), repaired | hunks: whole}, broken)
        min_drop = _MIN_DROP / len(verdict.causes)
        search = CulpritSearch(len(pieces), len(broken), bisection.alpha_left, min_drop, bisection.seed, earlier)
        found = bisection.drive(_Limited(search, last_call - bisection.calls), variant, broken)
        # A search that was cut short may have missed other pieces that are at fault.
        if found.finished and len(found.culprits) < len(pieces):
            at_fault += [pieces[index - 1] for index in found.culprits]
    return at_fault


def _divisible(change: Change, verdict: Verdict) -> list[tuple[set[int], Sequence[Hunk]]]:
    """Each reverted edit that is worth a search, as its hunks and its pieces."""
    hunks, blocks = change.text.hunks, [set(cause.hunks) for cause in verdict.causes if cause.kind == "block"]
    large = [number for number in sorted(set(verdict.revert).difference(*blocks)) if _is_large(change, number)]
    return [
        *((block, [hunks[number - 1] for number in sorted(block)]) for block in blocks),
        *(({number}, change.text.parts(number)) for number in large),
    ]


def _is_large(change: Change, number: int) -> bool:
    """One short line in two parts is quicker read than searched."""
    if number not in change.text.all:
        return False
    hunk, parts = change.text.hunks[number - 1], len(change.text.parts(number))
    return parts > 2 or (parts == 2 and max(len(hunk.before), len(hunk.after)) > _ONE_GLANCE)


class _Limited:
    """A search that ends rather than start a round beyond its allowance of calls."""

    def __init__(self, search: CulpritSearch, allowance: int) -> None:
        self._search, self._left = search, allowance

    @property
    def done(self) -> bool:
        return self._search.done or self._left < 0

    def ask(self) -> Sequence[Trial]:
        trials = self._search.ask()
        self._left -= len(trials)
        return () if self.done else trials

    def tell(self, number: int, score: float, failures: int = 0) -> None:
        self._search.tell(number, score, failures)

    def verdict(self) -> Verdict:
        return self._search.verdict()
