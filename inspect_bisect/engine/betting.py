"""E-values for the claim that one prompt scores higher than another. Every bet in the program is here.

A *cell* is one prompt on one case, and m is its expected score. Before a round, fix a stake L, and for each cell a
guess g and a rate r. The cell is drawn N times, where N is r rounded up or down at random. Each draw x of the prompt
that is claimed to be higher multiplies the e-value by

    1 + (L / r) (x - g),

and each draw of the other prompt by the same with the sign turned. The factor has mean 1 + y, where
y = (L / r) (m - g). Since 1 + y <= exp(y), the mean over N as well is at most exp(r y) = exp(L (m - g)). Multiply by
exp(L (guessed difference + margin)), summed over the cases, and the guesses cancel: the whole product has mean at most

    exp(L (true difference + margin)),

which is at most 1 if the claim is false. This holds whatever the guesses and rates are. Good ones make the e-value
grow quickly, and bad ones only cost calls.

A *paired* case has one N for both prompts and one factor for each pair of draws, with the two terms added. The same
argument applies. Pairing helps when nothing is known of a case, as its difficulty then cancels.

A draw that is missing, because it failed or has not ended yet, counts at its worst. That can only lower the e-value,
so neither quick answers nor lucky failures are favoured.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from ..trials import Prompt, Trial
from . import tuning
from .arrays import Floats, Ints, Mask


class Contrast(NamedTuple):
    """The claim that the suite's mean under `higher`, plus `margin`, is above its mean under `lower`."""

    higher: Prompt
    lower: Prompt
    margin: float = 0.0


@dataclass(frozen=True)
class Design:
    """What is fixed before a round is drawn.

    Attributes:
        prompts: The rows of `rates` and `guesses`, whose columns are the cases.
        rates: The mean number of draws of each cell. A cell that is never drawn counts at its worst.
        guesses: The predicted score of each cell.
        paired: The cases whose draws are paired. All prompts have the same rate on these.
        weights: What each case counts for in the suite's total. It scales the stake on that case.
    """

    prompts: tuple[Prompt, ...]
    rates: Floats
    guesses: Floats
    paired: Mask
    weights: Floats


def plain_design(prompts: Sequence[Prompt], rates: Floats, guesses: Floats | float = 0.5) -> Design:
    """One with no paired case, in which every case counts the same."""
    n_cases = rates.shape[1]
    return Design(tuple(prompts), rates, np.zeros(rates.shape) + guesses, np.zeros(n_cases, bool), np.ones(n_cases))


class Batch:
    """The draws of a design. A column of its tables is one case, run side by side under the prompts that want it.

    Attributes:
        cases: The case of each column.
        wanted: By prompt and column, whether there is a draw.
        scores: The same table's scores, NaN where there is none.
        waiting: The draws that have not ended.
        places: The row and column of each trial, in the order in which to run them.
        recorded: How many scores it has been given.
    """

    def __init__(self, design: Design, rng: np.random.Generator) -> None:
        rates, paired = design.rates, design.paired
        if (rates[:, paired] != rates[0, paired]).any():
            raise ValueError("A paired case needs one rate for all prompts.")
        rounding = rng.random(rates.shape)
        counts = (rates + np.where(paired, rounding[0], rounding)).astype(np.int64)
        columns = counts.max(axis=0)
        self.design, self.recorded = design, 0
        self.cases: Ints = np.repeat(np.arange(len(columns)), columns)
        repeat = np.arange(len(self.cases)) - (columns.cumsum() - columns)[self.cases]
        self.wanted: Mask = repeat < counts[:, self.cases]
        self.scores: Floats = np.full(self.wanted.shape, np.nan)
        self.waiting: Mask = self.wanted.copy()
        # In random order, so that drift in the provider falls on every prompt and case alike.
        places = np.argwhere(self.wanted)
        self.places: Ints = places[np.lexsort((rng.random(len(places)), rng.random(len(self.cases))[places[:, 1]]))]

    @property
    def trials(self) -> list[Trial]:
        rows, columns = self.places.T
        return [(self.design.prompts[row], case) for row, case in zip(rows, self.cases[columns].tolist(), strict=True)]

    def record(self, index: int, score: float) -> None:
        """Take the score of the trial at `index` of `trials`, or NaN if it has failed for good."""
        row, column = self.places[index]
        self.scores[row, column], self.waiting[row, column] = score, False
        self.recorded += 1

    def sums(self) -> Floats:
        """The count and the total of the scores, by prompt and case."""
        tables, n_cases = (~np.isnan(self.scores), np.nan_to_num(self.scores)), len(self.design.weights)
        return np.array([[np.bincount(self.cases, row, n_cases) for row in table] for table in tables])

    def sides(self, contrast: Contrast) -> list[int]:
        """The rows of a contrast's higher and lower prompt."""
        return [self.design.prompts.index(contrast.higher), self.design.prompts.index(contrast.lower)]


