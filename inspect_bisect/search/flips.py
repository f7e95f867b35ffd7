"""The model of harm that moves some cases a long way. It only steers.

Each case has a pass rate on a grid. Most keep it under every prompt. A case that belongs to a cause has one rate where
the cause fires and a clearly different one elsewhere. A cause that owns a share s of the suite has the likelihood ratio

    product over cases of (1 - s + s B[case]),

where B is the case's Bayes factor for that cause against the explanations it has already. Candidates come in two
directions, harming and helping, and a small share of cases follows a candidate of its own, as on real models.
"""

from collections.abc import Sequence

import numpy as np

from .causes import fires, log_prior, select
from .draws import Floats, Tally
from .verdict import Cause

RATES = np.array([0.002, 0.04, 0.12, 0.25, 0.4, 0.55, 0.7, 0.82, 0.92, 0.998])
KINDS = np.array([np.eye(10)[0], [0, 0.04, 0.08, 0.13, 0.16, 0.17, 0.17, 0.14, 0.11, 0], np.eye(10)[-1]])
"""The rates of a case that always fails, of a flaky one, and of one that always passes."""
MIN_JUMP = 0.25
STRAY = 0.01  # the share of cases that follow a candidate of their own, in each direction
REPEATS = 16  # repeats of one trial count for at most this many, since any edit moves any case a little
CHUNK = 256  # cases at a time, to bound memory


def _likelihood(count: Floats, total: Floats) -> tuple[Floats, Floats]:
    """The likelihood of each rate (first axis) over the largest, and the log of the largest."""
    log = np.multiply.outer(np.log(RATES / (1 - RATES)), total) + np.multiply.outer(np.log(1 - RATES), count)
    peak = log.max(axis=0)
    return np.exp(np.maximum(log - peak, -200)), peak


class Noise:
    """How much each case varies, if no hunk matters to it."""

    def __init__(self, tally: Tally) -> None:
        count, total = tally.count.sum(axis=0), tally.total.sum(axis=0)
        self.seen = count > 0
        self.mean = total / np.maximum(count, 1)
        scatter = tally.squares - total * self.mean
        self.varied = np.flatnonzero(scatter > 1e-9)
        # Graded scores vary less than coin flips with the same mean, so each says more.
        partial = ((total - tally.squares) * (1 - 1 / np.maximum(count, 1))).sum()
        self.dispersion = float((scatter.sum() + 0.05) / (scatter.sum() + partial + 0.05))

        self.weight = 1 / (max(self.dispersion, 0.1) + tally.count / REPEATS * (tally.count > 1))
        self.count, self.total = self.weight * tally.count, self.weight * tally.total
        likelihood, peak = _likelihood(self.count.sum(axis=0), self.total.sum(axis=0))
        by_kind, shares = KINDS @ likelihood[:, self.seen], np.array([0.2, 0.3, 0.5])
        for _ in range(12):
            shares = shares * (by_kind @ (1 / (shares @ by_kind))) + 0.5
            shares /= shares.sum()
        self.prior = shares @ KINDS
        evidence = self.prior @ likelihood
        self.log_evidence = np.log(evidence) + peak
        self.variance: Floats = self.dispersion * (self.prior * RATES * (1 - RATES)) @ likelihood / evidence


def _log_factors(noise: Noise, firing: Floats) -> Floats:
    """The log Bayes factor of each varied case (column) for each candidate: all harming, then all helping."""
    jump = np.subtract.outer(RATES, RATES)
    moves = [(noise.prior + 0.02)[:, None] * np.where(sign * jump >= MIN_JUMP, jump**2, 0) for sign in (1, -1)]
    factors = np.empty((2, len(firing), len(noise.varied)))
    for start in range(0, len(noise.varied), CHUNK):
        cases = noise.varied[start : start + CHUNK]
        count, total = noise.count[:, cases], noise.total[:, cases]
        on, on_peak = _likelihood(firing @ count, firing @ total)
        off, off_peak = _likelihood((1 - firing) @ count, (1 - firing) @ total)
        for out, move in zip(factors, moves, strict=True):
            evidence = (off * np.tensordot(move / move.sum(), on, 1)).sum(axis=0)
            out[:, start : start + CHUNK] = np.log(evidence) + on_peak + off_peak - noise.log_evidence[cases]
    return factors.reshape(2 * len(firing), -1)


class Flips:
    """Which cases belong to which candidate.

    Attributes:
        picks: The harming causes that own cases.
        belongs: The probability that each varied case (column) belongs to each candidate, harming or helping.
        harmed: The same for harm alone.
        on: The case's score where the candidate fires.
        off: Its score elsewhere.
    """

    def __init__(self, tally: Tally, noise: Noise, causes: Sequence[Cause]) -> None:
        firing = fires(causes, tally.applied)
        count, total = noise.count[:, noise.varied], noise.total[:, noise.varied]
        centre = 0.1 + 0.8 * noise.mean[noise.varied]
        self.on = (firing @ total + 0.2 * centre) / (firing @ count + 0.2)
        self.off = ((1 - firing) @ total + 0.2 * centre) / ((1 - firing) @ count + 0.2)

        log_factors = _log_factors(noise, firing)
        scale = np.maximum(log_factors.max(axis=0), 0)
        factors = np.exp(np.maximum(log_factors - scale, -200))
        prior = np.tile([log_prior(cause, tally.n_hunks) for cause in causes], 2)
        seen = max(int(noise.seen.sum()), 1)
        stray = max(STRAY, 0.1 / seen) * np.exp(prior)
        unowned = np.exp(-np.minimum(scale, 200)) + stray @ factors
        # The odds that a case is owned run from one case in the suite to most of it.
        odds = np.geomspace(1 / seen, 2, 6)
        owned: dict[int, float] = {}

        def log_odds(others: list[int]) -> Floats:
            taken = sum(owned[other] for other in others)
            ratio = factors / (unowned + sum(owned[other] * factors[other] for other in others))
            fits = np.array([np.log1p(o * ratio).sum(axis=1) - seen * np.log1p(o / (1 + taken)) for o in odds])
            best = odds[fits.argmax(axis=0)]
            owned.update({i: o for i, o in enumerate(best.tolist()) if i not in others})
            posterior: Floats = np.logaddexp.reduce(fits, axis=0) - np.log(len(odds)) + prior - 1
            return posterior

        picks, following = select(log_odds)
        weights = stray + sum(owned[pick.best] * pick.rivals for pick in picks)
        weights += following * np.minimum([owned[i] for i in range(len(prior))], 0.05) * (following.sum() <= 0.5)
        belongs = weights[:, None] * factors
        belongs /= np.exp(-np.minimum(scale, 200)) + belongs.sum(axis=0)
        self.harmed: Floats = belongs[: len(causes)]
        self.belongs: Floats = self.harmed + belongs[len(causes) :]
        self.picks = [pick._replace(rivals=pick.rivals[: len(causes)]) for pick in picks if pick.best < len(causes)]
