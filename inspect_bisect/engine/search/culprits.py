"""The search: look for causes by any means, then confirm them with fresh draws."""

from collections.abc import Iterable

import numpy as np

from ...trials import Evaluate, Trial
from .batches import Batch
from .conclusion import conclude, suspects
from .inquiry import Inquiry
from .rounds import Budget, run_round
from .settings import Settings
from .steps import next_round, worth_charging
from .verdict import Step, Verdict

# With no budget, a drop that lies right at `min_drop` could be tested for ever. So the search starts no round after
# this many passes over the suite and this many calls more, or after this many rounds.
MOST_PASSES = 200
MOST_EXTRA_CALLS = 4000
MOST_ROUNDS = 80


def find_culprits(
    evaluate: Evaluate,
    n_hunks: int,
    n_cases: int,
    alpha: float = 0.05,
    min_drop: float = 0.02,
    max_calls: int | None = None,
    seed: int = 0,
    earlier: Iterable[tuple[Trial, float]] = (),
) -> Verdict:
    """Find the hunks that lower the suite's score.

    With probability at least `1 - alpha`, over the whole search, no harmless hunk is named and no drop of `min_drop`
    or more is called `no_regression`.

    Args:
        evaluate: Runs one round of trials. It may raise `OutOfBudget`.
        n_hunks: Hunks in the change, counted from 1.
        n_cases: Cases in the suite, counted from 0.
        alpha: The error rate.
        min_drop: The smallest drop in the suite's mean score that must not be dismissed.
        max_calls: The budget. It is never exceeded, and changes nothing before the round that it cuts.
        seed: With the scores, it determines every trial.
        earlier: Trials and scores from existing logs. They steer the search but are not evidence.
    """
    inquiry = Inquiry(Settings(n_hunks, n_cases, alpha, min_drop), earlier)
    budget, rng = Budget(evaluate, max_calls), np.random.default_rng(seed % 2**64)
    batches: list[Batch] = []
    trace = []
    for _ in range(MOST_ROUNDS):
        batches = [batch for batch in batches if batch.open] + next_round(inquiry, rng).place()
        if not batches:
            break
        calls = budget.calls
        run_round(batches, inquiry.tally, budget, rng)
        if budget.calls > calls:
            inquiry.refit()
            trace.append(Step(budget.calls, suspects(inquiry)))
        if budget.spent or budget.calls >= MOST_PASSES * n_cases + MOST_EXTRA_CALLS:
            break
    inquiry.pending = worth_charging(inquiry)  # the last round may have settled something
    inquiry.convict()
    return conclude(inquiry, budget, tuple(trace))