_SIGNS = np.array([[1.0], [-1.0]])
_WORST = np.array([[0.0], [1.0]])


class Bet:
    """A contrast's part in a batch, fixed before any draw of that has ended.

    Args:
        weights: What a stake of 1 puts on each cell of the two prompts. By default, the weight of its case.

    Attributes:
        limit: The stake at which one draw could lose the whole e-value.
        shortfalls: How far each cell's guess lies from the score that would be best for the claim.
    """

    def __init__(self, batch: Batch, contrast: Contrast, weights: Floats | None = None) -> None:
        if batch.recorded:
            raise ValueError("A bet must be placed before its draws are seen.")
        design, self._rows = batch.design, batch.sides(contrast)
        self.batch, self.contrast, self.weights = batch, contrast, design.weights if weights is None else weights
        rates = design.rates[self._rows]
        self._guesses = np.where(rates > 0, design.guesses[self._rows], _WORST)
        self._slopes = _SIGNS * np.divide(self.weights, rates, out=np.zeros_like(rates), where=rates > 0)
        self.shortfalls: Floats = 1 - _SIGNS * (self._guesses - _WORST)
        losses = self._slopes * (self._guesses - _WORST)
        self.limit = 1 / max(float(np.where(design.paired, losses.sum(axis=0), losses.max(axis=0)).max()), 1e-9)

    def log_factors(self, stakes: Floats, counted: Mask, hopeful: bool = False) -> Floats:
        """At each stake, the log of the product of the draws' factors. `hopeful` counts unfinished ones as guessed."""
        batch, margin = self.batch, self.contrast.margin
        scores, waiting = batch.scores[self._rows], batch.waiting[self._rows]
        guesses, paired = self._guesses[:, batch.cases], batch.design.paired[batch.cases]
        missing = np.isnan(scores)
        scores = np.where(missing, np.where(waiting & hopeful, guesses, _WORST), scores)
        # A case that neither prompt can score speaks neither for the claim nor against it.
        scores[:, paired & (missing & ~waiting).all(axis=0)] = [[max(-margin, 0)], [max(margin, 0)]]
        terms = (self._slopes * counted)[:, batch.cases] * (scores - guesses) * batch.wanted[self._rows]
        terms = np.concatenate([terms[:, paired].sum(axis=0), terms[:, ~paired].ravel()])
        return np.asarray(np.log1p(stakes[:, None] * terms).sum(axis=1))

    def log_e_values(self, stakes: Floats, counted: Mask, hopeful: bool = False) -> Floats:
        """At each stake, the evidence for the contrast on the `counted` cases. Use `hopeful` only for planning."""
        guessed = (1 + self.contrast.margin - self.shortfalls.sum(axis=0)) @ (self.weights * counted)
        return np.asarray(self.log_factors(stakes, counted, hopeful) + stakes * guessed)


class RoundBet:
    """One stake on every case of one batch."""

    def __init__(self, batch: Batch, contrast: Contrast, stake: float) -> None:
        self._bet, self.stake = Bet(batch, contrast), stake
        if not 0 <= stake < self._bet.limit:
            raise ValueError("One draw could lose more than the whole e-value at this stake.")
        self._known: dict[tuple[int, bool], float] = {}

    def log_e_value(self, hopeful: bool = False) -> float:
        if (key := (self._bet.batch.recorded, hopeful)) not in self._known:
            self._known[key] = float(self._bet.log_e_values(np.array([self.stake]), np.array(True), hopeful)[0])
        return self._known[key]


