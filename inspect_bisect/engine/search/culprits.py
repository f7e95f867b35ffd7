"""The search: steer by whatever the scores suggest, and decide only on fresh draws."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ...errors import BisectError
from ...trials import GOOD, Evaluate, Trial
from ..betting import Batch
from ..proof import Claim, Proof
from . import rounds, tuning
from .conclusion import conclude, explained_by_failures, suspects
from .costs import calls_left, estimate_calls
from .driver import CallBudget, drive
from .figures import Levels
from .groups import HunkGroup, block_groups
from .policy import Move, Policy, Position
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
    ) -> None:
        check_search(n_hunks, n_cases, alpha, min_drop)
        self._alpha, self._min_drop, self._blocks, self._quick = alpha, min_drop, block_groups(blocks), quick
        self._rng = np.random.default_rng(seed % 2**64)
        self._tally, self._proof = Tally(n_hunks, n_cases), Proof(alpha, self._rng)
        self._tally.add_logged(earlier)
        self._asked: list[tuple[Batch, int, Trial]] = []
        self._rounds: list[tuple[Move, Batch, int]] = []
        self._groups: dict[Claim, HunkGroup] = {}
        self._told = self._ready_at = 0
        self._policy: Policy | None = None
        self._move: Move | None = None
        self._trace: list[Checkpoint] = []
        self.done = False
        self.culprits: tuple[HunkGroup, ...] = ()
        self.suspects = tuple(range(1, n_hunks + 1))
        self.expected_calls = estimate_calls(n_hunks, n_cases, min_drop, alpha)

    def ask(self) -> list[Trial]:
        while not self.done and self._told >= self._ready_at:
            position = self._position()
            if any((worth >= 0).all() for worth in position.standing.log_worth.values()):
                self._ready_at = self._told + 1  # The draws that are still running should finish a proof.
                break
            self._move = move = self._decide(position)
            if not move.plan or (self._quick and move.kind == "bet"):
                self.done = True
            elif trials := self._start(move, len(position.culprits)):
                return trials
        return []

    def tell(self, number: int, score: float, failures: int = 0) -> None:
        batch, index, trial = self._asked[number]
        batch.record(index, score)
        self._tally.add(trial, score, failures)
        self._told += 1

    def verdict(self) -> Verdict:
        position, move = self._position(), self._move
        finished = move is not None and not move.plan
        unscored = tuple(np.flatnonzero(~self._tally.included).tolist())
        verdict, policy, left = Verdict("inconclusive", suspects=self.suspects), None, self.expected_calls[0]
        if self._has_scores():
            # A generator of its own, so that asking for the verdict changes no later trial.
            policy = self._policy if finished else self._fit(position, np.random.default_rng(0))
        if policy:
            move = move if finished else policy.next_move()
            verdict, left = self._conclude(policy), round(calls_left(policy, move)) + 1 if move else left
        explained = finished and (verdict.status == "no_regression" or (move and move.kind == "explained"))
        betting = None if finished or not move or not move.plan else move.plan.stakes
        return replace(
            verdict,
            suspects=() if explained else verdict.suspects,
            spread=bool(move and move.kind == "spread"),
            calls_to_settle=None if finished or verdict.status == "no_regression" else left,
            trace=tuple(self._trace),
            calls=self._told,
            rounds=len(self._rounds),
            finished=finished,
            likely=move.group.hunks if betting and move and move.group else (),
            likely_safe=bool(betting and position.no_drop in betting),
            unscored=unscored,
            repeats_agree=self._tally.repeats_agree,
            alpha_left=position.standing.unspent,
        )

    def _position(self) -> Position:
        standing, policy = self._proof.standing(), self._policy
        culprits: list[HunkGroup] = []
        for claim in filter(self._groups.__contains__, standing.confirmed):
            if all(set(group.hunks).isdisjoint(self._groups[claim].hunks) for group in culprits):
                culprits.append(self._groups[claim])
        recent = [(move.kind, len(batch.places)) for move, batch, found in self._rounds if found == len(culprits)]
        ranking = sorted(self._tally.bad, key=lambda hunk: -policy.harm(hunk) if policy else hunk)
        calls = len(self._asked)
        return Position(self._tally, standing, culprits, self._blocks, self._min_drop, calls, recent, ranking)

    def _has_scores(self) -> bool:
        return bool((self._tally.count.any(axis=0) & self._tally.included).any())

    def _fit(self, position: Position, rng: np.random.Generator) -> Policy:
        return Policy(position, Posterior(self._tally, self._policy.posterior if self._policy else None), rng)

    def _levels(self, policy: Policy) -> Levels:
        return Levels([batch for _, batch, _ in self._rounds], self._tally, policy.posterior, self._alpha)

    def _decide(self, position: Position) -> Move:
        tally = self._tally
        if not tally.included.all():
            tally.forget_logged()  # The logs have scores on cases that get none now, so they cannot stand in for a run.
        screened = (tally.count[:2] > 0).all(axis=0).sum() >= min(tally.n_cases, tuning.SCREEN_CASES) / 2
        if not screened and all(move.kind != "screen" for move, _, _ in self._rounds) and tally.included.any():
            return Move("screen", rounds.screen(tally))
        if not self._has_scores():
            return Move("stuck")

        self._policy = policy = self._fit(position, self._rng)
        self.culprits, self.suspects = tuple(position.culprits), suspects(policy)
        if self._rounds:
            confirmed = tuple(hunk for group in position.culprits for hunk in group.hunks)
            self._trace.append(Checkpoint(self._told, tuple(dict.fromkeys(confirmed + self.suspects))))
        if self._doubtful(policy):
            return Move("stuck")
        dismissed = not position.culprits and position.no_drop in position.standing.confirmed
        move = Move("explained") if dismissed else policy.next_move()
        # The figures need fresh draws of both prompts, which the user's logs may have spared until now.
        measured = any(kind == "measure" for kind, _ in position.recent)
        if move.kind == "explained" and not measured and not self._levels(policy).difference(GOOD, position.base):
            move = Move("measure", policy.measure_remaining())
        left = calls_left(policy, move) if move.plan else 0
        self.expected_calls = (
            position.calls + round(left / tuning.COST_RANGE),
            position.calls + round((left + tuning.ROUND_GROWTH * position.calls * bool(move.plan)) * tuning.COST_RANGE),
        )
        return move

    def _start(self, move: Move, found: int) -> list[Trial]:
        assert move.plan
        if move.group:
            self._groups |= dict.fromkeys(move.plan.stakes, move.group)
        batch = self._proof.start(move.plan)
        trials = batch.trials
        self._rounds.append((move, batch, found))
        self._asked += [(batch, index, trial) for index, trial in enumerate(trials)]
        self._ready_at = max(len(self._asked) - int(tuning.STRAGGLERS * len(trials)), self._ready_at)
        return trials

    def _doubtful(self, policy: Policy) -> list[Claim]:
        """The claims that uneven failures could account for."""
        if not self._tally.failures.any():
            return []
        standing, levels = policy.position.standing, self._levels(policy)
        return [c for c in (*standing.confirmed, *standing.log_worth) if explained_by_failures(c, self._tally, levels)]

    def _conclude(self, policy: Policy) -> Verdict:
        position, doubtful = policy.position, self._doubtful(policy)
        failing = tuple(
            sorted({hunk for claim in doubtful if claim in self._groups for hunk in self._groups[claim].hunks})
        )
        if doubtful:
            # Later claims were made with the doubtful hunks reverted, so they go too.
            sound = position.standing.confirmed
            sound = sound[: next((index for index, claim in enumerate(sound) if claim in doubtful), len(sound))]
            culprits = [group for group in position.culprits if group in map(self._groups.get, sound)]
            position = replace(position, standing=replace(position.standing, confirmed=sound), culprits=culprits)
            policy = self._fit(position, np.random.default_rng(0))
        first = next((claim for claim in position.standing.confirmed if claim in self._groups), None)
        verdict = conclude(policy, self._levels(policy), self._proof.surplus(first) if first else 0)
        suspected = tuple(dict.fromkeys(failing + suspects(policy)))
        return replace(verdict, suspects=suspected, failing=failing, uneven_failures=bool(doubtful))
