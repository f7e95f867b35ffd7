"""From candidates to one that is verified, under one error rate however many are tried."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Protocol

import numpy as np

from ..stats import GateRules
from .heats import Shortfall, failing_calls, lag, run_heats, screen
from .scoreboard import GOOD, Scoreboard
from .survey import Requirement, Survey
from .verification import Verification

# Each verification gets this share of the error rate that is left. Few candidates fail one, so the first gets most.
_ALPHA_SHARE = 0.8
# Candidates tie if they are this close, as a share of the margin that a requirement allows.
_TIE = 0.25
# The search for harm elsewhere takes stock at most this many times on its way through the suite.
_STAGES = 5


class AmountLimits(Protocol):
    """The gate's limits on amounts such as tokens, which are no scores."""

    def screen(self, candidate: int) -> Shortfall | None:
        """Judge by the draws so far."""

    def verify(self, candidate: int, alpha: float, cover: Callable[[int], None]) -> Shortfall | None:
        """Judge by later draws alone. `cover` buys them, as `Verification.cover` does."""


class Race:
    """Races groups of candidates until one is verified.

    The error rates of all verifications add up to the `alpha` of the rules at most, and each is on fresh draws. So
    the chance that an unsound candidate wins is at most that, however the candidates were made and chosen.

    Attributes:
        shortfalls: Why each candidate that is out was dropped.
        rules: What the gate asks of a candidate against the good prompt.
    """

    def __init__(
        self, board: Scoreboard, survey: Survey, rules: GateRules, amounts: AmountLimits | None = None
    ) -> None:
        self._board, self._survey, self.rules, self._amounts = board, survey, rules, amounts
        self._unspent = rules.alpha
        # A case that the good prompt gets no score on has no score to lose.
        scored = [np.flatnonzero(counts) for counts in board.counts[GOOD].T]
        self._means = [
            Requirement("hold_mean", k, cases, GOOD, 0.0 if rules.require_improvement and k == 0 else rules.min_drop)
            for k, cases in enumerate(scored)
            if len(cases)
        ]
        self._stages = np.array_split(board.rng.permutation(board.n_cases), min(_STAGES, 1 + board.n_cases // 20))
        self.shortfalls: dict[int, Shortfall] = {}

    def run(self, sizes: Mapping[int, int]) -> int | None:
        """Return the verified one of these candidates, each given with the size of its edit, or None.

        Raises:
            OutOfBudget: `shortfalls` says how far it got.
        """
        for requirement in self._survey.requirements:
            self.shortfalls |= run_heats(self._board, self._left(sizes), requirement)
        # The leader alone goes on through the suite, so a runner-up costs nothing unless the leader stumbles.
        ahead = {candidate: list(self._stages) for candidate in sizes}
        while left := self._left(sizes):
            leader = min(self._tied_for_best(left), key=sizes.__getitem__)
            if ahead[leader]:
                shortfall = screen(self._board, leader, ahead[leader].pop(0), self._means, self.rules)
                shortfall = shortfall or (self._amounts.screen(leader) if self._amounts else None)
            elif not (shortfall := self._verify(leader)):
                return leader
            if shortfall:
                self.shortfalls[leader] = shortfall
        return None

    def _left(self, sizes: Mapping[int, int]) -> list[int]:
        return [candidate for candidate in sizes if candidate not in self.shortfalls]

    def _tied_for_best(self, candidates: list[int]) -> list[int]:
        """The candidates that no other clearly beats at the requirement where they are weakest."""
        requirements = (*self._survey.requirements, *self._means)
        scales = np.array([max(each.margin, self.rules.min_drop) for each in requirements])
        lags = np.array([[lag(self._board, candidate, each) for each in requirements] for candidate in candidates])
        # Each gets the benefit of the doubt, so that one unlucky draw does not decide.
        worst = ((lags[..., 0] - lags[..., 1]) / scales).max(axis=1).clip(min=0)
        return [candidate for candidate, each in zip(candidates, worst, strict=True) if each <= worst.min() + _TIE]

    def _verify(self, candidate: int) -> Shortfall | None:
        alpha = _ALPHA_SHARE * self._unspent
        self._unspent -= alpha
        verification = Verification(self._board, self._survey, candidate, replace(self.rules, alpha=alpha))
        # First, so that the other tests can read its draws too.
        if self._amounts and (shortfall := self._amounts.verify(candidate, alpha, verification.cover)):
            return shortfall
        for requirement in (*self._survey.requirements, *self._means):
            if shortfall := verification.test(requirement):
                return shortfall
        for mean in self._means:
            if shortfall := verification.test_cases(mean.scorer, mean.cases):
                return shortfall
        return failing_calls(self._board, candidate)
