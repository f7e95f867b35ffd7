"""What `run HEAD~1 HEAD` costs when the prompt is in a Python file, beside the same search on two text files.

The change is the demo's 17 edits, on 50 cases and a simulated model that answers at once. So the time is all overhead.
The model's slips are random, so the arms make different numbers of calls. Figures are means.

python benchmarks/revisions.py [RUNS]
"""

import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from inspect_bisect.suites import demo

DEMO = Path(demo.__file__).parent
TASK = """
from prompts import system_prompt

@task
def sized():
    plain = support()
    tickets = list(plain.dataset)
    samples = [tickets[n % len(tickets)].model_copy(update={"id": n}) for n in range(50)]
    return Task(dataset=samples, solver=[system_message(system_prompt()), generate()], scorer=plain.scorer)
"""
# Each arm has what `system_prompt` returns, and the words that name the change.
ARMS = {
    "Two text files": ("PROMPT", ["good.md", "bad.md"]),
    "Two revisions, code builds the prompt": ("PROMPT.replace('Never', 'Do not')", ["HEAD~1", "HEAD"]),
}


def write_project(returned: str) -> None:
    git = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    Path("task.py").write_text((DEMO / "task.py").read_text(encoding="utf-8") + TASK, encoding="utf-8")
    texts = {name: (DEMO / name).read_text(encoding="utf-8") for name in ("good.md", "bad.md")}
    for name, text in texts.items():
        Path(name).write_text(text, encoding="utf-8")
    for name, text in texts.items():
        module = f'PROMPT = """\\\n{text}"""\n\n\ndef system_prompt():\n    return {returned}\n'
        Path("prompts.py").write_text(module, encoding="utf-8")
        subprocess.run([*git, "add", "-A"], check=True)
        subprocess.run([*git, "commit", "-qm", name], check=True)


def timed(words: list[str]) -> tuple[float, float, int, bool, bool]:
    """Wall seconds, CPU seconds, calls, whether the culprit was found, and whether scratch trees were used."""
    command = [sys.executable, "-m", "inspect_bisect", "run", *words, "--task", "task.py@sized"]
    wall, cpu = time.perf_counter(), sum(os.times()[2:4])
    done = subprocess.run([*command, "--model", "bisect-demo/simulated", "--json"], capture_output=True, text=True)
    wall, cpu, result = time.perf_counter() - wall, sum(os.times()[2:4]) - cpu, json.loads(done.stdout)
    found = ["empathy" in hunk["after"] for hunk in result["culprits"]] == [True]
    return wall, cpu, result["calls"], found, "scratch tree" in done.stderr


def main(runs: int = 3) -> None:
    figures = {name: [] for name in ARMS}
    for seed in range(runs):
        for name, (returned, words) in ARMS.items():
            with TemporaryDirectory() as folder, contextlib.chdir(folder):
                write_project(returned)
                figures[name].append(timed([*words, "--seed", str(seed)]))
            print(name, *figures[name][-1], file=sys.stderr)
    print("| GOOD and BAD | Runs in | Calls | Found | Wall / CPU s | Ratio, wall / CPU |\n|---|---" + "|--:" * 4 + "|")
    means = {name: list(map(fmean, zip(*rows, strict=True))) for name, rows in figures.items()}
    base_wall, base_cpu, *_ = means["Two text files"]
    for name, (wall, cpu, calls, found, scratch) in means.items():
        print(
            f"| {name} | {'scratch trees' if scratch else 'one process'} | {calls:.0f} | {found:.0%} "
            f"| {wall:.1f} / {cpu:.1f} | {wall / base_wall:.2f} / {cpu / base_cpu:.2f} |"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
