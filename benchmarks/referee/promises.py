"""Check the search's promises where they are hardest to keep, on simulated evals.

python benchmarks/referee/promises.py [RUNS]
"""

import sys
from collections.abc import Iterator

import numpy as np
from more_worlds import demo
from referee import Model, gain
from worlds import WORLDS, Builder, World

from inspect_bisect import find_culprits
from inspect_bisect.engine.search import Verdict


def search(world: World, seed: int, **options: object) -> Verdict:
    model = Model(world, np.random.default_rng([seed, 2]))
    return find_culprits(model, world.n_hunks, world.n_cases, seed=seed, **options)


def seeds(runs: int) -> Iterator[tuple[int, np.random.Generator]]:
    return ((seed, np.random.default_rng([seed, 1])) for seed in range(runs))


def framed(runs: int, alpha: float) -> float:
    """How often a harmless hunk is named, when forged logs show it breaking a tenth of a flaky suite."""
    named = 0
    for seed, rng in seeds(runs):
        world = Builder(rng, 1, 100, 0.8).world
        cases = range(world.n_cases)
        logs = [((frozenset(), case), 1.0) for case in cases] + [((world.bad, case), case >= 10) for case in cases]
        named += bool(search(world, seed, alpha=alpha, min_drop=0.05, earlier=logs * 20).culprits)
    return named / runs


def dismissed(runs: int, alpha: float) -> float:
    """How often a drop of exactly `min_drop`, spread over the flaky cases, is called no regression."""
    worlds = ((seed, Builder(rng, 17, 100, 0.4).erodes(0.05).world) for seed, rng in seeds(runs))
    return np.mean([search(w, seed, alpha=alpha, min_drop=0.05).status == "no_regression" for seed, w in worlds])


def crumbs(runs: int) -> str:
    """Twelve of 17 hunks each break two cases of 500."""
    verdicts, ranked = [], []
    for seed, rng in seeds(runs):
        builder = Builder(rng, 17, 500, 0.2)
        for _ in range(12):
            builder.breaks(2)
        verdicts.append(search(builder.world, seed))
        ranked += [hunk in builder.world.guilty for hunk in verdicts[-1].suspects[:5]]
    spread, passes = np.mean([(v.spread, v.calls / 500) for v in verdicts], axis=0)
    return (
        f"no single hunk {spread:.0%}, guilty among the first five suspects {np.mean(ranked):.0%}, {passes:.0f} passes"
    )


def figures(name: str, runs: int) -> str:
    """How well the approximate intervals cover, how far off `recovered` is, and how good `calls_to_settle` is."""
    rows, ratios = [], []
    for seed, rng in seeds(runs):
        world = {**WORLDS, "demo": demo}[name](rng)
        verdict = search(world, seed)
        if verdict.status == "found":
            drop, recovered = gain(world, world.bad), gain(world, verdict.revert)
            truths = (verdict.drop, drop), (verdict.remaining, drop - recovered)
            covers = [interval.low <= truth <= interval.high for interval, truth in truths]
            rows.append([*covers, verdict.drop.low > 0, abs(verdict.recovered.estimate / recovered - 1)])
        cut = search(world, seed, max_calls=verdict.calls // 2)
        if cut.calls_to_settle:
            ratios.append(cut.calls_to_settle / (verdict.calls - cut.calls))
    drop, remaining, clear, error = np.mean(rows, axis=0)
    low, median, high = np.quantile(ratios, [0.1, 0.5, 0.9])
    return (
        f"drop covers {drop:.0%} and is clear of 0 in {clear:.0%}, remaining covers {remaining:.0%}, "
        f"recovered is off by {error:.0%}; half way, calls_to_settle is {median:.1f} times the truth "
        f"(80% within {low:.1f} to {high:.1f})"
    )


if __name__ == "__main__":
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    for alpha in (0.005, 0.05, 0.25):
        print(f"alpha {alpha}: framed {framed(runs, alpha):.1%}, dismissed {dismissed(runs, alpha):.1%}", flush=True)
    print("crumbs:", crumbs(runs // 4), flush=True)
    for name in ("demo", "slice", "diffuse"):
        print(f"{name}:", figures(name, runs // 2), flush=True)
