"""The scores and differences that a verdict shows, from what was observed.

The search runs some cases far more often than others, so the plain mean of its draws would mislead. But in a round that
gives every case a known rate, the guesses plus each draw's surprise over its rate are an unbiased estimate of the
suite's total. These estimates are pooled by their precision. The intervals are normal approximations,
at a third of the error rate because the search stops when the draws happen to look good.
"""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from ...trials import Interval, Prompt
from .. import tuning
from ..arrays import Floats
from ..betting import Batch
from .posterior import Posterior
from .tally import Tally


class Levels:
    """The suite's mean under each prompt that some round has measured."""

    def __init__(self, batches: Sequence[Batch], tally: Tally, posterior: Posterior, alpha: float) -> None:
        self._posterior, self._z = posterior, NormalDist().inv_cdf(1 - alpha / 2 / tuning.STOPPING_ALLOWANCE)
        self._size = int(posterior.included.sum())
        estimates = (
            [self._all_cells(tally)]
            if tally.repeats_agree and not tally.has_older
            else list(map(self._one_round, batches))
        )
        self._rows = {p: row for row, p in enumerate(dict.fromkeys(p for prompts, _, _ in estimates for p in prompts))}
        precision, weighted = np.zeros((len(self._rows), len(self._rows))), np.zeros(len(self._rows))
        for prompts, totals, covariance in estimates:
            rows, inverse = [self._rows[p] for p in prompts], np.linalg.inv(covariance + 1e-9 * np.eye(len(prompts)))
            precision[np.ix_(rows, rows)] += inverse
            weighted[rows] += inverse @ totals
        self._covariance = np.linalg.inv(precision)
        self._means = np.clip(self._covariance @ weighted / self._size, 0, 1).round(9)

    def level(self, prompt: Prompt) -> Interval | None:
        return self._interval({prompt: 1}, floor=0)

    def difference(self, higher: Prompt, lower: Prompt) -> Interval | None:
        return self._interval({higher: 1, lower: -1}, floor=-1) if higher != lower else Interval(0.0, 0.0, 0.0)

    def on_new_cases(self, gain: Interval, higher: Prompt, lower: Prompt) -> Interval:
        """Widen a difference by the luck of having these cases and not others."""
        means = self._posterior.forecast([higher, lower]).means[:, self._posterior.seen]
        extra = self._z * float(np.std(means[0] - means[1])) / self._size**0.5
        below, above = np.hypot([gain.estimate - gain.low, gain.high - gain.estimate], extra).tolist()
        return Interval(gain.estimate, max(gain.estimate - below, -1.0), min(gain.estimate + above, 1.0))

    def _interval(self, signs: dict[Prompt, int], floor: float) -> Interval | None:
        if not signs.keys() <= self._rows.keys():
            return None
        weights = np.array([signs.get(prompt, 0) for prompt in self._rows])
        estimate = float(weights @ self._means)
        margin = self._z * float(weights @ self._covariance @ weights) ** 0.5 / self._size
        return Interval(estimate, max(estimate - margin, floor), min(estimate + margin, 1.0))

    def _one_round(self, batch: Batch) -> tuple[list[Prompt], Floats, Floats]:
        """The prompts that the round measured, their totals, and the covariance of those."""
        design, posterior = batch.design, self._posterior
        included, scored = posterior.included, ~np.isnan(batch.scores)
        rows = np.flatnonzero((design.rates[:, included] > 0).all(axis=1) & scored.any(axis=1))
        prompts, paired = [design.prompts[row] for row in rows], design.paired[included]
        if not prompts:
            return [], np.zeros(0), np.zeros((0, 0))
        counts, sums = batch.sums()[:, rows][..., included]
        # The trials run in random order, so a round that was cut short is a round at lower rates.
        rates = np.minimum(design.rates[rows][:, included], 1) * (1 - batch.waiting.sum() / batch.wanted.sum())
        overall = sums.sum(axis=1, keepdims=True) / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        guesses = _rounded(design.guesses[rows][:, included])
        guesses = guesses if np.ptp(design.guesses) else overall
        surprises = (sums - counts * guesses) / np.maximum(counts, 1) / rates

        # Noise between repeats, and the luck of which cases were drawn, as expected or as seen if that is more.
        noise = posterior.repeat_variances[included] / np.maximum(design.rates[rows][:, included], 1)
        luck = surprises * np.sqrt(1 - rates)
        expected = (posterior.forecast(prompts).variances[:, included] * (1 - rates) / rates)[:, ~paired].sum(axis=1)
        own = noise.sum(axis=1) + np.maximum((luck[:, ~paired] ** 2).sum(axis=1), expected)
        return prompts, (guesses + surprises).sum(axis=1), luck[:, paired] @ luck[:, paired].T + np.diag(own)

    def _all_cells(self, tally: Tally) -> tuple[list[Prompt], Floats, Floats]:
        """Where repeats agree, a cell that has run is known, however it came to be chosen."""
        posterior, included = self._posterior, self._posterior.included
        forecast = posterior.forecast(tally.prompts)
        scores = np.divide(tally.total, tally.count, out=_rounded(forecast.means), where=tally.count > 0)
        variances = np.where(tally.count > 0, posterior.repeat_variances, forecast.variances)[:, posterior.seen]
        scores, expansion = scores[:, posterior.seen], included.sum() / len(posterior.seen)
        centred = scores - scores.mean(axis=1, keepdims=True)
        sampling = centred @ centred.T * expansion * (expansion - 1)
        return tally.prompts, scores.sum(axis=1) * expansion, np.diag(variances.sum(axis=1)) * expansion**2 + sampling


def _rounded(guesses: Floats) -> Floats:
    """A guess near an end is put at the end, so that a suite which always passed reads as 100%."""
    return np.where(np.abs(guesses - 0.5) > 0.4, guesses.round(), guesses)
