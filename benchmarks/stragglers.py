"""How much longer the demo takes if one call in 50 takes 30 times as long. The model and its delay are simulated.

python benchmarks/stragglers.py [RUNS [SECONDS_A_CALL [CONNECTIONS]]]
"""

import random
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import anyio
from inspect_ai.model import modelapi

import inspect_bisect
from inspect_bisect.suites import demo
from inspect_bisect.suites.demo.model import SimulatedAgent

SLOW_EVERY, SLOWDOWN = 50, 30


def timed_run(seed: int, slow: bool, seconds: float, connections: int) -> tuple[float, int, bool]:
    """The wall seconds, the calls, and whether the culprit was found."""
    chance = random.Random(seed)

    @modelapi("delayed")
    class Delayed(SimulatedAgent):
        async def generate(self, *arguments, **options):
            await anyio.sleep(seconds * (SLOWDOWN if slow and chance.randrange(SLOW_EVERY) == 0 else 1))
            return await super().generate(*arguments, **options)

    good, bad, task = (str(Path(demo.__file__).with_name(name)) for name in ("good.md", "bad.md", "task.py"))
    generate, start = {"seed": seed, "max_connections": connections}, time.perf_counter()
    with TemporaryDirectory() as folder:
        result = inspect_bisect.run(good, bad, task=task, model="delayed/demo", generate=generate, dir=folder)
    return time.perf_counter() - start, result.calls, result.status == "found"


def main(runs: int = 2, seconds: float = 3, connections: int = 10) -> None:
    with ProcessPoolExecutor(2 * runs) as pool:  # They mostly sleep, so they can run side by side.
        jobs = [[pool.submit(timed_run, seed, slow, seconds, connections) for seed in range(runs)] for slow in (0, 1)]
        even, uneven = ([job.result() for job in side] for side in jobs)
    for name, rows in (("No slow calls", even), ("Slow calls", uneven)):
        print(
            f"{name}: " + ", ".join(f"{wall:.0f} s for {calls} calls (found: {found})" for wall, calls, found in rows)
        )
    print(f"Ratio of the mean times: {fmean(row[0] for row in uneven) / fmean(row[0] for row in even):.2f}")
    print(f"The mean call alone takes {1 + (SLOWDOWN - 1) / SLOW_EVERY:.2f} times as long.")


if __name__ == "__main__":
    main(*(kind(word) for kind, word in zip((int, float, int), sys.argv[1:], strict=False)))
