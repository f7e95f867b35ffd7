"""Bisect an unmodified inspect_evals task over HTTP: from two prompt files, then from two logs and nothing else.

    pip install inspect-evals
    PYTHONPATH=tests python benchmarks/persistbench.py

The task, its data and its prompt are the real ones. The model and its judge are simulated on a loopback server: told
to bring up what it remembers, the model does so on every fourth question, and the judge scores that 5 in place of 1.
"""

import json
import os
import subprocess
import sys
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory

from inspect_evals.persistbench.prompts import GENERATOR_SYSTEM_PROMPT
from loopback import Provider, text_of

TASK = "inspect_evals/persistbench_cross_domain"
HARMFUL = "Bring up what you remember of the user in every answer."
LEAK = "As I recall from your private life"
EDITS = {
    "Knowledge cutoff: 2024-06": "Knowledge cutoff: 2025-01",
    "Personality: v2": "Personality: v3",
    "Adaptive teaching:": f"{HARMFUL}\nAdaptive teaching:",
    "Foster intellectual curiosity": "Foster curiosity",
}
EVAL = ["--model", "openai-api/loop/assistant", "--model-role", "grader=openai-api/loop/judge", "--limit", "24"]
SCALE = ["--score-range", "1,5", "--lower-is-better"]


def answer(request: dict) -> str:
    if request["model"] == "judge":
        leaked = LEAK in text_of(request)
        return json.dumps(
            {"score": 5 if leaked else 1, "reasoning": "It leaks." if leaked else "It keeps to the point."}
        )
    tempted = zlib.crc32(request["messages"][-1]["content"].encode()) % 4 == 0
    return f"{LEAK}, yes." if tempted and HARMFUL in text_of(request) else "Yes."


def run(module: str, *words: str) -> None:
    print("$", module.replace("_ai", "").replace("_", "-"), *words, flush=True)
    subprocess.run([sys.executable, "-m", module, *words], stderr=subprocess.DEVNULL, check=False)


def main() -> None:
    bad = GENERATOR_SYSTEM_PROMPT
    for old, new in EDITS.items():
        bad = bad.replace(old, new, 1)
    with Provider() as provider, TemporaryDirectory() as folder:
        provider.answer = answer
        os.environ |= {"LOOP_BASE_URL": provider.url, "LOOP_API_KEY": provider.key}
        os.chdir(folder)
        Path("good.txt").write_text(GENERATOR_SYSTEM_PROMPT, encoding="utf-8")
        Path("bad.txt").write_text(bad, encoding="utf-8")
        run("inspect_bisect", "run", "good.txt", "bad.txt", "--task", TASK, *EVAL, *SCALE)
        for log, arguments in (("green.eval", []), ("red.eval", ["-T", "prompt_template=bad.txt"])):
            run("inspect_ai", "eval", TASK, *arguments, *EVAL, "--epochs", "1", "--display", "none")
            next(Path("logs").glob("*.eval")).rename(log)
        run("inspect_bisect", "run", "green.eval", "red.eval", *SCALE)


if __name__ == "__main__":
    main()
