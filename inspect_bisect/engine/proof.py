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

This is the only place that divides the error rate. Claims that are made many at a time, about single cases or about
the ends of intervals, get a `Share` of it that is set aside for good.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import betaincinv

from . import tuning
from .arrays import Floats, Mask
from .betting import Batch, Contrast, Design, RoundBet, RunningBet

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

    def worth(self, claim: Claim) -> Floats:
        """What a claim is worth by contrast. It needs 1."""
        return np.exp(self.log_worth.get(claim, np.full(len(claim), -np.inf)))

    def top_up(self, claim: Claim, share: float = 1) -> float:
        """What to invest so that a claim holds this share of what it and the unspent error rate are worth together."""
        worth = float(self.worth(claim).min())
        return max(min(share, tuning.SURE) * (self.available(claim) + worth) - worth, 0)


@dataclass(frozen=True)
class Share:
    """A part of the error rate, and the ways to spend it on many claims. Evidence is a log e-value for each case."""

    alpha: float

    def each(self, claims: int) -> float:
        """The error rate of each of so many claims that must all be true."""
        return self.alpha / claims

    def bar_for_each(self, n_cases: int) -> float:
        """The evidence at which to list a case so that, but for this share, none is listed falsely (Bonferroni)."""
        return -math.log(self.each(n_cases))

    def bar_for_most(self, evidence: Floats, candidates: Mask) -> float:
        """The evidence at which to list a candidate so that on average this share of the list is false (e-BH).

        The more cases moved, the less each must show, which keeps a large change cheap to list.
        """
        ranked = np.sort(evidence[candidates])[::-1]
        bars = self.bar_for_each(len(evidence)) - np.log(np.arange(1, len(ranked) + 1))
        return float(bars[ranked >= bars].min(initial=self.bar_for_each(len(evidence))))

    def bar_for_all_but(self, allowed: int, excused: int) -> float:
        """The evidence that all but `excused` cases must reach, to show that a claim is false of `allowed` at most.

        Otherwise it is false of `allowed + 1`, and `hidden` of those must reach the bar by luck. Each does with
        probability exp(-bar) at most, whatever the others do. Any number may end up excused, so the numbers share.
        """
        excused = min(excused, allowed)
        hidden = allowed + 1 - excused
        share = 1 - tuning.EXCUSED_SHARE * (allowed > 0)
        if excused:  # The fewer that may hide, the more calls a small share costs.
            share = tuning.EXCUSED_SHARE / hidden / float(np.sum(1 / np.arange(1, allowed + 1)))
        return -math.log(betaincinv(hidden, excused + 1, share * self.alpha))


class Proof:
    """The ledger: it keeps the bets, and says which claims are confirmed."""

    def __init__(self, alpha: float) -> None:
        self._alpha = alpha
        self._rounds: dict[Claim, list[tuple[float, Sequence[RoundBet | RunningBet]]]] = defaultdict(list)
        self._confirmed: list[Claim] = []

    def set_aside(self, share: float) -> Share:
        """Take this share of what is unspent out of the ledger."""
        amount = share * self._unspent()
        self._alpha -= amount
        return Share(amount)

    def place(self, batch: Batch, plan: Plan) -> None:
        """Place a plan's bets on the batch of its design. The caller records the scores in the batch."""
        for claim in self._open():
            if plan.stakes and claim not in plan.stakes:
                self._rounds[claim].append((-self._refund(claim), []))
        for claim, stakes in plan.stakes.items():
            bets = [RoundBet(batch, contrast, stake) for contrast, stake in zip(claim, stakes, strict=True)]
            self.invest(claim, plan.investments.get(claim, 0.0), bets)

    def invest(self, claim: Claim, amount: float, bets: Sequence[RoundBet | RunningBet]) -> None:
        """Add to a claim's worth, and let it ride on a new bet for each contrast. Its earlier bets must have ended."""
        if not 0 <= amount <= self._unspent() * (1 + 1e-9):
            raise ValueError("The plan invests more of the error rate than is left.")
        self._rounds[claim].append((amount, bets))

    def standing(self) -> Standing:
        """Confirm what the recorded scores confirm."""
        for claim in self._open():
            # Each contrast may reach 1 in a round of its own, since the false one has to reach it at some time.
            if (self._log_worth(claim).max(axis=0) >= 0).all():
                self._confirmed.append(claim)
        hopes = {claim: self._log_worth(claim, hopeful=True) for claim in self._open()}
        latest = {claim: np.where(worth.max(axis=0) >= 0, 0.0, worth[-1]) for claim, worth in hopes.items()}
        return Standing(self._unspent(), tuple(self._confirmed), latest, {c: self._refund(c) for c in latest})

    def surplus(self, claim: Claim) -> float:
        """About the least by which a confirmed claim's contrasts hold, summed over the cases."""
        stakes = [[bet.stake for bet in bets if isinstance(bet, RoundBet)] for _, bets in self._rounds[claim] if bets]
        return float((self._log_worth(claim).max(axis=0) / np.sum(stakes, axis=0)).min())

    def _open(self) -> list[Claim]:
        return [claim for claim in self._rounds if claim not in self._confirmed]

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
