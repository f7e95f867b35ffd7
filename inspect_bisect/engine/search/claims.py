"""The claims of one search, and how they share its error rate. Every decision is a confirmed claim.

A claim counts only the bets placed after it was opened, so a false one is confirmed with probability at most its share
of alpha, however it was chosen. Two rules make the shares go further.

Claims in a chain are accepted in order, so a *line* of them can use one share (fixed-sequence testing): for any false
one to be accepted, the line's first false one must be confirmed. Call that a slip.

A line whose claims are all confirmed gives its share back, and is not extended. Until the first slip, such a line holds
no false claim, so the lines that do hold one have at most alpha between them. Each slips with probability at most its
share, so there is no slip, and no false claim is accepted, with probability at least 1 - alpha.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .betting import ABOVE, Contrast, Direction
from .tally import Pair, Tally

# The part of the unspent alpha that a new line takes. What a false claim takes is lost for good.
CONFIDENT_SHARE = 0.92
DOUBTFUL_SHARE = 0.45


@dataclass(frozen=True)
class Claim:
    """That a difference lies beyond `null`. Only the contrast's bets from `since` on count."""

    contrast: Contrast
    null: float
    direction: Direction
    alpha: float
    since: int

    @property
    def confirmed(self) -> bool:
        return bool((self.contrast.log_wealth(self.null, self.direction, self.since) >= -math.log(self.alpha)).any())

    @property
    def shortfall(self) -> float:
        """The nats still to earn, if the open bets go as guessed."""
        wealth = self.contrast.log_wealth(self.null, self.direction, self.since, hopeful=True)
        return -math.log(self.alpha) - float(wealth[-1:].sum())


class Claims:
    """Opens claims. Asking for one again gives the same claim, with its evidence."""

    def __init__(self, tally: Tally, alpha: float) -> None:
        self.contrasts: dict[Pair, Contrast] = defaultdict(lambda: Contrast(tally))
        self._alpha = alpha
        self._lines: list[list[Claim]] = []
        self._single: dict[tuple[Pair, Direction], Claim] = {}
        self._chained: dict[tuple[Pair, ...], Claim] = {}

    @property
    def unspent(self) -> float:
        return self._alpha - sum(line[0].alpha for line in self._unfinished())

    def single(self, pair: Pair, direction: Direction, null: float, share: float) -> Claim:
        """The claim that a pair's difference lies beyond `null`. A new one takes `share` of the unspent alpha."""
        if (pair, direction) not in self._single:
            self._single[pair, direction] = self._start_line(pair, null, direction, share)
        return self._single[pair, direction]

    def opened(self, pair: Pair, direction: Direction) -> Claim | None:
        """Such a single claim, if it was ever asked for."""
        return self._single.get((pair, direction))

    def upheld(self, pair: Pair, direction: Direction) -> bool:
        claim = self.opened(pair, direction)
        return claim is not None and claim.confirmed

    def chain(self, pairs: Sequence[Pair], confident: Callable[[Pair], bool]) -> list[Claim]:
        """The claims that each pair's difference is positive. One may be accepted only with all that precede it."""
        paths = [tuple(pairs[: end + 1]) for end in range(len(pairs))]
        for path in paths:
            if path not in self._chained:
                self._chained[path] = self._follow(self._chained.get(path[:-1]), path[-1], confident(path[-1]))
        return [self._chained[path] for path in paths]

    def _follow(self, parent: Claim | None, pair: Pair, confident: bool) -> Claim:
        """Extend the line that ends in `parent`. A doubtful claim puts that share at risk only if less is unspent."""
        for line in self._unfinished():
            if line[-1] is parent and (confident or parent.alpha > self.unspent):
                line.append(self._open(pair, 0.0, ABOVE, parent.alpha))
                return line[-1]
        return self._start_line(pair, 0.0, ABOVE, CONFIDENT_SHARE if confident else DOUBTFUL_SHARE)

    def _start_line(self, pair: Pair, null: float, direction: Direction, share: float) -> Claim:
        self._lines.append([self._open(pair, null, direction, share * self.unspent)])
        return self._lines[-1][0]

    def _open(self, pair: Pair, null: float, direction: Direction, alpha: float) -> Claim:
        return Claim(self.contrasts[pair], null, direction, alpha, since=len(self.contrasts[pair].bets))

    def _unfinished(self) -> list[list[Claim]]:
        return [line for line in self._lines if not all(claim.confirmed for claim in line)]
