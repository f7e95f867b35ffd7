"""What a command claims, and the one error rate that all its claims share.

A *claim* is a set of contrasts that must all hold. The product of the e-values of the bets on a contrast is an
e-process. If the claim is false then one of its contrasts is, and below, that contrast stands for the claim.

The error rate alpha is spent like money. An amount that is invested in a claim grows with the claim's later bets, and
the claim is confirmed when they have been worth 1 by each of its contrasts. A confirmed claim gives them back.

Until the first false claim is confirmed, only true claims have given anything back, so at most alpha has gone into
false ones. The worth of the false claims, plus the part of alpha that has not gone into them, is then a nonnegative
supermartingale that starts at alpha. By Ville's inequality it ever reaches 1 with probability at most alpha. So with
probability at least 1 - alpha no false claim is confirmed, however the claims were chosen and whenever the run stops.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from .arrays import Floats
from .betting import Batch, Bet, Contrast, Design

Claim = tuple[Contrast, ...]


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
    """

    unspent: float
    confirmed: tuple[Claim, ...]
    log_worth: Mapping[Claim, Floats]


class Proof:
    """Draws the rounds that are planned, keeps the bets, and says which claims are confirmed."""

    def __init__(self, alpha: float, rng: np.random.Generator) -> None:
        self._alpha, self._rng = alpha, rng
        self._rounds: dict[Claim, list[tuple[float, list[Bet]]]] = defaultdict(list)
        self._bounds: dict[Claim, float] = {}

    def start(self, plan: Plan) -> Batch:
        """Choose the plan's draws at random and place its bets. The caller records the scores in the batch."""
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
                stakes = np.array([[bet.stake for bet in bets] for _, bets in self._rounds[claim]])
                self._bounds[claim] = float((worth.max(axis=0) / stakes.sum(axis=0)).min())
        hopes = {claim: self._log_worth(claim, hopeful=True) for claim in self._open()}
        latest = {claim: np.where(worth.max(axis=0) >= 0, 0.0, worth[-1]) for claim, worth in hopes.items()}
        return Standing(self._unspent(), tuple(self._bounds), latest)

    def surplus(self, claim: Claim) -> float:
        """A lower confidence bound on how far a confirmed claim's contrasts hold, summed over the cases."""
        return self._bounds[claim]

    def _open(self) -> list[Claim]:
        return [claim for claim in self._rounds if claim not in self._bounds]

    def _unspent(self) -> float:
        return max(self._alpha - sum(amount for claim in self._open() for amount, _ in self._rounds[claim]), 0.0)

    def _log_worth(self, claim: Claim, hopeful: bool = False) -> Floats:
        """The log of the claim's worth, by round and contrast."""
        worth, path = np.full(len(claim), -np.inf), []
        for amount, bets in self._rounds[claim]:
            worth = np.logaddexp(worth, np.log(amount)) if amount else worth
            worth = worth + [bet.log_e_value(hopeful) for bet in bets]
            path.append(worth)
        return np.array(path)
