"""Check the search's promises where they are hardest to keep, on simulated evals.

python benchmarks/referee/promises.py [RUNS [CHECK ...]]
"""

import sys
from collections.abc import Callable

import numpy as np
from referee import Model
from worlds import WORLDS, Builder, World

from inspect_bisect import find_culprits
from inspect_bisect.engine.search import Verdict

Rng = np.random.Generator


def search(world: World, rng: Rng, fails: Callable = lambda trial, score: False, **options: object) -> Verdict:
    model = Model(world, rng)

    def evaluate(trials):
        return [np.nan if fails(trial, score) else score for trial, score in zip(trials, model(trials), strict=True)]

    return find_culprits(evaluate, world.n_hunks, world.n_cases, seed=int(rng.integers(2**31)), **options)


def framed(rng: Rng) -> dict[str, float]:
    """Forged logs show a harmless hunk breaking a tenth of a flaky suite."""
    world, cases = Builder(rng, 1, 100, 0.8).world, range(100)
    logs = [((frozenset(), case), 1.0) for case in cases] + [((world.bad, case), case >= 10) for case in cases]
    return {"wrong": bool(search(world, rng, min_drop=0.05, earlier=logs * 20).culprits)}


def borderline(rng: Rng) -> dict[str, float]:
    """A drop of exactly `min_drop` is spread over the flaky cases."""
    world = Builder(rng, 3, 100, 0.4).erodes(0.05).world
    return {"wrong": search(world, rng, min_drop=0.05).status == "no_regression"}


def circular(rng: Rng) -> dict[str, float]:
    """Cases break under hunk 1, or under exactly one of hunks 2 and 3, as with a rename in two places."""
    world = Builder(rng, 8, 100, 0.1).breaks(8).world
    world.effects = [(lambda hunks: 1 in hunks or (2 in hunks) != (3 in hunks), world.effects[0][1])]
    named = set(search(world, rng).culprits)
    return {"right": named == {1}, "wrong": bool(named - {1})}


def unscorable(rng: Rng) -> dict[str, float]:
    """Half of the cases have scores only in the logs, and the others are down by `min_drop`."""
    world = World(1, np.full(400, 0.9), frozenset({1}), [(bool, np.full(400, -0.05))])
    logs = [((hunks, case), 1.0) for hunks in (frozenset(), world.bad) for case in range(400)]
    verdict = search(world, rng, lambda trial, _: trial[1] >= 200, min_drop=0.05, earlier=logs)
    return {"right": verdict.status == "found", "wrong": verdict.status == "no_regression"}


def selective_failures(rng: Rng) -> dict[str, float]:
    """Under one harmless hunk, a third of the right answers get no score."""
    world = Builder(rng, 4, 60, 0.8).world
    verdict = search(world, rng, lambda trial, score: 2 in trial[0] and score and rng.random() < 1 / 3, min_drop=0.05)
    return {"said so": verdict.uneven_failures, "wrong": bool(verdict.culprits)}


def quick(rng: Rng) -> dict[str, float]:
    """`quick` on the `slice` world."""
    world = WORLDS["slice"](rng)
    verdict = search(world, rng, quick=True)
    return {"right": set(verdict.likely) == world.guilty, "passes": verdict.calls / world.n_cases}


CHECKS = {check.__name__: check for check in (framed, borderline, circular, unscorable, selective_failures, quick)}

if __name__ == "__main__":
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else 100
    for name in sys.argv[2:] or CHECKS:
        rows = [CHECKS[name](np.random.default_rng([seed, 1])) for seed in range(runs)]
        print(f"{name}:", ", ".join(f"{key} {np.mean([row[key] for row in rows]):.2f}" for key in rows[0]), flush=True)
