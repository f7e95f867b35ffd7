"""The search: steer by whatever the scores suggest, and decide only on fresh draws."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np

from ...errors import BisectError
from ...trials import GOOD, Evaluate, Trial
from ..arrays import Floats
from ..betting import Batch
from ..proof import Claim, Proof
from . import rounds, tuning
from .conclusion import conclude, most_harmful, suspects
from .costs import calls_left, estimate_calls, expected_calls
from .driver import CallBudget, drive
from .figures import Levels
from .groups import HunkGroup, block_groups
from .outlook import Outlook
from .policy import Move, measure_remaining, next_move
from .position import Position
from .posterior import Posterior
from .tally import Tally
from .verdict import Checkpoint, Verdict


def find_culprits(
    evaluate: Evaluate,
    n_hunks: int,
    n_cases: int,
    alpha: float = 0.05,
    min_drop: float = 0.02,
    max_calls: int | None = None,
    seed: int = 0,
    earlier: Iterable[tuple[Trial, float]] = (),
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
        earlier: Trials and scores from existing logs. They steer the search but are not evidence.
        blocks: Runs of hunks that are adjacent in the text. A stretch of one may be named as a single edit.
        quick: Stop when the answer is likely, before its proof. The verdict is `inconclusive`, and has `likely`.
    """
    search = CulpritSearch(n_hunks, n_cases, alpha, min_drop, seed, earlier, blocks, quick)
    budget = CallBudget(evaluate, max_calls)
    drive(search, budget)
    return replace(search.verdict(), calls=budget.calls, rounds=budget.rounds)


def check_search(n_hunks: int, n_cases: int, alpha: float, min_drop: float) -> None:
    """Refuse arguments under which a search means nothing."""
    if n_hunks < 1:
        raise BisectError("There is no hunk to search. Give two prompts that differ.")
    if n_cases < 1:
        raise BisectError("There is no case to run. Give an eval with at least one sample.")
    if not 0 < alpha < 1:
        raise BisectError(f"alpha is {alpha}. Give an error rate between 0 and 1, such as 0.05.")
    if not 0 < min_drop <= 1:
        raise BisectError(f"min_drop is {min_drop}. Give a share of the score range above 0, such as 0.02.")


