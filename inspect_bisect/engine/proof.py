"""What a command claims, and the one error rate that all its claims share.

A *claim* is a set of contrasts that must all hold. The product of the e-values of the bets on a contrast is an
e-process. If the claim is false then one of its contrasts is, and below, that contrast stands for the claim.

The error rate alpha is spent like money. An amount that is invested in a claim grows with the claim's later bets, and
the claim is confirmed when they have been worth 1 by each of its contrasts. A confirmed claim gives the amount
back. When the bets turn to another claim, an open one gives it back too, out of its worth and as far as that goes.

So a true claim never gives back more than it was given, and until the first false claim is confirmed, a false one never
gives back more than it is worth. The worth of the false claims, plus the part of alpha that is not in them, is then a
nonnegative supermartingale that starts at alpha. By Ville's inequality it ever reaches 1 with probability at most
alpha. So with probability at least 1 - alpha no false claim is confirmed, however the claims were chosen and whenever
the run stops.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from .arrays import Floats
from .betting import Batch, Bet, Contrast, Design

Claim = tuple[Contrast, ...]

_HUGE = 700  # A log worth beyond this does not fit in a float.


@dataclass(frozen=True)
class Plan:
    """A round that a policy proposes. It is only data: a wrong plan wastes calls, and cannot raise the error rate.

    Attributes:
        design: The draws to make.
        stakes: For each claim to bet on, the stake on each of its contrasts.
        investments: The part of the unspent alpha to put into each claim first.
    """

    design: Design
    stakes: Mapping[Claim, tuple[float, ...]] = field(default_factory=dict)
    investments: Mapping[Claim, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Standing:
    """What a policy may know of the proof.

    Attributes:
        unspent: The part of alpha that is in no open claim.
        confirmed: The confirmed claims, in order.
        log_worth: For each open claim, the log of its worth by contrast, if unfinished draws go as guessed.
        refunds: What each open claim would give back if the bets turned to another.
    """

    unspent: float
    confirmed: tuple[Claim, ...]
    log_worth: Mapping[Claim, Floats]
    refunds: Mapping[Claim, float]

    def available(self, claim: Claim | None = None) -> float:
        """The most that can be invested in this claim."""
        return self.unspent + sum(refund for other, refund in self.refunds.items() if other != claim)


class Proof:
    """Draws the rounds that are planned, keeps the bets, and says which claims are confirmed."""

    def __init__(self, alpha: float, rng: np.random.Generator) -> None:
        self._alpha, self._rng = alpha, rng
        self._rounds: dict[Claim, list[tuple[float, list[Bet]]]] = defaultdict(list)
        self._bounds: dict[Claim, float] = {}

    def start(self, plan: Plan) -> Batch:
        """Choose the plan's draws at random and place its bets. The caller records the scores in the batch."""
        for claim in self._open():
            if plan.stakes and claim not in plan.stakes:
                self._rounds[claim].append((-self._refund(claim), []))
        amounts = [plan.investments.get(claim, 0.0) for claim in plan.stakes]
        if min(amounts, default=0) < 0 or sum(amounts) > self._unspent() * (1 + 1e-9):
            raise ValueError("The plan invests more of the error rate than is left.")
        batch = Batch(plan.design, self._rng)
        for (claim, stakes), amount in zip(plan.stakes.items(), amounts, strict=True):
            bets = [Bet(batch, contrast, stake) for contrast, stake in zip(claim, stakes, strict=True)]
            self._rounds[claim].append((amount, bets))
        return batch

    def standing(self) -> Standing:
        """Confirm what the recorded scores confirm."""
        for claim in self._open():
            worth = self._log_worth(claim)
            # Each contrast may reach 1 in a round of its own, since the false one has to reach it at some time.
            if (worth.max(axis=0) >= 0).all():
                stakes = np.array([[bet.stake for bet in bets] for _, bets in self._rounds[claim] if bets])
                self._bounds[claim] = float((worth.max(axis=0) / stakes.sum(axis=0)).min())
        hopes = {claim: self._log_worth(claim, hopeful=True) for claim in self._open()}
        latest = {claim: np.where(worth.max(axis=0) >= 0, 0.0, worth[-1]) for claim, worth in hopes.items()}
        return Standing(self._unspent(), tuple(self._bounds), latest, {c: self._refund(c) for c in latest})

    def surplus(self, claim: Claim) -> float:
        """About the least by which a confirmed claim's contrasts hold, summed over the cases."""
        return self._bounds[claim]

    def _open(self) -> list[Claim]:
        return [claim for claim in self._rounds if claim not in self._bounds]

    def _unspent(self) -> float:
        return max(self._alpha - sum(amount for claim in self._open() for amount, _ in self._rounds[claim]), 0.0)

    def _refund(self, claim: Claim) -> float:
        invested = sum(amount for amount, _ in self._rounds[claim])
        return max(min(invested, float(np.exp(self._log_worth(claim)[-1].min()))), 0.0)

    def _log_worth(self, claim: Claim, hopeful: bool = False) -> Floats:
        """The log of the claim's worth, by round and contrast."""
        worth, path = np.full(len(claim), -np.inf), []
        for amount, bets in self._rounds[claim]:
            worth = np.log(np.maximum(np.exp(np.minimum(worth, _HUGE)) + amount, np.exp(-_HUGE))) if amount else worth
            worth = worth + ([bet.log_e_value(hopeful) for bet in bets] or 0)
            path.append(worth)
        return np.array(path)
