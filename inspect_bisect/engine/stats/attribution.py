"""`blame` with no fixed number of epochs: calls go to the cases that could hide harm, then to the hunks in doubt.

Each effect has a confidence sequence from `engine.betting`, so the choice of calls cannot spoil its interval.
"""

import math
from collections.abc import Iterable

import numpy as np

from ...trials import GOOD, Evaluate, Interval, OutOfBudget, Trial
from ..arrays import Floats, Mask
from ..betting import STAKES, Batch, Bet, Contrast, Design, lower_bound
from .draws import check_budget, scores_of
from .effects import Blame, Effects, blame_prompts
from .tables import check_alpha, indices

_STEERING_RUNS = 2  # Of the bad prompt, to learn which cases pass.
_FEWEST_CALLS = 32  # A smaller suite is run several times wherever a larger one is run once.
_FINEST_HARM = 0.03  # No calls are spent on ruling out less.
_MOST_AT_RISK = 0.85  # Of an e-value, on one draw.
_LEANING = 0.25  # An effect is in doubt if its estimate is this far from zero, as a share of its margin on that side.
_LEANING_OF_LEADER = 0.6  # The others wait, so that the calls are enough to settle some.
_LOWEST_RATE = 0.4  # For a cell that is unlikely to tell anything. A rarer draw would carry too much weight.
_FOLLOW_UP_RUNS = 10


def adaptive_blame_calls(n_hunks: int, n_cases: int) -> tuple[int, int]:
    """The fewest and about the most calls that `adaptive_blame` makes."""
    others, run = len(blame_prompts(n_hunks)) - 1, _epochs(n_cases) * n_cases
    return (others + math.isqrt(others)) * run, _first_round_calls(others, run) + (
        _STEERING_RUNS + _FOLLOW_UP_RUNS
    ) * run


def adaptive_blame(
    evaluate: Evaluate,
    n_hunks: int,
    n_cases: int,
    *,
    alpha: float = 0.05,
    seed: int = 0,
    earlier: Iterable[tuple[Trial, float]] = (),
) -> Blame:
    """Measure the effect of every hunk on the score. The arguments are those of `blame`.

    `earlier` holds scores that were already paid for. They choose the calls and are never evidence.
    """
    check_alpha(alpha)
    study, epochs, finished = _Study(evaluate, n_hunks, n_cases, alpha, seed), 0, False
    study.steer_by(earlier)
    try:
        study.learn_cases()
        if study.included.any():
            study.play(study.first_rates())
            epochs, calls_left = study.epochs, _FOLLOW_UP_RUNS * study.epochs * n_cases
            while (rates := study.follow_up_rates(calls_left)).any():
                study.play(rates)
                calls_left -= math.ceil(rates.sum())
        finished = True
    except OutOfBudget:
        pass
    bad, effects = study.prompts[0], dict(zip(study.prompts[1:], study.effects(), strict=True))
    score = Effects({hunk: effects[bad - {hunk}] for hunk in sorted(bad)}, effects[GOOD])
    return Blame(score, epochs, finished, indices((study.fresh[0] == 0).any(axis=0)))


def _epochs(n_cases: int) -> int:
    return math.ceil(_FEWEST_CALLS / n_cases)


def _first_round_calls(others: int, run: int) -> int:
    return round((1.25 * others + math.isqrt(others)) * run)


