"""What a whole `run` costs beside a plain `inspect eval` of as many samples, on a simulated model that answers at once.

python benchmarks/overhead.py
"""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from inspect_bisect.suites import demo

# The demo's task, with its tickets repeated up to any number.
SIZED = """
@task
def sized(cases: int):
    plain = support()
    tickets = list(plain.dataset)
    samples = [tickets[n % len(tickets)].model_copy(update={"id": n}) for n in range(cases)]
    return Task(dataset=samples, solver=plain.solver, scorer=plain.scorer)
"""
MODEL = ["--model", "bisect-demo/simulated"]


def timed(module: str, *words: str) -> tuple[str, float, float]:
    """A command's output, wall seconds and CPU seconds."""
    wall, cpu = time.perf_counter(), sum(os.times()[2:4])
    output = subprocess.run([sys.executable, "-m", module, *words], capture_output=True, text=True, check=False).stdout
    return output, time.perf_counter() - wall, sum(os.times()[2:4]) - cpu


def main() -> None:
    print("| Cases | Calls | `run`, wall / CPU s | `inspect eval`, wall / CPU s | Ratio, wall / CPU |")
    print("|--:" * 5 + "|")
    with TemporaryDirectory() as folder:
        shutil.copytree(Path(demo.__file__).parent, folder, dirs_exist_ok=True)
        os.chdir(folder)
        Path("task.py").write_text(Path("task.py").read_text(encoding="utf-8") + SIZED, encoding="utf-8")
        for cases in (36, 500):
            words = [
                "good.md",
                "bad.md",
                "--task",
                "task.py@sized",
                "-T",
                f"cases={cases}",
                *MODEL,
                "--no-store",
                "--json",
            ]
            output, wall, cpu = timed("inspect_bisect", "run", *words)
            calls = json.loads(output)["calls"]
            words = ["task.py@sized", "-T", f"cases={calls}", *MODEL, "--display", "none"]
            _, plain_wall, plain_cpu = timed("inspect_ai", "eval", *words)
            print(
                f"| {cases} | {calls:,} | {wall:.1f} / {cpu:.1f} | {plain_wall:.1f} / {plain_cpu:.1f} "
                f"| {wall / plain_wall:.2f} / {cpu / plain_cpu:.2f} |"
            )


if __name__ == "__main__":
    main()
