"""The gate's and the sweep's error rates and costs, on simulated evals.

python benchmarks/gate.py [RUNS]
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from inspect_bisect import check_change
from inspect_bisect.engine.loop import drive
from inspect_bisect.engine.sweep import CaseSweep

GOOD, BAD = frozenset(), frozenset({1})


def suite(n_cases: int, flaky: float, rng: np.random.Generator) -> np.ndarray:
    """Expected scores: passing cases, then a tenth that fail, then the flaky ones."""
    n_flaky, n_failing = round(flaky * n_cases), round(0.1 * n_cases)
    sure = 0.998 if flaky else 1.0
    passing = np.full(n_cases - n_flaky - n_failing, sure)
    return np.concatenate([passing, np.full(n_failing, 1 - sure), 0.1 + 0.85 * rng.beta(2, 1.2, n_flaky)])


def breaks(count: int, to: float, mends: int = 0) -> Callable[[np.ndarray], np.ndarray]:
    def change(good: np.ndarray) -> np.ndarray:
        bad = good.copy()
        bad[np.flatnonzero(good < 0.01)[:mends]] = good[0]
        bad[:count] = to
        return bad

    return change


def erodes(drop: float) -> Callable[[np.ndarray], np.ndarray]:
    """Takes `drop` off the mean, spread over the flaky cases."""

    def change(good: np.ndarray) -> np.ndarray:
        flaky = good * ((good > 0.01) & (good < 0.99))
        return good - drop * len(good) * flaky / flaky.sum()

    return change


@dataclass
class World:
    n_cases: int
    flaky: float
    change: Callable[[np.ndarray], np.ndarray] = np.copy
    steps: int = 1  # 4 is a 1-5 judge
    failures: float = 0.0
    options: dict = field(default_factory=dict)


class Model:
    """Answers trials, and counts them by round."""

    def __init__(self, world: World, seed: int) -> None:
        self.world, self.rng = world, np.random.default_rng(seed)
        self.good = suite(world.n_cases, world.flaky, self.rng)
        self.bad = world.change(self.good)
        self.rounds: list[int] = []

    def __call__(self, trials):
        self.rounds.append(len(trials))
        expected = [(self.bad if hunks else self.good)[case] for hunks, case in trials]
        scores = self.rng.binomial(self.world.steps, expected) / self.world.steps
        return np.where(self.rng.random(len(trials)) < self.world.failures, np.nan, scores)


GATES = {
    "Unchanged, 1 case, no noise": World(1, 0),
    "Unchanged, 18 cases, no noise": World(18, 0),
    "The same, `min_drop` 0.05": World(18, 0, options={"min_drop": 0.05}),
    "Unchanged, 18 cases, 20% flaky": World(18, 0.2),
    "Unchanged, 18 cases, 90% flaky, all must hold": World(18, 0.9, options={"must_hold": range(18)}),
    "Unchanged, 100 cases, 5% flaky": World(100, 0.05),
    "Unchanged, 100 cases, 90% flaky": World(100, 0.9),
    "Unchanged, 500 cases, no noise": World(500, 0),
    "Unchanged, 500 cases, 20% flaky": World(500, 0.2),
    "The same, all must hold": World(500, 0.2, options={"must_hold": range(500)}),
    "The same, 20% of attempts fail": World(500, 0.2, failures=0.2),
    "Unchanged, 200 cases, noisy 1-5 judge": World(200, 0.6, steps=4),
    "Unchanged, 20,000 cases, 20% flaky": World(20_000, 0.2),
    "1 of 18 breaks, no noise": World(18, 0, breaks(1, 0)),
    "1 of 18 falls to 0.1, 20% flaky": World(18, 0.2, breaks(1, 0.1)),
    "88 to 89: 5 of 100 break, 6 mend": World(100, 0.05, breaks(5, 0.002, mends=6)),
    "5 of 500 (the limit) fall to 0.1, 30 mend": World(500, 0.2, breaks(5, 0.1, mends=30)),
    "6 of 500 fall to 0.1, 30 mend": World(500, 0.2, breaks(6, 0.1, mends=30)),
    "6 of 500 fall to 0.4, 30 mend": World(500, 0.2, breaks(6, 0.4, mends=30)),
    "1 must-hold of 500 falls to 0.3, 30 mend": World(500, 0.2, breaks(1, 0.3, 30), options={"must_hold": range(20)}),
    "Rare failures cost 0.02, 18 cases": World(18, 0, lambda good: good * (1 - 0.02 / good.mean())),
    "Diffuse drop of 0.02, 200 cases": World(200, 0.4, erodes(0.02)),
    "Diffuse drop of 0.03, 200 cases": World(200, 0.4, erodes(0.03)),
    "Gain required, 15 of 500 mend": World(500, 0.2, breaks(0, 0, 15), options={"require_improvement": True}),
    "Gain required, unchanged": World(500, 0.2, options={"require_improvement": True}),
}

SWEEPS = {
    "1 of 18 breaks, no noise": World(18, 0, breaks(1, 0)),
    "12 of 500 break, no noise": World(500, 0, breaks(12, 0)),
    "12 of 500 fall to 0.1, 20% flaky": World(500, 0.2, breaks(12, 0.1)),
    "Unchanged, 500 cases, 20% flaky": World(500, 0.2),
}


def measure_gate(world: World, seed: int) -> list[float]:
    model = Model(world, seed)
    result = check_change(model, world.n_cases, max_calls=10_000 + 10 * world.n_cases, seed=seed, **world.options)
    covered = result.delta.low <= (model.bad - model.good).mean() <= result.delta.high
    statuses = [result.status == status for status in ("passed", "failed", "inconclusive")]
    return [
        *statuses,
        covered,
        result.bad.low <= model.bad.mean() <= result.bad.high,
        sum(model.rounds),
        len(model.rounds),
    ]


def measure_sweep(world: World, seed: int, with_logs: bool) -> list[float]:
    model = Model(world, seed)
    logged = [(hunks, case) for hunks in (GOOD, BAD) for case in range(world.n_cases)] if with_logs else []
    seen = list(zip(logged, model(logged), strict=True))
    model.rounds.clear()
    drive(sweep := CaseSweep(GOOD, BAD, world.n_cases, seen=seen, seed=seed), model)
    listed = {change.case for change in sweep.verdict().broken}
    broken = set(np.flatnonzero(model.bad < model.good).tolist())
    return [len(broken), len(listed & broken), len(listed - broken), sum(model.rounds), len(model.rounds)]


def main(runs: int) -> None:
    print("| Change | Passed | Failed | Inconclusive | `delta` covers | `bad` covers | Calls | Rounds |")
    print("|---" * 8 + "|")
    for name, world in GATES.items():
        seeds = range(runs if world.n_cases < 10_000 else max(1, runs // 10))
        *rates, calls, rounds = np.mean([measure_gate(world, seed) for seed in seeds], axis=0)
        shown = " | ".join(f"{rate:.1%}" for rate in rates)
        print(f"| {name} | {shown} | {calls:,.0f} | {rounds:.1f} |", flush=True)

    print("\n| Change | `seen` | Found | Falsely listed, all runs | Runs of the suite | Rounds |\n" + "|---" * 6 + "|")
    for name, world in SWEEPS.items():
        for with_logs in (False, True):
            broken, found, false, calls, rounds = np.sum([measure_sweep(world, s, with_logs) for s in range(runs)], 0)
            recall = f"{found / broken:.1%}" if broken else "-"
            cost = f"{calls / runs / world.n_cases:.1f} | {rounds / runs:.1f}"
            print(f"| {name} | {'both logs' if with_logs else 'none'} | {recall} | {false} | {cost} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 400)
