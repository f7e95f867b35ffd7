"""Blame: what does each hunk add or cost, in score or in tokens?"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..trials import GOOD, Interval, Prompt, Scores
from . import tuning
from .arrays import Floats, indices
from .betting import Batch, LowerBound, plain_design
from .checks import check_alpha, check_cases, check_epochs, check_hunks
from .loop import Loop, Rounds, draw, draw_fully
from .model import CaseModel
from .proof import Share
from .stats.intervals import amount_difference, score_difference
from .table import Table


@dataclass(frozen=True)
class Effects:
    """Changes in a mean over the suite. Their intervals hold all together.

    Attributes:
        hunks: By hunk number, the bad prompt minus the bad prompt with that hunk reverted.
        total: The bad prompt minus the good. Where hunks interact, it is not the sum of theirs.
    """

    hunks: Mapping[int, Interval]
    total: Interval


@dataclass(frozen=True)
class Blame:
    """What a `HunkBlame` measured.

    Attributes:
        score: The effects on the score. A hunk that harms has a negative one.
        epochs: The epochs completed.
        finished: False if it was cut short.
        missing: Cases with no score under some prompt. Each effect is over the cases that both its prompts scored.
    """

    score: Effects
    epochs: int
    finished: bool
    missing: tuple[int, ...]


class HunkBlame(Loop):
    """The `Question` what each hunk does to the score.

    An epoch is one run of the good prompt, one for each hunk, and about sqrt(n_hunks) of the bad prompt, whose noise
    enters every effect.

    Args:
        n_hunks: The number of hunks.
        n_cases: The size of the suite.
        alpha: The chance that any interval misses.
        epochs: Run so many, and give approximate intervals. By default, calls go to the cases that could hide harm and
            then to the hunks in doubt, and each effect has a confidence sequence, which that choice cannot spoil.
        seed: Sets the order of trials in a round.
        earlier: Scores of any prompts. Without `epochs` they choose the calls. They are never evidence.
    """

    def __init__(
        self,
        n_hunks: int,
        n_cases: int,
        *,
        alpha: float = 0.05,
        epochs: int | None = None,
        seed: int = 0,
        earlier: Scores = (),
    ) -> None:
        check_cases(n_cases)
        check_alpha(alpha)
        check_epochs(1 if epochs is None else epochs)
        super().__init__(self._fixed(epochs) if epochs else self._adaptive(), seed)
        self._prompts, self._alpha, self._is_fixed, self._epochs_done = _prompts(n_hunks), alpha, bool(epochs), 0
        self._fresh, self._earlier = Table(n_cases, prompts=self._prompts), Table(n_cases, earlier)
        self._included = np.ones(n_cases, dtype=bool)
        bad, *others = self._prompts
        self._bounds = [(LowerBound(bad, other), LowerBound(other, bad)) for other in others]
        self._end_alpha = Share(alpha).each(2 * len(others))

    def verdict(self) -> Blame:
        effects = _differences(self._fresh, self._alpha, score_difference) if self._is_fixed else self._intervals()
        missing = indices((self._fresh.count == 0).any(axis=0))
        return Blame(_effects(self._prompts, effects), self._epochs_done, self.done, missing)

    def _fixed(self, epochs: int) -> Rounds[None]:
        for step in np.unique(np.linspace(1, epochs, tuning.BLAME_ROUNDS).round()).astype(int).tolist():
            given_up = self._fresh.given_up(self._prompts)
            rates = (step - self._epochs_done) * _epoch(len(self._prompts)) * ~given_up * ~given_up[0]
            yield from draw_fully(Batch(plain_design(self._prompts, rates), self._rng), self._fresh)
            self._epochs_done = step

    def _adaptive(self) -> Rounds[None]:
        stored, epochs = self._earlier.of(self._earlier.count, self._prompts), _least_epochs(self._fresh.n_cases)
        rates = np.zeros_like(stored)
        rates[0] = np.maximum(tuning.STEERING_RUNS - self._earlier.count.sum(axis=0), stored[0] == 0)
        yield from draw(Batch(plain_design(self._prompts, rates), self._rng), self._fresh)
        self._included = self._fresh.count[0] + stored[0] > 0
        if self._included.any():
            yield from self._play(self._first_rates(epochs))
            self._epochs_done, calls_left = epochs, tuning.FOLLOW_UP_RUNS * epochs * self._fresh.n_cases
            while (rates := self._follow_up_rates(epochs, calls_left)).any():
                yield from self._play(rates)
                calls_left -= math.ceil(rates.sum())

    def _guesses(self) -> Floats:
        return CaseModel(self._prompts, self._fresh, self._earlier).means

    def _first_rates(self, epochs: int) -> Floats:
        """Run every prompt on every case, and more often where the bad prompt fails: only there can a revert gain."""
        size, guesses, least = int(self._included.sum()), self._guesses(), epochs * _epoch(len(self._prompts))
        at_risk = np.vstack([guesses[:1], 1 - guesses[1:]]) / tuning.MOST_AT_RISK
        for stake in np.linspace(-math.log(self._end_alpha) / (tuning.FINEST_HARM * size), 0, 200):
            rates: Floats = np.maximum(least, stake * at_risk) * self._included
            if rates.sum() <= _first_round_runs(len(self._prompts)) * epochs * size:
                break
        return rates

    def _follow_up_rates(self, epochs: int, calls: int) -> Floats:
        """More draws for the effects that lean one way but are not settled, the nearest to settled first."""
        effects = dict(enumerate(self._intervals(), 1))
        leaning = {
            row: abs(estimate) / (estimate - low if estimate > 0 else high - estimate)
            for row, (estimate, low, high) in effects.items()
            if low < 0 < high and self._fresh.count[row].any()
        }
        least = max(tuning.LEANING, tuning.LEANING_OF_LEADER * max(leaning.values(), default=0))
        guesses, rates = self._guesses(), np.zeros(self._fresh.count.shape)
        for row in sorted((row for row in leaning if leaning[row] >= least), key=lambda row: -leaning[row]):
            higher, lower = (0, row) if effects[row].estimate > 0 else (row, 0)
            wanted = np.zeros_like(rates)
            wanted[[higher, lower]] = np.maximum([guesses[higher], 1 - guesses[lower]], tuning.LOWEST_RATE)
            wanted = np.maximum(rates, wanted * epochs * self._included)
            rates = wanted if wanted.sum() <= calls else rates
        return rates

    def _play(self, rates: Floats) -> Rounds[None]:
        """One round, with bets on both ends of the interval of each prompt in it."""
        batch = Batch(plain_design(self._prompts, rates, self._guesses()), self._rng)
        for row in np.flatnonzero(rates[1:].any(axis=1)):
            for bound in self._bounds[row]:
                bound.place(batch)
        yield from draw(batch, self._fresh)

    def _intervals(self) -> list[Interval]:
        """The bad prompt minus each of the others."""
        intervals = []
        for rough, bounds in zip(_differences(self._fresh, self._alpha, score_difference), self._bounds, strict=True):
            low, minus_high = (bound.value(self._end_alpha, self._included) for bound in bounds)
            intervals.append(Interval(rough.estimate, min(low, rough.estimate), max(-minus_high, rough.estimate)))
        return intervals


def blame_calls(n_hunks: int, n_cases: int, epochs: int | None = None) -> int:
    """The calls that a `HunkBlame` makes if none fails. Without `epochs`, that is about the most."""
    size = len(_prompts(n_hunks))
    if epochs is not None:
        return int(_epoch(size).sum()) * n_cases * epochs
    return round(
        (tuning.STEERING_RUNS + (_first_round_runs(size) + tuning.FOLLOW_UP_RUNS) * _least_epochs(n_cases)) * n_cases
    )


def token_effects(tokens: Scores, n_hunks: int, n_cases: int, *, alpha: float = 0.05) -> Effects:
    """The effect of every hunk on the mean of any unbounded amount a call, such as tokens or seconds.

    Args:
        tokens: Each trial that a `HunkBlame` ran, with its amount, or NaN if the call failed.
        n_hunks: The number of hunks.
        n_cases: The size of the suite.
        alpha: The chance that any interval misses. A bound is infinite if there is too little to measure noise.
    """
    check_alpha(alpha)
    table = Table(n_cases, prompts=(prompts := _prompts(n_hunks)))
    for trial, amount in tokens:
        if trial[0] in prompts:
            table.add(trial, amount)
    return _effects(prompts, _differences(table, alpha, amount_difference))


def _prompts(n_hunks: int) -> list[Prompt]:
    """The bad prompt, and then those that it is compared with."""
    check_hunks(n_hunks)
    bad = frozenset(range(1, n_hunks + 1))
    return list(dict.fromkeys([bad, GOOD, *(bad - {hunk} for hunk in sorted(bad))]))


def _epoch(n_prompts: int) -> Floats:
    return np.array([math.isqrt(n_prompts - 1), *[1.0] * (n_prompts - 1)])[:, None]


def _least_epochs(n_cases: int) -> int:
    return math.ceil(tuning.FEWEST_BLAME_CALLS / n_cases)


def _first_round_runs(n_prompts: int) -> float:
    return float(_epoch(n_prompts).sum() + tuning.SPARE_BLAME_RUNS * (n_prompts - 1))


def _differences(table: Table, alpha: float, difference: Callable[[Floats, Floats, float], Interval]) -> list[Interval]:
    bad, *others = table.sums[:3].swapaxes(0, 1)
    return [difference(other, bad, Share(alpha).each(len(others))) for other in others]


def _effects(prompts: Sequence[Prompt], intervals: Sequence[Interval]) -> Effects:
    bad, against = prompts[0], dict(zip(prompts[1:], intervals, strict=True))
    return Effects({hunk: against[bad - {hunk}] for hunk in sorted(bad)}, against[GOOD])
