"""The model of harm that moves some cases a long way. It is what lets a few calls on the right cases find a hunk.

Most cases keep their rate under every prompt. A case that belongs to a cause has one rate where the cause fires and a
clearly different one elsewhere. A cause that owns a share s of the suite has the likelihood ratio

    product over cases of (1 - s + s B[case]),

where B is the case's Bayes factor for that cause against the explanations it has already. Candidates come in two
directions, harming and helping, and a few stray cases follow a candidate of their own, as on real models.
"""

import numpy as np

from ..tally import Flags, Floats, Tally
from .causes import Candidates
from .noise import LOG_TINY, RATES, Noise, likelihoods
from .picks import Pick, select

SURE = 0.9  # the probability from which a cause, or its hold on a case, counts as known
MIN_JUMP = 0.25  # a smaller move is left to `surface`
UNUSUAL_START = 0.02  # added to the prior of each rate, since a case can flip from a rate that is rare in the suite
STRAY = 0.027  # the share of stray cases, over the prior odds of a cause
STRAY_CASES = 0.27  # the same as a number of cases, for small suites
MOST_ODDS = 2  # a cause owns from one case up to two in three
UNPICKED_ODDS = 0.05  # the most odds with which a candidate that was not picked owns a case
ODDS_STEPS = 6
GROUPED_PICKS = 4  # the picks whose cases are searched for joint causes
CHUNK = 256  # cases at a time, to bound memory


class Flips:
    """Which cases belong to which candidate. Tables have a row for each candidate and a column for each varied case.

    Attributes:
        picks: The harming causes that own cases.
        sure: The candidates of the picks that are beyond much doubt.
        doubtful: Each candidate's probability of being one of the other picks.
        harmed: The probability that the case belongs to the candidate and is harmed by it.
        moves: The expected fall of the case's score when the candidate fires.
        unsettled: The part of the expected harm where neither the candidate nor its hold on the case is sure.
        settled_harm: Each candidate's sum of the other moves.
        variance: For every case, the variance of one draw under a given prompt.
        steady_variance: The part of it that comes from the case belonging to no candidate.
    """

    def __init__(self, tally: Tally, noise: Noise, candidates: Candidates) -> None:
        self._noise, self._candidates = noise, candidates
        firing, size = candidates.fires(tally.applied), len(candidates.causes)
        picks, belongs = _assign(_log_factors(noise, firing), np.tile(candidates.log_prior, 2), int(noise.seen.sum()))
        self.picks = [Pick(pick.best, pick.rivals[:size]) for pick in picks if pick.best < size]
        self.sure = [pick.best for pick in self.picks if pick.confidence >= SURE]
        self.doubtful: Floats = sum((pick.rivals for pick in self.picks if pick.confidence < SURE), np.zeros(size))
        self.harmed: Floats = belongs[:size]
        self._belongs: Floats = belongs[:size] + belongs[size:]

        count, total = noise.count[:, noise.varied], noise.total[:, noise.varied]
        on_count, off_count = firing @ count, (1 - firing) @ count
        on_total, off_total = firing @ total, (1 - firing) @ total
        compared = on_count * off_count
        self._jumps: Floats = (off_total * on_count - on_total * off_count) / np.where(compared > 0, compared, 1)
        self.moves: Floats = self._belongs * self._jumps
        draws = tally.count[:, noise.varied]
        self._unharmed = noise.mean + noise.widen((firing @ draws * self.moves).sum(axis=0) / draws.sum(axis=0))

        settled = self._belongs > SURE
        settled[self.sure] = True
        self.unsettled: Floats = self.harmed * ~settled * np.maximum(self._jumps, 0)
        self.settled_harm: Floats = (self.moves * settled).sum(axis=1)

        within = noise.dispersion * (_coin_variance(on_count, on_total) + _coin_variance(off_count, off_total)) / 2
        self.steady_variance: Floats = noise.variance * np.maximum(1 - noise.widen(self._belongs.sum(axis=0)), 0)
        self.variance: Floats = self.steady_variance + noise.widen((self._belongs * within).sum(axis=0))

    def expected(self, applied: Flags) -> Floats:
        """The expected score of every case (column) under each prompt."""
        scores = np.tile(self._unharmed, (len(applied), 1))
        scores[:, self._noise.varied] -= self._candidates.fires(applied).T @ self.moves
        return self._extend(scores)

    def difference(self, pair: Flags) -> tuple[Floats, Floats]:
        """Each case's expected difference between two prompts, and the variance that doubt about its owner adds."""
        firing = self._candidates.fires(pair)
        change = firing[:, 1] - firing[:, 0]
        moments = [self._noise.widen(change @ self.moves), self._noise.widen(change**2 @ (self.moves * self._jumps))]
        mean, square = self._extend(np.array(moments))
        return mean, np.maximum(square - mean**2, 0)

    def groups(self) -> list[Floats]:
        """Weights of varied cases that may share a cause: those of a pick, the unsettled ones, and the unowned ones."""
        groups = [pick.rivals @ self.harmed for pick in self.picks[:GROUPED_PICKS]]
        groups += [self.unsettled.sum(axis=0), np.maximum(1 - self._belongs.sum(axis=0), 0)]
        return [group for group in groups if group.any()]

    def _extend(self, table: Floats) -> Floats:
        """Give the cases (columns) that have no score yet their even part of what the others imply for the suite."""
        seen = self._noise.seen
        if not seen.all():
            unseen_total = table[:, seen].sum(axis=1, keepdims=True) * (1 / self._noise.seen_share - 1)
            table[:, ~seen] = unseen_total / (~seen).sum()
        return table


