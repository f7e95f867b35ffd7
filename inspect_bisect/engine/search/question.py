"""The search: steer by whatever the scores suggest, and decide only on fresh draws."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np

from ...trials import GOOD, Evaluate, Scores
from .. import tuning
from ..arrays import Floats, indices
from ..betting import Batch
from ..checks import check_alpha, check_cases, check_hunks, check_share
from ..loop import WAIT, Loop, Rounds, draw, drive
from ..proof import Claim, Proof
from . import rounds
from .conclusion import conclude, most_harmful, suspects
from .costs import calls_left
from .figures import Levels
from .groups import HunkGroup, block_groups
from .outlook import Outlook
from .policy import Move, measure_remaining, next_move
from .position import Position
from .posterior import Posterior
from .tally import Tally
from .verdict import Verdict


def find_culprits(
    evaluate: Evaluate,
    n_hunks: int,
    n_cases: int,
    alpha: float = 0.05,
    min_drop: float = 0.02,
    max_calls: int | None = None,
    seed: int = 0,
    earlier: Scores = (),
    *,
    blocks: Iterable[Sequence[int]] = (),
    quick: bool = False,
) -> Verdict:
    """Find the hunks that lower the suite's score.

    With probability at least `1 - alpha`, over the whole search, no harmless hunk or block is named and no drop of
    `min_drop` or more is called `no_regression`.

    Args:
        evaluate: Runs one round of trials. It may raise `OutOfBudget`.
        n_hunks: Hunks in the change, counted from 1.
        n_cases: Cases in the suite, counted from 0.
        alpha: The error rate.
        min_drop: The smallest drop in the suite's mean score that must not be dismissed.
        max_calls: The budget. It is never exceeded, and changes nothing before the round that it cuts.
        seed: With the scores, it determines every trial.
        earlier: Trials and scores from logs or other runs, of older prompts too. They steer, but are no evidence.
        blocks: Runs of hunks that are adjacent in the text. A stretch of one may be named as a single edit.
        quick: Stop when the answer is likely, before its proof. The verdict is `inconclusive`, and has `likely`.
    """
    search = CulpritSearch(n_hunks, n_cases, alpha, min_drop, seed, earlier, blocks, quick)
    calls, rounds = drive(search, evaluate, max_calls)
    return replace(search.verdict(), calls=calls, rounds=rounds)


class CulpritSearch(Loop):
    """The search of `find_culprits` as a `Question`, with the same arguments. Its attributes are new after each round.

    A round does not wait for slow calls, but a proof waits for draws that should finish it, as others would cost more.

    Attributes:
        culprits: What is confirmed so far.
        suspects: The hunks that are still under suspicion, the most suspect first.
        expected_calls: The trials that the whole search is likely to take. None before it has any scores.
    """

    def __init__(
        self,
        n_hunks: int,
        n_cases: int,
        alpha: float = 0.05,
        min_drop: float = 0.02,
        seed: int = 0,
        earlier: Scores = (),
        blocks: Iterable[Sequence[int]] = (),
        quick: bool = False,
    ) -> None:
        check_hunks(n_hunks)
        check_cases(n_cases)
        check_alpha(alpha)
        check_share("min_drop", min_drop)
        super().__init__(self._search(), seed, impatient=True)
        self._alpha, self._min_drop, self._blocks, self._quick = alpha, min_drop, block_groups(blocks), quick
        self._tally, self._proof = Tally(n_hunks, n_cases, earlier), Proof(alpha)
        self._rounds: list[tuple[Move, Batch, int]] = []
        self._groups: dict[Claim, HunkGroup] = {}
        self._gaps: dict[Claim, Floats] = {}
        self._spared = GOOD
        self._outlook: Outlook | None = None
        self._move: Move | None = None
        self.culprits: tuple[HunkGroup, ...] = ()
        self.suspects = tuple(range(1, n_hunks + 1))
        self.expected_calls: int | None = None

    def _search(self) -> Rounds[None]:
        while True:
            position = self._position()
            if any((worth >= 0).all() for worth in position.standing.log_worth.values()):
                yield WAIT  # The draws that are still running should finish a proof.
                continue
            self._move = move = self._decide(position)
            if move.kind == "spare" and move.group:
                self._spared |= move.group.revert
            elif not move.plan or (self._quick and move.likely and position.drop_remains not in move.plan.stakes):
                return
            else:
                yield from draw(self._start(move, len(position.culprits)), self._tally)

    def verdict(self) -> Verdict:
        position, move, outlook = self._position(), self._move, self._outlook
        if not self.done and self._has_scores():
            # A generator of its own, so that asking for the verdict changes no later trial.
            rng = np.random.default_rng(0)
            outlook = self._fit(position, rng)
            move = self._choose(outlook, rng)
        finished, stakes = bool(move and not move.plan), move.plan.stakes if move and move.plan and move.likely else {}
        verdict, left = (
            Verdict("inconclusive", suspects=self.suspects),
            2 * min(self._tally.n_cases, tuning.SCREEN_CASES),
        )
        if outlook and move and self._has_scores():
            proven = [self._proof.surplus(claim) for claim in position.standing.confirmed if claim in self._groups]
            verdict = conclude(outlook, self._levels(outlook), min(proven, default=0))
            verdict = replace(verdict, suspects=most_harmful(outlook)) if move.kind == "spread" else verdict
            left = round(calls_left(outlook, move)) + 1
        stuck_on = position.standing.log_worth if move and move.kind == "stuck" else ()
        doubtful = [claim for claim in (*self._proof.standing().confirmed, *stuck_on) if self._doubtful(claim)]
        failing = tuple(hunk for claim in doubtful if claim in self._groups for hunk in self._groups[claim].hunks)
        explained = move and move.kind == "explained"
        return replace(
            verdict,
            suspects=() if explained else tuple(dict.fromkeys(failing + verdict.suspects)),
            spread=bool(move and move.kind == "spread"),
            calls_to_settle=None if finished else left,
            calls=self.told,
            rounds=len(self._rounds),
            finished=finished,
            likely=move.group.hunks if stakes and move and move.group else (),
            likely_safe=position.no_drop in stakes,
            failing=tuple(sorted(set(failing))),
            uneven_failures=bool(doubtful),
            unscored=indices(~self._tally.included),
            repeats_agree=self._tally.repeats_agree,
            alpha_left=position.standing.available(),
        )

    def _position(self) -> Position:
        standing, outlook = self._proof.standing(), self._outlook
        # Later claims rest on earlier ones, so a doubtful one takes them with it.
        standing = replace(standing, confirmed=tuple(takewhile(lambda c: not self._doubtful(c), standing.confirmed)))
        culprits: list[HunkGroup] = []
        for group in filter(None, map(self._groups.get, standing.confirmed)):
            if all(group.revert.isdisjoint(earlier.revert) for earlier in culprits):
                culprits.append(group)
        recent = [(move.kind, len(batch.places)) for move, batch, found in self._rounds if found == len(culprits)]
        ranking = sorted(self._tally.bad, key=lambda hunk: -outlook.harm(hunk) if outlook else hunk)
        return Position(
            self._tally,
            standing,
            culprits,
            self._blocks,
            self._min_drop,
            self.asked,
            recent,
            ranking,
            self._spared,
        )

    def _doubtful(self, claim: Claim) -> bool:
        """Whether calls fail so much more often under one prompt that the missing scores could undo the claim."""
        return bool(self._tally.failures.any()) and any(
            2 * self._tally.failure_gap(higher, lower, self._alpha) > gap
            for (higher, lower, _), gap in zip(claim, self._gaps[claim], strict=True)
        )

    def _has_scores(self) -> bool:
        return bool((self._tally.count.any(axis=0) & self._tally.included).any())

    def _fit(self, position: Position, rng: np.random.Generator) -> Outlook:
        previous = self._outlook.posterior if self._outlook else None
        probed = previous is None or self._rounds[-1][0].kind == "probe"
        return Outlook(position, Posterior(self._tally, previous, refine=probed), rng)

    def _levels(self, outlook: Outlook) -> Levels:
        return Levels([batch for _, batch, _ in self._rounds], self._tally, outlook.posterior, self._alpha)

    def _decide(self, position: Position) -> Move:
        """The next move, with the attributes brought up to date."""
        tally = self._tally
        if tally.lost.any():
            # The logs may have scores on cases that get none now, so they cannot spare a screen.
            tally.forget_earlier()
        screened = tally.screened.sum() >= min(tally.n_cases, tuning.SCREEN_CASES) / 2
        if not screened and all(move.kind != "screen" for move, _, _ in self._rounds) and tally.included.any():
            return Move("screen", rounds.screen(tally))
        if not self._has_scores():
            return Move("stuck")

        self._outlook = outlook = self._fit(position, self._rng)
        move = self._choose(outlook, self._rng)
        self.culprits, self.suspects = tuple(position.culprits), suspects(outlook)
        self.expected_calls = self.asked + (round(calls_left(outlook, move)) if move.plan else 0)
        return move

    def _choose(self, outlook: Outlook, rng: np.random.Generator) -> Move:
        position = outlook.position
        if len(position.standing.confirmed) < len(self._proof.standing().confirmed):
            return Move("stuck")
        dismissed = not position.culprits and position.no_drop in position.standing.confirmed
        move = Move("explained") if dismissed else next_move(outlook, rng)
        # The figures need fresh draws of both prompts, which the user's logs may have spared until now.
        unmeasured = move.kind == "explained" and position.share_of("measure") < 0.5
        if unmeasured and not self._levels(outlook).difference(GOOD, position.base):
            return measure_remaining(outlook)
        return move

    def _start(self, move: Move, found: int) -> Batch:
        assert move.plan
        for claim in move.plan.stakes:
            assert self._outlook
            self._gaps[claim] = self._outlook.gaps(claim).mean(axis=1) / self._outlook.size
            self._groups |= {claim: move.group} if move.group else {}
        batch = Batch(move.plan.design, self._rng)
        self._proof.place(batch, move.plan)
        self._rounds.append((move, batch, found))
        return batch
