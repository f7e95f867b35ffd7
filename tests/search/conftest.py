import numpy as np
import pytest

from inspect_bisect import find_culprits


class Suite:
    """A simulated eval that records its rounds. Each effect is (does it fire under these hunks?, cases, their rate)."""

    def __init__(self, rates, *effects, n_hunks=8, seed=0):
        self.rates, self.effects, self.n_hunks = np.array(rates, dtype=float), effects, n_hunks
        self.bad = frozenset(range(1, n_hunks + 1))
        self.rng = np.random.default_rng(seed)
        self.rounds = []

    def expected(self, hunks):
        rates = self.rates.copy()
        for fires, cases, rate in self.effects:
            if fires(hunks):
                rates[list(cases)] = rate
        return rates

    def __call__(self, trials):
        self.rounds.append(list(trials))
        rates = {hunks: self.expected(hunks) for hunks in {hunks for hunks, _ in trials}}
        return [float(self.rng.random() < rates[hunks][case]) for hunks, case in trials]

    @property
    def trials(self):
        return [trial for trials in self.rounds for trial in trials]

    def search(self, evaluate=None, **options):
        return find_culprits(evaluate or self, self.n_hunks, len(self.rates), **options)


@pytest.fixture
def suite():
    return Suite


@pytest.fixture
def noisy():
    """Thirty cases that slip now and then. Hunk 11 of 17 breaks five."""
    return lambda seed=0: Suite([0.97] * 30, (lambda hunks: 11 in hunks, range(5), 0.05), n_hunks=17, seed=seed)
