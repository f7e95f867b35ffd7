"""The claims of one search, and how they share its error rate. Every decision is a confirmed claim.

A claim counts only the bets placed after it was opened, so a false one is confirmed with probability at most its share
of alpha, however it was chosen. The shares add up to at most alpha.

Claims in a chain are accepted in order, so they can use one share between them (fixed-sequence testing): for any false
one to be accepted, the first false one must be confirmed. When the search changes its mind, the chain forks, and the
new branch takes a new share. Each share so covers one line of claims, and fails only if the first false claim of that
line is confirmed.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from .betting import ABOVE, Contrast, Direction
from .tally import Pair, Tally

# Of the alpha that is left, the first chain takes most, since most searches need no other.
FIRST_SHARE = 0.88
LATER_SHARE = 0.5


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
        self.unspent = alpha
        self._single: dict[tuple[Pair, Direction], Claim] = {}
        self._chained: dict[tuple[Pair, ...], Claim] = {}

    def single(self, pair: Pair, direction: Direction, null: float, share: float) -> Claim:
        """The claim that a pair's difference lies beyond `null`. A new one takes `share` of the unspent alpha."""
        if (pair, direction) not in self._single:
            self._single[pair, direction] = self._open(pair, null, direction, self._take(share))
        return self._single[pair, direction]

    def opened(self, pair: Pair, direction: Direction) -> Claim | None:
        """Such a single claim, if it was ever asked for."""
        return self._single.get((pair, direction))

    def upheld(self, pair: Pair, direction: Direction) -> bool:
        claim = self.opened(pair, direction)
        return claim is not None and claim.confirmed

    def chain(self, pairs: Sequence[Pair]) -> list[Claim]:
        """The claims that each pair's difference is positive. One may be accepted only with all that precede it."""
        paths = [tuple(pairs[: end + 1]) for end in range(len(pairs))]
        for path in paths:
            if path not in self._chained:
                parent = self._chained.get(path[:-1])
                forks = any(other[:-1] == path[:-1] for other in self._chained)
                share = (
                    parent.alpha if parent and not forks else self._take(LATER_SHARE if self._chained else FIRST_SHARE)
                )
                self._chained[path] = self._open(path[-1], 0.0, ABOVE, share)
        return [self._chained[path] for path in paths]

    def _open(self, pair: Pair, null: float, direction: Direction, share: float) -> Claim:
        return Claim(self.contrasts[pair], null, direction, share, since=len(self.contrasts[pair].bets))

    def _take(self, share: float) -> float:
        alpha = share * self.unspent
        self.unspent -= alpha
        return alpha
