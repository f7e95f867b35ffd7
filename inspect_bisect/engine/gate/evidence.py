"""The gate's bets. Its error rate rests on this file, `engine.betting` and `engine.proof`.

A change that must not pass and one that must not fail are never the same, so each verdict has a ledger of its own with
the whole error rate. A pass needs both the claim on the mean and the claim on the cases, so they need not divide
theirs. A failure needs only one, so the mean and the cases share.
"""

from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

import numpy as np

from ...trials import Interval, Prompt
from .. import tuning
from ..arrays import Floats, Mask
from ..betting import Batch, CaseHolds, Contrast, Design, LowerBound, RunningBet
from ..proof import Proof, Share
from .rules import GateRules


class Wager(NamedTuple):
    """The stakes on a claim about the mean, by side and case. To start afresh is to invest more, in a new bet."""

    claim: Contrast
    stakes: Floats
    starts_afresh: bool


class Move(NamedTuple):
    """A round that the policy proposes.

    Attributes:
        design: The draws to make.
        weight: What they count for in the estimate of the mean. Retests of single cases count for nothing.
        wagers: The bets on the mean.
        case_stakes: The `shares` of `CaseHolds.after`.
        bar: The evidence of holding that each case is after.
    """

    design: Design
    weight: float
    wagers: Sequence[Wager]
    case_stakes: Floats
    bar: Floats


class Evidence:
    """All bets on a change.

    Attributes:
        holds: The claim that the mean passes.
        dropped: The claim that it fails.
        bets: The bets on each, of which the last is running.
        proofs: The ledger of each.
        rounds: Each batch, with its move.
        listing: The error rate of each list of cases.
    """

    def __init__(self, good: Prompt, bad: Prompt, rules: GateRules) -> None:
        self._rules, n_cases = rules, rules.n_cases
        self.holds, self.dropped = Contrast(bad, good, -rules.pass_above), Contrast(good, bad, rules.fail_below)
        self.bets: dict[Contrast, list[RunningBet]] = {self.holds: [], self.dropped: []}
        self.proofs = {self.holds: Proof(rules.alpha), self.dropped: Proof(Share(rules.alpha).each(rules.checks))}
        self.listing = self.proofs[self.dropped].set_aside(tuning.CASES_SHARE * (rules.margin is None))
        self._first_round = {claim: LowerBound(claim.higher, claim.lower) for claim in self.bets}
        self._holding = CaseHolds(Contrast(bad, good, rules.min_change), *np.zeros((2, n_cases)))
        self.rounds: list[tuple[Batch, Move]] = []

    def place(self, batch: Batch, move: Move) -> None:
        """Place a move's bets, once the round before it has ended."""
        for bound in () if self.rounds else self._first_round.values():
            bound.place(batch)
        self._holding = self.holding()
        self.rounds.append((batch, move))
        for claim, stakes, starts_afresh in move.wagers:
            if starts_afresh or not self.bets[claim]:
                proof, bet = self.proofs[claim], RunningBet(claim, self._rules.mean_weights)
                proof.invest((claim,), proof.standing().top_up((claim,)), [bet])
                self.bets[claim].append(bet)
            self.bets[claim][-1].place(batch, stakes)

    def leave_out(self, missing: Mask) -> None:
        """A case with no score counts against a pass, and never towards a failure."""
        for claim, bets in self.bets.items():
            for bet in bets:
                bet.counted = ~missing
                bet.weights = self._rules.mean_weights * (bet.counted | (claim == self.holds))

    def interval(self, estimate: float, missing: Mask) -> Interval:
        """The mean difference of the scored cases. Each end is the better of two: the first round's, and the bet's.

        It is cut where a claim is confirmed, which can make it miss only if that claim is false.
        """
        alpha, ends = Share(self._rules.alpha).each(4), []
        for claim, bets in self.bets.items():
            bounds = [self._first_round[claim].value(alpha, ~missing)]
            for bet in map(copy, bets[:1]):
                bet.weights = bet.weights * ~missing
                bounds.append(bet.lower_bound(alpha))
            ends.append(max(*bounds, np.nextafter(-claim.margin, 1) if self.proofs[claim].standing().confirmed else -1))
        return Interval(estimate, min(float(ends[0]), estimate), max(-float(ends[1]), estimate))

    def holding(self) -> CaseHolds:
        """That a case fell by less than `min_change`."""
        for batch, move in self.rounds[-1:]:
            return self._holding.after(batch, move.case_stakes, move.bar)
        return self._holding

    def bar_to_hold(self, excused: Mask) -> Floats:
        """The evidence of holding that each case needs, if these others are counted as lost."""
        rules, whole = self._rules, Share(self._rules.alpha)
        can_breach = rules.allowed_losses < rules.can_be_lost.sum()
        bar = whole.bar_for_all_but(rules.allowed_losses, int((excused & rules.can_be_lost).sum())) * can_breach
        # A lost case that must hold is a breach by itself.
        return np.where(rules.protected, max(bar, whole.bar_for_each(1)), bar) * rules.can_be_lost