class CulpritSearch:
    """The search of `find_culprits` as a `Search`, with the same arguments. Its attributes are new after each round.

    With `impatient`, a round does not wait for earlier rounds, for its last call, or for one that unusually many later
    ones have overtaken. A proof still waits for draws that should finish it, since replacing them costs more calls.

    Attributes:
        done: Whether it wants no more scores.
        culprits: What is confirmed so far.
        suspects: The hunks that are still under suspicion, the most suspect first.
        expected_calls: A range for the trials that the whole search will take.
    """

    def __init__(
        self,
        n_hunks: int,
        n_cases: int,
        alpha: float = 0.05,
        min_drop: float = 0.02,
        seed: int = 0,
        earlier: Iterable[tuple[Trial, float]] = (),
        blocks: Iterable[Sequence[int]] = (),
        quick: bool = False,
        impatient: bool = False,
    ) -> None:
        check_search(n_hunks, n_cases, alpha, min_drop)
        self._alpha, self._min_drop, self._blocks, self._quick = alpha, min_drop, block_groups(blocks), quick
        self._rng = np.random.default_rng(seed % 2**64)
        self._tally, self._proof = Tally(n_hunks, n_cases), Proof(alpha, self._rng)
        self._tally.add_logged(earlier)
        self._asked: list[tuple[Batch, int, Trial]] = []
        self._rounds: list[tuple[Move, Batch, int]] = []
        self._groups: dict[Claim, HunkGroup] = {}
        self._gaps: dict[Claim, Floats] = {}
        self._spared = GOOD
        self._told = self._ready_at = 0
        self._impatient = impatient
        self._overtaken: dict[int, int] = {}  # For each pending trial, how many later ones have ended.
        self._usual_overtaking = deque([0], maxlen=200)
        self._outlook: Outlook | None = None
        self._move: Move | None = None
        self._trace: list[Checkpoint] = []
        self.done = False
        self.culprits: tuple[HunkGroup, ...] = ()
        self.suspects = tuple(range(1, n_hunks + 1))
        self.expected_calls = estimate_calls(n_hunks, n_cases, min_drop, alpha)

    def ask(self) -> list[Trial]:
        while not self.done and self._is_ready():
            position = self._position()
            if any((worth >= 0).all() for worth in position.standing.log_worth.values()):
                self._ready_at = self._told + 1  # The draws that are still running should finish a proof.
                break
            self._move = move = self._decide(position)
            if move.kind == "spare" and move.group:
                self._spared |= move.group.revert
            elif not move.plan or (self._quick and move.likely and position.drop_remains not in move.plan.stakes):
                self.done = True
            elif trials := self._start(move, len(position.culprits)):
                return trials
        return []

    def tell(self, number: int, score: float, failures: int = 0) -> None:
        batch, index, trial = self._asked[number]
        batch.record(index, score)
        self._tally.add(trial, score, failures)
        self._told += 1
        if self._impatient:
            self._usual_overtaking.append(self._overtaken.pop(number))
            for earlier in takewhile(number.__gt__, self._overtaken):
                self._overtaken[earlier] += 1

    def verdict(self) -> Verdict:
        position, move, outlook = self._position(), self._move, self._outlook
        if not self.done and self._has_scores():
            # A generator of its own, so that asking for the verdict changes no later trial.
            rng = np.random.default_rng(0)
            outlook = self._fit(position, rng)
            move = self._choose(outlook, rng)
        finished, stakes = bool(move and not move.plan), move.plan.stakes if move and move.plan and move.likely else {}
        verdict, left = Verdict("inconclusive", suspects=self.suspects), self.expected_calls[0]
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
            trace=tuple(self._trace),
            calls=self._told,
            rounds=len(self._rounds),
            finished=finished,
            likely=move.group.hunks if stakes and move and move.group else (),
            likely_safe=position.no_drop in stakes,
            failing=tuple(sorted(set(failing))),
            uneven_failures=bool(doubtful),
            unscored=tuple(np.flatnonzero(~self._tally.included).tolist()),
            repeats_agree=self._tally.repeats_agree,
            alpha_left=position.standing.available(),
        )

    def _is_ready(self) -> bool:
        if not (self._impatient and self._rounds):
            return self._told >= self._ready_at
        size = len(self._rounds[-1][1].places)
        awaited = [number for number in self._overtaken.keys() - self._late() if number >= len(self._asked) - size]
        return len(awaited) <= max(int(tuning.STRAGGLERS * size), size > 3)

    def _late(self) -> list[int]:
        """The pending trials that have been overtaken far more often than is usual for this model."""
        usual = np.quantile(self._usual_overtaking, 0.9) if self._overtaken else 0
        return [number for number, times in self._overtaken.items() if times > 2 * usual + 3]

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
            len(self._asked),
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
            tally.forget_logged()  # The logs may have scores on cases that get none now, so they cannot spare a screen.
        screened = (tally.count[:2] > 0).all(axis=0).sum() >= min(tally.n_cases, tuning.SCREEN_CASES) / 2
        if not screened and all(move.kind != "screen" for move, _, _ in self._rounds) and tally.included.any():
            return Move("screen", rounds.screen(tally))
        if not self._has_scores():
            return Move("stuck")

        self._outlook = outlook = self._fit(position, self._rng)
        move = self._choose(outlook, self._rng)
        self.culprits, self.suspects = tuple(position.culprits), suspects(outlook)
        self.expected_calls = expected_calls(outlook, move)
        if len(self._rounds) > len(self._trace):
            confirmed = tuple(hunk for group in position.culprits for hunk in group.hunks)
            self._trace.append(Checkpoint(self._told, tuple(dict.fromkeys(confirmed + self.suspects))))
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

    def _start(self, move: Move, found: int) -> list[Trial]:
        assert move.plan
        for claim in move.plan.stakes:
            assert self._outlook
            self._gaps[claim] = self._outlook.gaps(claim).mean(axis=1) / self._outlook.size
            self._groups |= {claim: move.group} if move.group else {}
        batch = self._proof.start(move.plan)
        trials = batch.trials
        self._rounds.append((move, batch, found))
        if self._impatient:
            self._overtaken |= dict.fromkeys(range(len(self._asked), len(self._asked) + len(trials)), 0)
        self._asked += [(batch, index, trial) for index, trial in enumerate(trials)]
        self._ready_at = max(len(self._asked) - int(tuning.STRAGGLERS * len(trials)), self._ready_at)
        return trials
