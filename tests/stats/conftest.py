import numpy as np
import pytest

from inspect_bisect.engine.loop import drive
from inspect_bisect.trials import OutOfBudget


class Simulated:
    """An `Evaluate` that draws from `expected(hunks)`, each case's expected score. A NaN there always fails.

    An attempt fails at the rate `failures`.
    """

    def __init__(self, expected, *, seed=0, steps=1, failures=0.0, budget=np.inf):
        self.expected, self.steps, self.failures, self.budget = expected, steps, failures, budget
        self.rng = np.random.default_rng(seed)
        self.rounds = []

    @property
    def calls(self):
        return sum(map(len, self.rounds))

    def answer(self, question):
        drive(question, self)
        return question.verdict()

    def __call__(self, trials):
        if self.calls + len(trials) > self.budget:
            raise OutOfBudget
        self.rounds += [list(trials)] if trials else []
        by_variant = {hunks: self.expected(hunks) for hunks in {hunks for hunks, _ in trials}}
        expected = np.array([by_variant[hunks][case] for hunks, case in trials], dtype=float)
        failed = np.isnan(expected) | (self.rng.random(len(trials)) < self.failures)
        scores = self.rng.binomial(self.steps, np.nan_to_num(expected)) / self.steps if self.steps else expected
        return np.where(failed, np.nan, scores).tolist()


@pytest.fixture
def simulated():
    """Makes an `Evaluate`. With `steps=0` a score is its expectation; with 4 it is a noisy 1-5 grade."""
    return Simulated


@pytest.fixture
def two_prompts():
    """Makes an `Evaluate` whose expected scores are `good` with no hunk applied and `bad` with any."""
    return lambda good, bad, **options: Simulated(lambda hunks: bad if hunks else good, **options)


@pytest.fixture
def flaky_suite():
    """Makes expected scores: 70% of cases pass, then 10% fail, then 20% are flaky."""

    def make(n_cases):
        return np.concatenate(
            [np.ones(n_cases * 7 // 10), np.zeros(n_cases // 10), np.linspace(0.2, 0.9, n_cases // 5)]
        )

    return make
