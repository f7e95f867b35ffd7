"""The search's own CPU time and memory, with the simulated model's time taken out.

OMP_NUM_THREADS=1 python benchmarks/search_cost.py
"""

import resource
import sys
import time
from pathlib import Path

import numpy as np

from inspect_bisect import find_culprits

sys.path.insert(0, str(Path(__file__).parent / "referee"))
from referee import Model
from worlds import WORLDS, Builder

CASES = {
    "slice": (WORLDS["slice"], 20),
    "wide": (WORLDS["wide"], 10),
    "20,000 cases, 200 hunks, 480 break": (lambda rng: Builder(rng, 200, 20_000, 0.2).breaks(480).world, 3),
    "20,000 cases, 200 hunks, diffuse": (lambda rng: Builder(rng, 200, 20_000, 0.4).erodes(0.03).world, 1),
}


def cost(make, seed: int) -> tuple[float, int]:
    """CPU seconds of arithmetic, and calls."""
    rng = np.random.default_rng(seed)
    world = make(rng)
    model, answering = Model(world, rng), 0.0

    def evaluate(trials):
        nonlocal answering
        start = time.process_time()
        scores = model(trials)
        answering += time.process_time() - start
        return scores

    start = time.process_time()
    verdict = find_culprits(evaluate, world.n_hunks, world.n_cases, seed=seed)
    return time.process_time() - start - answering, verdict.calls


if __name__ == "__main__":
    for name, (make, runs) in CASES.items():
        seconds, calls = np.array([cost(make, seed) for seed in range(runs)]).T
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        print(
            f"{name}: {seconds.mean():.2f} s a run (most {seconds.max():.2f} s), {calls.mean():,.0f} calls, "
            f"peak memory so far {peak:.0f} MB",
            flush=True,
        )
