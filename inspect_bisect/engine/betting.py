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

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from ..trials import Prompt, Trial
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
        included: The cases that make up the suite. The others cannot be scored, and have no rate.
    """

    prompts: tuple[Prompt, ...]
    rates: Floats
    guesses: Floats
    paired: Mask
    included: Mask


class Batch:
    """The draws of a design. A column of its tables is one case, run side by side under the prompts that want it.

    Attributes:
        cases: The case of each column.
        wanted: By prompt and column, whether there is a draw.
        scores: The same table's scores, NaN where there is none.
        waiting: The draws that have not ended.
        places: The row and column of each trial, in the order in which to run them.
    """

    def __init__(self, design: Design, rng: np.random.Generator) -> None:
        rates, paired = design.rates, design.paired
        if (rates[:, paired] != rates[0, paired]).any() or rates[:, ~design.included].any():
            raise ValueError("A paired case needs one rate for all prompts, and an excluded case needs none.")
        rounding = rng.random(rates.shape)
        counts = (rates + np.where(paired, rounding[0], rounding)).astype(np.int64)
        columns = counts.max(axis=0)
        self.design = design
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


class Bet:
    """A stake on a contrast, placed before any draw of the batch has ended."""

    def __init__(self, batch: Batch, contrast: Contrast, stake: float) -> None:
        design = batch.design
        self.batch, self.contrast, self.stake = batch, contrast, stake
        self._rows = [design.prompts.index(contrast.higher), design.prompts.index(contrast.lower)]
        rates = design.rates[self._rows]
        self._guesses = np.where(rates > 0, design.guesses[self._rows], _WORST)
        self._weights = _SIGNS * np.divide(stake, rates, out=np.zeros_like(rates), where=rates > 0)
        losses = self._weights * (self._guesses - _WORST)
        if stake < 0 or (np.where(design.paired, losses.sum(axis=0), losses.max(axis=0)) >= 1).any():
            raise ValueError("One draw could lose more than the whole e-value at this stake.")
        if (batch.waiting != batch.wanted).any():
            raise ValueError("A bet must be placed before its draws are seen.")

    def log_e_value(self, hopeful: bool = False) -> float:
        """The evidence for the contrast. `hopeful` counts unfinished draws as guessed: use it only for planning."""
        batch, design, margin = self.batch, self.batch.design, self.contrast.margin
        scores, waiting = batch.scores[self._rows], batch.waiting[self._rows]
        guesses, paired = self._guesses[:, batch.cases], design.paired[batch.cases]
        missing = np.isnan(scores)
        scores = np.where(missing, np.where(waiting & hopeful, guesses, _WORST), scores)
        # A case that neither prompt can score speaks neither for the claim nor against it.
        scores[:, paired & (missing & ~waiting).all(axis=0)] = [[max(-margin, 0)], [max(margin, 0)]]
        terms = self._weights[:, batch.cases] * (scores - guesses) * batch.wanted[self._rows]
        drawn = np.where(paired, np.log1p(terms.sum(axis=0) * paired), np.log1p(terms).sum(axis=0)).sum()
        guessed = (self._guesses[0] - self._guesses[1] + margin)[design.included].sum()
        return float(drawn + self.stake * guessed)


_SIGNS = np.array([[1.0], [-1.0]])
_WORST = np.array([[0.0], [1.0]])


# --- Mixtures. The best stake depends on noise that is not known, so the e-value is an average over several. ---

STAKES: Floats = 0.95 / 2.0 ** np.arange(9)
"""The stakes of a confidence sequence, as shares of the most that is safe."""
_STAKE_PRIOR = np.array([0.36, 0.2, 0.2, 0.12, 0.05, 0.03, 0.02, 0.01, 0.01])

# The same for a single case. The boldest settles a case with no noise quickly, and the others survive a flaky one.
_CASE_STAKES = np.array([1.0, 0.7, 0.45, 0.2])[:, None, None]
_CASE_PRIOR = np.array([0.6, 0.15, 0.15, 0.1])[:, None, None]


def lower_bound(log_e_values: Floats, staked: Floats, alpha: float) -> float:
    """The lower end of a confidence sequence for a mean difference in -1..1.

    Args:
        log_e_values: For each of `STAKES`, the evidence so far that the difference is above 0.
        staked: For each, how far that evidence falls for each unit by which the claim is raised.
        alpha: The chance that the bound is ever above the truth.
    """

    def surplus(difference: float) -> float:
        return float(np.logaddexp.reduce(np.log(_STAKE_PRIOR * alpha) + log_e_values - staked * difference))

    return -1.0 if surplus(-1) <= 0 else 1.0 if surplus(1) >= 0 else float(brentq(surplus, -1, 1))


def paired_log_e_values(differences: Floats, guesses: Floats, rates: Floats, stakes: Floats) -> Floats:
    """For each stake, what `Bet` gives for pairs of draws whose cases have whole rates, and a guess for each pair."""
    weights = stakes[:, None] / rates
    guesses = np.minimum(guesses, STAKES[0] / weights - 1)  # So that a difference of -1 cannot take everything.
    return np.asarray(np.sum(np.log1p(weights * (differences - guesses)) + weights * guesses, axis=1))


def case_drop_path(before: Floats, after: Floats) -> Floats:
    """By case and pair of draws, the log e-value so far for the claim that the case scores lower `after`.

    A pair pays (1 + s (before - g)) (1 - s (after - g)). With no drop its mean is at most (1 + y) (1 - y) <= 1 for
    some y, whatever the guess g. So g may follow the case's earlier draws.
    """
    middle = (before + after) / 2
    guess = (np.cumsum(middle, axis=1) - middle + 0.25) / (np.arange(middle.shape[1]) + 0.5)
    stake = _CASE_STAKES / np.maximum(guess, 1 - guess)
    return _case_mixture((1 + stake * (before - guess)) * (1 - stake * (after - guess)))


def case_holding_path(differences: Floats, margin: float) -> Floats:
    """The same for the claim that the case's mean difference is above `-margin`."""
    return _case_mixture(1 + _CASE_STAKES * (differences + margin) / max(1 - margin, 0.01))


def _case_mixture(factors: Floats) -> Floats:
    each = np.log(_CASE_PRIOR) + np.cumsum(np.log(np.maximum(factors, 1e-300)), axis=2)
    return np.asarray(np.logaddexp.reduce(each, axis=0))
