"""Each case's own pass rate and noise, supposing that no hunk matters to it.

A case's rate lies on a grid. Cases are of three kinds (always failing, flaky, always passing), and the share of each
kind is fitted to the suite. That is how a case that has passed twice can be taken as nearly sure to pass again.
"""

import numpy as np

from ..tally import Floats, Ints, Tally

RATES = np.array([0.002, 0.04, 0.12, 0.25, 0.4, 0.55, 0.7, 0.82, 0.92, 0.998])
KINDS = np.array([np.eye(10)[0], [0, 0.04, 0.08, 0.13, 0.16, 0.17, 0.17, 0.14, 0.11, 0], np.eye(10)[-1]])
"""How each kind of case (row) is spread over the rates."""
FITTING_STEPS = 12
PSEUDO_CASES = 0.5  # of each kind, so that none is ever ruled out
PSEUDO_SCATTER = 0.05  # scores are taken for pass or fail until some are seen to be partial
LEAST_DISPERSION = 0.1  # a graded score is worth at most ten coin flips, as the grid is coarse
REPEATS = 16  # repeats of one trial count for at most this many, since any edit moves any case a little
FOLLOW_UPS = 8  # enough for a flaky case to split about three times more
WORTHWHILE = 0.9  # follow-ups must cut a case's calls to this share
PASS_OR_FAIL = 0.7  # below this dispersion, scores seldom split
LOG_TINY = -200  # keeps products of likelihoods above zero


def likelihoods(count: Floats, total: Floats) -> tuple[Floats, Floats]:
    """The likelihood of each rate (a new first axis) over the largest, and the log of the largest."""
    log = np.multiply.outer(np.log(RATES / (1 - RATES)), total) + np.multiply.outer(np.log(1 - RATES), count)
    peak = log.max(axis=0)
    return np.exp(np.maximum(log - peak, LOG_TINY)), peak


class Noise:
    """The fitted rates.

    Attributes:
        seen: The cases that have a score.
        seen_share: Their share of the suite.
        mean: Each case's mean score, over all prompts.
        varied: The cases that have had two different scores.
        dispersion: The scores' variance over that of coin flips with the same means. Graded scores have less.
        count: The tally's counts, weighted by how many coin flips a draw is worth.
        total: Its totals, weighted likewise.
        prior: The share of the suite at each rate.
        log_evidence: The log likelihood of each case's draws.
        variance: The expected variance of each case's next draw.
        follow_ups: How often to run each case again when a pair of its draws splits.
        followed_variance: The factor by which that changes the variance of a pair.
        followed_cost: The factor by which it changes the calls.
    """

    def __init__(self, tally: Tally) -> None:
        count, total = tally.count.sum(axis=0), tally.total.sum(axis=0)
        self.seen = count > 0
        self.seen_share = min(max(int(self.seen.sum()), 1) / tally.suite_size(), 1.0)
        self.mean: Floats = total / np.maximum(count, 1)
        scatter = tally.squares - total * self.mean
        self.varied = np.flatnonzero(scatter > 1e-9)
        # A coin flip with mean x has the variance x - x^2, so that is the scatter which a partial score x lacks.
        lacking = ((total - tally.squares) * (1 - 1 / np.maximum(count, 1))).sum()
        self.dispersion = float((scatter.sum() + PSEUDO_SCATTER) / (scatter.sum() + lacking + PSEUDO_SCATTER))

        weight = 1 / (max(self.dispersion, LEAST_DISPERSION) + tally.count / REPEATS * (tally.count > 1))
        self.count, self.total = weight * tally.count, weight * tally.total
        likelihood, peak = likelihoods(self.count.sum(axis=0), self.total.sum(axis=0))
        self.prior = _shares(KINDS @ likelihood[:, self.seen]) @ KINDS
        evidence = self.prior @ likelihood
        self.log_evidence = np.log(evidence) + peak
        posterior = self.prior[:, None] * likelihood / evidence
        # A graded case may move by less than the grid can tell, and its own scatter then says more.
        self.variance: Floats = np.maximum(self.dispersion * RATES * (1 - RATES) @ posterior, scatter / (count + 2))
        self.follow_ups, self.followed_variance, self.followed_cost = _follow_ups(posterior, self.dispersion)

    def widen(self, values: Floats) -> Floats:
        """Values of the varied cases as values of all cases, with 0 for the others."""
        wide = np.zeros(len(self.seen))
        wide[self.varied] = values
        return wide


def _follow_ups(posterior: Floats, dispersion: float) -> tuple[Ints, Floats, Floats]:
    """Each case's follow-ups (see `batches`), and the factors by which they change a pair's variance and cost.

    At the rate p, a pair splits with the chance s = 2 p (1 - p), which is also its variance. If k of m follow-ups split
    too, their mean has 1 / (1 + k) of that variance, and over k that averages (1 - (1 - s)^(m + 1)) / ((m + 1) s).
    The calls for a given precision go with variance times cost.
    """
    splits = 2 * RATES * (1 - RATES)
    chance = splits @ posterior
    variance = (1 - (1 - splits) ** (FOLLOW_UPS + 1)) / (FOLLOW_UPS + 1) @ posterior / chance
    cost = 1 + FOLLOW_UPS * chance
    pays = (variance * cost < WORTHWHILE) & (dispersion > PASS_OR_FAIL)
    return FOLLOW_UPS * pays, np.where(pays, variance, 1), np.where(pays, cost, 1)


def _shares(likelihood: Floats) -> Floats:
    """The share of each kind, by expectation-maximisation, from the likelihood of each kind (row) for each case."""
    shares = np.full(len(KINDS), 1 / len(KINDS))
    for _ in range(FITTING_STEPS):
        cases = shares * (likelihood @ (1 / (shares @ likelihood))) + PSEUDO_CASES
        shares = cases / cases.sum()
    return shares
