"""Textbook bisection, to compare with. It has no error rate, and finds at most one hunk."""

import math
from statistics import NormalDist

import numpy as np

from ..trials import Evaluate, Interval
from .draws import GOOD, Budget, Floats, Prompt, check_settings
from .verdict import Cause, Step, Verdict


def bisect_midpoint(
    evaluate: Evaluate,
    n_hunks: int,
    n_cases: int,
    epochs: int = 1,
    alpha: float = 0.05,
    min_drop: float = 0.02,
    max_calls: int | None = None,
) -> Verdict:
    """Check both ends, then apply the first half of the hunks and keep the half that holds the drop.

    A prefix counts as bad when, case by case, it falls below the good prompt by more than half of the drop. The last
    round runs the bad prompt with and without the hunk found, for `recovered`.

    Args:
        evaluate: Runs one round of trials.
        n_hunks: Hunks in the change, counted from 1.
        n_cases: Cases in the suite, counted from 0.
        epochs: Runs of each case under each prompt.
        alpha: One minus the level of the intervals, which are normal approximations.
        min_drop: The smallest drop worth finding. It sizes `calls_to_settle`.
        max_calls: The budget, never exceeded.

    Returns:
        `inconclusive` when the ends cannot be told apart, and `no_regression` when the bad prompt is the better one.
    """
    check_settings(n_hunks, n_cases, alpha, min_drop, max_calls)
    budget, bad = Budget(evaluate, max_calls), frozenset(range(1, n_hunks + 1))
    z = NormalDist().inv_cdf(1 - alpha / 2)
    low, high = 0, n_hunks
    trace = []

    def run(*prompts: Prompt) -> Floats:
        """Scores by prompt, epoch and case. All are NaN if the budget cut the round."""
        scores = budget.run([(prompt, case) for _ in range(epochs) for case in range(n_cases) for prompt in prompts])
        if budget.spent:
            scores = np.full(epochs * n_cases * len(prompts), np.nan)
        return scores.reshape(epochs, n_cases, len(prompts)).transpose(2, 0, 1)

    def suspects() -> tuple[int, ...]:
        return tuple(range(low + 1, high + 1))

    def cost() -> int:
        return epochs * n_cases * (math.ceil(math.log2(high - low)) + 2)

    good_scores, bad_scores = run(GOOD, bad)
    trace.append(Step(budget.calls, suspects()))
    drop, level = _difference(good_scores, bad_scores, z), _difference(bad_scores, np.zeros_like(bad_scores), z)
    if drop is None or level is None:
        needed = cost() + 2 * epochs * n_cases if budget.spent else None
        return Verdict(
            "inconclusive", suspects=suspects(), calls_to_settle=needed, calls=budget.calls, rounds=budget.rounds
        )

    while drop.low > 0 and high - low > 1:
        middle = (low + high) // 2
        fall = _difference(good_scores, run(frozenset(range(1, middle + 1)))[0], z)
        if fall is None:
            break
        low, high = (low, middle) if fall.estimate > drop.estimate / 2 else (middle, high)
        trace.append(Step(budget.calls, suspects()))

    levels = {"good": shifted(level, drop.estimate), "bad": level}
    if drop.low <= 0 or high - low > 1:
        # The interval narrows with the root of the epochs.
        factor = ((drop.high - drop.estimate) / max(drop.estimate, min_drop)) ** 2
        needed = cost() if drop.low > 0 else math.ceil(max(2 * factor, 2)) * (cost() + 2 * epochs * n_cases)
        improved = drop.high < 0
        return Verdict(
            "no_regression" if improved else "inconclusive",
            suspects=() if improved else suspects(),
            drop=drop,
            levels=levels,
            calls_to_settle=None if improved else needed,
            trace=tuple(trace),
            calls=budget.calls,
            rounds=budget.rounds,
        )

    repaired_scores, bad_scores = run(bad - {high}, bad)
    trace.append(Step(budget.calls, suspects()))
    recovered = _difference(repaired_scores, bad_scores, z)
    if recovered is None:
        return Verdict(
            "inconclusive",
            suspects=suspects(),
            drop=drop,
            levels=levels,
            calls_to_settle=cost() if budget.spent else None,
            trace=tuple(trace),
            calls=budget.calls,
            rounds=budget.rounds,
        )
    return Verdict(
        "found",
        culprits=(high,),
        revert=(high,),
        causes=(Cause("alone", (high,)),),
        recovered=recovered,
        recovered_new_cases=_difference(repaired_scores, bad_scores, z, new_cases=True),
        drop=drop,
        remaining=_difference(good_scores, repaired_scores, z),
        levels=levels | {"repaired": shifted(level, recovered.estimate)},
        harm={high: recovered.estimate},
        trace=tuple(trace),
        calls=budget.calls,
        rounds=budget.rounds,
    )


def shifted(level: Interval, by: float) -> Interval:
    return Interval(*(min(max(value + by, 0.0), 1.0) for value in level))


def _difference(first: Floats, second: Floats, z: float, new_cases: bool = False) -> Interval | None:
    """The mean difference over the cases with a scored pair, from scores by epoch and case."""
    pairs = first - second
    pairs = pairs[:, ~np.isnan(pairs).all(axis=0)]
    if not pairs.size:
        return None
    count, means = (~np.isnan(pairs)).sum(axis=0), np.nanmean(pairs, axis=0)
    # Repeats show the noise on this suite. Without them, the spread between cases has to stand in for it.
    repeated = count.min() > 1
    variance = float((np.nanvar(pairs, axis=0, ddof=1) / count).mean()) if repeated else 0.0
    if new_cases or not repeated:
        variance = max(variance, float(means.var(ddof=1)) if len(means) > 1 else 1.0)
    mean, margin = float(means.mean()), z * math.sqrt(variance / len(means))
    return Interval(mean, max(mean - margin, -1.0), min(mean + margin, 1.0))
