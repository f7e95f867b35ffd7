"""From candidates to one that is verified, under one error rate however many are tried."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ...trials import Prompt, Trial
from .. import tuning
from ..gate import Comparison, GateRules
from ..loop import Rounds, Script
from ..proof import Proof
from .heats import Shortfall, lag, run_heats, screen
from .scoreboard import GOOD, Scoreboard
from .survey import Survey, survey
from .verification import Verification


class Race:
    """The `Question`s of a fix, to be asked in turn. Each is told a sequence of scores, one for each scorer.

    The error rates of all verifications add up to `alpha` at most, and each is on fresh draws. So the chance that an
    unsound candidate wins is at most that, however the candidates were made and chosen.

    Args:
        rules: What the gate asks of a prompt on each scorer, the regressed one first. A scorer whose rules have a
            `margin` is a limit on an amount: it must be met, but has no harm to mend and no gain to keep.
        alpha: The error rate of all verifications together.
        seen: Scores that are already paid for.
        seed: Sets every random choice.

    Attributes:
        board: The scores so far.
        survey: What a fix is judged on, once `begin` has been answered.
        shortfalls: Why each candidate that is out was dropped.
    """

    def __init__(
        self,
        rules: Sequence[GateRules],
        alpha: float,
        seen: Iterable[tuple[Trial, Sequence[float]]] = (),
        seed: int = 0,
    ) -> None:
        self.rules, self._proof = rules, Proof(alpha)
        self.board = Scoreboard((rules[0].n_cases, len(rules)), seen, seed)
        self.survey: Survey | None = None
        self.shortfalls: dict[Prompt, Shortfall] = {}

    def begin(self, known_broken: Sequence[int]) -> Script[Survey]:
        """Learn what the change broke and improved. `known_broken` are the cases confirmed on the first scorer."""

        def rounds() -> Rounds[Survey]:
            self.survey = yield from survey(self.board, known_broken, self.rules)
            return self.survey

        return Script(rounds())

    def run(self, sizes: Mapping[Prompt, int]) -> Script[Prompt | None]:
        """Find a verified one among these candidates, each given with the size of its edit. It may be asked again."""
        assert self.survey
        return Script(self._rounds(sizes, self.survey))

    def check(self, prompt: Prompt) -> Script[list[Comparison]]:
        """The gate's own verdicts on a fix or the revert against the good prompt, by scorer, up to the first failure.

        They have the error rates of the rules. A verified fix needs none of this if the survey `is_whole_gate`.
        """

        def rounds() -> Rounds[list[Comparison]]:
            verification, results = Verification(self.board, prompt), list[Comparison]()
            for scorer, rules in enumerate(self.rules):
                if all(result.status != "failed" for result in results):
                    results.append((yield from verification.gate(GOOD, rules, scorer)))
            return results

        return Script(rounds())

    def _rounds(self, sizes: Mapping[Prompt, int], found: Survey) -> Rounds[Prompt | None]:
        board = self.board
        for requirement in found.requirements:
            self.shortfalls |= yield from run_heats(board, self._left(sizes), requirement)
        # The leader alone goes on through the suite, so a runner-up costs nothing unless the leader stumbles.
        most, least_size = tuning.STAGES
        stages = np.array_split(board.rng.permutation(board.n_cases), min(most, 1 + board.n_cases // least_size))
        ahead = {candidate: list(stages) for candidate in sizes}
        while left := self._left(sizes):
            leader = min(self._tied_for_best(left, found), key=sizes.__getitem__)
            if ahead[leader]:
                shortfall = yield from screen(board, leader, ahead[leader].pop(0), found.means, self.rules)
            else:
                alpha = self._proof.set_aside(tuning.VERIFICATION_SHARE).alpha
                if not (shortfall := (yield from Verification(board, leader).shortfall(found, self.rules, alpha))):
                    return leader
            if shortfall:
                self.shortfalls[leader] = shortfall
        return None

    def _left(self, sizes: Mapping[Prompt, int]) -> list[Prompt]:
        return [candidate for candidate in sizes if candidate not in self.shortfalls]

    def _tied_for_best(self, candidates: list[Prompt], found: Survey) -> list[Prompt]:
        """The candidates that no other clearly beats at the requirement where they are weakest."""
        requirements = (*found.requirements, *found.means)
        scales = np.array([max(each.margin, self.rules[each.scorer].min_drop) for each in requirements])
        lags = np.array([[lag(self.board, candidate, each) for each in requirements] for candidate in candidates])
        # Each gets the benefit of the doubt, so that one unlucky draw does not decide.
        worst = ((lags[..., 0] - lags[..., 1]) / scales).max(axis=1).clip(min=0)
        return [each for each, behind in zip(candidates, worst, strict=True) if behind <= worst.min() + tuning.TIE]
