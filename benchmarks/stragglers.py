"""How much longer a `run` of the demo takes if one call in 50 takes 30 times as long.

The whole command runs, but a simulated clock and simulated scores stand in for Inspect's eval. So the figures do not
depend on the machine. A time of 1 is one ordinary call.

python benchmarks/stragglers.py [RUNS [CONNECTIONS ...]]
"""

import heapq
import random
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

import inspect_bisect
from inspect_bisect.evals.draws import Draw
from inspect_bisect.evals.in_process import SwapRunner
from inspect_bisect.suites import demo

SLOW_EVERY, SLOWDOWN = 50, 30
WARM_TONE = 11


def timed_run(seed: int, slowdown: int, connections: int) -> tuple[float, int, bool]:
    """The time, the calls, and whether the culprit was found."""
    chance, now = random.Random(seed), 0.0

    def run_jobs(runner, queue, logs):
        nonlocal now
        running = []
        while True:
            while len(running) < connections and (job := queue.take("")):
                delay = chance.uniform(0.8, 1.2) * (slowdown if chance.randrange(SLOW_EVERY) == 0 else 1)
                heapq.heappush(running, (now + delay, job))
            if not running:
                return
            now, job = heapq.heappop(running)
            broken = WARM_TONE in job.variant.hunks and job.key.case.startswith("freeze")
            passed = chance.random() < (0.05 if broken else 0.97)
            queue.record(job, Draw(key=job.key, value=int(passed), requests=1, pieces=runner.pieces))

    good, bad, task = (str(Path(demo.__file__).with_name(name)) for name in ("good.md", "bad.md", "task.py"))
    with TemporaryDirectory() as folder, patch.object(SwapRunner, "run", run_jobs):
        result = inspect_bisect.run(good, bad, task=task, model="bisect-demo/simulated", seed=seed, dir=folder)
    return now, result.calls, result.revert == [WARM_TONE]


def main(runs: int = 5, *connections: int) -> None:
    print("| Connections | Time, even | Time, with slow calls | Ratio | Calls | Found |\n" + "|--:" * 6 + "|")
    for count in connections or (10,):
        even, slow = (np.mean([timed_run(seed, by, count) for seed in range(runs)], axis=0) for by in (1, SLOWDOWN))
        times = f"{even[0]:.0f} | {slow[0]:.0f} | {slow[0] / even[0]:.2f}"
        print(f"| {count} | {times} | {even[1]:.0f} and {slow[1]:.0f} | {(even[2] + slow[2]) / 2:.0%} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
