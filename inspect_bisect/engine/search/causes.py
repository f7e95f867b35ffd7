"""Which cases a change moves, and which hunks move them. It steers the search, and proves nothing.

A case has one expected score, or two if a *cause* moves it: one where the cause is applied and one where it is not.
The model adds one cause at a time, each with a posterior over its *trigger*: the hunk, or group of hunks, behind it.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import comb, expit, logsumexp, softmax

from .. import tuning
from ..arrays import Floats, Ints
from ..model import learn_prior
from .groups import HunkGroup, fires

_SCORES = expit(np.array(tuning.SEARCH_LOG_ODDS))
_LOG_SCORES = np.log([_SCORES, 1 - _SCORES])
_VARIANCES = _SCORES * (1 - _SCORES)
# Only a case that passes reliably can break. A flaky one that shifts is left to `suite_model`, which overfits less.
_RELIABLE = _SCORES[-2] <= _SCORES


@dataclass(frozen=True)
class Shift:
    """One cause in the model.

    Attributes:
        harmful: Whether it lowers the cases that it moves.
        real: The probability that there is such a cause.
        triggers: If so, the probability of each of the model's triggers.
        moved: For each case, the probability that this cause moves it.
        sizes: For each trigger, how far it would then shift the sum of the cases' scores.
        likeliest: The trigger with the highest probability.
    """

    harmful: bool
    real: float
    triggers: Floats
    moved: Floats
    sizes: Floats
    likeliest: HunkGroup


class Causes:
    """The posterior, given each cell's weighted passes and fails (rows are prompts, columns are cases).

    Attributes:
        triggers: The triggers that it considered.
        shifts: The causes.
        variances: For each case, the expected m (1 - m) of its score m.
        sensitivities: The same, raised for the cases that several causes seem to move.
        noise: The standard deviation of the total of one run of the cases.
        steady: The share of the cases that hardly ever flip.
        score_prior: How the cases' expected scores are distributed, for the next fit to start from.
    """

    def __init__(
        self,
        applied: Floats,
        passes: Floats,
        fails: Floats,
        triggers: list[HunkGroup],
        score_prior: Floats | None,
        repeat_share: float,
    ) -> None:
        self.triggers, self._applied, self._passes, self._fails = triggers, applied, passes, fails
        totals = np.stack([passes.sum(axis=0), fails.sum(axis=0)], axis=-1)
        log_likelihood = totals @ _LOG_SCORES
        prior = np.full(len(_SCORES), 1 / len(_SCORES)) if score_prior is None else score_prior
        unmoved = softmax(log_likelihood + np.log(prior), axis=1)

        self.noise = float(np.sqrt(repeat_share * (unmoved @ _VARIANCES).sum()))
        means = np.divide(passes, passes + fails, out=np.full(passes.shape, np.nan), where=passes + fails > 0)
        varying = np.flatnonzero(np.nanmax(means, axis=0) - np.nanmin(means, axis=0) >= tuning.SMALLEST_SHIFT)
        log_ratios, off, on, variances = self._if_moved(varying, totals[varying], prior)
        log_ratios -= logsumexp(log_likelihood[varying] + np.log(prior), axis=1)[:, None]
        moved = self._add_shifts(varying, np.exp(np.minimum(log_ratios, 200)), on - off)

        still = np.ones(len(totals))
        still[varying] -= moved.sum(axis=(0, 2))
        self._level, self.variances = still * (unmoved @ _SCORES), still * (unmoved @ _VARIANCES)
        self._level[varying] += (moved * off).sum(axis=(0, 2))
        self.variances[varying] += (moved * variances).sum(axis=(0, 2))
        self._varying, self._steps = varying, (moved * (on - off)).sum(axis=0)
        # On a real model each further cause is only roughly right, so its cases may yet go either way.
        further = sorted((shift.real * shift.moved for shift in self.shifts), key=np.sum)[:-1]
        self.sensitivities = self.variances + np.sum(further, axis=0) / 4
        self.score_prior = learn_prior(
            softmax(log_likelihood, axis=1), still, prior, tuning.PRIOR_CASES / len(prior), 20
        )
        self.steady = float(self.score_prior @ (_RELIABLE | _RELIABLE[::-1]))

    def means(self, applied: Floats) -> Floats:
        """The expected score by prompt and case."""
        means = np.tile(self._level, (len(applied), 1))
        means[:, self._varying] += fires(self.triggers, applied).T @ self._steps.T
        return means

    def promising_triggers(self) -> list[HunkGroup]:
        """The triggers for the next fit: every hunk, and the groups that best fit the cases of each harmful cause."""
        singles = [HunkGroup("alone", (hunk + 1,)) for hunk in range(self._applied.shape[1])]
        kept = list(singles)
        for shift in self.shifts:
            if shift.harmful and shift.real > tuning.UNLIKELY:
                counts = np.stack([self._passes @ shift.moved, self._fails @ shift.moved], axis=-1)
                fits = _pooled_fit(self._applied.T, counts)
                best = [singles[index] for index in np.argsort(-fits)[: tuning.BEAM]]
                for kind in ("together", "either"):
                    pairs = self._grow(best, kind, counts)
                    kept += [*pairs, *self._grow(pairs, kind, counts)[: tuning.BEAM // 2]]
        return list(dict.fromkeys(kept))

    def _grow(self, groups: list[HunkGroup], kind: Literal["together", "either"], counts: Floats) -> list[HunkGroup]:
        """The best groups that have one hunk more than one of these."""
        combine = np.minimum if kind == "together" else np.maximum
        fits = _pooled_fit(combine(fires(groups, self._applied)[:, None], self._applied.T), counts)
        grown: dict[HunkGroup, None] = {}
        for row, column in zip(*np.unravel_index(np.argsort(-fits, axis=None), fits.shape), strict=True):
            if column + 1 not in groups[row].hunks:
                grown[HunkGroup(kind, tuple(sorted([*groups[row].hunks, int(column) + 1])))] = None
            if len(grown) == tuning.BEAM:
                break
        return list(grown)

    def _log_prior(self, triggers: list[HunkGroup]) -> Floats:
        sizes = np.array([len(trigger.hunks) for trigger in triggers])
        return np.asarray((sizes - 1) * np.log(tuning.INTERACTION) - np.log(comb(self._applied.shape[1], sizes)))

    def _if_moved(self, cases: Ints, totals: Floats, prior: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """If a trigger lowers a case, or raises it: the log likelihood, its score off and on, and its variance.

        Each is a table by direction, case and trigger, but the first, whose directions stand side by side.
        """
        on = fires(self.triggers, self._applied)
        counts = np.stack([(on @ self._passes[:, cases]).T, (on @ self._fails[:, cases]).T], axis=-1)
        logs = np.stack([totals[:, None] - counts, counts]) @ _LOG_SCORES
        peaks = logs.max(axis=-1, keepdims=True)
        when_off, when_on = np.exp(np.maximum(logs - peaks, -200))
        either = (prior + prior.mean()) / 2
        falls = np.outer(either, either) * (_SCORES[:, None] - _SCORES >= tuning.SMALLEST_SHIFT) * _RELIABLE[:, None]
        pairs = np.stack([falls, falls.T])[:, None] / falls.sum()
        off_posterior = when_off * (when_on @ pairs.swapaxes(-1, -2))
        on_posterior = when_on * (when_off @ pairs)
        likelihood = on_posterior.sum(axis=-1)
        return (
            np.hstack(np.log(likelihood) + peaks.sum(axis=0)[..., 0]),
            off_posterior @ _SCORES / likelihood,
            on_posterior @ _SCORES / likelihood,
            (off_posterior + on_posterior) @ _VARIANCES / (2 * likelihood),
        )

    def _add_shifts(self, cases: Ints, ratios: Floats, steps: Floats) -> Floats:
        """Add causes while the draws support them. Returns the chance of a move by direction, case and trigger."""
        n_cases, n_triggers = self._passes.shape[1], len(self.triggers)
        ratios = ratios.reshape(len(cases), 2, n_triggers).swapaxes(0, 1)
        log_prior = self._log_prior(self.triggers)
        log_prior -= logsumexp(log_prior)
        # The share of the cases that a cause moves: one case, three, nine and so on.
        shares = 3.0 ** np.arange(np.log(n_cases + 1) // np.log(3) + 1) / (n_cases + 2)
        odds = shares / (1 - shares)
        explained, directions = np.ones(len(cases)), [0, 1]
        found: list[tuple[int, float, Floats, Floats]] = []
        while directions and len(found) < tuning.BEAM:
            direction = directions.pop(0)
            evidence = np.log1p(odds[:, None, None] * ratios[direction] / explained[:, None]).sum(axis=1)
            evidence += n_cases * np.log1p(-shares)[:, None] + log_prior - np.log(len(shares))
            real, posterior = float(expit(logsumexp(evidence))), softmax(evidence)
            # Each case's odds of being moved, if the trigger is this one.
            weights = ratios[direction] * (odds @ softmax(evidence, axis=0))
            moved = weights / (weights + explained[:, None])
            triggers = posterior.sum(axis=0)
            # A cause that is small beside the suite's noise is found as quickly, and more safely, in the suite's mean.
            size = abs((moved * steps[direction]).sum(axis=0) @ triggers)
            real *= float(expit(8 * (size / self.noise - 1))) if real > 0.5 else 1
            explained = explained * np.exp(real * np.log1p(weights / explained[:, None]) @ triggers)
            found.append((direction, real, triggers, moved))
            if real > tuning.LIKELY:
                directions.append(direction)

        # A later cause takes its cases from the earlier ones.
        self.shifts: list[Shift] = []
        left, chances = np.ones(len(cases)), np.zeros(steps.shape)
        for direction, real, triggers, moved in reversed(found):
            moved = moved * left[:, None]
            chances[direction] += real * moved * triggers
            on_suite = np.zeros(n_cases)
            on_suite[cases] = moved @ triggers
            left = left - real * on_suite[cases]
            sizes, likeliest = (moved * steps[direction]).sum(axis=0), self.triggers[int(triggers.argmax())]
            self.shifts.insert(0, Shift(direction == 0, real, triggers, on_suite, sizes, likeliest))
        return chances


def _pooled_fit(on: Floats, counts: Floats) -> Floats:
    """Each trigger's log likelihood if a cause's cases were all alike, from their passes and fails by prompt."""
    sides = np.stack([on @ counts, (1 - on) @ counts]) + 1e-9
    return np.asarray((sides * np.log(sides / sides.sum(axis=-1, keepdims=True))).sum(axis=(0, -1)))
