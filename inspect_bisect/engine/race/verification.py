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
from dataclasses import replace

import numpy as np

from ..arrays import Floats, Ints
from ..betting import Contrast
from ..proof import Claim, Plan, Proof
from ..stakes import best_odds
from ..stats import GateRules
from ..stats.cases import evidence_of_holding, max_retests, pairs_to_hold
from ..stats.tables import counts, means, table
from .heats import Shortfall, breach, missed
from .predictor import Predictor
from .scoreboard import BAD, GOOD, REVERT, Call, Scoreboard
from .survey import Requirement, Survey

# A test is given up when its e-value has fallen by this much on a log scale, or after so many rounds.
_HOPELESS, _MAX_ROUNDS = 7.0, 40
# A round aims a little past the missing evidence. If that is dear and scores vary, it goes halfway, hoping for luck.
_EXTRA, _CHEAP_CALLS = 0.4, 30
# The share of the e-value that one draw may lose, by whether the model is noisy. A flaky case can look steady.
_MOST_AT_RISK = {True: 0.75, False: 0.9}


class Verification:
    """The tests of one candidate.

    Args:
        board: What is known so far. It guides the tests, and is no evidence.
        survey: Where the prompts are known to differ.
        candidate: The prompt to test.
        rules: The gate's. Their `alpha` bounds the chance that a test passes although the candidate misses it.
    """

    def __init__(self, board: Scoreboard, survey: Survey, candidate: int, rules: GateRules) -> None:
        self._board, self._candidate, self._rules, self._alpha = board, candidate, rules, rules.alpha
        self._moved = survey.moved
        self._noisy = [not board.repeats_agree(scorer, candidate) for scorer in range(board.n_scorers)]
        # A copy, since the board goes on to take in the fresh draws.
        self._moments = {
            prompt: np.array([board.counts[prompt], board.sums[prompt], board.squares[prompt]])
            for prompt in (GOOD, BAD, REVERT, candidate)
        }
        self._fresh: defaultdict[tuple[Call, int], list[float]] = defaultdict(list)

    def cover(self, times: int) -> None:
        """See that the candidate and the good prompt have so many fresh draws of each case."""
        calls = [(prompt, case) for prompt in (self._candidate, GOOD) for case in range(self._board.n_cases)]
        self._read(calls * times, 0, Counter())

    def test(self, requirement: Requirement) -> Shortfall | None:
        """Bet that the candidate meets a requirement, until that is confirmed or hopeless."""
        cases, scorer = requirement.cases, requirement.scorer
        predictor = Predictor(self._moments, self._moved, self._noisy[scorer], self._candidate, requirement)
        claim: Claim = (Contrast(frozenset({self._candidate}), frozenset({requirement.reference}), requirement.margin),)
        proof = Proof(self._alpha, self._board.rng)
        read: Counter[Call] = Counter()
        log_worth = math.log(self._alpha)
        for number in range(_MAX_ROUNDS):
            forecast = predictor.forecast()
            odds = best_odds(claim, forecast, np.array([predictor.gap(forecast, self._rules.min_drop)]))
            if odds.growth[0] <= 0:
                break
            halfway = self._noisy[scorer] and odds.calls(-log_worth) > _CHEAP_CALLS
            # After a loss the round is no larger than the first, since the loss may be the candidate's own.
            missing = -max(log_worth, math.log(self._alpha))
            stakes = (_EXTRA + missing / (2 if halfway else 1)) / odds.growth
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

    def test_cases(self, scorer: int, cases: Ints) -> Shortfall | None:
        """Show that few enough cases fall from the good prompt by `min_change`, and none that must hold.

        Where the good prompt was not drawn it counts as perfect. That can only lower the evidence, and it saves half
        of the calls on a case that the candidate always passes.
        """
        rules = self._rules
        protected = rules.protected[cases]
        bars = [rules.evidence_to_hold(excused)[cases] for excused in range(rules.allowed_losses + 1)]
        while True:
            fixed, good = (self._table(prompt, cases, scorer) for prompt in (self._candidate, GOOD))
            padded = np.ones_like(fixed)
            padded[:, : good.shape[1]] = np.nan_to_num(good[:, : fixed.shape[1]], nan=1)
            evidence = evidence_of_holding(padded, fixed, rules.min_change)
            slips = np.nan_to_num(self._board.means(self._candidate)[cases, scorer]) < 1
            drawn = np.where(slips, np.minimum(counts(fixed), counts(good)), counts(fixed))
            for excused, bar in enumerate(bars):
                if (evidence < bar).sum() <= excused and not (evidence < bar)[protected].any():
                    return None

            far_behind = means(good) - means(fixed) >= rules.min_change + 1 / np.sqrt(np.maximum(drawn, 1))
            hopeless = far_behind | (drawn >= max_retests(rules.min_change))
            # Each case that is given up raises the bar for the others.
            for excused, bar in enumerate(bars):
                if (lost := hopeless & (evidence < bar)).sum() <= excused:
                    break
            if shortfall := breach(rules, scorer, cases[lost]):
                return replace(shortfall, unproven=not far_behind[lost].all())
            fewest = pairs_to_hold(bar, rules.min_change)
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
