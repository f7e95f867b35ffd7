"""Tests one candidate on draws that nothing has seen yet.

A candidate is unsound if it misses any one requirement. It is verified only if it passes the test of every
requirement, the missed one among them, so each test may use the whole error rate (an intersection-union test).

Think of the fresh draws as a table that exists beforehand, with an endless row for each prompt and case. Each test
reads the rows from the left, and chooses how far from the earlier steering and its own reading alone. So every test
is valid by itself, though they share the draws that they pay for.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from ..arrays import Floats, Ints
from ..betting import Contrast
from ..proof import Claim, Plan, Proof
from ..stakes import best_odds
from ..stats.cases import evidence_of_holding, pairs_to_hold
from ..stats.tables import counts, means, table
from .heats import Shortfall, missed
from .predictor import Predictor
from .scoreboard import BAD, GOOD, REVERT, Call, Scoreboard
from .survey import MIN_CHANGE, Requirement, Survey

# A test is given up when its e-value has fallen by this much on a log scale, or after so many rounds.
_HOPELESS, _MAX_ROUNDS = 7.0, 40
# A round aims a little past the missing evidence. If that is dear and scores vary, it goes halfway, hoping for luck.
_EXTRA, _CHEAP_CALLS = 0.4, 30
# The share of the e-value that one draw may lose, by whether the model is noisy. A flaky case can look steady.
_MOST_AT_RISK = {True: 0.75, False: 0.9}
# A case that is not shown to hold after so many draws counts as lost.
_MAX_RETESTS = 60
# The part of the error rate that is kept for a candidate that loses a few cases, within the allowance.
_EXCUSED_SHARE = 0.1


class Verification:
    """The tests of one candidate.

    Args:
        board: What is known so far. It guides the tests, and is no evidence.
        survey: Where the prompts are known to differ.
        candidate: The prompt to test.
        alpha: Bounds the chance that a test passes although the candidate misses what it tests.
    """

    def __init__(self, board: Scoreboard, survey: Survey, candidate: int, alpha: float) -> None:
        self._board, self._candidate, self._alpha = board, candidate, alpha
        self._moved = survey.moved
        self._noisy = [not board.repeats_agree(scorer) for scorer in range(board.n_scorers)]
        # A copy, since the board goes on to take in the fresh draws.
        self._moments = {
            prompt: np.array([board.counts[prompt], board.sums[prompt], board.squares[prompt]])
            for prompt in (GOOD, BAD, REVERT, candidate)
        }
        self._fresh: defaultdict[tuple[Call, int], list[float]] = defaultdict(list)

    def test(self, requirement: Requirement, min_drop: float) -> Shortfall | None:
        """Bet that the candidate meets a requirement, until that is confirmed or hopeless."""
        cases, scorer = requirement.cases, requirement.scorer
        predictor = Predictor(self._moments, self._moved, self._noisy[scorer], self._candidate, requirement)
        claim: Claim = (Contrast(frozenset({self._candidate}), frozenset({requirement.reference}), requirement.margin),)
        proof = Proof(self._alpha, self._board.rng)
        read: Counter[Call] = Counter()
        log_worth = math.log(self._alpha)
        for number in range(_MAX_ROUNDS):
            forecast = predictor.forecast()
            odds = best_odds(claim, forecast, np.array([predictor.gap(forecast, min_drop)]))
            if odds.growth[0] <= 0:
                break
            halfway = self._noisy[scorer] and odds.calls(-log_worth) > _CHEAP_CALLS
            stakes = (_EXTRA - log_worth / (2 if halfway else 1)) / odds.growth
            downside = np.array([forecast.means[0], 1 - forecast.means[1]])
            rates = np.maximum(odds.rates_for(stakes), stakes[0] * downside / _MOST_AT_RISK[self._noisy[scorer]])
            investments = {} if number else {claim: self._alpha}
            batch = proof.start(Plan(forecast.design(rates), {claim: tuple(stakes)}, investments))
            places = [(prompt, index) for (prompt,), index in batch.trials]
            scores = self._read([(prompt, int(cases[index])) for prompt, index in places], scorer, read)
            for place, ((prompt, index), score) in enumerate(zip(places, scores, strict=True)):
                batch.record(place, score)
                predictor.learn(prompt, index, score)
            standing = proof.standing()
            if standing.confirmed:
                return None
            log_worth = float(standing.log_worth[claim][0])
            if log_worth < math.log(self._alpha) - _HOPELESS:
                break
        return missed(self._board, self._candidate, requirement, unproven=True)

    def test_cases(self, scorer: int, cases: Ints, allowed_losses: int) -> Shortfall | None:
        """Show that no more than `allowed_losses` cases fall from the good prompt by `MIN_CHANGE`, as the gate does.

        Where the good prompt was not drawn it counts as perfect. That can only lower the evidence, and it saves half
        of the calls on a case that the candidate always passes.
        """
        while True:
            fixed, good = (self._table(prompt, cases, scorer) for prompt in (self._candidate, GOOD))
            padded = np.ones_like(fixed)
            padded[:, : good.shape[1]] = np.nan_to_num(good[:, : fixed.shape[1]], nan=1)
            evidence = evidence_of_holding(padded, fixed, MIN_CHANGE)
            slips = np.nan_to_num(self._board.means(self._candidate)[cases, scorer]) < 1
            drawn = np.where(slips, np.minimum(counts(fixed), counts(good)), counts(fixed))
            bars = [_bar(allowed_losses, excused, self._alpha) for excused in range(allowed_losses + 1)]
            if any((evidence < bar).sum() <= excused for excused, bar in enumerate(bars)):
                return None

            far_behind = means(good) - means(fixed) >= MIN_CHANGE + 1 / np.sqrt(np.maximum(drawn, 1))
            lost = (evidence < bars[-1]) & (far_behind | (drawn >= _MAX_RETESTS))
            if lost.sum() > allowed_losses:
                return Shortfall("hold_cases", scorer, tuple(cases[lost].tolist()), not far_behind[lost].all())
            bar = bars[int(lost.sum())]
            fewest = int(pairs_to_hold(np.array([bar]), MIN_CHANGE)[0])
            wanted = np.where(drawn < fewest, fewest, drawn + 1 + drawn // 3) * ((evidence < bar) & ~lost)
            calls = [(self._candidate, case) for case in np.repeat(cases, wanted).tolist()]
            calls += [(GOOD, case) for case in np.repeat(cases, wanted * slips).tolist()]
            self._read(calls, scorer, Counter())

    def _table(self, prompt: int, cases: Ints, scorer: int) -> Floats:
        """The fresh scores so far. A missing one counts against the candidate."""
        worst = float(prompt != self._candidate)
        rows = (self._fresh[(prompt, case), scorer] for case in cases.tolist())
        return table([[worst if math.isnan(score) else score for score in row] for row in rows])

    def _read(self, calls: Sequence[Call], scorer: int, read: Counter[Call]) -> list[float]:
        """The next fresh score of each call after the `read` ones. Those that no other test has bought are bought."""
        wanted = Counter(calls)
        for last in (False, False, True):
            short = {call: read[call] + n - len(self._fresh[call, scorer]) for call, n in wanted.items()}
            bought = list(Counter(short).elements())
            for call, scores in zip(bought, self._board.draw(bought).tolist(), strict=True):
                for each, score in enumerate(scores):
                    if not math.isnan(score) or (last and each == scorer):
                        self._fresh[call, each].append(score)
        taken = []
        for call in calls:
            taken.append(self._fresh[call, scorer][read[call]])
            read[call] += 1
        return taken


def _bar(allowed_losses: int, excused: int, alpha: float) -> float:
    """The evidence of holding that every case must have but for `excused` ones.

    If too many cases are lost, then of any `allowed_losses + 1` of them `hidden` have reached the bar by luck.
    """
    hidden = allowed_losses + 1 - excused
    # Any number of excused cases may end the test, so they share the error rate.
    share = _EXCUSED_SHARE / allowed_losses if excused else 1 - _EXCUSED_SHARE * (allowed_losses > 0)
    return (math.log(math.comb(allowed_losses + 1, hidden)) - math.log(share * alpha)) / hidden
