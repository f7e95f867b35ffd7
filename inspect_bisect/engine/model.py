"""What the scores so far suggest of each case. It steers every question, and proves nothing.

A case has an expected score, its *level*, under a reference prompt. Another prompt has the same level there, unless it
*moves* the case. Stored scores of a prompt show its level, unless they are stale. How levels are spread, how many cases
each prompt moves and how much of the store is stale are all learnt from the other cases (empirical Bayes). So an older
prompt's scores count for as much as that prompt resembles the reference, and a wrong store is soon ignored.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from scipy.special import expit, softmax

from ..trials import Prompt, Scores
from . import tuning
from .arrays import Floats, Mask
from .table import Table

LEVELS: Floats = expit(np.array(tuning.LOG_ODDS))
LOG_LEVELS: Floats = np.log([LEVELS, 1 - LEVELS])
"""The log likelihood of each level, for a pass and for a fail."""

CaseKind = Literal["steady", "flaky", "borderline", "unknown"]


def learn_prior(likelihoods: Floats, weights: Floats, prior: Floats, imagined: Floats | float, steps: int) -> Floats:
    """How the levels of cases with these likelihoods and weights are spread, by expectation-maximisation."""
    for _ in range(steps):
        counts = prior * ((weights / (likelihoods @ prior)) @ likelihoods) + imagined
        prior = counts / counts.sum()
    return prior


class CaseModel:
    """The posterior of some prompts, the first of which is the reference. Arrays are by prompt and case.

    Args:
        prompts: Those to predict. The others in `earlier` tell of the reference.
        fresh: The scores that this question has drawn.
        earlier: Any others.

    Attributes:
        known: Whether there is any score on a case.
        means: The expected score.
        noise: The variance between repeats.
        variances: The variance of the next draw around `means`.
        paired_variances: The same for its difference from the reference's next draw.
    """

    def __init__(self, prompts: Sequence[Prompt], fresh: Table, earlier: Table) -> None:
        rows, shown = list(dict.fromkeys([*prompts, *earlier.prompts])), slice(len(prompts))
        own, stored = fresh.of(fresh.sums[:3], rows), earlier.of(earlier.sums[:3], rows)
        self.known = (own[0] + stored[0]).any(axis=0)
        dispersion = _dispersion(np.concatenate([own, stored], axis=1))
        fit = _fit(_likelihoods(own, dispersion), _likelihoods(stored, dispersion), own[0] > 0, stored[0] > 0)
        self._moved, self._before, self._after, posterior, trusted = (each[shown] for each in fit)

        means, squares = posterior @ LEVELS, posterior @ LEVELS**2
        # The levels are few, so a cell's own scores correct its mean, and the sooner the less they vary.
        count, total = own[:2, shown] + stored[:2, shown] * trusted
        means_seen = means + (total - count * means) / (count + dispersion / tuning.OWN_PART)
        self.means: Floats = np.clip(means_seen, LEVELS[0], LEVELS[-1])
        self.noise: Floats = dispersion * (means - squares)
        self.variances: Floats = self.noise + squares - means**2
        shifts = self._moved * np.einsum("pck,pck->pc", self._before @ (LEVELS[:, None] - LEVELS) ** 2, self._after)
        self.paired_variances: Floats = self.noise + self.noise[0] + shifts - (means - means[0]) ** 2

    def chance_of_change(self, size: float) -> Floats:
        """The probability that a prompt raises a case by `size` or more. For a negative size, that it lowers it so."""
        far = (LEVELS - LEVELS[:, None]) / size >= 1
        return np.asarray(self._moved * np.einsum("pck,pck->pc", self._before @ far, self._after))


def _fit(own: Floats, stored: Floats, has_own: Mask, has_stored: Mask) -> tuple[Floats, ...]:
    """Pass messages between the reference and the other prompts, and fit the shares to what they say.

    Takes the likelihoods of the levels, by prompt and case. Returns by the same: the chance that the case is moved; if
    it is, the posterior of the reference's level and of the prompt's; the prompt's in any event; and the chance that
    its stored scores are not stale.
    """
    prior, scored, weight = _normalised(np.array(tuning.USUAL_LEVELS)), has_own | has_stored, tuning.PRIOR_WEIGHT
    imagined, checked = weight * prior, has_stored & has_own.any(axis=0)
    chances, stale = np.full(scored.shape, tuning.MOVED_SHARE), tuning.STALE_SHARE
    for _ in range(tuning.FITTING_STEPS):
        anywhere, if_stale = (prior + prior.mean()) / 2, stale * (stored @ prior)[..., None]
        from_store = (1 - stale) * stored + if_stale
        fits = own * from_store
        chances[0] = 0
        if_moved = chances * (fits @ anywhere)
        messages = _normalised((1 - chances[..., None]) * fits + if_moved[..., None])
        likelihoods = softmax(np.log(messages).sum(axis=0), axis=1) + 1e-300
        prior = learn_prior(likelihoods, scored.any(axis=0).astype(float), prior, imagined, steps=3)

        before, after = _normalised(prior * likelihoods / messages), _normalised(anywhere * fits)
        moved = if_moved / (if_moved + (1 - chances) * (before * fits).sum(axis=-1))
        posterior = (1 - moved[..., None]) * _normalised(before * fits) + moved[..., None] * after
        trusted = 1 - (posterior * if_stale / from_store).sum(axis=-1)

        stale = ((1 - trusted)[checked].sum() + weight * tuning.STALE_SHARE) / (checked.sum() + weight)
        moves = moved * scored
        shares = (moves.sum(axis=1) + weight * tuning.MOVED_SHARE) / (scored.sum(axis=1) + weight)
        # A case that other prompts have moved is likelier to be moved by this one.
        chances = np.maximum(shares, tuning.MOVED_SHARE / 5)[:, None] * tuning.CASE_PROMPTS + moves.sum(axis=0) - moves
        chances /= tuning.CASE_PROMPTS + scored[1:].sum(axis=0) - scored + 1
    return moved, before, after, posterior, trusted


def case_kinds(n_cases: int, earlier: Scores) -> list[CaseKind]:
    """What stored scores, of any versions of the prompt, say of each case.

    A case is `borderline` if it flips between wordings far more than between repeats, `flaky` if repeats of one wording
    differ, `steady` if its scores have stayed together, and `unknown` if it has fewer than two.
    """
    table = Table(n_cases, earlier)
    count, total, squares = table.sums[:3]
    draws, means = count.sum(axis=0), total / np.maximum(count, 1)
    repeats, versions = np.maximum(count - 1, 0).sum(axis=0), (count > 0).sum(axis=0)
    within = (squares - total * means).sum(axis=0) / np.maximum(repeats, 1)
    overall = total.sum(axis=0) / np.maximum(draws, 1)
    between = (count * (means - overall) ** 2).sum(axis=0) / np.maximum(versions - 1, 1)
    # Without repeats of its own, a case is as noisy as those that vary and have some.
    varies = within + between > tuning.FLAKY_VARIANCE
    alike = within[varies & (repeats > 0)]
    noise = (within * repeats + (alike.mean() if len(alike) else 0.25)) / (repeats + 1)
    far = np.abs(means - means[count.argmax(axis=0), np.arange(n_cases)]) >= tuning.FLIP if len(count) else count
    flips = (far * (count > 0)).sum(axis=0)
    flips = np.minimum(flips, versions - flips)
    share, factor = tuning.BORDERLINE
    borderline = (flips >= np.maximum(share * versions, 1)) & (between > factor * noise)
    kinds: list[CaseKind] = ["unknown", "borderline", "flaky", "steady"]
    return [kinds[kind] for kind in np.argmax([draws < 2, borderline, varies, draws >= 2], axis=0)]


def _dispersion(sums: Floats) -> float:
    """The variance of a score as a share of a coin's with the same mean. It is 1 for passes and fails."""
    scatter = shortfall = 0.0
    # Until there are repeats, the other prompts stand in for them.
    for weight, (count, total, squares) in ((1, sums), (0.01, sums.sum(axis=1))):
        count, total, squares = (each[count > 1] for each in (count, total, squares))
        scatter += weight * ((squares - total**2 / count) * count / (count - 1)).sum()
        shortfall += weight * (total - squares).sum()
    return max((scatter + 0.01) / (scatter + shortfall + 0.01), tuning.LEAST_VARIANCE)


def _likelihoods(sums: Floats, dispersion: float) -> Floats:
    count, total, _ = sums
    return np.asarray(softmax(np.stack([total, count - total], axis=-1) @ LOG_LEVELS / dispersion, axis=-1) + 1e-100)


def _normalised(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))