class RunningBet:
    """Stakes that each cell gathers at its own pace, over many batches.

    Let u be a cell's true shortfall, and S all that was staked on it. As above, the draws' factors times
    exp(sum of S u - the stakes' guessed shortfalls) have mean at most 1. If the claim is false, the weighted sum of u
    is at least W (1 + margin), where W is that of the cases. Then for any L, and as u <= 1,

        sum of S u >= L W (1 + margin) - sum of max(L weight - S, 0).

    So the e-value is that of a stake L on every case, with what a cell lacks of it counted at its worst. L may be
    chosen afterwards. A steady cell can thus be staked early, and the other prompt run only once the case has proved
    flaky.

    Attributes:
        counted: The cases whose draws count.
        weights: What each case counts for. One that has a weight and is not `counted` is at its worst.
    """

    def __init__(self, contrast: Contrast, weights: Floats) -> None:
        self.contrast, self.weights, self.counted = contrast, weights, weights > 0
        self._bets: list[Bet] = []

    def place(self, batch: Batch, stakes: Floats) -> None:
        """`stakes` is by side of the contrast and case."""
        self._bets.append(Bet(batch, self.contrast, stakes))
        if stakes.min() < 0 or self._bets[-1].limit <= 1:
            raise ValueError("One draw could lose more than the whole e-value at this stake.")

    def totals(self) -> tuple[float, Floats]:
        """The log of the factors less the guessed shortfalls, and each cell's S, from the batches that have ended."""
        logs, staked = 0.0, np.zeros((2, len(self.weights)))
        for bet in (bet for bet in self._bets if not bet.batch.waiting.any()):
            logs += bet.log_factors(np.ones(1), self.counted)[0] - (bet.weights * bet.shortfalls * self.counted).sum()
            staked += bet.weights * self.counted
        return logs, staked

    def log_e_value(self, hopeful: bool = False) -> float:
        starts, slopes = self._lines()
        return float((starts + slopes * self.contrast.margin).max())

    def lower_bound(self, alpha: float) -> float:
        """The highest mean difference that the evidence rules out at this error rate."""
        starts, slopes = self._lines()
        return float(((starts + np.log(alpha))[slopes > 0] / slopes[slopes > 0]).max(initial=-1))

    def _lines(self) -> tuple[Floats, Floats]:
        """For each L at which a cell starts to lack stake, the log e-value as a line in the margin."""
        (logs, staked), has_weight = self.totals(), self.weights > 0
        staked, weights = staked[:, has_weight].ravel(), np.tile(self.weights[has_weight], 2)
        order = np.argsort(staked / weights)
        levels, size = np.append(0, (staked / weights)[order]), self.weights.sum()
        lacking = levels * np.append(0, weights[order].cumsum()) - np.append(0, staked[order].cumsum())
        return logs + levels * size - lacking, levels * size


class LowerBound:
    """The lower end of a confidence sequence for a mean difference. It holds however often it is looked at.

    The best stake depends on noise that is not known, so the e-value is an average over several.
    """

    def __init__(self, higher: Prompt, lower: Prompt) -> None:
        self._contrast = Contrast(higher, lower)
        self._bets: list[Bet] = []

    def place(self, batch: Batch) -> None:
        self._bets.append(Bet(batch, self._contrast))

    def value(self, alpha: float, counted: Mask) -> float:
        """The highest difference on the `counted` cases that the bets have ever ruled out."""
        log_worth, staked, bound = np.log(np.array(tuning.BOUND_PRIOR) * alpha), np.zeros(1), -1.0

        def surplus(difference: float) -> float:
            return float(np.logaddexp.reduce(log_worth - staked * difference))

        for bet in self._bets:
            stakes = tuning.MOST_AT_RISK * bet.limit / 2.0 ** np.arange(len(log_worth))
            log_worth = log_worth + bet.log_e_values(stakes, counted)
            staked = staked + stakes * (bet.weights @ counted)
            if surplus(bound) > 0:
                bound = 1.0 if surplus(1) >= 0 else float(brentq(surplus, bound, 1))
        return bound


# --- Single cases. Each has an e-process of its own, with one factor for each of its columns in a batch. ---