def _coin_variance(count: Floats, total: Floats) -> Floats:
    """The variance of a coin with this record, given a tenth of a head and of a tail so that it is never 0."""
    rate = (total + 0.1) / (count + 0.2)
    return rate * (1 - rate)


def _log_factors(noise: Noise, firing: Floats) -> Floats:
    """The log Bayes factor of each varied case (column) for each candidate: all harming, then all helping."""
    jump = np.subtract.outer(RATES, RATES)
    starts = (noise.prior + UNUSUAL_START)[:, None]
    # The prior of each pair of rates, off (row) and on. Long jumps are the likelier.
    priors = [starts * np.where(sign * jump >= MIN_JUMP, jump**2, 0) for sign in (1, -1)]
    factors = np.empty((2, len(firing), len(noise.varied)))
    for start in range(0, len(noise.varied), CHUNK):
        cases = noise.varied[start : start + CHUNK]
        count, total = noise.count[:, cases], noise.total[:, cases]
        on, on_peak = likelihoods(firing @ count, firing @ total)
        off, off_peak = likelihoods((1 - firing) @ count, (1 - firing) @ total)
        for out, prior in zip(factors, priors, strict=True):
            evidence = (off * np.tensordot(prior / prior.sum(), on, 1)).sum(axis=0)
            out[:, start : start + CHUNK] = np.log(evidence) + on_peak + off_peak - noise.log_evidence[cases]
    return factors.reshape(2 * len(firing), -1)


def _assign(log_factors: Floats, log_prior: Floats, n_seen: int) -> tuple[list[Pick], Floats]:
    """Pick the candidates (rows) that own cases. Gives those, and the probability that each case belongs to each row.

    A case that never varied has a Bayes factor near 0, so such cases enter only through their number.
    """
    n_seen = max(n_seen, 1)
    scale = np.maximum(log_factors.max(axis=0), 0)
    factors, unmoved = np.exp(np.maximum(log_factors - scale, LOG_TINY)), np.exp(np.maximum(-scale, LOG_TINY))
    stray = max(STRAY, STRAY_CASES / n_seen) * np.exp(log_prior)
    unowned = unmoved + stray @ factors
    grid = np.geomspace(1 / n_seen, MOST_ODDS, ODDS_STEPS)
    owning = np.zeros(len(log_prior))  # the odds with which each candidate owns a case, as last fitted

    def log_odds(others: list[int]) -> Floats:
        ratio = factors / (unowned + owning[others] @ factors[others])
        taken = owning[others].sum()
        fits = np.array([np.log1p(odds * ratio).sum(axis=1) - n_seen * np.log1p(odds / (1 + taken)) for odds in grid])
        free = np.delete(np.arange(len(owning)), others)
        owning[free] = grid[fits.argmax(axis=0)[free]]
        posterior: Floats = np.logaddexp.reduce(fits, axis=0) - np.log(len(grid)) + log_prior
        return posterior

    picks, following = select(log_odds)
    weights = stray + sum(owning[pick.best] * pick.rivals for pick in picks)
    if following.sum() <= 0.5:
        weights += following * np.minimum(owning, UNPICKED_ODDS)
    belongs = weights[:, None] * factors
    return picks, belongs / (unmoved + belongs.sum(axis=0))
