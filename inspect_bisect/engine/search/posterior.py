"""What the draws so far suggest of any prompt. It steers the search, and proves nothing.

A cell's expected score is the sum of three parts: what `causes` predicts, the shift from `suite_model`, and a part
of its own, since on a real model every edit moves some cases a little. The last part is as large as repeats of one
prompt agree better than different prompts do. At temperature 0 it is all there is, so a repeat is worth nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...trials import Prompt
from .. import tuning
from ..arrays import Floats
from ..stakes import Forecast
from .causes import Causes
from .groups import HunkGroup, fires
from .suite_model import sample_shifts
from .tally import Tally


@dataclass(frozen=True)
class Totals:
    """The posterior of the suite's summed score under some prompts."""

    columns: dict[Prompt, int]
    means: Floats
    samples: Floats

    def mean(self, higher: Prompt, lower: Prompt) -> float:
        return float(self.means[self.columns[higher]] - self.means[self.columns[lower]])

    def difference(self, higher: Prompt, lower: Prompt) -> Floats:
        return np.asarray(self.samples[:, self.columns[higher]] - self.samples[:, self.columns[lower]])


class Posterior:
    """Fitted to a tally, starting from the previous fit.

    Attributes:
        seen: The cases that have a score. They stand for the others.
        cases: The model of those cases.
        between_repeats: The variance between repeats, as a share of the variance of a coin with the case's mean.
        between_prompts: The same for a cell's own part.
    """

    def __init__(self, tally: Tally, previous: "Posterior | None", refine: bool) -> None:
        self._tally, self.included = tally, tally.included
        self.seen = np.flatnonzero(tally.count.any(axis=0) & self.included)
        self._prompts, self._applied = list(tally.prompts), tally.applied(tally.prompts)
        self._count, self._total, self._squares = (t[:, self.seen] for t in (tally.count, tally.total, tally.squares))
        self._observed = self._total / np.maximum(self._count, 1e-9)
        self.between_repeats: float = previous.between_repeats if previous else 0.5
        self.between_prompts: float = previous.between_prompts if previous else 0.5
        self.drop: float = previous.drop if previous else 0.0
        triggers = [HunkGroup("alone", (hunk,)) for hunk in sorted(tally.bad)]
        self.cases: Causes = previous.cases if previous else self._fit_cases(triggers, None)
        # A second fit can use the groups of hunks that the first suggests.
        for _ in range(2 if refine else 1):
            self.cases = self._fit_cases(self.cases.promising_triggers(), self.cases.score_prior)
            self._fit_variances()

    def update(
        self,
        prompts: Sequence[Prompt],
        suspects: list[Prompt],
        culprits: list[Prompt],
        least: float,
        rng: np.random.Generator,
    ) -> Totals:
        """Fit the shared shifts and give the totals of these prompts. Then `forecast` may be asked about them.

        Args:
            prompts: The prompts of interest.
            suspects: The groups of hunks that may do harm.
            culprits: The groups that are known to.
            least: The smallest drop that matters, summed over the cases.
            rng: The source of the samples.
        """
        prompts = list(dict.fromkeys([*self._prompts, *prompts]))
        tally, drawn, variances = self._tally, slice(len(self._prompts)), self.cases.variances
        applied, weights, expansion = tally.applied(prompts), self._weights(), self.included.sum() / len(self.seen)
        means = self.cases.means(applied)
        sensitivity = variances.sum() * expansion
        drop = max(abs(self.drop), (means[0] - means[1]).sum() * expansion, 1.5 * least)
        shifts, shift_samples, smoother = sample_shifts(
            applied,
            weights * variances,
            weights * (self._observed - means[drawn]),
            tally.applied(suspects),
            tally.applied(culprits),
            min(drop / sensitivity, 1),
            self.steady,
            rng,
        )

        means += variances * (shifts[:, None] - shifts[drawn] @ weights / weights.sum(axis=0))
        known = np.zeros(means.shape)
        known[drawn] = self.between_prompts * weights
        means[drawn] += known[drawn] * (self._observed - means[drawn])
        self._rows, self._means = {prompt: row for row, prompt in enumerate(prompts)}, means

        unknown = np.sqrt(self.between_prompts * expansion * ((1 - known) @ self.cases.sensitivities))
        # The shifts are fitted to what the causes leave, so they make up for part of an error in those.
        errors = self._cause_errors(applied, rng) * expansion
        errors += (shift_samples - shifts) * sensitivity - errors[:, drawn] @ smoother.T
        # Only differences are uncertain: the level of the prompts that have run is known.
        errors -= errors[:, drawn] @ (weights @ variances)[:, None] / (weights @ variances).sum()
        # What is known of a prompt's own cells no longer depends on the models that predicted them.
        errors *= 1 - known @ variances / variances.sum()
        errors += unknown * rng.standard_normal(errors.shape)
        totals = means.sum(axis=1) * expansion
        self.drop = float(totals[0] - totals[1])
        return Totals(self._rows, totals, totals + errors)

    def forecast(self, prompts: Sequence[Prompt], pair: bool = False) -> Forecast:
        """Cases that have not run are paired. With `pair`, so are those that a noisy model scores alike."""
        tally = self._tally
        seen = np.clip(self._means[[self._rows[prompt] for prompt in prompts]], 1e-3, 1 - 1e-3)
        means = np.repeat(seen.mean(axis=1, keepdims=True), tally.n_cases, axis=1)
        means[:, self.seen] = seen
        share = self.between_repeats + self.between_prompts
        doubt = 1 / (1 + self._weights().sum(axis=0))
        variances = np.full(means.shape, share * self.cases.variances.mean() + np.var(seen[0] - seen[-1]) / 2)
        variances[:, self.seen] = seen * (1 - seen) * (share + max(1 - share, 0) * doubt)
        paired = np.ones(tally.n_cases, dtype=bool)
        paired[self.seen] = (pair and self.noisy) & (np.ptp(seen, axis=0) < tuning.SMALLEST_SHIFT)
        variances[:, self.seen] = np.where(paired[self.seen], share * self.cases.variances, variances[:, self.seen])
        return Forecast(
            tuple(prompts), means, variances, paired, self.included.astype(float), ~tally.unscorable(prompts)
        )

    @property
    def churn(self) -> float:
        """The variance that any edit adds to the suite's total, by flipping cases both ways."""
        return float(self.between_prompts * self.cases.sensitivities.sum() * (self._count > 1).any())

    @property
    def noisy(self) -> bool:
        """Whether repeats differ more than prompts do."""
        return self.between_repeats > self.between_prompts

    @property
    def steady(self) -> float:
        """How steady the cases are, from 0 to 1. A graded score that wobbles is steadier than a pass that flips."""
        return float(1 - (1 - self.cases.steady) * min(self.between_repeats + self.between_prompts, 1) ** 0.5)

    @property
    def calm(self) -> bool:
        """Whether most edits seem to leave the suite alone."""
        return self.steady > 0.5 and (self.noisy or self.churn < 1)

    @property
    def repeat_share(self) -> float:
        """The part of a draw's variance that is still there once its cell is known."""
        return self.between_repeats / (self.between_repeats + self.between_prompts)

    @property
    def repeat_variances(self) -> Floats:
        """For each case, the variance between repeats of one prompt."""
        variances = np.full(self._tally.n_cases, self.cases.variances.mean())
        variances[self.seen] = self.cases.variances
        # A few repeats that agree do not rule out a rare slip.
        unseen_slips = 2 * (self.between_repeats + self.between_prompts) / (np.maximum(self._count - 1, 0).sum() + 8)
        return np.asarray(np.maximum(variances * self.between_repeats, unseen_slips))

    def noise(self, calls: float) -> float:
        """The variance of a prompt's total as measured by so many calls."""
        variances = self.cases.variances
        total = variances.sum() * self.included.sum() / len(self.seen)
        passes = calls * (variances**2).sum() / variances.sum() / total
        # A cell's own part is known once the cell has run.
        return float(total * (self.between_repeats / passes + self.between_prompts * max(1 / passes - 1, 0)))

    def _cause_errors(self, applied: Floats, rng: np.random.Generator) -> Floats:
        """By sample and prompt, how the total would differ from its mean if each cause were the sampled one."""
        on = fires(self.cases.triggers, applied)
        errors = np.zeros((tuning.SAMPLES, len(applied)))
        for shift in self.cases.shifts:
            chosen = rng.choice(len(on), tuning.SAMPLES, p=shift.triggers)
            sizes = rng.normal(shift.sizes[chosen], np.sqrt(shift.moved @ self.cases.variances))
            errors += (sizes * (rng.random(tuning.SAMPLES) < shift.real))[:, None] * on[chosen]
            errors -= shift.real * (shift.triggers * shift.sizes) @ on
        return errors

    def _weights(self) -> Floats:
        """How many flips of a coin each cell's draws are worth, as evidence about its case."""
        return self._count / (self.between_prompts * self._count + self.between_repeats)

    def _fit_cases(self, triggers: list[HunkGroup], prior: Floats | None) -> Causes:
        weights = self._weights()
        return Causes(
            self._applied,
            weights * self._observed,
            weights * (1 - self._observed),
            triggers,
            prior,
            self.between_repeats,
        )

    def _fit_variances(self) -> None:
        """Match the moments of the draws. Only scores between 0 and 1 make the two shares add up to less than 1."""
        count, total, squares, coin = self._count, self._total, self._squares, self.cases.variances
        means = self.cases.means(self._applied)
        scatter = (squares - 2 * total * means + count * means**2 + count * (means * (1 - means) - coin)).sum()
        both = scatter / (scatter + (total - squares).sum() + 1e-9)
        prior = tuning.PRIOR_CASES / 4
        repeats = ((squares - total * self._observed).sum() + prior * both / 2) / (
            (np.maximum(count - 1, 0) @ coin).sum() + prior
        )
        self.between_repeats = max(float(min(repeats, both)), tuning.LEAST_VARIANCE)
        self.between_prompts = max(float(both - repeats), tuning.LEAST_VARIANCE)
