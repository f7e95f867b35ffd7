"""Estimates of the suite's score under each prompt, from the batches that gave every case a chance to run.

With e[c] the belief's expected score and r[c] the case's rate, a batch's estimate is

    sum(e) + sum over its draws of (score - e[c]) / r[c].

Dividing by the rates undoes the choice of cases, so errors in e cancel, and the variance is sum(v[c] / r[c]). Batches
are averaged by precision. These estimates steer the search and are shown to users. They decide nothing.
"""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from .batches import Batch
from .tally import Floats, Prompt

SIZES = np.array([1, 1.25, 1.6, 2.2, 3.2, 5])  # what a real drop may be, in multiples of the least that counts


class Estimate(NamedTuple):
    """A value and its standard error, which is infinite when nothing is known."""

    value: float
    error: float

    def minus(self, other: "Estimate") -> "Estimate":
        error = math.hypot(self.error, other.error)
        return Estimate(self.value - other.value, error) if error < math.inf else UNKNOWN

    def chance_real(self, least: float, prior: float) -> float:
        """The probability that the value is `least` or more rather than about 0, if it was `prior` beforehand."""
        if self.error == math.inf:
            return prior
        fits = -(((self.value - least * SIZES) / self.error) ** 2) / 2
        log_ratio = np.logaddexp.reduce(fits) - math.log(len(SIZES)) + (self.value / self.error) ** 2 / 2
        return (1 + math.tanh((log_ratio + math.log(prior / (1 - prior))) / 2)) / 2


UNKNOWN = Estimate(0.0, math.inf)


class Levels:
    """The draws of each prompt that stand for the whole suite."""

    def __init__(self) -> None:
        self._samples: dict[Prompt, list[tuple[Batch, int, Floats]]] = defaultdict(list)

    def add(self, prompt: Prompt, batch: Batch, side: int, rates: Floats) -> None:
        self._samples[prompt].append((batch, side, rates))

    def prompts(self) -> list[Prompt]:
        """Those with a score."""
        return [prompt for prompt in self._samples if self._scored(prompt)]

    def unanswered(self, prompt: Prompt) -> bool:
        """Whether a prompt has been run, and every call failed."""
        asked = any(batch.wanted[side].any() for batch, side, _ in self._samples.get(prompt, []))
        return asked and not self._scored(prompt)

    def estimate(self, prompt: Prompt, expected: Floats, variance: Floats) -> Estimate:
        """The score of one of `prompts()`, summed over the cases."""
        precision = surprise = 0.0
        for batch, side, rates in self._samples[prompt]:
            scored = ~np.isnan(batch.scores[side])
            if scored.any():
                cases = batch.cases[scored]
                answered = scored.sum() / batch.wanted[side].sum()  # failures and a cut round thin out the rates
                weight = answered / (variance / rates).sum()
                surprise += weight * ((batch.scores[side, scored] - expected[cases]) / rates[cases]).sum() / answered
                precision += weight
        return Estimate(float(expected.sum() + surprise / precision), float(precision**-0.5))

    def _scored(self, prompt: Prompt) -> bool:
        return any(not np.isnan(batch.scores[side]).all() for batch, side, _ in self._samples[prompt])