def drop_evidence(n_cases: int, cases: Ints, pairs: Floats, guesses: Floats, margin: float = 0.0) -> Floats:
    """For each case, the log e-value that the first score of its pairs, plus `margin`, is the higher on average.

    With m half of the margin, a pair x, y pays (1 + s (x + m - g)) (1 - s (y - m - g)). If the claim is false, its mean
    is at most (1 + u) (1 - u) <= 1 for some u, whatever the guess g. The e-value is an average over stakes s.
    """
    (shares, prior), half = np.array(tuning.DROP_STAKES).T, margin / 2
    stakes = shares[:, None] / (np.maximum(guesses, 1 - guesses) - half)
    factors = (1 + stakes * (pairs[0] + half - guesses)) * (1 - stakes * (pairs[1] - half - guesses))
    logs = [np.bincount(cases, row, n_cases) for row in np.log(np.maximum(factors, 1e-300))]
    return np.asarray(np.logaddexp.reduce(np.log(prior)[:, None] + logs, axis=0))


class CaseDrops:
    """The pairs of draws that some batches have of two prompts. `hopeful` is as for a `Bet`."""

    def __init__(self, batches: Sequence[Batch], n_cases: int, hopeful: bool = False) -> None:
        parts = [np.zeros((4, 0))]
        for batch in batches:
            both = batch.wanted.all(axis=0)
            guesses = batch.design.guesses[:, batch.cases]
            scores = np.where(batch.waiting & hopeful, guesses, batch.scores)
            parts.append(np.array([*scores, batch.cases, guesses.mean(axis=0)])[:, both])
        table = np.hstack(parts)
        self._scores, self._cases, self._guesses = table[:2], table[2].astype(np.int64), table[3]
        self.pairs: Ints = np.bincount(self._cases, minlength=n_cases)

    def evidence(self, higher: int, margin: float = 0.0) -> Floats:
        """That a case scores more, margin included, under the first prompt (0) or the second (1) than the other."""
        scores = self._scores[[higher, 1 - higher]]
        pairs = np.where(np.isnan(scores), _WORST, scores)
        return drop_evidence(len(self.pairs), self._cases, pairs, self._guesses, margin)


@dataclass(frozen=True)
class CaseHolds:
    """For each case, the evidence for a contrast with a wide margin, such as that it fell by less than a half.

    A column with the difference d pays 1 + s (d + margin) / (1 - margin), for a share s below 1. A prompt that has no
    draw in it counts at its worst. So a case that passes needs no draws of the lower prompt, and one that fails none of
    the higher.

    Attributes:
        log_e_values: The evidence now.
        best: The most that there has been, which reaches x with probability exp(-x) at most if the claim is false.
    """

    contrast: Contrast
    log_e_values: Floats
    best: Floats

    def after(self, batch: Batch, shares: Floats, bar: Floats) -> "CaseHolds":
        """With a batch's draws. No more is staked on a case than it takes to reach its `bar` with one good draw.

        `shares` has rows for a draw of the higher prompt, of the lower one and of both. It is fixed before the batch.
        """
        rows, margin = batch.sides(self.contrast), self.contrast.margin
        scores = np.where(np.isnan(batch.scores[rows]), _WORST, batch.scores[rows])
        scale, (high, low) = max(1 - margin, 0.01), batch.wanted[rows]
        returns, wanted = (scores[0] - scores[1] + margin) / scale, shares[high + 2 * low - 1, batch.cases]
        now, best = self.log_e_values.copy(), self.best.copy()
        turns = np.arange(len(batch.cases)) - np.searchsorted(batch.cases, batch.cases)
        for columns in np.split(np.argsort(turns, kind="stable"), np.bincount(turns).cumsum()[:-1]):
            cases = batch.cases[columns]
            missing = bar[cases] - now[cases] + 1e-6
            enough = np.where(best[cases] < bar[cases], np.expm1(np.minimum(missing, 9)) * scale / margin, 1)
            now[cases] += np.log1p(np.minimum(wanted[columns], enough) * returns[columns])
            best[cases] = np.maximum(best[cases], now[cases])
        return CaseHolds(self.contrast, now, best)