class _Study:
    """The draws and the bets so far. In its tables the first row is the bad prompt, which every effect shares.

    Attributes:
        known: The count and the sum of all scores, by prompt and case.
        fresh: The same without those that were given to steer by.
        included: The cases that the bad prompt can score.
    """

    def __init__(self, evaluate: Evaluate, n_hunks: int, n_cases: int, alpha: float, seed: int) -> None:
        self.prompts, self.epochs = blame_prompts(n_hunks), _epochs(n_cases)
        self.known, self.fresh = np.zeros((2, 2, len(self.prompts), n_cases))
        self.included: Mask = np.ones(n_cases, dtype=bool)
        self._evaluate, self._rng = evaluate, np.random.default_rng(seed)
        self._alpha = alpha / (2 * (len(self.prompts) - 1))  # For each end of each interval.
        # By prompt, end of the interval and stake. The first end bets that the bad prompt is the higher one.
        self._log_e_values, self._staked = np.zeros((2, len(self.prompts), 2, len(STAKES)))
        self._bounds = np.full((len(self.prompts), 2), -1.0)

    def steer_by(self, earlier: Iterable[tuple[Trial, float]]) -> None:
        rows = {prompt: row for row, prompt in enumerate(self.prompts)}
        for (prompt, case), score in earlier:
            if prompt in rows and not math.isnan(score):
                self.known[:, rows[prompt], case] += 1, score

    def learn_cases(self) -> None:
        rates = np.zeros_like(self.known[0])
        rates[0] = np.maximum(_STEERING_RUNS - self.known[0].sum(axis=0), self.known[0, 0] == 0)
        if rates.any():
            self._draw(self._batch(rates))
        self.included = self.known[0, 0] > 0

    def first_rates(self) -> Floats:
        """Run every prompt on every case, and more often where the bad prompt fails: only there can a revert gain."""
        others, size = len(self.prompts) - 1, int(self.included.sum())
        least = np.full((others + 1, 1), float(self.epochs))
        least[0] *= math.isqrt(others)
        guesses = self._guesses()
        at_risk = np.vstack([guesses[:1], 1 - guesses[1:]]) / _MOST_AT_RISK
        for stake in np.linspace(-math.log(self._alpha) / (_FINEST_HARM * size), 0, 200):
            rates: Floats = np.maximum(least, stake * at_risk) * self.included
            if rates.sum() <= _first_round_calls(others, self.epochs * size):
                break
        return rates

    def follow_up_rates(self, calls: int) -> Floats:
        """More draws for the effects that lean one way but are not settled, the nearest to settled first."""
        effects = dict(enumerate(self.effects(), 1))
        leaning = {
            row: abs(estimate) / (estimate - low if estimate > 0 else high - estimate)
            for row, (estimate, low, high) in effects.items()
            if low < 0 < high and self.fresh[0, row].any()
        }
        least = max(_LEANING, _LEANING_OF_LEADER * max(leaning.values(), default=0))
        guesses, rates = self._guesses(), np.zeros(self.known[0].shape)
        for row in sorted((row for row in leaning if leaning[row] >= least), key=lambda row: -leaning[row]):
            higher, lower = (0, row) if effects[row].estimate > 0 else (row, 0)
            wanted = np.zeros_like(rates)
            wanted[[higher, lower]] = np.maximum([guesses[higher], 1 - guesses[lower]], _LOWEST_RATE)
            wanted = np.maximum(rates, wanted * self.epochs * self.included)
            rates = wanted if wanted.sum() <= calls else rates
        return rates

    def play(self, rates: Floats) -> None:
        """Draw one round, with bets on both ends of the interval of each prompt in it."""
        batch, bad = self._batch(rates), self.prompts[0]
        guesses, drawn = batch.design.guesses[:, self.included], rates[:, self.included]
        bets = {}
        for row in (np.flatnonzero(rates[1:].any(axis=1)) + 1).tolist():
            for end, (higher, lower) in enumerate([(0, row), (row, 0)]):
                riskiest = max((guesses[higher] / drawn[higher]).max(), ((1 - guesses[lower]) / drawn[lower]).max())
                contrast = Contrast(bad, self.prompts[row]) if end == 0 else Contrast(self.prompts[row], bad)
                stakes = STAKES / STAKES[0] * _MOST_AT_RISK / riskiest
                bets[row, end] = [Bet(batch, contrast, stake) for stake in stakes]
        self._draw(batch)
        for (row, end), mixture in bets.items():
            self._log_e_values[row, end] += [bet.log_e_value() for bet in mixture]
            self._staked[row, end] += [bet.stake * self.included.sum() for bet in mixture]
            bound = lower_bound(self._log_e_values[row, end], self._staked[row, end], self._alpha)
            self._bounds[row, end] = max(self._bounds[row, end], bound)

    def effects(self) -> list[Interval]:
        """The bad prompt minus each of the others."""
        counts, sums = self.fresh
        means, effects = sums / np.maximum(counts, 1), []
        for row, (low, minus_high) in enumerate(self._bounds.tolist()[1:], 1):
            both = (counts[0] > 0) & (counts[row] > 0)
            estimate = float((means[0] - means[row])[both].mean()) if both.any() else 0.0
            effects.append(Interval(estimate, min(low, estimate), max(-minus_high, estimate)))
        return effects

    def _guesses(self) -> Floats:
        """Each cell's scores, drawn towards those of its case under all prompts."""
        counts, sums = self.known
        by_case = (sums.sum(axis=0) + 0.05) / (counts.sum(axis=0) + 0.1)
        return np.asarray((sums + by_case) / (counts + 1))

    def _batch(self, rates: Floats) -> Batch:
        unpaired = np.zeros_like(self.included)
        return Batch(Design(tuple(self.prompts), rates, self._guesses(), unpaired, self.included), self._rng)

    def _draw(self, batch: Batch) -> None:
        scores = scores_of(self._evaluate, batch.trials)
        for index, score in enumerate(scores.tolist()):
            batch.record(index, score)
            if not math.isnan(score):
                row, column = batch.places[index]
                for tables in (self.known, self.fresh):
                    tables[:, row, batch.cases[column]] += 1, score
        check_budget(self._evaluate, scores)
