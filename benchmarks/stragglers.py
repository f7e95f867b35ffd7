"""How much longer a `run` takes if one call in 50 takes 30 times as long.

The whole command runs, but a simulated clock and simulated scores stand in for Inspect's eval. So the figures do not
depend on the machine. A time of 1 is one ordinary call. The suite is the demo's, or its tickets repeated.

The arms make different numbers of calls, so the ratio is also given for the time a call. "With no waiting" is that
ratio if the same calls were all known at the start, so that none waited for another's score.

python benchmarks/stragglers.py [RUNS [CONNECTIONS ...]] [--cases N] [--first-seed N]
"""

import argparse
import heapq
import random
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

import inspect_bisect
from inspect_bisect.draws.draw import Draw, ScorerResult
from inspect_bisect.runners.inspect.in_process import SwapRunner
from inspect_bisect.suites import demo

SLOW_EVERY, SLOWDOWN = 50, 30
WARM_TONE = 5
SIZED = """
@task
def sized(cases: int):
    plain = support()
    tickets = (list(plain.dataset) * cases)[:cases]
    samples = [ticket.model_copy(update={"id": f"{ticket.id}-{n}"}) for n, ticket in enumerate(tickets)]
    return Task(dataset=samples, solver=plain.solver, scorer=plain.scorer)
"""


def timed_run(seed: int, slowdown: int, connections: int, cases: int) -> tuple[float, float, int, bool]:
    """The time, the least time for its calls in their order, the calls, and whether the culprit was found."""
    now, lanes = 0.0, [0.0] * connections

    def run_jobs(runner, queue, logs):
        nonlocal now
        running = []
        while True:
            while len(running) < connections and (job := queue.take("")):
                chance = random.Random(f"{seed} {job.key}")  # Both arms get the same score for the same draw.
                delay = chance.uniform(0.8, 1.2) * (slowdown if chance.randrange(SLOW_EVERY) == 0 else 1)
                heapq.heappush(running, (now + delay, job, chance.random()))
                heapq.heapreplace(lanes, lanes[0] + delay)
            if not running:
                return
            now, job, luck = heapq.heappop(running)
            broken = WARM_TONE in job.variant.hunks and job.key.case.startswith("freeze")
            passed = luck < (0.05 if broken else 0.97)
            scores = {runner.suite.scorer: ScorerResult(value=int(passed))}
            queue.record(job, Draw(key=job.key, scores=scores, requests=1, pieces=runner.pieces))

    with TemporaryDirectory() as folder, patch.object(SwapRunner, "run", run_jobs):
        shutil.copytree(Path(demo.__file__).parent, folder, dirs_exist_ok=True)
        good, bad, task = (Path(folder, name) for name in ("good.md", "bad.md", "task.py"))
        task.write_text(task.read_text(encoding="utf-8") + SIZED, encoding="utf-8")
        settings = {"task": f"{task}@sized", "task_args": {"cases": cases}, "model": "bisect-demo/simulated"}
        result = inspect_bisect.run(str(good), str(bad), seed=seed, store=False, dir=Path(folder, "run"), **settings)
    return now, max(lanes), result.calls, result.revert == [WARM_TONE]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("runs", type=int, nargs="?", default=5)
    parser.add_argument("connections", type=int, nargs="*", default=[10])
    parser.add_argument("--cases", type=int, default=36)
    parser.add_argument("--first-seed", type=int, default=0)
    given = parser.parse_args()
    seeds = range(given.first_seed, given.first_seed + given.runs)
    print("| Cases | Connections | Even | With slow calls | Ratio | Ratio a call | With no waiting | Calls | Found |")
    print("|--:" * 9 + "|")
    for count in given.connections:
        arms = (np.mean([timed_run(seed, by, count, given.cases) for seed in seeds], axis=0) for by in (1, SLOWDOWN))
        (even, even_least, even_calls, even_found), (slow, slow_least, slow_calls, slow_found) = arms
        more_calls = slow_calls / even_calls
        ratios = f"{slow / even:.2f} | {slow / even / more_calls:.2f} | {slow_least / even_least / more_calls:.2f}"
        calls, found = f"{even_calls:.0f} and {slow_calls:.0f}", (even_found + slow_found) / 2
        print(f"| {given.cases} | {count} | {even:.0f} | {slow:.0f} | {ratios} | {calls} | {found:.0%} |", flush=True)


if __name__ == "__main__":
    main()
